//! The ways from translated code back to the stub. Each is a note on its purpose, followed by a little code.

use super::assembler::Assembler;
use super::blocks::{self, Arrival};
use super::cache;
use crate::state::at;
use core::cell::Cell;
use stub_abi::entry;
use trace_record::Special;

const NOTE_SIZE: u32 = size_of::<Exit>() as u32;
const CODE_SIZE: u32 = 16;
/// With room to restore the flags and rax.
pub const SPARE_SIZE: u32 = NOTE_SIZE + CODE_SIZE + 16;
const LONGEST_PRELUDE: u32 = 24;

#[derive(Clone, Copy)]
pub enum Purpose {
    /// The code at the pc is needed. The jump whose distance is at `field` may go straight there from then on.
    Link { arrival: Arrival, field: u32 },
    /// The same, from the start of a block that is not live.
    Revisit { arrival: Arrival, block: blocks::Id },
    /// The countdown is over.
    Expired,
    /// The program's code has changed since it was translated.
    Stale,
    /// The instruction at the pc may be one that the tracer wants to hear of.
    Watched(super::watch::Reach),
    /// The instruction before the pc.
    Special(Special),
    /// This one only describes the indirect branch at the pc.
    Indirect { stack_step: i32 },
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub pc: u64,
    pub purpose: Purpose,
}

impl Exit {
    /// Returns the address of its code.
    pub fn make(pc: u64, purpose: Purpose) -> u32 {
        Self::write(cache::new_exit(NOTE_SIZE + CODE_SIZE), pc, purpose, |_| {})
    }

    /// One that first runs a few instructions.
    pub fn make_after(prelude: impl FnOnce(&mut Assembler), pc: u64, purpose: Purpose) -> u32 {
        Self::write(cache::new_exit(NOTE_SIZE + CODE_SIZE + LONGEST_PRELUDE), pc, purpose, prelude)
    }

    pub fn write(place: u32, pc: u64, purpose: Purpose, prelude: impl FnOnce(&mut Assembler)) -> u32 {
        Self::note(place).set(Self { pc, purpose });
        let mut code = Assembler::at(place + NOTE_SIZE);
        prelude(&mut code);
        code.enter_stub(entry::EXIT | place);
        place + NOTE_SIZE
    }

    /// Returns the address of the note.
    pub fn describe(pc: u64, purpose: Purpose) -> u32 {
        let address = cache::new_exit(NOTE_SIZE);
        Self::note(address).set(Self { pc, purpose });
        address
    }

    pub fn at(address: u32) -> Self {
        Self::note(address).get()
    }

    fn note(address: u32) -> &'static Cell<Self> {
        at(address.into())
    }
}
