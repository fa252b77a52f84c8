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
const LOOK_EVERY: u32 = 1 << 15;
/// Slices range over this many powers of two.
const SLICE_EXPONENTS: u32 = 8;

#[repr(C)]
pub struct Slice {
    /// Zero while nobody else waits.
    left: Cell<u32>,
    allowed: Cell<u32>,
}

impl Slice {
    pub fn end(&self) {
        self.left.set(0);
    }
}

/// Until the stub has another look.
pub fn ticks_allowed() -> u32 {
    let (slice, longest) = (&process().slice, global().longest_slice.load(Relaxed).max(1));
    if slice.left.get() == 0 && turns::is_wanted() {
        turns::ensure_chance();
        let chance = control().turn.draw();
        slice.left.set(1 + chance / SLICE_EXPONENTS % (longest >> (chance % SLICE_EXPONENTS)).max(1));
    }
    slice.allowed.set(LOOK_EVERY.min(if slice.left.get() == 0 { longest } else { slice.left.get() }));
    slice.allowed.get()
}

/// The thread has run the ticks that it was allowed.
pub fn should_interrupt() -> bool {
    let slice = &process().slice;
    let left = slice.left.replace(slice.left.get().saturating_sub(slice.allowed.get()));
    left != 0 && slice.left.get() == 0 || state().current.get().is_some_and(signals::is_pending)
}

pub fn interrupt(thread: &'static Thread) {
    log(&Record::Moment { ticks: clocked::ticks(), pc: thread.register(Frame::RIP) });
    clock::note_time();
    if !signals::is_pending(thread) && turns::is_wanted() {
        turns::give_way(thread);
    }
}
