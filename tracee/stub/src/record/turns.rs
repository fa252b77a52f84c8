//! Takes and gives up the right to run: the turn among threads, and with it the batons among processes.

use super::log::log;
use super::process;
use crate::kernel::{own_call, request, sleep_on, wake};
use crate::state::{Thread, control, global};
use core::ptr;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use stub_abi::{Baton, Request};
use syscall_table::nr;
use trace_record::Record;

/// Slices are powers of two of calls, below this exponent.
const SLICE_EXPONENTS: u32 = 11;
const LONGEST_SLICE_IN_BEATS: u32 = 5;
const BATON_PATIENCE_MILLISECONDS: u64 = 10;

#[inline(always)]
pub fn is_alone() -> bool {
    control().turn.live_threads.load(Relaxed) == 1 && !shares_memory() || has_stopped_the_others()
}

#[inline(always)]
pub fn shares_memory() -> bool {
    control().domain_count.load(Relaxed) != 0
}

#[inline(always)]
pub fn consider_giving_way(thread: &'static Thread) {
    if control().turn.is_wanted() || shares_memory() {
        spend_slice(thread);
    }
}

#[inline(never)]
fn spend_slice(thread: &'static Thread) {
    let slice = &thread.record.slice;
    if !is_wanted() {
        return;
    }
    if slice.get() == 0 {
        ensure_chance();
        slice.set(1 << (control().turn.draw() % SLICE_EXPONENTS));
    }
    slice.set(slice.get() - 1);
    if slice.get() == 0 || control().beats_waited.load(Relaxed) >= LONGEST_SLICE_IN_BEATS {
        give_way(thread);
    }
}

#[inline(always)]
fn has_stopped_the_others() -> bool {
    control().attached_threads.load(Relaxed) != 0
}

pub fn is_wanted() -> bool {
    (control().turn.is_wanted() || wanted_baton().is_some()) && !has_stopped_the_others()
}

fn wanted_baton() -> Option<&'static Baton> {
    control().domains().map(|domain| global().baton(domain)).find(|baton| baton.wanted.load(SeqCst) != 0)
}

pub fn yield_to_others(thread: &'static Thread) -> i64 {
    if is_wanted() {
        give_way(thread);
        0
    } else {
        own_call(nr::SCHED_YIELD, [])
    }
}

/// Lets one that waits go first.
pub fn give_way(thread: &'static Thread) {
    let wanted = wanted_baton();
    finish_slice(thread);
    control().turn.pass_and_requeue(thread.slot(), wake);
    if let Some(baton) = wanted {
        // Else this process would have the baton back before the other one has woken up.
        sleep_on(&baton.holder, 0, Some(1));
    }
    wait_in_line(thread);
    assume(thread);
}

pub fn without<T>(thread: &'static Thread, action: impl FnOnce() -> T) -> T {
    give_up(thread);
    let outcome = action();
    take(thread);
    outcome
}

/// Keeps the turn during `action`, unless the tracer finds that it takes long.
pub fn lending<T>(thread: &'static Thread, action: impl FnOnce() -> T) -> T {
    if thread.record.blocks_in_writes.get() || shares_memory() {
        return without(thread, action);
    }
    ensure_chance();
    control().turn.lend(thread.slot());
    let outcome = action();
    if !control().turn.reclaim(thread.slot()) {
        thread.record.blocks_in_writes.set(true);
        take(thread);
    }
    outcome
}

pub fn give_up(thread: &Thread) {
    finish_slice(thread);
    control().turn.pass(None, wake);
}

fn finish_slice(thread: &Thread) {
    thread.record.slice.set(0);
    process().slice.end();
    ensure_chance();
    release_batons();
}

pub fn take(thread: &'static Thread) {
    let turn = &control().turn;
    if turn.enqueue(thread.slot()) {
        turn.pass(Some(thread.slot()), wake);
    }
    wait_in_line(thread);
    assume(thread);
}

/// A new thread waits for its first turn. Its parent has put it in line.
pub fn await_first(thread: &'static Thread) {
    wait_in_line(thread);
    // The last thread to be named may have been an earlier one in the same slot.
    process().announced.set(None);
    assume(thread);
}

fn wait_in_line(thread: &Thread) {
    let seat = thread.seat();
    while seat.go.swap(0, SeqCst) == 0 {
        sleep_on(&seat.go, 0, None);
    }
    seat.queued.store(0, SeqCst);
}

/// The thread has been given the turn.
pub fn assume(thread: &'static Thread) {
    thread.become_current();
    control().beats_waited.store(0, Relaxed);
    if !process().announced.replace(Some(thread)).is_some_and(|announced| ptr::eq(announced, thread)) {
        log(&Record::Switch { slot: thread.slot().0, pid: thread.record.pid.get(), tid: thread.record.tid.get() });
    }
    acquire_batons();
}

/// Makes a request with which the tracer may put the process in another domain.
pub fn joining<const N: usize>(why: Request, args: [u64; N]) -> bool {
    release_batons();
    let answer = request(why, args);
    acquire_batons();
    answer != 0
}

pub fn ensure_chance() {
    // A pass by the tracer or by a thread that finds the turn free draws too.
    const RESERVE: u32 = 4;
    if control().turn.chance_left.load(Relaxed) < RESERVE {
        request(Request::Chance, []);
    }
}

fn acquire_batons() {
    let owner = control().turn.owner.load(Relaxed);
    for domain in control().domains() {
        let baton = global().baton(domain);
        let mut has_waited = false;
        while let Err(holder) = baton.holder.compare_exchange(0, owner, SeqCst, SeqCst) {
            baton.wanted.store(1, SeqCst);
            sleep_on(&baton.holder, holder, Some(BATON_PATIENCE_MILLISECONDS));
            has_waited = true;
        }
        log(&Record::Turn { domain, number: baton.turns.load(SeqCst) });
        if has_waited {
            // Any other that waits wakes up, and asks again.
            baton.wanted.store(0, SeqCst);
            wake(&baton.holder);
        }
    }
}

fn release_batons() {
    for domain in control().domains() {
        log(&Record::Yield { domain });
        global().baton(domain).release(wake);
    }
}
