//! What a thread would do with a signal.

use anyhow::{Context, Result};
use libc::{SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
use std::io::Read;
use tracee::Tid;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Handled,
    Fatal,
    /// It is ignored, or stops or continues the process. Replay need not know.
    Unseen,
}

pub struct SignalStatus {
    pub blocked: u64,
    ignored: u64,
    caught: u64,
}

pub const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

impl SignalStatus {
    pub fn of(tid: Tid) -> Result<Self> {
        let mut status = Vec::with_capacity(4 << 10);
        std::fs::File::open(tid.proc("status"))?.read_to_end(&mut status)?;
        let status = String::from_utf8_lossy(&status);
        let set = |name: &str| {
            let digits = status.lines().find_map(|line| line.strip_prefix(name)).context("no signal sets in /proc")?;
            anyhow::Ok(u64::from_str_radix(digits.trim(), 16)?)
        };
        Ok(Self { blocked: set("SigBlk:")?, ignored: set("SigIgn:")?, caught: set("SigCgt:")? })
    }

    pub fn disposition(&self, signal: i32) -> Disposition {
        match signal {
            _ if self.caught & bit(signal) != 0 => Disposition::Handled,
            _ if self.ignored & bit(signal) != 0 => Disposition::Unseen,
            SIGCHLD | SIGCONT | SIGURG | SIGWINCH | SIGSTOP | SIGTSTP | SIGTTIN | SIGTTOU => Disposition::Unseen,
            _ => Disposition::Fatal,
        }
    }
}
