//! As much of an x86-64 decoder as the translator needs: where an instruction ends, where its operands are, and
//! whether it can be copied.
//!
//! It runs inside the traced process, without a heap or any start-up, which rules iced-x86 out. The tests compare the
//! two. An invalid instruction gets some length; the processor faults on its copy.

#![no_std]

mod effects;
mod format;
mod kind;

pub use effects::{FlagUse, MemoryUse};
pub use kind::Kind;

pub const MAX_LENGTH: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Legacy,
    Vex,
    Evex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The bytes end before the instruction does.
    CutShort,
    /// It belongs to an extension that is not known here.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    /// 0 for one-byte opcodes, 1 after `0F`, 2 after `0F 38`, and so on.
    pub map: u8,
    pub opcode: u8,
    pub prefixes: Prefixes,
    /// The index of the REX prefix, or of the first byte of VEX or EVEX.
    pub extension_at: Option<u8>,
    pub modrm_at: Option<u8>,
    pub immediate_at: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Prefixes {
    pub operand_size: bool,
    pub address_size: bool,
    /// `F2`, `F3` or zero.
    pub repeat: u8,
    /// The prefix for fs or gs, or zero.
    pub segment: u8,
}

impl Instruction<'_> {
    pub fn modrm(&self) -> Option<u8> {
        self.modrm_at.map(|at| self.bytes[usize::from(at)])
    }

    /// The middle field of ModRM: a register's low three bits, or more of the opcode.
    pub fn reg_field(&self) -> u8 {
        self.modrm().unwrap_or(0) >> 3 & 7
    }

    /// The low four bits of the REX prefix, or zero.
    pub fn rex(&self) -> u8 {
        self.extension_at.filter(|_| self.encoding == Encoding::Legacy).map_or(0, |at| self.bytes[usize::from(at)] & 15)
    }

    /// The low three bits of the register that VEX or EVEX names.
    pub fn extra_register(&self) -> Option<u8> {
        let at = usize::from(self.extension_at.filter(|_| self.encoding != Encoding::Legacy)?);
        Some(!self.bytes[if self.bytes[at] == format::SHORT_VEX { at + 1 } else { at + 2 }] >> 3 & 7)
    }

    /// The byte and the bit that extend the base register, and the value of that bit for the first eight.
    pub fn base_extension(&self) -> Option<(usize, u8, bool)> {
        let at = usize::from(self.extension_at?);
        match self.encoding {
            Encoding::Legacy => Some((at, 1, false)),
            _ if self.bytes[at] == format::SHORT_VEX => None,
            _ => Some((at + 1, 0x20, true)),
        }
    }

    /// ModRM, SIB and displacement.
    pub fn memory_operand(&self) -> &[u8] {
        &self.bytes[self.modrm_at.unwrap_or(self.immediate_at).into()..self.immediate_at.into()]
    }

    /// The bits that extend the index and the base register, as REX has them.
    pub fn address_extension(&self) -> u8 {
        self.base_extension()
            .map_or(0, |(at, _, is_inverted)| if is_inverted { !self.bytes[at] >> 5 } else { self.bytes[at] })
            & 3
    }

    /// Whether its displacement stands for a multiple of itself.
    pub fn is_compressed(&self) -> bool {
        self.encoding == Encoding::Evex && self.modrm().is_some_and(|modrm| modrm >> 6 == 1)
    }

    pub fn has_memory_operand(&self) -> bool {
        self.modrm().is_some_and(|modrm| modrm >> 6 != 3)
    }

    /// What a rip-relative operand names, if the instruction is at `address`.
    pub fn relative_operand(&self, address: u64) -> Option<u64> {
        let at = usize::from(self.modrm_at.filter(|&at| self.bytes[usize::from(at)] & 0xc7 == 5)?);
        let distance = i32::from_le_bytes(*self.bytes[at + 1..].first_chunk()?);
        Some(address.wrapping_add(self.bytes.len() as u64).wrapping_add_signed(distance.into()))
    }

    /// The immediate of a branch or a return, sign-extended.
    pub fn immediate(&self) -> i64 {
        match self.bytes[self.immediate_at.into()..] {
            [byte] => (byte as i8).into(),
            [low, high] => i16::from_le_bytes([low, high]).into(),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            _ => 0,
        }
    }
}

pub use format::decode;
