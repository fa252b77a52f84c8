//! Merges streams by time. A stream is open only from its fork or exec to its end.

use super::step::{Step, What};
use super::stream::Steps;
use std::collections::BTreeMap;
use trace::{Error, StreamId, Trace};

pub struct Timeline<'a> {
    trace: &'a Trace,
    wants_schedule: bool,
    /// With the time at which each begins if nothing that is read starts it.
    unopened: BTreeMap<StreamId, u64>,
    /// By the time of their next step.
    waiting: BTreeMap<(u64, StreamId), Steps<'a>>,
    /// It wins ties, so that a coarse clock doesn't tear its calls apart.
    current: Option<Steps<'a>>,
}

impl<'a> Timeline<'a> {
    pub fn new(trace: &'a Trace, streams: impl Iterator<Item = StreamId>, wants_schedule: bool) -> Self {
        let mut unopened: BTreeMap<_, _> = streams.map(|stream| (stream, 0)).collect();
        // In reverse, since the first process in a stream is its owner and later ones are vfork children.
        for process in trace.processes().iter().rev() {
            unopened.entry(process.info.stream).and_modify(|time| *time = process.info.started);
        }
        Self { trace, wants_schedule, unopened, waiting: BTreeMap::new(), current: None }
    }

    pub fn next_step(&mut self) -> Result<Option<Step>, Error> {
        while let Some(mut steps) = self.current.take().or_else(|| self.earliest()) {
            let Some(time) = steps.next_time()? else { continue };
            if self.waiting.first_key_value().is_some_and(|(&(other, _), _)| other < time) {
                self.waiting.insert((time, steps.stream()), steps);
                continue;
            }
            let step = steps.take();
            self.current = Some(steps);
            match step {
                Some(Step { what: What::Starts(stream), .. }) => self.open(stream, time),
                step => return Ok(step),
            }
        }
        Ok(None)
    }

    fn open(&mut self, stream: StreamId, time: u64) {
        if self.unopened.remove(&stream).is_some() {
            self.waiting.insert((time, stream), Steps::new(self.trace, stream, time, self.wants_schedule));
        }
    }

    /// Falls back on streams that nothing has started: the first, and those whose parent is cut short or left out.
    fn earliest(&mut self) -> Option<Steps<'a>> {
        let waiting = self.waiting.pop_first().map(|(_, steps)| steps);
        waiting.or_else(|| {
            self.unopened.pop_first().map(|(stream, time)| Steps::new(self.trace, stream, time, self.wants_schedule))
        })
    }
}
