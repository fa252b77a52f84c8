//! The end of a thread, and of its time in an address space.

use super::signals::{MASK_SIZE, SIG_SETMASK};
use super::{clock, descriptors, futex, locks, log, process, turns};
use crate::kernel::{Args, address_of, failed, own_call, padded, program_call};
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
    locks::abandon_all(thread);
    let address = thread.record.clear_tid.get();
    if control().turn.live_threads.load(Relaxed) > 1 && log::write(address, 0u32) {
        futex::wake_one(address);
    }
    turns::give_up(thread);
    // Only a synchronous signal could be pending now, and it dies with the thread.
    thread.seat().signal_pending.store(0, Relaxed);
    program_call(thread, nr::EXIT, args)
}

/// `exit_group` and the execs.
pub fn leave_address_space(thread: &'static Thread, number: u32, args: &Args) -> i64 {
    // What another thread has printed must be in the trace before that thread is killed.
    for _ in (0..MILLISECONDS_FOR_OUTPUT).take_while(|_| process().unlogged_outputs.get() != 0) {
        turns::without(thread, || own_call(nr::NANOSLEEP, [address_of(&[0u64, 1_000_000])]));
    }
    if number == nr::EXIT_GROUP && turns::shares_memory() {
        locks::abandon_all(thread);
    }
    clock::note_time();
    descriptors::bequeath_lineage(thread);
    program_call(thread, number, args)
}
