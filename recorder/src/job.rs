//! Makes the recorder and its command look like one job to a shell, a terminal or a supervisor.

use crate::notices;
use crate::space::Task;
use anyhow::Result;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, raise, sigaction};
use std::collections::HashMap;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use trace::Status;
use tracee::{SignalInfo, TICK, Tid};

const ENDING: [Signal; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const STOPPING: [Signal; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];
const OTHERS: [Signal; 4] = [SIGUSR1, SIGUSR2, SIGCONT, SIGWINCH];
/// A signal to the process group reaches the recorder and the command at about the same time.
const SAME_TIME: Duration = Duration::from_millis(100);
/// Children that end just after the command are not worth a message.
const GRACE: Duration = Duration::from_millis(300);

const NOBODY: i32 = 0;
const TERMINAL: i32 = -1;
/// Who has sent each signal to the recorder since the last tick.
static SENDERS: [AtomicI32; 32] = [const { AtomicI32::new(NOBODY) }; 32];

pub struct Job {
    root: Tid,
    pub status: Option<Status>,
    /// When the command ended, until the recorder has said what it waits for.
    ended: Option<Instant>,
    to_forward: Vec<(Signal, Instant)>,
    seen_by_root: HashMap<i32, Instant>,
    /// Whoever started the recorder expects it to stop along with the command.
    should_stop: bool,
}

impl Job {
    pub fn start(root: Tid) -> Result<Self> {
        let signals = || ENDING.into_iter().chain(STOPPING).chain(OTHERS);
        signals().try_for_each(catch)?;
        signals().collect::<SigSet>().thread_unblock()?;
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
            self.should_stop |= info.signal() == libc::SIGTSTP && info.sender() == self.root;
        }
    }

    pub fn suspended(&mut self, tid: Tid, signal: i32) {
        let was_told = STOPPING.iter().any(|&stopping| SENDERS[stopping as usize].swap(NOBODY, SeqCst) != NOBODY);
        self.should_stop |= was_told;
        if tid != self.root || !std::mem::take(&mut self.should_stop) {
            return;
        }
        let signal = Signal::try_from(signal).ok().filter(|signal| STOPPING.contains(signal)).unwrap_or(SIGTSTP);
        // SAFETY: no handler is installed.
        let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) }.and_then(|_| raise(signal));
        let _ = catch(signal);
    }

    pub fn ended(&mut self, process: Tid, status: Status) {
        if process == self.root && self.status.is_none() {
            (self.status, self.ended) = (Some(status), Some(Instant::now()));
        }
    }

    pub fn tick(&mut self, tasks: &HashMap<Tid, Task>) {
        for signal in Signal::iterator() {
            let sender = SENDERS[signal as usize].swap(NOBODY, SeqCst);
            self.should_stop |= sender != NOBODY && STOPPING.contains(&signal);
            if sender == NOBODY || tasks.contains_key(&Tid(sender)) {
                continue;
            }
            if self.status.is_some() && ENDING.contains(&signal) {
                tasks.keys().for_each(|tid| _ = tid.send(libc::SIGKILL));
            } else if sender != TERMINAL {
                self.to_forward.push((signal, Instant::now()));
            }
        }
        for (signal, since) in self.to_forward.extract_if(.., |(_, since)| since.elapsed() >= TICK) {
            let has_it = self.seen_by_root.remove(&(signal as i32)).is_some_and(|seen| seen + SAME_TIME > since);
            if !has_it && self.status.is_none() {
                let _ = self.root.send_to_process(signal as i32);
            }
        }
        if self.ended.take_if(|ended| ended.elapsed() >= GRACE).is_some() {
            notices::say_what_remains(tasks.iter().filter(|(tid, task)| task.process == **tid).map(|(&tid, _)| tid));
        }
    }
}

fn catch(signal: Signal) -> nix::Result<()> {
    extern "C" fn note(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        // SAFETY: the kernel passes a valid `siginfo_t`.
        let sender = unsafe { (*info).si_pid() };
        // A sender in an outer pid namespace has no pid, but is still not the terminal.
        // SAFETY: as above.
        let sender = if unsafe { (*info).si_code } > 0 { TERMINAL } else { sender.max(1) };
        SENDERS[signal as usize].store(sender, SeqCst);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { sigaction(signal, &SigAction::new(SigHandler::SigAction(note), SaFlags::SA_RESTART, SigSet::empty())) }
        .map(drop)
}
