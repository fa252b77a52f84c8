//! A record is a tag followed by its fields, all as variable-length numbers.

use crate::varint::{Reader, Writer};
use crate::{Record, Special};

/// The bytes are not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

// Tags 0 to 6 are calls with that many arguments.
const INSTRUCTION: u8 = 7;
const FAULT: u8 = 8;
const MOMENT: u8 = 9;
const INPUT: u8 = 10;
const MEMORY: u8 = 11;
const RETURN: u8 = 12;
const OUTPUT: u8 = 13;
const BYPASS: u8 = 14;
const DESCRIPTOR: u8 = 15;
const OFFSET: u8 = 16;
const TIME: u8 = 17;
const SWITCH: u8 = 18;
const SPAWN: u8 = 19;
const REGISTERS: u8 = 20;
const VECTORS: u8 = 21;
const TURN: u8 = 22;
const YIELD: u8 = 23;
const EVENT: u8 = 24;

/// Writes a record to the start of `buffer` and returns its length.
///
/// # Panics
/// If `buffer` is shorter than the record's payload plus [`MAX_HEAD`](crate::MAX_HEAD).
#[inline(always)]
pub fn encode(record: &Record, buffer: &mut [u8]) -> usize {
    let mut out = Writer { buffer, used: 0 };
    match *record {
        Record::Call { number, count, ref args } => {
            out.number(count).number(number);
            for &arg in &args[..count.into()] {
                out.signed(arg as i64);
            }
            &mut out
        }
        Record::Instruction { special, ref values } => {
            values.iter().fold(out.number(INSTRUCTION).number(special.to_bits()), |out, &value| out.number(value))
        }
        Record::Fault { signal, pc } => out.number(FAULT).number(signal).number(pc),
        Record::Moment { ticks, pc } => out.number(MOMENT).number(ticks).number(pc),
        Record::Input { address, length, check, prefix } => {
            out.number(INPUT).number(address).number(length).number(check).bytes(prefix)
        }
        Record::Memory { address, bytes } => out.number(MEMORY).number(address).bytes(bytes),
        Record::Return { value } => out.number(RETURN).signed(value),
        Record::Output { channel, offset, address, bytes } => {
            out.number(OUTPUT).number(channel).number(offset).number(address).bytes(bytes)
        }
        Record::Bypass { bytes } => out.number(BYPASS).bytes(bytes),
        Record::Descriptor { fd, mode, device, inode, size } => {
            out.number(DESCRIPTOR).number(fd).number(mode).number(device).number(inode).number(size)
        }
        Record::Offset { offset } => out.number(OFFSET).number(offset),
        Record::Time { elapsed } => out.number(TIME).number(elapsed),
        Record::Switch { slot, pid, tid } => out.number(SWITCH).number(slot).number(pid).number(tid),
        Record::Spawn { slot, stack, tls } => out.number(SPAWN).number(slot).number(stack).number(tls),
        Record::Registers { bytes } => out.number(REGISTERS).bytes(bytes),
        Record::Vectors { bytes } => out.number(VECTORS).bytes(bytes),
        Record::Turn { domain, number } => out.number(TURN).number(domain).number(number),
        Record::Yield { domain } => out.number(YIELD).number(domain),
        Record::Event { bytes } => out.number(EVENT).bytes(bytes),
    }
    .used
}

/// Reads the record at the start of `bytes` and returns it with the bytes that follow it.
#[inline(always)]
pub fn decode(bytes: &[u8]) -> Result<(Record<'_>, &[u8]), Malformed> {
    let mut from = Reader(bytes);
    let record = match from.number()? {
        count @ 0..=6 => {
            let number = from.number()?;
            let mut args = [0; 6];
            for arg in &mut args[..count.into()] {
                *arg = from.signed()? as u64;
            }
            Record::Call { number, count, args }
        }
        INSTRUCTION => Record::Instruction {
            special: Special::from_bits(from.number()?).ok_or(Malformed)?,
            values: [from.number()?, from.number()?, from.number()?, from.number()?],
        },
        FAULT => Record::Fault { signal: from.number()?, pc: from.number()? },
        MOMENT => Record::Moment { ticks: from.number()?, pc: from.number()? },
        INPUT => Record::Input {
            address: from.number()?,
            length: from.number()?,
            check: from.number()?,
            prefix: from.bytes()?,
        },
        MEMORY => Record::Memory { address: from.number()?, bytes: from.bytes()? },
        RETURN => Record::Return { value: from.signed()? },
        OUTPUT => Record::Output {
            channel: from.number()?,
            offset: from.number()?,
            address: from.number()?,
            bytes: from.bytes()?,
        },
        BYPASS => Record::Bypass { bytes: from.bytes()? },
        DESCRIPTOR => Record::Descriptor {
            fd: from.number()?,
            mode: from.number()?,
            device: from.number()?,
            inode: from.number()?,
            size: from.number()?,
        },
        OFFSET => Record::Offset { offset: from.number()? },
        TIME => Record::Time { elapsed: from.number()? },
        SWITCH => Record::Switch { slot: from.number()?, pid: from.number()?, tid: from.number()? },
        SPAWN => Record::Spawn { slot: from.number()?, stack: from.number()?, tls: from.number()? },
        REGISTERS => Record::Registers { bytes: from.bytes()? },
        VECTORS => Record::Vectors { bytes: from.bytes()? },
        TURN => Record::Turn { domain: from.number()?, number: from.number()? },
        YIELD => Record::Yield { domain: from.number()? },
        EVENT => Record::Event { bytes: from.bytes()? },
        _ => return Err(Malformed),
    };
    Ok((record, from.0))
}

/// [`Record::is_position`] for the record at the start of `bytes`, without decoding it.
#[inline(always)]
pub fn begins_with_position(bytes: &[u8]) -> bool {
    Reader(bytes).number().is_ok_and(|tag: u8| tag <= MOMENT)
}
