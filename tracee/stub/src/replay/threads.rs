//! Replayed threads are only sets of registers, which one real thread takes on in turn.

use super::insist;
use crate::state::{self, control, state};
use crate::vectors;
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::Slot;
use syscall_table::nr;

/// `ARCH_SET_FS` and `ARCH_SET_GS`.
const SET_SEGMENT: [u64; 2] = [0x1002, 0x1001];

#[repr(C)]
pub struct Thread {
    segments: [Cell<u64>; 2],
    pub vectors: vectors::Area,
}

impl Thread {
    /// The bases of fs and gs.
    pub fn segments(&self) -> [u64; 2] {
        self.segments.each_ref().map(Cell::get)
    }
}

#[inline(never)]
pub fn switch(from: &'static state::Thread, slot: u32, pid: u32, tid: u32) -> &'static state::Thread {
    let to = state::Thread::in_slot(Slot(slot));
    control().feed.pid.store(pid, Relaxed);
    control().feed.tid.store(tid, Relaxed);
    if to.slot() != from.slot() {
        from.replay.vectors.save();
        to.replay.vectors.restore();
        to.become_current();
    }
    load_segments(to);
    to
}

#[inline(never)]
pub fn spawn(parent: &state::Thread, slot: u32, stack: u64, tls: u64) {
    let child = state::Thread::in_slot(Slot(slot));
    child.descend_from(parent, stack);
    child.replay.vectors.save();
    let [fs, gs] = parent.replay.segments();
    child.replay.segments[0].set(if tls == 0 { fs } else { tls });
    child.replay.segments[1].set(gs);
    load_segments(parent);
}

pub fn set_registers(thread: &state::Thread, bytes: &[u8]) {
    for (register, value) in thread.registers.iter().zip(bytes.as_chunks().0) {
        register.set(u64::from_le_bytes(*value));
    }
}

/// Repeats an `arch_prctl`.
pub fn set_segment(thread: &state::Thread, operation: u64, base: u64) {
    if let Some(index) = SET_SEGMENT.iter().position(|&setter| setter as u32 == operation as u32) {
        thread.replay.segments[index].set(base);
        load_segments(thread);
    }
}

fn load_segments(thread: &state::Thread) {
    for ((wanted, loaded), setter) in thread.replay.segments.iter().zip(&state().replay.segments).zip(SET_SEGMENT) {
        if loaded.replace(wanted.get()) != wanted.get() {
            insist(nr::ARCH_PRCTL, [setter, wanted.get()]);
        }
    }
}
