//! Turns the records of one stream into steps.

use super::step::{Invocation, NEVER_STARTED, Step, Thread, What};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use syscall_table::nr;
use trace::record::{Record, TIME_UNIT_NANOS};
use trace::{Error, Event, Origin, RecordedId, Records, Status, StreamId, Trace};

/// More threads than this are not in a call at once, unless the trace is made up.
const MAX_OPEN_CALLS: usize = 1 << 15;

pub struct Steps<'a> {
    records: Records<'a>,
    state: State<'a>,
}

struct State<'a> {
    trace: &'a Trace,
    stream: StreamId,
    pid: RecordedId,
    time: u64,
    positions: u64,
    /// The ticks and the pc of the latest position, if that is a moment.
    preempted: Option<(u64, u64)>,
    wants_schedule: bool,
    slot: u32,
    thread: Thread,
    /// By slot.
    open_calls: BTreeMap<u32, OpenCall>,
    ready: VecDeque<Step>,
}

struct OpenCall {
    invocation: Rc<Invocation>,
    thread: Thread,
    position: u64,
    /// When it began, until that has been reported. The report waits, since the result may hide the call.
    unreported: Option<u64>,
}

impl<'a> Steps<'a> {
    /// `stream` must be one of the trace's. It begins no earlier than `time`.
    pub fn new(trace: &'a Trace, stream: StreamId, time: u64, wants_schedule: bool) -> Self {
        let pid = trace.streams()[stream.0 as usize].pid;
        let (thread, open_calls, ready) = (Thread { pid, tid: pid }, BTreeMap::new(), VecDeque::new());
        let state = State {
            trace,
            stream,
            pid,
            time,
            positions: 0,
            preempted: None,
            wants_schedule,
            slot: 0,
            thread,
            open_calls,
            ready,
        };
        Self { records: trace.records(stream), state }
    }

    pub fn stream(&self) -> StreamId {
        self.state.stream
    }

    /// The time of the step that [`Self::take`] gives next; none at the stream's end.
    pub fn next_time(&mut self) -> Result<Option<u64>, Error> {
        while self.state.ready.is_empty() {
            let Some(record) = self.records.next_record()? else {
                self.state.end_all_calls();
                break;
            };
            self.state.apply(record)?;
        }
        Ok(self.state.ready.front().map(|step| step.time))
    }

    pub fn take(&mut self) -> Option<Step> {
        self.state.ready.pop_front()
    }
}

impl State<'_> {
    fn apply(&mut self, record: Record) -> Result<(), Error> {
        if record.is_position() {
            self.end_call(self.slot, None);
            self.positions += 1;
            self.preempted = None;
        }
        let position = Some(self.positions);
        match record {
            Record::Call { number, args, .. } => self.begin_call(number, args),
            Record::Instruction { special, values } => self.report(position, What::Instruction(special, values)),
            Record::Fault { signal, pc } => self.report(position, What::Fault { signal, pc }),
            Record::Moment { ticks, pc } => {
                self.preempted = Some((ticks, pc));
                self.report(position, What::Interrupted { ticks, pc });
            }
            Record::Turn { domain, number } if self.wants_schedule => self.report(None, What::Turn { domain, number }),
            Record::Input { address, length, prefix, .. } => self.amend(|call| call.read.add(address, length, prefix)),
            Record::Memory { address, bytes } | Record::Output { address, bytes, .. } => {
                self.amend(|call| call.written.add(address, bytes.len() as u64, bytes));
            }
            Record::Return { value } => self.end_call(self.slot, Some(value)),
            Record::Time { elapsed } => self.time = self.time.max(elapsed.saturating_mul(TIME_UNIT_NANOS)),
            Record::Switch { slot, pid, tid } => {
                if slot != self.slot {
                    self.report_beginning(self.slot);
                }
                (self.slot, self.thread) = (slot, Thread { pid: RecordedId(pid), tid: RecordedId(tid) });
                if self.wants_schedule {
                    let preempted = self.preempted.take();
                    self.report(None, What::Runs { after: self.positions, preempted });
                }
            }
            Record::Event { bytes } => self.apply_event(Event::decode(bytes)?),
            _ => {}
        }
        Ok(())
    }

    fn apply_event(&mut self, event: Event) {
        match event {
            Event::Fork { child } => self.report(None, What::Starts(child)),
            Event::Exec { next } => {
                let origin = self.trace.streams().get(next.0 as usize).map(|stream| &stream.origin);
                if let Some(Origin::Exec { arguments, .. }) = origin {
                    self.amend(|call| call.command = Some(arguments.clone()));
                }
                self.end_call(self.slot, Some(0));
                self.report(None, What::Starts(next));
            }
            Event::Signal { info } => self.report(None, What::Signal(info)),
            Event::Clocked => self.report(None, What::HandedOver),
            Event::Exit(status) => self.end_stream(What::Exit(status)),
            Event::Abandoned { reason } => self.end_stream(What::Abandoned(reason)),
            _ => {}
        }
    }

    fn begin_call(&mut self, number: u32, args: [u64; 6]) {
        if self.open_calls.len() >= MAX_OPEN_CALLS {
            self.end_all_calls();
        }
        let invocation = Rc::new(Invocation { number, args, ..Invocation::default() });
        let call = OpenCall { invocation, thread: self.thread, position: self.positions, unreported: Some(self.time) };
        self.open_calls.insert(self.slot, call);
        if matches!(number, nr::EXIT | nr::EXIT_GROUP) {
            self.end_call(self.slot, None);
            // A vfork child has no stream of its own to end.
            if self.thread.pid != self.pid {
                self.report(None, What::Exit(Status::Exited(args[0] as u8)));
            }
        }
    }

    fn amend(&mut self, change: impl FnOnce(&mut Invocation)) {
        if let Some(call) = self.open_calls.get_mut(&self.slot) {
            change(Rc::make_mut(&mut call.invocation));
        }
    }

    fn report_beginning(&mut self, slot: u32) {
        if let Some(call) = self.open_calls.get_mut(&slot) {
            self.ready.extend(call.beginning(self.stream));
        }
    }

    fn end_call(&mut self, slot: u32, result: Option<i64>) {
        let Some(mut call) = self.open_calls.remove(&slot) else { return };
        if result == Some(NEVER_STARTED) && call.unreported.is_some() {
            return;
        }
        Rc::make_mut(&mut call.invocation).result = result;
        self.ready.extend(call.beginning(self.stream));
        self.ready.push_back(call.step(self.stream, self.time, What::CallEnds));
    }

    fn end_all_calls(&mut self) {
        self.end_call(self.slot, None);
        while let Some(&slot) = self.open_calls.keys().next() {
            self.end_call(slot, None);
        }
    }

    fn end_stream(&mut self, how: What) {
        self.end_all_calls();
        self.thread = Thread { pid: self.pid, tid: self.pid };
        self.report(None, how);
    }

    fn report(&mut self, position: Option<u64>, what: What) {
        self.report_beginning(self.slot);
        self.ready.push_back(Step { time: self.time, thread: self.thread, stream: self.stream, position, what });
    }
}

impl OpenCall {
    fn beginning(&mut self, stream: StreamId) -> Option<Step> {
        self.unreported.take().map(|time| self.step(stream, time, What::CallBegins))
    }

    fn step(&self, stream: StreamId, time: u64, what: fn(Rc<Invocation>) -> What) -> Step {
        Step { time, thread: self.thread, stream, position: Some(self.position), what: what(self.invocation.clone()) }
    }
}
