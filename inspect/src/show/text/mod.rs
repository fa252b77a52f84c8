//! The text for each thing in a trace, in strace's notation where it has one.

mod buffer;
pub mod call;
mod fields;
mod message;
pub mod signal;
mod structure;
mod symbols;
mod value;

use itertools::Itertools;
use std::fmt::Display;
use trace::record::Special;
use trace::{Status, printable};

/// How much of a program's data is shown.
const MAX_DATA: usize = 32;
/// How much of a list is shown.
const MAX_ITEMS: usize = 32;

/// As precise as the recorded clock.
pub fn seconds(nanoseconds: u64) -> String {
    format!("{}.{:04}", nanoseconds / 1_000_000_000, nanoseconds / 100_000 % 10_000)
}

pub fn status(status: Status) -> String {
    match status {
        Status::Exited(code) => format!("exited with {code}"),
        Status::Killed(number) => format!("killed by {}", signal::name(number.into())),
    }
}

/// A command line, with quotes where words would run together.
pub fn command(program: &[u8], arguments: &[Vec<u8>]) -> String {
    let is_plain = |word: &[u8]| !word.is_empty() && word.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'"');
    let word = |word: &[u8]| if is_plain(word) { printable(word) } else { quoted(word) };
    if arguments.is_empty() { word(program) } else { arguments.iter().map(|argument| word(argument)).join(" ") }
}

pub fn instruction(special: Special, &[a, b, c, d]: &[u64; 4]) -> String {
    let joined = d << 32 | a & 0xffff_ffff;
    let result = match special {
        Special::Cpuid => format!("{{eax={a:#x}, ebx={b:#x}, ecx={c:#x}, edx={d:#x}}}"),
        Special::Rdtsc => joined.to_string(),
        Special::Rdtscp => format!("{joined} (ecx={c:#x})"),
        Special::Xgetbv => format!("{joined:#x}"),
        Special::Rdrand(_) | Special::Rdseed(_) if b == 0 => "none available".into(),
        Special::Lsl(..) if b == 0 => "no such segment".into(),
        Special::Rdrand(_) | Special::Rdseed(_) | Special::Rdpid(_) | Special::Lsl(..) => format!("{a:#x}"),
    };
    format!("{} = {result}", special.mnemonic())
}

fn quoted(bytes: &[u8]) -> String {
    let pieces = bytes.split(|&byte| byte == b'\\').map(|piece| printable(piece).replace('"', "\\\""));
    format!("\"{}\"", pieces.format("\\\\"))
}

/// A string of `length` bytes that begins with `prefix`.
fn quoted_prefix(prefix: &[u8], length: u64) -> String {
    quoted(prefix) + if (prefix.len() as u64) < length { "..." } else { "" }
}

fn data(prefix: &[u8], length: u64) -> String {
    quoted_prefix(&prefix[..prefix.len().min(MAX_DATA)], length)
}

fn before_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn pointer(address: u64) -> String {
    if address == 0 { "NULL".into() } else { format!("{address:#x}") }
}

/// The first items of a list of `count`.
fn list(items: impl Iterator<Item = impl Display>, count: u64) -> String {
    let mut items = items.take(MAX_ITEMS).map(|item| item.to_string()).collect_vec();
    if (items.len() as u64) < count {
        items.push("...".into());
    }
    format!("[{}]", items.join(", "))
}
