//! Waits for traced threads to stop, and wakes up at a regular beat.

use crate::Tid;
use crate::polling::Polling;
use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use trace::Status;

pub const BEAT: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Ended(Status),
    /// The filter has stopped a system call.
    Call,
    /// It has made a thread or a process.
    Spawned,
    Exec,
    /// A signal is about to be delivered.
    Signal(i32),
    /// Job control has stopped its process with this signal.
    Suspended(i32),
    /// It is new, was interrupted, or has been continued.
    Paused,
}

pub enum Wakeup {
    Stop(Tid, Stop),
    Beat,
    NoTracees,
}

pub struct Waiter {
    /// What came while one particular thread was awaited.
    backlog: VecDeque<(Tid, Stop)>,
    last_beat: Instant,
    polling: Polling,
}

impl Waiter {
    /// Takes over SIGALRM, which the tracer's other threads have to block.
    pub fn start() -> Result<Self> {
        extern "C" fn interrupt_wait(_: i32) {}
        let action = SigAction::new(SigHandler::Handler(interrupt_wait), SaFlags::empty(), SigSet::empty());
        // SAFETY: the handler does nothing. Children that SIGCHLD's disposition discards could not be waited for.
        unsafe {
            sigaction(Signal::SIGALRM, &action)?;
            nix::sys::signal::signal(Signal::SIGCHLD, SigHandler::SigDfl)?;
        }
        SigSet::from(Signal::SIGALRM).thread_unblock()?;
        set_timer(BEAT);
        Ok(Self { backlog: VecDeque::new(), last_beat: Instant::now(), polling: Polling::new() })
    }

    pub fn wait(&mut self) -> Result<Wakeup> {
        if let Some((tid, stop)) = self.backlog.pop_front() {
            return Ok(Wakeup::Stop(tid, stop));
        }
        if self.last_beat.elapsed() < BEAT {
            match self.wait_for_any() {
                Ok((tid, stop)) => return Ok(Wakeup::Stop(tid, stop)),
                Err(Errno::ECHILD) => return Ok(Wakeup::NoTracees),
                Err(Errno::EINTR) => {}
                Err(error) => bail!("cannot wait for the program: {error}"),
            }
        }
        self.last_beat = Instant::now();
        Ok(Wakeup::Beat)
    }

    /// Has a stop reported again.
    pub fn postpone(&mut self, tid: Tid, stop: Stop) {
        self.backlog.push_back((tid, stop));
    }

    pub fn has_news_of(&self, tid: Tid) -> bool {
        self.backlog.iter().any(|&(waiting, _)| waiting == tid)
    }

    pub fn wait_for(&mut self, tid: Tid) -> Result<Stop> {
        loop {
            // Waiting for it alone could hang: a killed leader is reported only after the rest of its group.
            match self.wait_for_any() {
                Err(Errno::EINTR) => {}
                Err(error) => bail!("cannot wait for thread {}: {error}", tid.0),
                Ok((other, stop)) if other != tid => self.postpone(other, stop),
                Ok((_, stop)) => return Ok(stop),
            }
        }
    }

    /// Waits for a thread that was resumed for a short errand of the tracer's: until a call or a signal stops it.
    pub fn finish_errand(&mut self, tid: Tid) -> Result<Stop> {
        let mut was_told_to_stop = false;
        loop {
            match self.wait_for(tid)? {
                stop @ (Stop::Signal(libc::SIGSTOP) | Stop::Suspended(_) | Stop::Paused) => {
                    was_told_to_stop |= stop == Stop::Signal(libc::SIGSTOP);
                    tid.resume(0)?;
                }
                stop @ (Stop::Call | Stop::Signal(_)) => {
                    if was_told_to_stop {
                        tid.send(libc::SIGSTOP)?;
                    }
                    return Ok(stop);
                }
                stop => {
                    self.postpone(tid, stop);
                    return Err(Errno::ESRCH.into());
                }
            }
        }
    }

    fn wait_for_any(&mut self) -> nix::Result<(Tid, Stop)> {
        let (mut status, deadline) = (0, self.polling.deadline());
        loop {
            let flags = if Instant::now() < deadline { libc::__WALL | libc::WNOHANG } else { libc::__WALL };
            // SAFETY: the call writes only the status.
            match Errno::result(unsafe { libc::waitpid(-1, &mut status, flags) })? {
                0 => std::thread::yield_now(),
                tid => {
                    self.polling.note_stop();
                    return Ok((Tid(tid), decode(status)));
                }
            }
        }
    }

    /// Kills these processes and any that they have just made, and waits until all are gone.
    pub fn kill_all(&mut self, known: impl IntoIterator<Item = Tid>) {
        known.into_iter().for_each(|tid| _ = tid.send(libc::SIGKILL));
        loop {
            match self.wait() {
                Ok(Wakeup::Stop(_, Stop::Ended(_)) | Wakeup::Beat) => {}
                Ok(Wakeup::Stop(tid, _)) => _ = tid.send(libc::SIGKILL),
                Ok(Wakeup::NoTracees) | Err(_) => return,
            }
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        set_timer(Duration::ZERO);
    }
}

fn set_timer(period: Duration) {
    let period = libc::timeval { tv_sec: 0, tv_usec: period.as_micros() as i64 };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: the call only reads the timer.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &timer, 0usize) };
}

fn decode(status: i32) -> Stop {
    match (status >> 16, libc::WSTOPSIG(status)) {
        _ if libc::WIFEXITED(status) => Stop::Ended(Status::Exited(libc::WEXITSTATUS(status) as u8)),
        _ if libc::WIFSIGNALED(status) => Stop::Ended(Status::Killed(libc::WTERMSIG(status) as u8)),
        (0, signal) => Stop::Signal(signal),
        (libc::PTRACE_EVENT_SECCOMP, _) => Stop::Call,
        (libc::PTRACE_EVENT_EXEC, _) => Stop::Exec,
        (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Stop::Paused,
        (libc::PTRACE_EVENT_STOP, signal) => Stop::Suspended(signal),
        _ => Stop::Spawned,
    }
}
