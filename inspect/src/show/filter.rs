//! Which events to print.

use super::Error;
use super::step::{Step, What};
use trace::{RecordedId, StreamId, Trace};

/// An event must pass every condition that is set.
#[derive(Default)]
pub struct Filter {
    pub process: Option<RecordedId>,
    pub thread: Option<RecordedId>,
    /// Call numbers; empty for all events.
    pub calls: Vec<u32>,
    pub failed: bool,
    /// The switches between threads and processes, instead of the events.
    pub schedule: bool,
}

/// The number of the call with this name, in any letter case.
pub fn call_number(name: &str) -> Result<u32, Error> {
    syscall_table::by_name(name).map(|call| call.number).ok_or(Error::UnknownCall)
}

impl Filter {
    /// The streams in which such events can be.
    pub(super) fn streams(&self, trace: &Trace) -> Result<Vec<StreamId>, Error> {
        let all = (0..).map(StreamId).zip(trace.streams());
        let Some(pid) = self.process else { return Ok(all.map(|(id, _)| id).collect()) };
        let own = all.filter(|(_, stream)| stream.pid == pid).map(|(id, _)| id);
        // A vfork child starts in its parent's stream.
        let first = trace.processes().iter().filter(|process| process.info.pid == pid);
        let streams: Vec<_> = own.chain(first.map(|process| process.info.stream)).collect();
        if streams.is_empty() { Err(Error::UnknownProcess(pid.0)) } else { Ok(streams) }
    }

    pub(super) fn admits(&self, step: &Step) -> bool {
        let listed = |number| self.calls.is_empty() || self.calls.contains(&number);
        self.process.is_none_or(|pid| pid == step.thread.pid)
            && self.thread.is_none_or(|tid| tid == step.thread.tid)
            && match &step.what {
                What::Runs { .. } | What::Turn { .. } => true,
                What::HandedOver if self.schedule => true,
                _ if self.schedule => false,
                What::CallBegins(call) => listed(call.number) && !self.failed,
                What::CallEnds(call) => listed(call.number) && (!self.failed || call.error().is_some()),
                // Whatever one looks for may be missing because of it.
                What::Abandoned(_) => true,
                _ => self.calls.is_empty() && !self.failed,
            }
    }
}
