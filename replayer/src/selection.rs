//! Which streams a replay needs.

use anyhow::{Context, Result};
use std::collections::HashSet;
use trace::record::Record;
use trace::{Origin, RecordedId, Status, StreamId, Trace};

pub struct Selection {
    pub first: StreamId,
    /// None for all.
    needed: Option<HashSet<StreamId>>,
    /// The streams whose output is printed; none for all.
    heard: Option<HashSet<StreamId>>,
    /// None if the trace stops before the end.
    pub status: Option<Status>,
}

impl Selection {
    pub fn new(trace: &Trace, process: Option<RecordedId>) -> Result<Self> {
        let status = trace.end().map(|(status, _)| status);
        let all = Self { first: StreamId(0), needed: None, heard: None, status };
        let Some(pid) = process else { return Ok(all) };
        let process = trace.processes().iter().find(|process| process.info.pid == pid);
        let process = process
            .with_context(|| format!("the trace has no process {}; `rr-like show --processes` lists them", pid.0))?;
        let info = |stream: StreamId| &trace.streams()[stream.0 as usize];

        // The stream in which it begins, and one for each exec.
        let mut own = vec![process.info.stream];
        for (stream, info) in (0..).map(StreamId).zip(trace.streams()) {
            if info.pid == pid && info.parent == own.last().copied() {
                own.push(stream);
            }
        }
        // Most children say nothing before their exec, and from there on they need no ancestors.
        let is_guest = info(own[0]).pid != pid;
        if own.len() > 1 && (is_guest || !holds(trace, own[0], |record| matches!(record, Record::Output { .. }))?) {
            own.remove(0);
        }
        let forked_from = |stream: &StreamId| info(*stream).parent.filter(|_| info(*stream).origin == Origin::Fork);
        let ancestry: Vec<_> = std::iter::successors(Some(own[0]), forked_from).collect();
        let needed: HashSet<_> = ancestry.iter().chain(&own).copied().collect();
        let (heard, status) = (Some(own.into_iter().collect()), process.exit.map(|(status, _)| status));
        for &stream in &needed {
            // Any other process may have written to memory that this one shares.
            if holds(trace, stream, |record| matches!(record, Record::Turn { .. }))? {
                return Ok(Self { heard, status, ..all });
            }
        }
        Ok(Self { first: ancestry[ancestry.len() - 1], needed: Some(needed), heard, status })
    }

    pub fn needs(&self, stream: StreamId) -> bool {
        self.needed.as_ref().is_none_or(|needed| needed.contains(&stream))
    }

    pub fn hears(&self, stream: StreamId) -> bool {
        self.heard.as_ref().is_none_or(|heard| heard.contains(&stream))
    }

    pub fn hears_all(&self) -> bool {
        self.heard.is_none()
    }

    /// Whether the stream runs only for the sake of one fork.
    pub fn is_mere_ancestor(&self, stream: StreamId) -> bool {
        self.needed.is_some() && !self.hears(stream)
    }
}

fn holds(trace: &Trace, stream: StreamId, is_sought: impl Fn(&Record) -> bool) -> Result<bool> {
    let mut records = trace.records(stream);
    while let Some(record) = records.next_record()? {
        if is_sought(&record) {
            return Ok(true);
        }
    }
    Ok(false)
}
