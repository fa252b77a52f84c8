//! Futexes whose word names an owner: those with priority inheritance, and robust ones. The kernel would change the
//! word while other threads run, so the stub does it instead. With one thread at a time, priorities don't matter.

use super::futex::{self, ANY, CLOCK_REALTIME, PRIVATE, WAIT_BITSET};
use super::log;
use crate::kernel::{error, own_call, place_of};
use crate::memory;
use crate::state::Thread;
use stub_abi::ABORTED;
use syscall_table::nr;

const LOCK_PI: u32 = 6;
const UNLOCK_PI: u32 = 7;
const TRYLOCK_PI: u32 = 8;
const LOCK_PI2: u32 = 13;
const WAITERS: u32 = 1 << 31;
const OWNER_DIED: u32 = 1 << 30;
const OWNER: u32 = OWNER_DIED - 1;

/// None for other operations.
pub fn call(thread: &'static Thread, address: u64, operation: u32, flags: u32, deadline: u64) -> Option<i64> {
    let waiting = WAIT_BITSET | flags & (PRIVATE | CLOCK_REALTIME);
    Some(match operation {
        LOCK_PI => lock(thread, address, Some((waiting | CLOCK_REALTIME, deadline))),
        LOCK_PI2 => lock(thread, address, Some((waiting, deadline))),
        TRYLOCK_PI => lock(thread, address, None),
        UNLOCK_PI => unlock(thread, address),
        _ => return None,
    })
}

/// `patience` is the operation with which to wait, and its deadline.
fn lock(thread: &'static Thread, address: u64, patience: Option<(u32, u64)>) -> i64 {
    let tid = thread.record.tid.get();
    loop {
        let Some(word) = memory::read::<u32>(address) else { return error::FAULT };
        match word & OWNER {
            // Others may still wait, so the owner has to come back to unlock.
            0 => return if log::write(address, word | WAITERS | tid) { 0 } else { error::FAULT },
            owner if owner == tid => return error::DEADLK,
            _ => {}
        }
        let Some((waiting, deadline)) = patience else { return error::AGAIN };
        log::write(address, word | WAITERS);
        let args = [address, waiting.into(), (word | WAITERS).into(), deadline, 0, ANY.into()];
        match syscall_table::lookup(nr::FUTEX, &args).map_or(error::NOSYS, |row| futex::call(thread, row, &args)) {
            0 | error::AGAIN => {}
            result @ (error::TIMEDOUT | error::FAULT | error::INVAL) => return result,
            _ => return ABORTED,
        }
    }
}

fn unlock(thread: &Thread, address: u64) -> i64 {
    match memory::read::<u32>(address) {
        Some(word) if word & OWNER != thread.record.tid.get() => error::PERM,
        Some(_) if log::write(address, 0u32) => {
            futex::wake_one(address);
            0
        }
        _ => error::FAULT,
    }
}

/// Marks the robust mutexes that the thread holds, as the kernel would once it is too late to log it.
pub fn abandon_all(thread: &Thread) {
    const HEAD_SIZE: u64 = 24;
    const LONGEST_LIST: usize = 2048;
    let (mut head, mut size) = (0u64, 0u64);
    own_call(nr::GET_ROBUST_LIST, [0, place_of(&mut head), place_of(&mut size)]);
    own_call(nr::SET_ROBUST_LIST, [0, HEAD_SIZE]);
    let Some([first, offset, pending]) = memory::read::<[u64; 3]>(head) else { return };
    let listed = core::iter::successors(Some(first), |&entry| memory::read(entry & !1));
    for entry in listed.take_while(|&entry| entry != head).take(LONGEST_LIST).chain([pending]).filter(|&at| at != 0) {
        let address = (entry & !1).wrapping_add(offset);
        if let Some(word) = memory::read::<u32>(address)
            && word & OWNER == thread.record.tid.get()
        {
            log::write(address, word & WAITERS | OWNER_DIED);
            futex::wake_one(address);
        }
    }
}
