//! What the commonest instructions do to flags and memory. For any other the answer is the cautious one.

use crate::{Encoding, Instruction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagUse {
    /// It sets all six arithmetic flags without reading any.
    Overwrites,
    /// It reads none, but some may outlast it.
    Ignores,
    MayRead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryUse {
    None,
    /// At most 64 bytes, from the address of its operand on.
    Operand,
    /// The word at the stack pointer, or the one below.
    Stack,
    Complex,
}

const ADC: u8 = 2;
const SBB: u8 = 3;
const CMP: u8 = 7;

impl Instruction<'_> {
    #[inline]
    pub fn flag_use(&self) -> FlagUse {
        let arithmetic =
            |operation| if matches!(operation, ADC | SBB) { FlagUse::MayRead } else { FlagUse::Overwrites };
        match (self.encoding, self.map, self.opcode, self.reg_field()) {
            (Encoding::Legacy, 0, opcode @ ..0x40, _) if opcode & 7 < 6 => arithmetic(opcode >> 3),
            (Encoding::Legacy, 0, 0x80 | 0x81 | 0x83, operation) => arithmetic(operation),
            // test, neg
            (Encoding::Legacy, 0, 0x84 | 0x85 | 0xa8 | 0xa9, _) | (Encoding::Legacy, 0, 0xf6 | 0xf7, 0 | 3) => FlagUse::Overwrites,
            // push, pop, moves, lea, exchanges, sign extensions, leave
            (Encoding::Legacy, 0, 0x50..=0x5f | 0x63 | 0x68 | 0x6a | 0x86..=0x8b | 0x8d | 0x90..=0x99 | 0xb0..=0xbf | 0xc9, _)
            | (Encoding::Legacy, 0, 0xc6 | 0xc7, 0)
            // shifts, not, inc, dec, push
            | (Encoding::Legacy, 0, 0xc0 | 0xc1 | 0xd0..=0xd3, 4..)
            | (Encoding::Legacy, 0, 0xf6 | 0xf7, 2)
            | (Encoding::Legacy, 0, 0xfe | 0xff, 0 | 1 | 6)
            // hints, movzx, movsx, and vector instructions
            | (Encoding::Legacy, 1, 0x18 | 0x1e | 0x1f | 0xb6 | 0xb7 | 0xbe | 0xbf, _)
            | (_, 1, 0x10..=0x17 | 0x28..=0x2f | 0x50..=0x76 | 0x7e | 0x7f | 0xd0..=0xfe, _) => FlagUse::Ignores,
            _ => FlagUse::MayRead,
        }
    }

    pub fn memory_use(&self) -> MemoryUse {
        let (has_operand, is_legacy) = (self.has_memory_operand(), self.encoding == Encoding::Legacy);
        match (self.map, self.opcode, self.reg_field()) {
            (0, 0x8f, _) | (0, 0xff, 2 | 6) if has_operand => MemoryUse::Complex,
            (0, 0x50..=0x5f | 0x68 | 0x6a | 0x8f | 0x9c | 0x9d | 0xc2 | 0xc3 | 0xe8, _) | (0, 0xff, 2 | 6) => {
                MemoryUse::Stack
            }
            (1, 0xa0 | 0xa1 | 0xa8 | 0xa9, _) if is_legacy => MemoryUse::Stack,
            // Absolute addresses, strings, enter, leave, xlat, maskmov, clzero and its kin
            (0, 0x6c..=0x6f | 0xa0..=0xa7 | 0xaa..=0xaf | 0xc8 | 0xc9 | 0xd7, _)
            | (1, 0xf7 | 0x01 | 0xa6 | 0xa7, _)
            | (1, 0xae, 6) => MemoryUse::Complex,
            _ if !has_operand => MemoryUse::None,
            (0, 0x8d, _) | (1, 0x18 | 0x1f, _) => MemoryUse::None,
            // The x87 environment, the xsave family, bit strings, gathers, scatters, tiles, movdir64b
            (0, 0xdd, 4 | 6)
            | (1, 0xae | 0xc7 | 0xa3 | 0xab | 0xb3 | 0xbb, _)
            | (2, 0x90..=0x93 | 0xa0..=0xa3 | 0x4a | 0x4b | 0xf8, _) => MemoryUse::Complex,
            _ if self.prefixes.address_size => MemoryUse::Complex,
            _ => MemoryUse::Operand,
        }
    }

    #[inline]
    pub fn may_store(&self) -> bool {
        let is_legacy = self.encoding == Encoding::Legacy;
        match (self.map, self.opcode, self.reg_field()) {
            // push, pushf, enter, the string and absolute stores, maskmov, clzero and its kin, movdir64b and its kin
            (0, 0x50..=0x57 | 0x68 | 0x6a | 0x9c | 0xc8 | 0xa2..=0xa5 | 0xaa | 0xab | 0x6c | 0x6d, _)
            | (0, 0xff, 2 | 3 | 6)
            | (1, 0xf7 | 0xa0 | 0xa8 | 0x01 | 0xa6 | 0xa7, _) => true,
            _ if !self.has_memory_operand() => false,
            (0, opcode @ ..0x40, _) => opcode & 2 == 0 && opcode >> 3 != CMP,
            (0, 0x63 | 0x69 | 0x6b | 0x84 | 0x85 | 0x8a | 0x8b | 0x8d, _)
            | (0, 0x80..=0x83, CMP)
            | (0, 0xf6 | 0xf7, 0) => false,
            (1, 0x18 | 0x1f | 0x40..=0x4f | 0xaf | 0xb6 | 0xb7 | 0xbe | 0xbf, _) if is_legacy => false,
            (1, 0x10 | 0x28 | 0x2e | 0x2f | 0x51..=0x76, _) => false,
            _ => true,
        }
    }
}
