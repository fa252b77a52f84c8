//! The calls that replay has to repeat, because they change the address space or the registers.

use super::{insist, threads};
use crate::kernel::{Args, address_of, error, failed, own_call, place_of};
use crate::mappings::*;
use crate::memory;
use crate::state::{Thread, state};
use stub_abi::REPLAYED_ADVICE;
use stub_abi::layout::page_up;
use syscall_table::nr;

const MREMAP_DONTUNMAP: u64 = 4;
const MADV_DONTNEED_LOCKED: u64 = 24;
const RLIMIT_STACK: u64 = 3;

/// Gives the thread's call the effects that go with this result.
#[inline(always)]
pub fn complete(thread: &Thread, result: i64) {
    let number = thread.call.get() as u32;
    if matches!(number, nr::MMAP..=nr::BRK | nr::MREMAP | nr::MADVISE | nr::ARCH_PRCTL | nr::SETRLIMIT | nr::PRLIMIT64)
    {
        perform(thread, number, result);
    }
    crate::clocked::after_call(thread, number, result);
}

#[inline(never)]
fn perform(thread: &Thread, number: u32, result: i64) {
    let args @ [first, second, third, fourth, ..] = thread.arguments();
    match number {
        // These two work on the mapped part of a range with holes, and then fail.
        nr::MPROTECT | nr::MADVISE if touches_window(first, second) => {}
        nr::MPROTECT if result == error::NOMEM => _ = own_call(number, args),
        nr::MADVISE if result == 0 || result == error::NOMEM => advise(first, second, third as u32 as u64),
        _ if failed(result) => {}
        nr::MMAP if is_fresh(fourth) => {
            insist(
                number,
                [result as u64, second, readable_code(third), FRESH_PAGES | fourth & MAP_GROWSDOWN, u64::MAX],
            );
        }
        nr::MPROTECT => _ = insist(number, [first, second, readable_code(third)]),
        nr::MUNMAP => _ = unmap(first, second),
        nr::BRK => move_heap_end(result as u64),
        nr::MREMAP => remap(&args, result as u64),
        nr::ARCH_PRCTL => threads::set_segment(thread, first, second),
        nr::SETRLIMIT if first as u32 as u64 == RLIMIT_STACK => limit_stack(second),
        nr::PRLIMIT64 if first as u32 == 0 && second as u32 as u64 == RLIMIT_STACK && third != 0 => limit_stack(third),
        _ => {}
    }
}

fn advise(address: u64, length: u64, advice: u64) {
    let advice = match advice {
        MADV_FREE | MADV_DONTNEED_LOCKED => MADV_DONTNEED,
        _ if REPLAYED_ADVICE.contains(&advice) => advice,
        _ => return,
    };
    own_call(nr::MADVISE, [address, length, advice]);
}

fn move_heap_end(end: u64) {
    let (old, new) = (page_up(state().replay.heap_end.replace(end)), page_up(end));
    if new > old {
        insist(nr::MMAP, [old, new - old, READ_WRITE, FRESH_PAGES, u64::MAX]);
    } else if new < old {
        unmap(new, old - new);
    }
}

fn remap(&[from, old_length, length, flags, ..]: &Args, to: u64) {
    if to != from {
        insist(nr::MREMAP, [from, old_length, length, MREMAP_MAYMOVE | MREMAP_FIXED | flags & MREMAP_DONTUNMAP, to]);
        return;
    }
    // Replay leaves detached System V segments mapped, so one may be in the way.
    if page_up(length) > page_up(old_length) {
        unmap(from + page_up(old_length), page_up(length) - page_up(old_length));
    }
    insist(nr::MREMAP, [from, old_length, length]);
}

/// The limit decides where a stack overflows.
fn limit_stack(wanted: u64) {
    let mut limits = [0u64; 2];
    own_call(nr::GETRLIMIT, [RLIMIT_STACK, place_of(&mut limits)]);
    limits[0] = memory::read::<u64>(wanted).unwrap_or(limits[0]).min(limits[1]);
    own_call(nr::SETRLIMIT, [RLIMIT_STACK, address_of(&limits)]);
}
