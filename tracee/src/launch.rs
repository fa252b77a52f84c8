//! Starts the first traced process.

use crate::{Filter, Tid};
use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{ForkResult, fork};
use std::ffi::CString;
use std::io::{self, PipeReader, Read, Write};

const FILTER_FAILED: u8 = 0;
const EXEC_FAILED: u8 = 1;

/// A traced child on its way to an exec. Until then its calls stop, and have to be let through.
pub struct Launch {
    pub tid: Tid,
    report: PipeReader,
}

impl Launch {
    /// The caller must have no other threads yet. `prepare` runs in the child.
    pub fn start(command: &[CString], follows_children: bool, prepare: impl FnOnce()) -> Result<Self> {
        let program = command.first().context("there is no command")?;
        let filter = Filter::for_stub();
        let ((mut gate, mut opener), (report, mut reporter)) = (io::pipe()?, io::pipe()?);
        // SAFETY: there is only one thread.
        let ForkResult::Parent { child } = unsafe { fork() }.context("cannot start a process")? else {
            drop(opener);
            if gate.read_exact(&mut [0]).is_ok() {
                prepare();
                let failure = match filter.install() {
                    Err(error) => [FILTER_FAILED, error as u8],
                    Ok(()) => [EXEC_FAILED, nix::unistd::execvp(program, command).unwrap_err() as u8],
                };
                let _ = reporter.write_all(&failure);
            }
            // SAFETY: it only ends the process, without the parent's exit handlers.
            unsafe { libc::_exit(1) }
        };
        let mut options = Options::PTRACE_O_EXITKILL | Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_TRACEEXEC;
        if follows_children {
            options |= Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        }
        if let Err(error) = ptrace::seize(child, options) {
            drop(opener);
            let _ = nix::sys::wait::waitpid(child, None);
            return Err(anyhow!("ptrace is not allowed here ({}): {}", error.desc(), remedy()));
        }
        opener.write_all(&[0])?;
        Ok(Self { tid: Tid(child.as_raw()), report })
    }

    /// Why the exec failed, for a child that has ended without one. Any other cause is an error.
    pub fn failure(&self) -> Result<Errno> {
        let mut failure = [0; 2];
        (&self.report).read_exact(&mut failure).context("the command was killed before it began")?;
        match (failure[0], Errno::from_raw(failure[1].into())) {
            (EXEC_FAILED, error) => Ok(error),
            (_, error) => Err(anyhow!(
                "seccomp filters are not available here ({}): in a container, try --security-opt seccomp=unconfined",
                error.desc()
            )),
        }
    }
}

fn remedy() -> &'static str {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    match read("/proc/sys/kernel/yama/ptrace_scope").trim() {
        _ if !read("/proc/self/status").contains("TracerPid:\t0\n") => {
            "rr-like is being traced itself; run it outside of the debugger or recorder"
        }
        "2" => "run `sudo sysctl kernel.yama.ptrace_scope=1`",
        "3" => "set kernel.yama.ptrace_scope=1 in /etc/sysctl.d and reboot",
        _ => "start the container with --cap-add=SYS_PTRACE, or with --security-opt seccomp=unconfined",
    }
}

/// A low limit is meant for the program, not for its tracer.
pub fn raise_descriptor_limit() -> nix::Result<u64> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most).map(|()| most)
}
