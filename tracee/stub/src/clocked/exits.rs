//! The ways from translated code back to the stub. Each is a little code, followed by a note on its purpose.

use super::assembler::Assembler;
use super::blocks::{self, Arrival};
use super::cache;
use crate::state::at;
use core::cell::Cell;
use stub_abi::entry;
use trace_record::Special;

const CODE_SIZE: u32 = 16;
const PRELUDE_SIZE: u32 = 24;
pub const EXIT_SIZE: u32 = CODE_SIZE + size_of::<Exit>() as u32;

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
        let address = cache::new_exit(EXIT_SIZE);
        Self::write(address, pc, purpose);
        address
    }

    pub fn write(address: u32, pc: u64, purpose: Purpose) {
        Assembler::at(address).enter_stub(entry::EXIT | (address + CODE_SIZE));
        Self::note(address + CODE_SIZE).set(Self { pc, purpose });
    }

    /// One that first runs a few instructions.
    pub fn make_after(prelude: impl FnOnce(&mut Assembler), pc: u64, purpose: Purpose) -> u32 {
        let address = cache::new_exit(PRELUDE_SIZE + CODE_SIZE);
        let mut code = Assembler::at(address);
        prelude(&mut code);
        code.enter_stub(entry::EXIT | Self::describe(pc, purpose));
        address
    }

    /// Returns the address of the note.
    pub fn describe(pc: u64, purpose: Purpose) -> u32 {
        let address = cache::new_exit(size_of::<Self>() as u32);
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
