//! The stub's state, at fixed addresses. It starts as zeros, and belongs to the thread that has the turn.

use crate::kernel::address_of;
use crate::{record, replay};
use core::cell::Cell;
use core::mem::offset_of;
use core::ptr;
use stub_abi::layout::{CONTROL, GLOBAL, PAGE, STATE, THREAD_AREA_SIZE, THREAD_AREAS, frame_of};
use stub_abi::{Control, Frame, Global, Seat, Slot};

#[repr(C)]
pub struct State {
    /// The thread that runs the program's code, or did so last.
    pub current: Cell<Option<&'static Thread>>,
    pub saved_stack: Cell<u64>,
    pub saved_register: Cell<u64>,
    pub clocked: crate::clocked::Engine,
    pub replay: replay::Process,
    pub record: record::Process,
}

/// Begins like a [`Frame`].
#[repr(C, align(64))]
pub struct Thread {
    pub registers: [Cell<u64>; Frame::REGISTERS],
    pub call: Cell<u64>,
    pub signal_pending: Cell<u64>,
    pub xmm: Cell<[[u8; 16]; 16]>,
    pub record: record::Thread,
    pub replay: replay::Thread,
}

pub const NO_CALL: u64 = u64::MAX;

const _: () = assert!(offset_of!(Thread, call) == offset_of!(Frame, call));
const _: () = assert!(offset_of!(Thread, signal_pending) == offset_of!(Frame, signal_pending));
const _: () = assert!(offset_of!(Thread, xmm) == offset_of!(Frame, xmm));
const _: () = assert!(size_of::<Thread>() as u64 <= PAGE);
const _: () = assert!(STATE + size_of::<State>() as u64 <= THREAD_AREAS);

impl Thread {
    pub fn in_slot(slot: Slot) -> &'static Self {
        at(frame_of(slot))
    }

    #[inline(always)]
    pub fn slot(&self) -> Slot {
        Slot(((address_of(self) - THREAD_AREAS) / THREAD_AREA_SIZE) as u32)
    }

    #[inline(always)]
    pub fn seat(&self) -> &'static Seat {
        control().turn.seat(self.slot())
    }

    pub fn become_current(&'static self) {
        self.signal_pending.set(address_of(&self.seat().signal_pending));
        state().current.set(Some(self));
    }

    #[inline(always)]
    pub fn register(&self, index: usize) -> u64 {
        self.registers[index].get()
    }

    #[inline(always)]
    pub fn arguments(&self) -> [u64; 6] {
        Frame::ARGUMENTS.map(|index| self.register(index))
    }

    /// Takes the registers with which `clone` returns in a child of `parent`.
    pub fn descend_from(&self, parent: &Self, stack: u64) {
        for (register, inherited) in self.registers.iter().zip(&parent.registers) {
            register.set(inherited.get());
        }
        self.xmm.set(parent.xmm.get());
        self.registers[Frame::RAX].set(0);
        self.registers[Frame::RSP].set(stack);
        self.call.set(NO_CALL);
    }
}

#[inline(always)]
pub fn state() -> &'static State {
    at(STATE)
}

#[inline(always)]
pub fn control() -> &'static Control {
    at(CONTROL)
}

#[inline(always)]
pub fn global() -> &'static Global {
    at(GLOBAL)
}

#[inline(always)]
pub fn at<T>(address: u64) -> &'static T {
    // SAFETY: `stub_start` has mapped the window. Its types are all cells and atomics, for which zeros are valid.
    unsafe { &*ptr::with_exposed_provenance(address as usize) }
}
