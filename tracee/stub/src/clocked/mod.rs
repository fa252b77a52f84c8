//! The clocked engine: runs the program from translated code that counts ticks.
//!
//! A tick is a branch to an address no higher than its own, or any indirect one. No instruction runs twice between two
//! ticks, so a thread that has run so many ticks since its last position is at one exact moment.

mod assembler;
mod blocks;
mod cache;
mod exits;
mod regions;
mod translate;

use crate::kernel::request;
use crate::state::{Thread, control, state};
use crate::{is_replaying, record, replay};
use blocks::Arrival;
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use exits::Purpose;
use stub_abi::layout::{page_down, page_up};
use stub_abi::{Frame, Request, entry};
use syscall_table::nr;

/// Translated code names these fields by their addresses.
#[repr(C)]
pub struct Engine {
    /// Ticks until the thread comes back to the stub.
    countdown: Cell<u32>,
    /// The `Exit` that describes the latest indirect branch.
    branch: Cell<u32>,
    spilled_rax: Cell<u64>,
    /// What the countdown began with.
    budget: Cell<u32>,
    /// The ticks since the last position, before those of this countdown.
    elapsed: Cell<u64>,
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

/// Since the last position.
pub fn ticks() -> u64 {
    engine().elapsed.get() + u64::from(engine().budget.get() - engine().countdown.get())
}

/// The thread leaves a position. Returns the code that it goes on in.
pub extern "C" fn resume(thread: &'static Thread) -> u64 {
    let patched = &control().clock.patched;
    if patched[1].load(Relaxed) != 0 {
        forget(patched[0].load(Relaxed), patched[1].swap(0, Relaxed));
    }
    wind_up(0);
    code_at(thread, Arrival::Plain, drop)
}

fn wind_up(elapsed: u64) {
    let budget = if is_replaying() { replay::ticks_allowed(elapsed) } else { record::ticks_allowed() };
    engine().elapsed.set(elapsed);
    engine().budget.set(budget);
    engine().countdown.set(budget);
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
        Purpose::Link { arrival, field } => code_at(thread, arrival, |code| assembler::link(field, code)),
        Purpose::Revisit { arrival, block } => code_at(thread, arrival, |code| blocks::forward(block, code)),
        Purpose::Special(special) => return Outcome::Position(special.to_bits()),
        Purpose::Stale => {
            blocks::retire_changed(exit.pc);
            code_at(thread, Arrival::Plain, drop)
        }
        Purpose::Expired if is_due() => return Outcome::Position(entry::MOMENT),
        _ => {
            wind_up(ticks());
            code_at(thread, Arrival::Plain, drop)
        }
    })
}

fn is_due() -> bool {
    if is_replaying() { replay::is_moment(ticks()) } else { record::should_interrupt() }
}

fn reach_indirectly(thread: &'static Thread) -> u64 {
    let target = thread.register(Frame::RIP);
    if (target as i64) << 16 >> 16 == target as i64 {
        return code_at(thread, Arrival::Indirect, drop);
    }
    // Such an address faults at the branch, not at its target. Let the original do that.
    let branch = exits::Exit::at(engine().branch.get());
    if let Purpose::Indirect { stack_step } = branch.purpose {
        thread.registers[Frame::RSP].set(thread.register(Frame::RSP).wrapping_add_signed((-stack_step).into()));
    }
    branch.pc
}

/// `link` makes the jump that has led to the stub go straight there from now on.
fn code_at(thread: &Thread, arrival: Arrival, link: impl FnOnce(u32)) -> u64 {
    let (pc, is_jump_gone) = (thread.register(Frame::RIP), cache::make_room());
    // Where there is nothing to translate, the processor raises the fault.
    let Some(code) = blocks::find_or_make(pc, arrival) else { return pc };
    if !is_jump_gone {
        link(code);
    }
    code.into()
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
