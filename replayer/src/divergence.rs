//! Says how a replay has left the recorded path.

use crate::process::Process;
use anyhow::{Error, Result, anyhow};
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{Frame, entry};
use trace::printable;
use trace::record::{Record, Special, decode};
use tracee::Tid;

/// So many bytes of a buffer are quoted.
const QUOTED: usize = 48;

/// In the terms of `show`.
pub fn place(process: &Process) -> String {
    let (control, feed) = (&process.control, &process.control.feed);
    let (event, pid, tid) = (control.positions.load(SeqCst), feed.pid.load(SeqCst), feed.tid.load(SeqCst));
    format!("event {}:{event}, in thread {tid} of process {pid}", process.stream.0)
}

/// The error for `Request::Astray`.
pub fn astray(tid: Tid, process: &Process, frame: u64, reason: u32) -> Result<Error> {
    let registers = tid.read_words::<{ Frame::REGISTERS }>(frame)?;
    let found = match Special::from_bits(reason) {
        Some(special) => special.mnemonic().into(),
        None if reason == entry::SYSCALL => {
            call(registers[Frame::RAX] as u32, &Frame::ARGUMENTS.map(|at| registers[at]))
        }
        None if reason == entry::MOMENT => moment(registers[Frame::RIP]),
        None => fault(reason as u8, registers[Frame::RIP]),
    };
    let expected = match next_record(process) {
        Some(Record::Call { number, args, .. }) => call(number, &args),
        Some(Record::Instruction { special, .. }) => special.mnemonic().into(),
        Some(Record::Fault { signal, pc }) => fault(signal, pc),
        Some(Record::Moment { pc, .. }) => moment(pc),
        _ => "a malformed record".into(),
    };
    Ok(diverged(process, &expected, &found))
}

/// The error for `Request::Mismatch`.
pub fn mismatch(tid: Tid, process: &Process) -> Result<Error> {
    let (address, recorded) = match next_record(process) {
        Some(Record::Input { address, prefix, .. }) => (address, prefix),
        Some(Record::Output { address, bytes, .. }) => (address, bytes),
        _ => (0, &[][..]),
    };
    let present = tid.read(address, recorded.len())?;
    let Some(first) = recorded.iter().zip(&present).position(|(one, other)| one != other) else {
        return Ok(diverged(
            process,
            &format!("the recorded data at {address:#x}"),
            &format!("other data after its first {} bytes", recorded.len()),
        ));
    };
    let start = first.saturating_sub(QUOTED / 2);
    let quote = |bytes: &[u8]| format!("\"{}\"", printable(&bytes[start..bytes.len().min(start + QUOTED)]));
    Ok(diverged(process, &format!("{} at {:#x}", quote(recorded), address + start as u64), &quote(&present)))
}

pub fn diverged(process: &Process, expected: &str, found: &str) -> Error {
    let suspect = |path: &Vec<u8>| {
        format!(". It had mapped {}: did a process outside the recording write to that?", printable(path))
    };
    let suspect = process.shared_file.as_ref().map(suspect).unwrap_or_default();
    anyhow!("it diverged from the recording: expected {expected}, found {found}{suspect}")
}

fn next_record(process: &Process) -> Option<Record<'_>> {
    decode(process.control.feed.rest()).ok().map(|(record, _)| record)
}

fn call(number: u32, args: &[u64; 6]) -> String {
    let row = syscall_table::lookup(number, args);
    let args: Vec<_> = args.iter().take(row.map_or(6, |row| row.args.len())).map(|arg| format!("{arg:#x}")).collect();
    format!("{}({})", row.map_or(format!("system call {number}"), |row| row.name.into()), args.join(", "))
}

fn fault(signal: u8, pc: u64) -> String {
    format!("signal {signal} at {pc:#x}")
}

fn moment(pc: u64) -> String {
    format!("the interrupting tick at {pc:#x}")
}
