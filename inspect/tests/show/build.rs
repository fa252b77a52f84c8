//! Writes traces in the shape that the recorder gives them.

use inspect::show::{self, Filter, View};
use tempfile::TempDir;
use trace::record::{self, MAX_RECORD, Record};
use trace::{Entry, Event, Header, Origin, ProcessInfo, RecordedId, Status, StreamId, StreamInfo, Trace, TraceWriter};

/// The pid of the recorded command.
pub const ROOT: u32 = 100;
pub const AT_FDCWD: u64 = libc::AT_FDCWD as u64;

pub struct Stream {
    pid: u32,
    bytes: Vec<u8>,
}

impl Stream {
    pub fn new(pid: u32) -> Self {
        Self { pid, bytes: Vec::new() }.thread(0)
    }

    pub fn record(mut self, record: Record) -> Self {
        let mut buffer = vec![0; MAX_RECORD];
        let length = record::encode(&record, &mut buffer);
        self.bytes.extend(&buffer[..length]);
        self
    }

    /// Switches to the thread whose tid is the pid plus `slot`.
    pub fn thread(self, slot: u32) -> Self {
        let pid = self.pid;
        self.record(Record::Switch { slot, pid, tid: pid + slot })
    }

    pub fn call(self, number: u32, given: &[u64]) -> Self {
        let mut args = [0; 6];
        args[..given.len()].copy_from_slice(given);
        self.record(Record::Call { number, count: given.len() as u8, args })
    }

    pub fn reads(self, address: u64, bytes: &[u8]) -> Self {
        self.reads_prefix(address, bytes, bytes.len() as u64)
    }

    pub fn reads_prefix(self, address: u64, prefix: &[u8], length: u64) -> Self {
        self.record(Record::Input { address, length, check: 0, prefix })
    }

    pub fn writes(self, address: u64, bytes: &[u8]) -> Self {
        self.record(Record::Memory { address, bytes })
    }

    pub fn returns(self, value: impl Into<i64>) -> Self {
        self.record(Record::Return { value: value.into() })
    }

    pub fn millisecond(self, number: u64) -> Self {
        self.record(Record::Time { elapsed: number * 1_000_000 / record::TIME_UNIT_NANOS })
    }

    pub fn event(self, event: Event) -> Self {
        self.record(Record::Event { bytes: &event.encode() })
    }
}

pub struct Recording {
    directory: TempDir,
    writer: TraceWriter,
    streams: u32,
}

impl Recording {
    pub fn new(root: Stream) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let header = Header { command: vec![b"sh".into(), b"a b".into()], ..Header::default() };
        let writer = TraceWriter::create(directory.path(), &header).unwrap();
        let origin = Origin::Exec { program: b"/bin/sh".into(), arguments: header.command };
        let process = ProcessInfo { pid: RecordedId(ROOT), parent: None, stream: StreamId(0), started: 0 };
        Self { directory, writer, streams: 0 }.stream(None, origin, root).note(Entry::Process(process))
    }

    /// A child of the command.
    pub fn fork(self, child: Stream) -> Self {
        let (pid, stream) = (RecordedId(child.pid), StreamId(self.streams));
        let process = ProcessInfo { pid, parent: Some(RecordedId(ROOT)), stream, started: 0 };
        self.stream(Some(StreamId(0)), Origin::Fork, child).note(Entry::Process(process))
    }

    pub fn exec(self, from: StreamId, command: &[&str], next: Stream) -> Self {
        let arguments = command.iter().map(|&word| word.into()).collect();
        self.stream(Some(from), Origin::Exec { program: command[0].into(), arguments }, next)
    }

    pub fn note(mut self, entry: Entry) -> Self {
        self.writer.note(entry).unwrap();
        self
    }

    pub fn end(self) -> Self {
        self.note(Entry::End { status: Status::Exited(0), at: 5_000_000 })
    }

    pub fn open(&mut self) -> Trace {
        self.writer.flush().unwrap();
        Trace::open(self.directory.path()).unwrap()
    }

    pub fn show(&mut self, view: View) -> Vec<String> {
        let mut out = Vec::new();
        show::print(&self.open(), &view, &mut out, &mut Vec::new()).unwrap();
        String::from_utf8(out).unwrap().lines().map(String::from).collect()
    }

    /// The events without their time, thread and id.
    pub fn texts(&mut self, filter: Filter) -> Vec<String> {
        let text = |line: &str| (0..3).fold(line, |rest, _| rest.trim_start().split_once(' ').unwrap().1).trim().into();
        self.show(View::Events(filter)).iter().map(|line| text(line)).collect()
    }

    fn stream(mut self, parent: Option<StreamId>, origin: Origin, stream: Stream) -> Self {
        self = self.note(Entry::Stream(StreamInfo { pid: RecordedId(stream.pid), parent, origin }));
        self.writer.write_chunk(StreamId(self.streams), &stream.bytes).unwrap();
        self.streams += 1;
        self
    }
}

/// Checks the events of a trace that has one stream.
#[track_caller]
pub fn check(records: impl FnOnce(Stream) -> Stream, expected: &[&str]) {
    assert_eq!(Recording::new(records(Stream::new(ROOT))).texts(Filter::default()), expected);
}

/// A structure made of 64-bit fields.
pub fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
