//! The clocked engine: runs the program from translated code that counts ticks.
//!
//! A tick is a branch to an address no higher than its own, or any indirect one. No instruction runs twice between two
//! ticks, so a thread that has run so many ticks since its last position is at one exact moment.

mod assembler;
mod blocks;
mod cache;
mod counter;
mod exits;
mod indirect;
mod regions;
mod source;
mod translate;
mod watch;

use crate::kernel::request;
use crate::state::{Thread, control, state};
use crate::{is_replaying, record, replay};
use blocks::Arrival;
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
pub use counter::ticks;
use exits::Purpose;
use stub_abi::layout::{page_down, page_up};
use stub_abi::{Frame, Request, entry};
use syscall_table::nr;

/// Translated code names these fields by their addresses.
#[repr(C)]
pub struct Engine {
    counter: counter::Counter,
    indirect: indirect::Indirect,
    /// The thread has spun since the countdown began.
    has_paused: Cell<u32>,
    spilled_rax: Cell<u64>,
    instruments: watch::Instruments,
    cache: cache::Cache,
    regions: regions::Regions,
}

#[inline(always)]
fn engine() -> &'static Engine {
    &state().clocked
}

#[inline(always)]
pub fn is_on() -> bool {
    control().clock.is_on.load(Relaxed) != 0
}

/// The thread leaves a position. Returns the code that it goes on in.
pub extern "C" fn resume(thread: &'static Thread) -> u64 {
    let patched = &control().clock.patched;
    if patched[1].load(Relaxed) != 0 {
        forget(patched[0].load(Relaxed), patched[1].swap(0, Relaxed));
    }
    watch::catch_up();
    if watch::wanted_ticks() == Some(0) {
        watch::stop(thread, 0, false);
    }
    wind_up(0);
    code_at(thread, Arrival::Plain, None)
}

fn wind_up(elapsed: u64) {
    let allowed = if is_replaying() { replay::ticks_allowed(elapsed) } else { record::ticks_allowed(elapsed) };
    let until_stop = watch::wanted_ticks().filter(|&ticks| ticks > elapsed).map_or(u64::MAX, |ticks| ticks - elapsed);
    engine().has_paused.set(0);
    counter::wind_up(elapsed, allowed.min(until_stop));
}

pub enum Outcome {
    /// The program has noticed nothing, and goes on in this code.
    Resume(u64),
    /// It has reached a position, for this `entry`.
    Position(u32),
}

/// Translated code has come back to the stub.
#[inline(never)]
pub fn leave_cache(thread: &'static Thread, reason: u32) -> Outcome {
    if reason == entry::UNKNOWN_TARGET {
        return Outcome::Resume(reach_indirectly(thread));
    }
    let exit = exits::Exit::at(reason & !entry::EXIT);
    thread.registers[Frame::RIP].set(exit.pc);
    Outcome::Resume(match exit.purpose {
        Purpose::Link { arrival, .. } | Purpose::Revisit { arrival, .. } => {
            code_at(thread, arrival, Some(exit.purpose))
        }
        Purpose::Special(special) => return Outcome::Position(special.to_bits()),
        Purpose::Stale => {
            blocks::retire_changed(exit.pc);
            code_at(thread, Arrival::Plain, None)
        }
        Purpose::Watched(reach) => {
            if watch::may_touch_watched(thread, reach) {
                watch::stop(thread, ticks(), true);
                wind_up(ticks());
            }
            code_at(thread, Arrival::PastWatch, None)
        }
        Purpose::Expired | Purpose::Indirect { .. } => {
            if watch::wanted_ticks() == Some(ticks()) {
                watch::stop(thread, ticks(), false);
            }
            if is_due() {
                return Outcome::Position(entry::MOMENT);
            }
            wind_up(ticks());
            code_at(thread, Arrival::Plain, None)
        }
    })
}

fn is_due() -> bool {
    if is_replaying() {
        replay::is_moment(ticks())
    } else {
        record::should_interrupt(ticks(), engine().has_paused.get() != 0)
    }
}

fn reach_indirectly(thread: &'static Thread) -> u64 {
    let target = engine().indirect.target.get();
    thread.registers[Frame::RIP].set(target);
    if (target as i64) << 16 >> 16 == target as i64 {
        return code_at(thread, Arrival::Indirect, None);
    }
    // Such an address faults at the branch, not at its target. Let the original do that.
    let branch = exits::Exit::at(engine().indirect.branch.get());
    if let Purpose::Indirect { stack_step } = branch.purpose {
        thread.registers[Frame::RSP].set(thread.register(Frame::RSP).wrapping_add_signed((-stack_step).into()));
    }
    branch.pc
}

/// `from` is the exit that the thread has come by, which need not be taken again.
fn code_at(thread: &Thread, arrival: Arrival, from: Option<Purpose>) -> u64 {
    let is_afresh = cache::make_room();
    let (pc, from) = (thread.register(Frame::RIP), from.filter(|_| !is_afresh));
    // Where there is nothing to translate, the processor raises the fault.
    let Some(code) = blocks::find_or_make(pc, arrival, from) else { return pc };
    match from {
        Some(Purpose::Link { field, .. }) if code + 1 != field => assembler::link(field, code),
        Some(Purpose::Revisit { block, .. }) => blocks::forward(block, code),
        _ => {}
    }
    if arrival == Arrival::Indirect { engine().indirect.retry.get() } else { code }.into()
}

fn unsupported(pc: u64) -> ! {
    loop {
        request(Request::Untranslatable, [pc]);
    }
}

fn forget(start: u64, end: u64) {
    regions::change(page_down(start)..page_up(end), None);
}

/// Keeps up with a call that may have changed the mappings.
#[inline(always)]
pub fn after_call(thread: &Thread, number: u32, result: i64) {
    if is_on() && matches!(number, nr::MMAP..=nr::BRK | nr::MREMAP | nr::MADVISE | nr::SHMAT | nr::SHMDT) {
        note_mappings(thread, number, result);
    }
}

#[inline(never)]
fn note_mappings(thread: &Thread, number: u32, result: i64) {
    cache::make_room();
    let [address, length, third, ..] = thread.arguments();
    let forget_from = |start: u64, length: u64| forget(start, start.saturating_add(length));
    match number {
        nr::MPROTECT if result == 0 => regions::change(address..page_up(address + length), Some(third)),
        nr::MPROTECT | nr::MADVISE | nr::MUNMAP => forget_from(address, length),
        _ if crate::kernel::failed(result) => {}
        nr::MMAP => forget_from(result as u64, length),
        nr::MREMAP => {
            forget_from(address, length);
            forget_from(result as u64, third);
        }
        nr::BRK | nr::SHMAT => regions::forget_around(result as u64),
        _ => regions::forget_around(address),
    }
}
