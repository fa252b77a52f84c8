//! What the translator has to do with an instruction.

use crate::{Encoding, Instruction};
use trace_record::{Destination, Special};

/// The target of a direct branch is the next instruction's address plus `Instruction::immediate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It does the same anywhere, once a rip-relative operand is adjusted.
    Plain,
    /// It always faults, so that what follows need not be code.
    Undefined,
    /// `pause`, the mark of a spin loop.
    Pause,
    Jump,
    /// `jcc`, with the number of its condition.
    Branch(u8),
    /// `loop` or `jrcxz`, which reach only 127 bytes.
    ShortBranch,
    Call,
    IndirectJump,
    IndirectCall,
    Return,
    Syscall,
    Special(Special),
    /// It transfers control in a way that can't be followed.
    Unsupported,
}

impl Instruction<'_> {
    #[inline(always)]
    pub fn kind(&self) -> Kind {
        let kind = match (self.encoding, self.map) {
            (Encoding::Legacy, 0) => self.one_byte_kind(),
            (Encoding::Legacy, 1) => self.two_byte_kind(),
            _ => Kind::Plain,
        };
        // Intel and AMD disagree about branches of 16 bits.
        let is_narrow = self.prefixes.operand_size && self.rex() & 8 == 0;
        match kind {
            Kind::Plain | Kind::Pause | Kind::Undefined | Kind::Syscall | Kind::Special(_) => kind,
            _ if is_narrow => Kind::Unsupported,
            _ => kind,
        }
    }

    #[inline(always)]
    fn one_byte_kind(&self) -> Kind {
        match (self.opcode, self.reg_field()) {
            (0x70..=0x7f, _) => Kind::Branch(self.opcode & 15),
            (0xe0..=0xe3, _) => Kind::ShortBranch,
            (0xe8, _) => Kind::Call,
            (0xe9 | 0xeb, _) => Kind::Jump,
            (0xc2 | 0xc3, _) => Kind::Return,
            (0xff, 2) => Kind::IndirectCall,
            (0xff, 4) => Kind::IndirectJump,
            // Far transfers, `iret` and `xbegin`.
            (0xca | 0xcb | 0xcf, _) | (0xff, 3 | 5) | (0xc7, 7) => Kind::Unsupported,
            (0x90, _) if self.prefixes.repeat == 0xf3 && self.rex() & 1 == 0 && !self.bytes.contains(&0xf0) => {
                Kind::Pause
            }
            (0xf4, _) => Kind::Undefined,
            _ => Kind::Plain,
        }
    }

    #[inline(always)]
    fn two_byte_kind(&self) -> Kind {
        let destination =
            |bytes| Destination { register: self.modrm().unwrap_or(0) & 7 | (self.rex() & 1) << 3, bytes };
        let size = if self.rex() & 8 != 0 {
            8
        } else if self.prefixes.operand_size {
            2
        } else {
            4
        };
        match (self.opcode, self.modrm().unwrap_or(0), self.prefixes.repeat) {
            (0x80..=0x8f, ..) => Kind::Branch(self.opcode & 15),
            (0x05, ..) => Kind::Syscall,
            (0x0b | 0xb9 | 0xff, ..) => Kind::Undefined,
            // `sysenter`
            (0x34, ..) => Kind::Unsupported,
            (0x03, 0xc0.., _) => {
                let to = Destination { register: self.reg_field() | (self.rex() & 4) << 1, bytes: size };
                Kind::Special(Special::Lsl(to, destination(size).register))
            }
            (0xa2, ..) => Kind::Special(Special::Cpuid),
            (0x31, ..) => Kind::Special(Special::Rdtsc),
            (0x01, 0xf9, _) => Kind::Special(Special::Rdtscp),
            (0x01, 0xd0, 0) => Kind::Special(Special::Xgetbv),
            (0xc7, 0xf0..=0xf7, 0) => Kind::Special(Special::Rdrand(destination(size))),
            (0xc7, 0xf8..=0xff, 0) => Kind::Special(Special::Rdseed(destination(size))),
            (0xc7, 0xf8..=0xff, 0xf3) => Kind::Special(Special::Rdpid(destination(8))),
            _ => Kind::Plain,
        }
    }
}
