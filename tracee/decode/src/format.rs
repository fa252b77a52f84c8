//! The parts of an instruction, and their lengths.

use crate::{Encoding, Instruction, MAX_LENGTH, Prefixes, Problem};

pub const SHORT_VEX: u8 = 0xc5;
const LONG_VEX: u8 = 0xc4;
const EVEX: u8 = 0x62;
const REX_W: u8 = 8;

#[inline(always)]
pub fn decode(code: &[u8]) -> Result<Instruction<'_>, Problem> {
    let byte = |at: usize| match at {
        MAX_LENGTH.. => Err(Problem::Unknown),
        _ => code.get(at).copied().ok_or(Problem::CutShort),
    };
    let (mut prefixes, mut extension_at, mut at) = (Prefixes::default(), None, 0);
    loop {
        match byte(at)? {
            0x66 => prefixes.operand_size = true,
            0x67 => prefixes.address_size = true,
            prefix @ (0xf2 | 0xf3) => prefixes.repeat = prefix,
            prefix @ (0x64 | 0x65) => prefixes.segment = prefix,
            0x26 | 0x2e | 0x36 | 0x3e | 0xf0 | 0x40..=0x4f => {}
            _ => break,
        }
        // REX counts only as the last prefix.
        extension_at = (byte(at)? >> 4 == 4).then_some(at as u8);
        at += 1;
    }
    let is_wide = extension_at.is_some() && byte(at - 1)? & REX_W != 0;
    let (encoding, map, escape) = match byte(at)? {
        SHORT_VEX => (Encoding::Vex, 1, 2),
        LONG_VEX => (Encoding::Vex, byte(at + 1)? & 31, 3),
        EVEX => (Encoding::Evex, byte(at + 1)? & 15, 4),
        0x0f => match byte(at + 1)? {
            0x38 => (Encoding::Legacy, 2, 2),
            0x3a => (Encoding::Legacy, 3, 2),
            _ => (Encoding::Legacy, 1, 1),
        },
        // AMD's XOP, and Intel's REX2.
        0x8f if byte(at + 1)? & 0x38 != 0 => return Err(Problem::Unknown),
        0xd5 => return Err(Problem::Unknown),
        _ => (Encoding::Legacy, 0, 0),
    };
    if encoding != Encoding::Legacy {
        if !matches!((encoding, map), (_, 1..=3) | (Encoding::Evex, 5 | 6)) {
            return Err(Problem::Unknown);
        }
        extension_at = Some(at as u8);
    }
    let opcode = byte(at + escape)?;
    at += escape + 1;

    let (mut modrm_at, mut reg_field) = (None, 0);
    if has_modrm(encoding, map, opcode) {
        let modrm = byte(at)?;
        (modrm_at, reg_field) = (Some(at as u8), modrm >> 3 & 7);
        let has_sib = modrm >> 6 != 3 && modrm & 7 == 4;
        let base = if has_sib { byte(at + 1)? } else { modrm } & 7;
        let displacement = [if base == 5 { 4 } else { 0 }, 1, 4, 0][usize::from(modrm >> 6)];
        at += 1 + usize::from(has_sib) + displacement;
    }
    let length = at + immediate_length(encoding, map, opcode, reg_field, is_wide, &prefixes);
    byte(length - 1)?;
    let (bytes, immediate_at) = (&code[..length], at as u8);
    Ok(Instruction { bytes, encoding, map, opcode, prefixes, extension_at, modrm_at, immediate_at })
}

#[inline(always)]
fn has_modrm(encoding: Encoding, map: u8, opcode: u8) -> bool {
    match (encoding, map) {
        (_, 0) if opcode < 0x40 => opcode & 7 < 4,
        (_, 0) => matches!(
            opcode,
            0x63 | 0x69 | 0x6b | 0x80..=0x8f | 0xc0 | 0xc1 | 0xc6 | 0xc7 | 0xd0..=0xd3 | 0xd8..=0xdf | 0xf6 | 0xf7 | 0xfe | 0xff
        ),
        (Encoding::Legacy, 1) => !matches!(
            opcode,
            0x05..=0x09 | 0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0x80..=0x8f | 0xa0..=0xa2 | 0xa8..=0xaa | 0xc8..=0xcf
        ),
        (Encoding::Vex, 1) => opcode != 0x77,
        _ => true,
    }
}

#[inline(always)]
fn immediate_length(
    encoding: Encoding,
    map: u8,
    opcode: u8,
    reg_field: u8,
    is_wide: bool,
    prefixes: &Prefixes,
) -> usize {
    let full = if prefixes.operand_size && !is_wide { 2 } else { 4 };
    match (map, opcode) {
        (0, ..0x40) => [0, 0, 0, 0, 1, full, 0, 0][usize::from(opcode & 7)],
        (0, 0x6a | 0x6b | 0x70..=0x80 | 0x83 | 0xa8 | 0xb0..=0xb7 | 0xc0 | 0xc1 | 0xc6 | 0xcd | 0xe0..=0xe7 | 0xeb) => {
            1
        }
        (0, 0xb8..=0xbf) if is_wide => 8,
        (0, 0x68 | 0x69 | 0x81 | 0xa9 | 0xb8..=0xbf | 0xc7) => full,
        (0, 0xa0..=0xa3) => {
            if prefixes.address_size {
                4
            } else {
                8
            }
        }
        (0, 0xc2 | 0xca) => 2,
        (0, 0xc8) => 3,
        (0, 0xe8 | 0xe9) => 4,
        (0, 0xf6) if reg_field < 2 => 1,
        (0, 0xf7) if reg_field < 2 => full,
        (1, 0x70..=0x73 | 0xc2 | 0xc4..=0xc6) | (3, _) => 1,
        _ if encoding != Encoding::Legacy => 0,
        (1, 0x0f | 0xa4 | 0xac | 0xba) => 1,
        (1, 0x78) if prefixes.operand_size || prefixes.repeat != 0 => 2,
        (1, 0x80..=0x8f) => 4,
        _ => 0,
    }
}
