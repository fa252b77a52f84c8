//! Decides when a thread of the clocked engine is interrupted.

use super::log::log;
use super::{clock, process, signals, turns};
use crate::clocked;
use crate::state::{Thread, control, global, state};
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::Frame;
use trace_record::Record;

/// A signal, or a thread that has woken up, is noticed after this many ticks at most.
const LOOK_EVERY: u64 = 1 << 17;
/// Slices range over this many powers of two.
const SLICE_EXPONENTS: u32 = 8;

#[repr(C)]
pub struct Slice {
    /// At how many ticks since the last position it ends; zero while nobody else waits.
    end: Cell<u64>,
}

impl Slice {
    pub fn end(&self) {
        self.end.set(0);
    }
}

/// Until the stub has another look.
pub fn ticks_allowed(elapsed: u64) -> u64 {
    let (end, longest) = (&process().slice.end, global().longest_slice.load(Relaxed).max(1));
    if end.get() == 0 && turns::is_wanted() {
        turns::ensure_chance();
        let chance = control().turn.draw();
        end.set(elapsed + u64::from(1 + chance / SLICE_EXPONENTS % (longest >> (chance % SLICE_EXPONENTS)).max(1)));
    }
    LOOK_EVERY.min(if end.get() == 0 { longest.into() } else { end.get().saturating_sub(elapsed) })
}

/// A thread that spins is waiting for another, so the rest of its slice would be wasted.
pub fn should_interrupt(elapsed: u64, is_spinning: bool) -> bool {
    let end = process().slice.end.get();
    end != 0 && (end <= elapsed || is_spinning) || state().current.get().is_some_and(signals::is_pending)
}

pub fn interrupt(thread: &'static Thread) {
    log(&Record::Moment { ticks: clocked::ticks(), pc: thread.register(Frame::RIP) });
    clock::note_time();
    process().slice.end();
    if !signals::is_pending(thread) && turns::is_wanted() {
        turns::give_way(thread);
    }
}
