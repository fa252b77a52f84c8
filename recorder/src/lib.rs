//! Runs a command under the stub, and writes its trace.
//!
//! The stub logs most events by itself. The recorder is the tracer that it turns to for the rest: new processes and
//! programs, mapped files, patches and signals.

mod code;
mod delivery;
mod files;
mod image;
mod inheritance;
mod job;
mod journal;
mod lifecycle;
mod mappings;
mod notices;
mod pagemap;
mod pages;
mod preemption;
mod requests;
mod session;
mod sharing;
mod signals;
mod space;
mod status;
mod vdso;

use anyhow::{Context, Result};
use std::ffi::{CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::SystemTime;
use trace::{Header, Status, TraceWriter};

#[derive(Clone, Copy)]
pub struct Settings {
    pub seed: Option<u64>,
    /// Patch system calls, so that they reach the stub without a stop.
    pub fast_path: bool,
    /// Start every program in the clocked engine.
    pub clocked: bool,
    /// In ticks.
    pub longest_slice: u32,
}

pub enum Outcome {
    Ended(Status),
    /// There is no trace.
    NotStarted(std::io::Error),
}

/// The calling process must have no other threads. It gives its stdin and stdout to the command.
pub fn record(command: &[OsString], trace: &Path, settings: Settings) -> Result<Outcome> {
    let seed = settings.seed.map_or_else(getrandom::u64, Ok).map_err(std::io::Error::other)?;
    let header = Header {
        command: command.iter().map(|word| word.as_bytes().into()).collect(),
        environment: std::env::vars_os().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'=')).collect(),
        directory: std::env::current_dir().unwrap_or_default().into_os_string().into_vec(),
        seed,
        started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        kernel: nix::sys::utsname::uname()?.release().to_string_lossy().into(),
        cpu_features: tracee::cpu_features(),
    };
    let command: Vec<_> = header.command.iter().cloned().map(CString::new).collect::<Result<_, _>>()?;
    inheritance::survive_full_disk();
    let writer = TraceWriter::create(trace, &header).context("cannot start the trace")?;
    session::run(&command, writer, seed, settings)
}
