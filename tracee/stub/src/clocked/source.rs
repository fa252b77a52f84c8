//! The program's code, as the translator reads it.

use super::assembler::{Assembler, NOT_EQUAL, RAX, RCX};
use super::exits::{Exit, Purpose};
use super::{engine, regions, unsupported};
use crate::kernel::address_of;
use crate::memory;
use stub_abi::layout::{PAGE, SPILLED, WINDOW, is_for_trampolines, page_down};
use x86_decode::{FlagUse, Instruction, Kind, MAX_LENGTH, Problem, decode};

/// What follows a conditional branch may never run, so blocks don't go on for ever.
const LONGEST_SOURCE: usize = 192;
/// A check reaches this far with one-byte offsets.
const LONGEST_CHECKED: usize = 112;

/// Bytes that begin with one whole instruction, and whether they can change.
pub fn fetch(pc: u64) -> Option<(&'static [u8], bool)> {
    let is_kernels = (pc as i64) < 0;
    let region = regions::executable_at(pc)?;
    if is_kernels || WINDOW.contains(&pc) && !is_for_trampolines(&(pc..pc)) {
        unsupported(pc);
    }
    // A mapping can go on past the end of its file.
    let mut end = region.end.min(pc + LONGEST_SOURCE as u64);
    if !memory::can_read(pc, end - pc) {
        end = Some(page_down(pc) + PAGE).filter(|_| memory::can_read(pc, 1))?;
    }
    let mut is_mutable = region.is_mutable();
    let may_be_cut = end - pc < MAX_LENGTH as u64;
    if may_be_cut && decode(memory::bytes(pc, end - pc)).is_err_and(|problem| problem == Problem::CutShort) {
        is_mutable |= regions::executable_at(end).filter(|_| memory::can_read(end, 1))?.is_mutable();
        end = pc + MAX_LENGTH as u64;
    }
    Some((memory::bytes(pc, end - pc), is_mutable))
}

pub fn instructions(mut code: &[u8]) -> impl Iterator<Item = Instruction<'_>> {
    core::iter::from_fn(move || {
        let instruction = decode(code).ok()?;
        code = &code[instruction.bytes.len()..];
        Some(instruction)
    })
}

/// Whether the flags with which this code is entered make no difference.
pub fn overwrites_flags(code: &[u8]) -> bool {
    let mut uses = instructions(code).map(|instruction| instruction.flag_use());
    uses.find(|&used| used != FlagUse::Ignores) == Some(FlagUse::Overwrites)
}

/// Compares the program's code with what is being translated, up to where it could next change. Returns how many
/// bytes that covers.
pub fn emit_check(code: &mut Assembler, pc: u64, source: &[u8]) -> usize {
    let mut length = 0;
    for instruction in instructions(source) {
        length += instruction.bytes.len();
        if length >= LONGEST_CHECKED
            || instruction.may_store()
            || !matches!(instruction.kind(), Kind::Plain | Kind::Branch(_))
        {
            break;
        }
    }
    let spilled_rax = address_of(&engine().spilled_rax);
    let restore = |code: &mut Assembler| {
        code.flags_from_rax();
        code.load(RAX, spilled_rax);
        code.load(RCX, SPILLED);
    };
    let stale = Exit::make_after(restore, pc, Purpose::Stale);
    code.store(SPILLED, RCX);
    code.store(spilled_rax, RAX);
    code.flags_to_rax();
    code.set(RCX, pc);
    let mut offset = 0;
    while offset < length {
        // The program may have turned alignment checks on.
        let width = if (pc as usize + offset).is_multiple_of(4) && length - offset >= 4 { 4 } else { 1 };
        code.compare_at_rcx(offset as u8, &source[offset..offset + width]);
        code.branch(NOT_EQUAL, stale);
        offset += width;
    }
    restore(code);
    length
}
