//! The records that make up a stream.
//!
//! The stub writes and reads these inside the traced process, so they are encoded by hand: no allocation, no
//! standard library. Whatever is rare enough to involve the tracer travels as bincode in [`Record::Event`].

#![no_std]

mod codec;
mod instruction;
mod varint;

pub use codec::{Malformed, begins_with_position, decode, encode};
pub use instruction::{Destination, Special};

/// No record carries more bytes than this. Larger buffers are split into several records.
pub const MAX_PAYLOAD: usize = 64 << 10;
/// Room for the fields of any record, its payload aside, and for the encoder's eight-byte stores.
pub const MAX_HEAD: usize = 128;
/// Room for any one record.
pub const MAX_RECORD: usize = MAX_HEAD + MAX_PAYLOAD;
/// The unit of [`Record::Time`].
pub const TIME_UNIT_NANOS: u64 = 100_000;

/// One thing that the program did or observed.
///
/// `Call`, `Instruction`, `Fault` and `Moment` are *positions*: replay runs the current thread until it gets there. Every other
/// record takes effect at once, before the program runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// The current thread begins a system call. Only the first `count` arguments are stored; the rest are zero.
    Call { number: u32, count: u8, args: [u64; 6] },
    /// The current thread executes an instruction whose result is not a function of its state. The values are those
    /// of eax, ebx, ecx and edx, or the destination register and the flag that reports success.
    Instruction { special: Special, values: [u64; 4] },
    /// The current thread's instruction at `pc` raises a signal.
    Fault { signal: u8, pc: u64 },
    /// The current thread is interrupted at `pc`, by the last of so many ticks since its previous position.
    Moment { ticks: u64, pc: u64 },

    /// The call reads `length` bytes at `address`. They begin with `prefix`, and `check` is their [`checksum`].
    Input { address: u64, length: u64, check: u8, prefix: &'a [u8] },
    /// Memory takes a new value.
    Memory { address: u64, bytes: &'a [u8] },
    /// The current thread's call ends. Other threads may have run since it began.
    Return { value: i64 },
    /// Bytes for the command's stdout (channel 1) or stderr (2). `offset` counts the bytes written to either by all
    /// processes. `address` is where they stand in memory, or zero if they bypassed it.
    Output { channel: u8, offset: u64, address: u64, bytes: &'a [u8] },
    /// Bytes that the call moved from one descriptor to another without passing through memory.
    Bypass { bytes: &'a [u8] },
    /// What a descriptor refers to, given when it is first read or written after being opened.
    Descriptor { fd: u32, mode: u32, device: u64, inode: u64, size: u64 },
    /// The position in a regular file at which the call began to read.
    Offset { offset: u64 },
    /// The time since the recording began, in units of [`TIME_UNIT_NANOS`]. It holds until the next `Time`.
    Time { elapsed: u64 },

    /// The thread in `slot` becomes the current one. `pid` differs from the stream's own for a vfork child.
    Switch { slot: u32, pid: u32, tid: u32 },
    /// A thread appears in `slot`: a copy of the current one whose call returns zero, on `stack` with `tls`.
    Spawn { slot: u32, stack: u64, tls: u64 },
    /// The current thread's registers, as 18 little-endian words: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15,
    /// rip, rflags.
    Registers { bytes: &'a [u8] },
    /// The current thread's vector and floating-point registers as an XSAVE area; empty for their initial state.
    Vectors { bytes: &'a [u8] },
    /// The process takes turn `number` in a domain: among the processes with which it shares writable memory.
    Turn { domain: u32, number: u64 },
    /// The process ends its turn in a domain.
    Yield { domain: u32 },
    /// A bincode `Event` of the `trace` crate.
    Event { bytes: &'a [u8] },
}

impl Record<'_> {
    /// Whether the program has to run before this record applies. Positions are what `show` numbers.
    pub fn is_position(&self) -> bool {
        matches!(self, Self::Call { .. } | Self::Instruction { .. } | Self::Fault { .. } | Self::Moment { .. })
    }
}

/// The check byte of a call's input, over at most its first [`MAX_PAYLOAD`] bytes.
#[inline]
pub fn checksum(bytes: &[u8]) -> u8 {
    (digest(&bytes[..bytes.len().min(MAX_PAYLOAD)]) >> 56) as u8
}

/// A quick hash. Inputs of one length that differ in a single word never have the same.
#[inline]
pub fn digest(bytes: &[u8]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |sum: u64, word: u64| (sum ^ word).wrapping_mul(ODD).rotate_left(29);
    let (blocks, rest) = bytes.as_chunks::<32>();
    let mut sum = 0;
    if !blocks.is_empty() {
        // Four independent lanes keep the multiplier busy.
        let mut lanes = [1u64, 2, 3, 4];
        for block in blocks {
            for (lane, word) in lanes.iter_mut().zip(block.as_chunks::<8>().0) {
                *lane = mix(*lane, u64::from_le_bytes(*word));
            }
        }
        sum = lanes.into_iter().fold(0, mix);
    }
    let (words, tail) = rest.as_chunks::<8>();
    let tail = tail.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
    sum = mix(words.iter().map(|word| u64::from_le_bytes(*word)).fold(sum, mix), tail);
    sum.wrapping_mul(ODD)
}
