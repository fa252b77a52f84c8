//! The interface for instrumentation: a probe says where a replay should stop, and is told when it has.

use crate::accesses::{self, Access};
use anyhow::{Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{Control, Frame, MAX_WATCHED};
use trace::{RecordedId, StreamId};
use tracee::Tid;

/// One point in a stream: just before the instruction at `pc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// The number of the latest position, as `show` prints it.
    pub event: u64,
    /// Since that position.
    pub ticks: u64,
    pub pc: u64,
}

#[derive(Clone, Default)]
pub struct Interest {
    pub moment: Option<Moment>,
    pub addresses: Vec<u64>,
    /// Accesses by instructions count, those by system calls don't.
    pub memory: Vec<Range<u64>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Moment,
    Address,
    Access(Access),
}

/// A thread that has stopped before an instruction.
pub struct Hit<'a> {
    pub stream: StreamId,
    pub thread: RecordedId,
    pub moment: Moment,
    pub reasons: &'a [Reason],
    /// In the order of `Record::Registers`.
    pub registers: [u64; Frame::REGISTERS],
    tid: Tid,
}

impl Hit<'_> {
    pub fn read(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        Ok(self.tid.read(address, length)?)
    }
}

pub trait Probe {
    /// Asked when the stream begins, and after each hit in it.
    fn interest(&mut self, stream: StreamId) -> Interest;
    fn hit(&mut self, hit: &Hit) -> Result<()>;
}

/// A probe's interest in one process.
#[derive(Default)]
pub struct Watched {
    interest: Interest,
    /// The moment's tick has passed, so its pc is next.
    is_close: bool,
}

impl Watched {
    pub fn renew(&mut self, interest: Interest, control: &Control) -> Result<()> {
        self.is_close &= interest.moment == self.interest.moment;
        self.interest = interest;
        self.publish(control)
    }

    /// Answers `Request::Stop`.
    pub fn stopped(
        &mut self,
        probe: &mut dyn Probe,
        tid: Tid,
        stream: StreamId,
        control: &Control,
        arguments: [u64; 6],
    ) -> Result<()> {
        let [frame, ticks, is_at_instruction, fs, gs, _] = arguments;
        if is_at_instruction == 0 {
            self.is_close = true;
            return self.publish(control);
        }
        let registers = tid.read_words(frame)?;
        let moment = Moment { event: control.positions.load(SeqCst), ticks, pc: registers[Frame::RIP] };
        let Interest { moment: wanted, addresses, memory } = &self.interest;
        let mut reasons = Vec::new();
        reasons.extend((*wanted == Some(moment)).then_some(Reason::Moment));
        reasons.extend(addresses.contains(&moment.pc).then_some(Reason::Address));
        if !memory.is_empty() {
            let is_watched = |access: &Access| {
                memory.iter().any(|range| access.range.start < range.end && range.start < access.range.end)
            };
            reasons.extend(
                accesses::of_next_instruction(tid, &registers, [fs, gs])
                    .into_iter()
                    .filter(is_watched)
                    .map(Reason::Access),
            );
        }
        self.is_close &=
            wanted.is_some_and(|wanted| (wanted.event, wanted.ticks) == (moment.event, ticks) && wanted != moment);
        if !reasons.is_empty() {
            let thread = RecordedId(control.feed.tid.load(SeqCst));
            probe.hit(&Hit { stream, thread, moment, reasons: &reasons, registers, tid })?;
        }
        self.renew(probe.interest(stream), control)
    }

    fn publish(&self, control: &Control) -> Result<()> {
        let (Interest { moment, addresses, memory }, watch) = (&self.interest, &control.clock.watch);
        let addresses: Vec<_> =
            addresses.iter().copied().chain(moment.filter(|_| self.is_close).map(|moment| moment.pc)).collect();
        ensure!(addresses.len().max(memory.len()) <= MAX_WATCHED, "no more than {MAX_WATCHED} places can be watched");
        control.set_watched(&addresses, memory);
        let mut hasher = DefaultHasher::new();
        (&addresses, memory).hash(&mut hasher);
        watch.version.store(if addresses.is_empty() && memory.is_empty() { 0 } else { hasher.finish() | 1 }, SeqCst);
        watch.event.store(moment.map_or(0, |moment| moment.event.saturating_add(1)), SeqCst);
        watch.ticks.store(moment.map_or(0, |moment| moment.ticks), SeqCst);
        Ok(())
    }
}
