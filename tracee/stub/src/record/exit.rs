//! The end of a thread, and of its time in an address space.

use super::signals::{MASK_SIZE, SIG_SETMASK};
use super::{clock, descriptors, futex, log, process, turns};
use crate::kernel::{Args, address_of, failed, own_call, padded, place_of, program_call};
use crate::memory;
use crate::state::{Thread, control};
use core::sync::atomic::Ordering::Relaxed;
use syscall_table::nr;

const MILLISECONDS_FOR_OUTPUT: usize = 100;

pub fn set_tid_address(thread: &Thread, address: u64) -> i64 {
    thread.record.clear_tid.set(address);
    thread.record.tid.get().into()
}

/// `exit`. The tracer frees the slot when the thread is gone.
pub fn end_thread(thread: &'static Thread, args: &Args) -> i64 {
    let all = u64::MAX;
    let blocked = program_call(thread, nr::RT_SIGPROCMASK, &padded([SIG_SETMASK, address_of(&all), 0, MASK_SIZE]));
    if failed(blocked) {
        return blocked;
    }
    clock::note_time();
    abandon_locks(thread);
    let address = thread.record.clear_tid.get();
    if control().turn.live_threads.load(Relaxed) > 1 && log::write(address, 0u32) {
        futex::wake_one(address);
    }
    turns::give_up(thread);
    own_call(nr::EXIT, *args)
}

/// `exit_group` and the execs.
pub fn leave_address_space(thread: &'static Thread, number: u32, args: &Args) -> i64 {
    // What another thread has printed must be in the trace before that thread is killed.
    for _ in (0..MILLISECONDS_FOR_OUTPUT).take_while(|_| process().unlogged_outputs.get() != 0) {
        turns::without(thread, || own_call(nr::NANOSLEEP, [address_of(&[0u64, 1_000_000])]));
    }
    if number == nr::EXIT_GROUP && turns::shares_memory() {
        abandon_locks(thread);
    }
    clock::note_time();
    descriptors::bequeath_lineage(thread);
    program_call(thread, number, args)
}

/// Marks the robust mutexes that the thread holds, as the kernel would once it is too late to log it.
fn abandon_locks(thread: &Thread) {
    const HEAD_SIZE: u64 = 24;
    const LONGEST_LIST: usize = 2048;
    const WAITERS: u32 = 1 << 31;
    const OWNER_DIED: u32 = 1 << 30;
    let (mut head, mut size) = (0u64, 0u64);
    own_call(nr::GET_ROBUST_LIST, [0, place_of(&mut head), place_of(&mut size)]);
    own_call(nr::SET_ROBUST_LIST, [0, HEAD_SIZE]);
    let Some([first, offset, pending]) = memory::read::<[u64; 3]>(head) else { return };
    let listed = core::iter::successors(Some(first), |&entry| memory::read(entry & !1));
    for entry in listed.take_while(|&entry| entry != head).take(LONGEST_LIST).chain([pending]).filter(|&at| at != 0) {
        let address = (entry & !1).wrapping_add(offset);
        if let Some(word) = memory::read::<u32>(address)
            && word & !(WAITERS | OWNER_DIED) == thread.record.tid.get()
        {
            log::write(address, word & WAITERS | OWNER_DIED);
            futex::wake_one(address);
        }
    }
}
