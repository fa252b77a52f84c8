//! Decides which processes run. Streams replay independently, so a parent could start all its children at once. They
//! start in the recorded order instead, no more than keep the processors busy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use stub_abi::Global;
use trace::StreamId;
use tracee::{Registers, Tid};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// For a free processor, to make this child.
    Fork(StreamId),
    Turn {
        domain: u32,
        number: u64,
    },
    /// Until this long after the start of the recording.
    Time(Duration),
    /// Until the output that comes before its own has been printed.
    Output,
}

/// A process that stays in its stop.
pub struct Parked {
    pub tid: Tid,
    pub registers: Registers,
}

pub struct Schedule {
    forks: BTreeMap<u32, Parked>,
    execs: BTreeSet<u32>,
    waiting: Vec<(Wait, Parked)>,
    most_running: usize,
    /// When the recording would have begun, if its pace is kept.
    origin: Option<(Instant, Option<Duration>)>,
}

impl Schedule {
    pub fn new(is_paced: bool) -> Self {
        // One more than there are processors, because each often waits for the tracer.
        let most_running = std::thread::available_parallelism().map_or(1, usize::from) + 1;
        let (forks, execs, waiting) = Default::default();
        Self { forks, execs, waiting, most_running, origin: is_paced.then(|| (Instant::now(), None)) }
    }

    pub fn is_paced(&self) -> bool {
        self.origin.is_some()
    }

    pub fn add_exec(&mut self, stream: StreamId) {
        self.execs.insert(stream.0);
    }

    pub fn park(&mut self, wait: Wait, parked: Parked, global: &Global) {
        match (wait, &mut self.origin) {
            (Wait::Fork(child), _) => {
                self.forks.insert(child.0, parked);
                return;
            }
            (Wait::Turn { .. }, _) => _ = global.turn_waiters.fetch_add(1, SeqCst),
            // A replay of one process does not wait for the time before that began.
            (Wait::Time(elapsed), Some((_, first @ None))) => *first = Some(elapsed),
            _ => {}
        }
        self.waiting.push((wait, parked));
    }

    pub fn forget(&mut self, tid: Tid) {
        self.forks.retain(|_, parked| parked.tid != tid);
        self.waiting.retain(|(_, parked)| parked.tid != tid);
    }

    pub fn parked(&self) -> usize {
        self.forks.len() + self.waiting.len()
    }

    pub fn waits_for(&self, is_meant: impl Fn(&Wait) -> bool) -> bool {
        self.waiting.iter().any(|(wait, _)| is_meant(wait))
    }

    pub fn take_ready(&mut self, global: &Global, has_room_for_output: bool) -> Vec<Parked> {
        let now = self.origin.map(|(began, first)| began.elapsed().saturating_add(first.unwrap_or_default()));
        let ready = self.waiting.extract_if(.., |(wait, _)| match *wait {
            Wait::Turn { domain, number } => {
                let is_ready = global.baton(domain).turns.load(SeqCst) == number;
                global.turn_waiters.fetch_sub(is_ready.into(), SeqCst);
                is_ready
            }
            Wait::Time(elapsed) => now >= Some(elapsed),
            Wait::Output | Wait::Fork(_) => has_room_for_output,
        });
        ready.map(|(_, parked)| parked).collect()
    }

    /// The earliest stream that has yet to begin, if there is room for it, with its parent if it is a fork.
    pub fn take_start(&mut self, running: usize, can_exec: bool) -> Option<(StreamId, Option<Parked>)> {
        if running >= self.most_running {
            return None;
        }
        match (self.forks.first_key_value(), self.execs.first()) {
            (Some((fork, _)), exec) if exec.is_none_or(|exec| fork < exec) => {
                self.forks.pop_first().map(|(stream, parent)| (StreamId(stream), Some(parent)))
            }
            _ if can_exec => self.execs.pop_first().map(|stream| (StreamId(stream), None)),
            _ => None,
        }
    }
}
