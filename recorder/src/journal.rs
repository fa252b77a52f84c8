//! Moves records from the stubs' logs into the trace. A thread of its own compresses and writes them.

use anyhow::{Context, Result};
use nix::sys::signal::{SigSet, SigmaskHow};
use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use stub_abi::{Control, Global, LogCursor};
use trace::record::{self, MAX_HEAD, MAX_PAYLOAD, Record};
use trace::{Entry, Event, MAX_CHUNK, StreamId, StreamInfo, TraceWriter};
use tracee::{Segment, futex};

/// A killed recorder loses no more than this.
const FLUSH_EVERY: Duration = Duration::from_millis(250);
/// Smaller chunks compress worse.
const WORTH_A_CHUNK: usize = 128 << 10;
/// Past this the recorder writes a chunk itself, rather than let memory grow.
const MOST_PENDING: usize = MAX_CHUNK / 4;
/// How many streams may end before the writing thread is woken for them.
const ENDED_BATCH: u32 = 32;

pub struct Journal {
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
    streams_begun: u32,
    streams_ended: u32,
}

struct Shared {
    writer: Mutex<(TraceWriter, Option<trace::Error>)>,
    has_failed: AtomicBool,
    open: Mutex<Vec<Arc<Mutex<Pending>>>>,
    is_done: AtomicBool,
    global: Arc<Segment<Global>>,
}

/// The recorder's handle on one stream. What it adds comes after all that the stub has logged so far.
pub struct Stream {
    pub id: StreamId,
    pending: Arc<Mutex<Pending>>,
    shared: Arc<Shared>,
}

struct Pending {
    id: StreamId,
    /// None once the stream has ended.
    control: Option<Arc<Segment<Control>>>,
    cursor: LogCursor,
    records: Vec<u8>,
    after_next_record: Vec<u8>,
}

impl Journal {
    pub fn start(writer: TraceWriter, global: Arc<Segment<Global>>) -> Result<Self> {
        let shared = Arc::new(Shared {
            writer: Mutex::new((writer, None)),
            has_failed: false.into(),
            open: Mutex::default(),
            is_done: false.into(),
            global,
        });
        // The thread inherits the mask, and so leaves all signals to the main one.
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        let thread = std::thread::Builder::new().spawn({
            let shared = shared.clone();
            move || shared.keep_writing()
        });
        mask.thread_set_mask()?;
        Ok(Self { shared, thread: thread.context("cannot start a thread")?, streams_begun: 0, streams_ended: 0 })
    }

    pub fn note(&self, entry: Entry) {
        self.shared.write(|writer| writer.note(entry));
    }

    pub fn begin(&mut self, info: StreamInfo, control: Arc<Segment<Control>>) -> Stream {
        let id = StreamId(self.streams_begun);
        self.streams_begun += 1;
        self.note(Entry::Stream(info));
        let (records, after_next_record) = Default::default();
        let pending = Pending { id, control: Some(control), cursor: LogCursor::default(), records, after_next_record };
        let pending = Arc::new(Mutex::new(pending));
        lock(&self.shared.open).push(pending.clone());
        Stream { id, pending, shared: self.shared.clone() }
    }

    /// Lets go of the stream's control segment.
    pub fn end(&mut self, stream: Stream, last: &Event) {
        stream.event(last);
        lock(&stream.pending).control = None;
        self.streams_ended += 1;
        if self.streams_ended.is_multiple_of(ENDED_BATCH) {
            self.shared.ring();
        }
    }

    pub fn has_failed(&self) -> bool {
        self.shared.has_failed.load(SeqCst)
    }

    /// Writes all that is left. Returns the writer, and the error that stopped it if one did.
    pub fn finish(self, last: Option<Entry>) -> (TraceWriter, Option<trace::Error>) {
        self.shared.is_done.store(true, SeqCst);
        self.shared.ring();
        let _ = self.thread.join();
        self.shared.collect(0);
        self.shared.write(|writer| last.map_or(Ok(()), |entry| writer.note(entry)).and_then(|()| writer.flush()));
        let shared = Arc::into_inner(self.shared).expect("all streams have been dropped");
        shared.writer.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    fn keep_writing(&self) {
        let mut last_flush = Instant::now();
        loop {
            let rung = self.global.doorbell.load(SeqCst);
            if self.is_done.load(SeqCst) {
                return;
            }
            if last_flush.elapsed() < FLUSH_EVERY {
                self.collect(WORTH_A_CHUNK);
            } else {
                last_flush = Instant::now();
                self.collect(0);
                self.write(TraceWriter::flush);
            }
            futex::sleep_on(&self.global.doorbell, rung, FLUSH_EVERY.saturating_sub(last_flush.elapsed()));
        }
    }

    /// Writes what each stream has, if that is `least` bytes or its end.
    fn collect(&self, least: usize) {
        let mut open = mem::take(&mut *lock(&self.open));
        open.retain(|pending| {
            let mut pending = lock(pending);
            pending.drain(self);
            if pending.records.len() >= least || pending.control.is_none() {
                pending.write_chunk(self);
            }
            if least == 0 {
                pending.records = Vec::new();
            }
            pending.control.is_some()
        });
        lock(&self.open).append(&mut open);
    }

    /// After a failure nothing more is written, so that the trace stays a prefix of the run.
    fn write(&self, action: impl FnOnce(&mut TraceWriter) -> Result<(), trace::Error>) {
        let (writer, failure) = &mut *lock(&self.writer);
        if failure.is_none() {
            *failure = action(writer).err();
            self.has_failed.store(failure.is_some(), SeqCst);
        }
    }

    fn ring(&self) {
        self.global.doorbell.fetch_add(1, SeqCst);
        futex::wake(&self.global.doorbell);
    }
}

impl Pending {
    fn drain(&mut self, shared: &Shared) {
        let Some(control) = self.control.clone() else { return };
        let mut cursor = mem::take(&mut self.cursor);
        let has_freed_room = control.log.drain(&mut cursor, |mut piece| {
            if !self.after_next_record.is_empty()
                && let Ok((_, rest)) = record::decode(piece)
            {
                self.records.extend(&piece[..piece.len() - rest.len()]);
                self.records.append(&mut self.after_next_record);
                piece = rest;
            }
            self.records.extend_from_slice(piece);
            self.limit(shared);
        });
        self.cursor = cursor;
        if has_freed_room {
            futex::wake(&control.log.drained);
        }
    }

    fn limit(&mut self, shared: &Shared) {
        if self.records.len() >= MOST_PENDING {
            self.write_chunk(shared);
        }
    }

    fn write_chunk(&mut self, shared: &Shared) {
        if !self.records.is_empty() {
            shared.write(|writer| writer.write_chunk(self.id, &self.records));
            self.records.clear();
        }
    }
}

impl Stream {
    pub fn event(&self, event: &Event) {
        let bytes = &event.encode();
        self.record(&Record::Event { bytes }, bytes.len());
    }

    /// The event follows the record that the stub is about to log.
    pub fn event_after_next_record(&self, event: &Event) {
        let (mut pending, bytes) = (lock(&self.pending), &event.encode());
        pending.drain(&self.shared);
        append(&mut pending.after_next_record, &Record::Event { bytes }, bytes.len());
    }

    pub fn memory(&self, address: u64, bytes: &[u8]) {
        for (address, bytes) in (address..).step_by(MAX_PAYLOAD).zip(bytes.chunks(MAX_PAYLOAD)) {
            self.record(&Record::Memory { address, bytes }, bytes.len());
        }
    }

    pub fn registers(&self, words: &[u64]) {
        let bytes = &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        self.record(&Record::Registers { bytes }, bytes.len());
    }

    pub fn vectors(&self, bytes: &[u8]) {
        self.record(&Record::Vectors { bytes }, bytes.len());
    }

    /// `payload` is the length of the record's bytes.
    pub fn record(&self, record: &Record, payload: usize) {
        let mut pending = lock(&self.pending);
        pending.drain(&self.shared);
        append(&mut pending.records, record, payload);
        pending.limit(&self.shared);
    }
}

fn append(records: &mut Vec<u8>, record: &Record, payload: usize) {
    let start = records.len();
    records.resize(start + MAX_HEAD + payload, 0);
    let length = record::encode(record, &mut records[start..]);
    records.truncate(start + length);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
