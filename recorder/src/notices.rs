//! What the recorder tells the user.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use syscall_table::nr;
use tracee::Tid;

const MOST_NAMED: usize = 8;

/// Kept until the end, so that they don't get in the way of the program's output.
#[derive(Default)]
pub struct Notices {
    refused: BTreeSet<String>,
    compared: BTreeSet<String>,
}

impl Notices {
    pub fn refused(&mut self, number: u64, arguments: [u64; 2]) {
        // Loaders and allocators try these on every run, and do well without.
        if !matches!(number as u32, nr::ARCH_PRCTL | nr::MADVISE) {
            remember(&mut self.refused, number as u32, arguments);
        }
    }

    pub fn compared(&mut self, number: u64, arguments: [u64; 2]) {
        remember(&mut self.compared, number as u32, arguments);
    }

    pub fn print(&self) {
        let list = |names: &BTreeSet<String>| names.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        if !self.refused.is_empty() {
            say(&format!("the program was told that the kernel lacks what can't be recorded: {}", list(&self.refused)));
        }
        if !self.compared.is_empty() {
            say(&format!("these calls were recorded by comparing memory, which is slow: {}", list(&self.compared)));
        }
    }
}

fn remember(names: &mut BTreeSet<String>, number: u32, [first, second]: [u64; 2]) {
    let arguments = [first, second, 0, 0, 0, 0];
    let name = match syscall_table::lookup(number, &arguments) {
        Some(_) if number == nr::IOCTL => format!("ioctl {:#x}", second as u32),
        Some(call) => syscall_table::operation(number, &arguments).unwrap_or(call.name).into(),
        None => format!("system call {number}"),
    };
    if names.len() < MOST_NAMED {
        names.insert(name);
    }
}

pub fn name_of(tid: Tid) -> String {
    let name = std::fs::read(tid.proc("comm")).unwrap_or_default();
    format!("{} (pid {})", trace::printable(name.trim_ascii_end()), tid.0)
}

pub fn say_what_remains(processes: impl Iterator<Item = Tid>) {
    let processes: BTreeSet<_> = processes.collect();
    let mut names: Vec<_> = processes.iter().take(MOST_NAMED).map(|&tid| name_of(tid)).collect();
    names.extend(processes.len().checked_sub(MOST_NAMED + 1).map(|more| format!("{} more", more + 1)));
    if !names.is_empty() {
        say(&format!("the command has ended; waiting for {}. Ctrl-C ends them and keeps the trace", names.join(", ")));
    }
}

/// A traced process gains no rights from an exec.
pub fn warn_of_lost_privilege(tid: Tid) {
    let Ok(program) = tid.proc("exe").metadata() else { return };
    let sets_user = program.mode() & libc::S_ISUID != 0 && program.uid() != nix::unistd::geteuid().as_raw();
    let sets_group = program.mode() & libc::S_ISGID != 0 && program.gid() != nix::unistd::getegid().as_raw();
    if sets_user || sets_group {
        say(&format!(
            "{} is setuid or setgid, but runs without those rights; to give them, record as its owner",
            name_of(tid)
        ));
    }
}

fn say(message: &str) {
    // A closed stderr is no reason to give up a recording.
    let _ = writeln!(std::io::stderr(), "rr-like: {message}");
}
