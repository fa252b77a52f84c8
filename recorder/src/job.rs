//! Makes the recorder and its command look like one job to a shell, a terminal or a supervisor.

use crate::notices;
use crate::space::Task;
use anyhow::Result;
use libc::*;
use nix::sys::signal::SigSet;
use std::collections::HashMap;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use trace::Status;
use tracee::{BEAT, SignalInfo, Tid};

const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const STOPPING: [i32; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];
/// These can't be caught, or are about the recorder's own affairs.
const OWN: [i32; 6] = [SIGKILL, SIGSTOP, SIGCHLD, SIGALRM, SIGPIPE, SIGXFSZ];
const FAULTS: [i32; 6] = [SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGSYS];
const LAST_SIGNAL: i32 = 64;
/// A signal to the process group reaches the recorder and the command at about the same time.
const SAME_TIME: Duration = Duration::from_millis(100);
/// Children that end just after the command are not worth a message.
const GRACE: Duration = Duration::from_millis(300);

const NOBODY: i32 = 0;
const TERMINAL: i32 = -1;
/// Who has sent each signal to the recorder since the last beat.
static SENDERS: [AtomicI32; LAST_SIGNAL as usize + 1] = [const { AtomicI32::new(NOBODY) }; _];

pub struct Job {
    root: Tid,
    pub status: Option<Status>,
    /// When the command ended, until the recorder has said what it waits for.
    ended: Option<Instant>,
    to_forward: Vec<(i32, Instant)>,
    seen_by_root: HashMap<i32, Instant>,
    /// Whoever started the recorder expects it to stop along with the command.
    should_stop: bool,
}

impl Job {
    pub fn start(root: Tid) -> Result<Self> {
        (1..=LAST_SIGNAL).filter(|signal| !OWN.contains(signal)).for_each(catch);
        SigSet::empty().thread_set_mask()?;
        Ok(Self {
            root,
            status: None,
            ended: None,
            to_forward: vec![],
            seen_by_root: HashMap::new(),
            should_stop: false,
        })
    }

    pub fn signalled(&mut self, process: Tid, info: &SignalInfo) {
        if process == self.root {
            self.seen_by_root.insert(info.signal(), Instant::now());
            self.should_stop |= info.signal() == SIGTSTP && info.sender() == self.root;
        }
    }

    pub fn suspended(&mut self, tid: Tid, signal: i32) {
        let was_told = STOPPING.iter().any(|&stopping| SENDERS[stopping as usize].swap(NOBODY, SeqCst) != NOBODY);
        self.should_stop |= was_told;
        if tid != self.root || !std::mem::take(&mut self.should_stop) {
            return;
        }
        let signal = if STOPPING.contains(&signal) { signal } else { SIGTSTP };
        handle(signal, SIG_DFL);
        // SAFETY: no memory is involved.
        unsafe { raise(signal) };
        catch(signal);
    }

    pub fn ended(&mut self, process: Tid, status: Status) {
        if process == self.root && self.status.is_none() {
            (self.status, self.ended) = (Some(status), Some(Instant::now()));
        }
    }

    pub fn beat(&mut self, tasks: &HashMap<Tid, Task>) {
        for signal in 1..=LAST_SIGNAL {
            let sender = SENDERS[signal as usize].swap(NOBODY, SeqCst);
            self.should_stop |= sender != NOBODY && STOPPING.contains(&signal);
            if sender == NOBODY || tasks.contains_key(&Tid(sender)) {
                continue;
            }
            if self.status.is_some() && ENDING.contains(&signal) {
                tasks.keys().for_each(|tid| _ = tid.send(SIGKILL));
            } else if sender != TERMINAL {
                self.to_forward.push((signal, Instant::now()));
            }
        }
        for (signal, since) in self.to_forward.extract_if(.., |(_, since)| since.elapsed() >= BEAT) {
            let has_it = self.seen_by_root.remove(&signal).is_some_and(|seen| seen + SAME_TIME > since);
            if !has_it && self.status.is_none() {
                let _ = self.root.send_to_process(signal);
            }
        }
        if self.ended.take_if(|ended| ended.elapsed() >= GRACE).is_some() {
            notices::say_what_remains(tasks.iter().filter(|(tid, task)| task.process == **tid).map(|(&tid, _)| tid));
        }
    }
}

/// Whatever is sent to the process group is meant for the command, and must not kill its tracer.
fn catch(signal: i32) {
    extern "C" fn note(signal: i32, info: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `siginfo_t`.
        let (is_from_kernel, sender) = unsafe { ((*info).si_code > 0, (*info).si_pid()) };
        if is_from_kernel && FAULTS.contains(&signal) {
            handle(signal, SIG_DFL);
        }
        // A sender in an outer pid namespace has no pid.
        SENDERS[signal as usize].store(if is_from_kernel { TERMINAL } else { sender.max(1) }, SeqCst);
    }
    handle(signal, note as *const () as usize);
}

/// The C library refuses the two signals that it keeps for itself.
fn handle(signal: i32, handler: sighandler_t) {
    // SAFETY: zeros are a valid `sigaction`, and the only handler does nothing that is unsafe in one.
    unsafe {
        let action = sigaction { sa_sigaction: handler, sa_flags: SA_SIGINFO | SA_RESTART, ..std::mem::zeroed() };
        sigaction(signal, &action, std::ptr::null_mut());
    }
}
