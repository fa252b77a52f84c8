//! Indirect branches and returns.
//!
//! The branch spills rax, stores its target, and jumps through a table by the target's low 16 bits. That leads to a
//! chain of comparisons, each in front of its block, and at the end to the stub. They keep the flags in rax, which
//! programs overwrite so often that the spill seldom delays anything.

use super::assembler::{Assembler, NOT_EQUAL, RAX};
use super::blocks::tables;
use super::engine;
use crate::kernel::address_of;
use core::cell::Cell;
use stub_abi::entry;
use stub_abi::layout::SPILLED;

/// A comparison that fails goes on to the next, past the instructions that save the flags.
const SAVING_FLAGS: u32 = 4;

#[repr(C)]
pub struct Indirect {
    pub target: Cell<u64>,
    /// The `Exit` that describes the latest branch.
    pub branch: Cell<u32>,
    /// Code that repeats that branch, with all registers the program's.
    pub retry: Cell<u32>,
}

fn target() -> u64 {
    address_of(&engine().indirect.target)
}

/// Emits the end of all chains, and empties the table.
pub fn prepare(code: &mut Assembler) {
    let end_of_chain = code.here();
    code.flags_to_rax();
    restore(code);
    code.enter_stub(entry::UNKNOWN_TARGET);
    tables().indirect.iter().for_each(|chain| chain.set(end_of_chain.into()));

    engine().indirect.retry.set(code.here());
    code.store(SPILLED, RAX);
    code.load(RAX, target());
    code.dispatch(address_of(&tables().indirect) as u32);
}

/// Ends a branch whose target is in rax.
pub fn dispatch(code: &mut Assembler, description: u32) {
    code.store(target(), RAX);
    code.store_constant(address_of(&engine().indirect.branch), description);
    code.dispatch(address_of(&tables().indirect) as u32);
}

/// Puts a comparison at the head of its chain. A match runs on into the code after it.
pub fn compare(code: &mut Assembler, pc: u64) {
    let next = tables().indirect[pc as u16 as usize].replace(code.here().into()) as u32 + SAVING_FLAGS;
    code.flags_to_rax();
    if let Ok(small) = i32::try_from(pc) {
        code.compare_wide(target(), small);
    } else {
        code.compare(target(), pc as u32);
        code.branch(NOT_EQUAL, next);
        code.compare(target() + 4, (pc >> 32) as u32);
    }
    code.branch(NOT_EQUAL, next);
}

/// Gives the program its flags and rax back.
pub fn restore(code: &mut Assembler) {
    code.flags_from_rax();
    code.load(RAX, SPILLED);
}
