//! A system call: its name, its arguments and its result.

use super::{buffer, list, message, pointer, quoted, quoted_prefix, structure, value};
use crate::show::step::{Invocation, RESTART_CODES};
use itertools::Itertools;
use std::ops::Range;
use syscall_table::{Access, Arg, Format, Returns, Shape, Support, nr};
use syscalls::Errno;

pub fn whole(call: &Invocation) -> String {
    format!("{}({}) = {}", name(call), arguments(call, 0..kinds(call).len()), result(call))
}

pub fn unfinished(call: &Invocation) -> String {
    let known = known_at_entry(call);
    let comma = if (1..kinds(call).len()).contains(&known) { "," } else { "" };
    format!("{}({}{comma} <unfinished ...>", name(call), arguments(call, 0..known))
}

pub fn resumed(call: &Invocation) -> String {
    let rest = arguments(call, known_at_entry(call)..kinds(call).len());
    format!("<... {} resumed>{rest}) = {}", name(call), result(call))
}

fn name(call: &Invocation) -> String {
    call.row().map_or_else(|| format!("syscall_{}", call.number), |row| row.name.into())
}

fn kinds(call: &Invocation) -> &'static [Arg] {
    call.row().map_or(&[Arg::Value(Format::Hex); 6], |row| row.args)
}

/// The number of arguments before the first whose text depends on how the call ends.
fn known_at_entry(call: &Invocation) -> usize {
    let is_known = |kind: &&Arg| match **kind {
        Arg::Value(_) | Arg::Text => true,
        Arg::TextList => false,
        Arg::Buffer(Access::Update, _, shape) => buffer::is_answered_in_result(shape),
        Arg::Buffer(access, ..) | Arg::Vectors { access, .. } | Arg::Message(access) | Arg::Messages { access, .. } => {
            access == Access::Read
        }
    };
    kinds(call).iter().take_while(is_known).count()
}

fn arguments(call: &Invocation, indices: Range<usize>) -> String {
    let kinds = kinds(call);
    indices.filter_map(|index| argument(call, kinds, index)).join(", ")
}

fn argument(call: &Invocation, kinds: &[Arg], index: usize) -> Option<String> {
    let address = call.args[index];
    let count = |index: u8| u64::from(call.args[usize::from(index)] as u32);
    let decoded = match kinds[index] {
        Arg::Value(format) => return value::argument(call, index, format),
        _ if address == 0 => None,
        Arg::Text => string(call, address),
        // The second list is the environment, which a trace has only as part of the new stack.
        Arg::TextList if kinds[..index].contains(&Arg::TextList) => None,
        Arg::TextList => {
            call.command.as_ref().map(|words| list(words.iter().map(|word| quoted(word)), words.len() as u64))
        }
        Arg::Buffer(access, size, shape) => buffer::argument(call, address, access, size, shape),
        Arg::Vectors { access, count: at } => message::vectors(call, access, address, count(at), call.value()),
        Arg::Message(access) => message::header(call, access, address, call.value()),
        Arg::Messages { access, count: at } => message::headers(call, access, address, count(at)),
    };
    Some(decoded.unwrap_or_else(|| pointer(address)))
}

fn string(call: &Invocation, address: u64) -> Option<String> {
    let length = call.read.length(address)?;
    Some(quoted_prefix(call.read.bytes(address, length)?, length))
}

fn result(call: &Invocation) -> String {
    let Some(result) = call.result else { return "?".into() };
    let Some(error) = call.error() else { return success(call, result) };
    let seen = if RESTART_CODES.contains(&result) { "?" } else { "-1" };
    let refused = call.row().is_some_and(|row| row.support == Support::Refused(error as u16));
    let remark = if refused { " (refused by rr-like)" } else { "" };
    let errno = Errno::new(error);
    match errno.name().zip(errno.description()) {
        Some((name, description)) => format!("{seen} {name} ({description}){remark}"),
        None => format!("{seen} (errno {error})"),
    }
}

fn success(call: &Invocation, result: i64) -> String {
    if call.row().is_some_and(|row| row.returns == Returns::Address) {
        return format!("{result:#x}");
    }
    match call.number {
        nr::UMASK => value::mode(result as u32),
        nr::FCNTL if call.args[1] as i32 == libc::F_GETFL => {
            format!("{result:#x} ({})", value::open_flags(result as u32))
        }
        nr::POLL | nr::PPOLL | nr::SELECT | nr::PSELECT6 if result == 0 => "0 (Timeout)".into(),
        _ => match ready_descriptors(call, result as u64).as_str() {
            "" => result.to_string(),
            ready => format!("{result} ({ready})"),
        },
    }
}

fn ready_descriptors(call: &Invocation, count: u64) -> String {
    const SET_NAMES: [&str; 4] = ["", "in", "out", "except"];
    let answer = |(index, kind): (usize, &Arg)| {
        let Arg::Buffer(Access::Update, size, shape) = *kind else { return None };
        let bytes = call.written.bytes(call.args[index], buffer::length(call, size)?)?;
        match shape {
            Shape::PollRequest => Some(structure::poll_answers(bytes, count)),
            Shape::BitSet if bytes.iter().any(|&byte| byte != 0) => {
                Some(format!("{} {}", SET_NAMES.get(index)?, structure::bit_set(bytes)))
            }
            _ => None,
        }
    };
    kinds(call).iter().enumerate().filter_map(answer).join(", ")
}
