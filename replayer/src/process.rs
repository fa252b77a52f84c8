//! One stream, as it is being replayed.

use crate::backing::Lent;
use anyhow::{Context, Result};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{Control, FEED_BUFFER_SIZE, LogCursor};
use trace::{MAX_CHUNK, StreamId, Trace};
use tracee::{Patches, Segment};

const _: () = assert!(MAX_CHUNK <= FEED_BUFFER_SIZE);

pub struct Process {
    pub stream: StreamId,
    pub control: Segment<Control>,
    pub patches: Rc<Patches>,
    pub output: LogCursor,
    pub watched: crate::probe::Watched,
    /// The descriptors that its orders name.
    pub borrowed: Vec<Lent>,
    /// The latest file that it has mapped and that others could have changed.
    pub shared_file: Option<Vec<u8>>,
    /// It has been killed, and is not gone yet.
    pub is_over: bool,
    chunks_read: usize,
    /// The length of the chunk that waits in the feed's spare buffer.
    spare: Option<usize>,
}

/// What a fork passes on.
#[derive(Default)]
pub struct Heritage {
    pub patches: Rc<Patches>,
    pub shared_file: Option<Vec<u8>>,
    pub is_clocked: bool,
    pub patched: [u64; 2],
}

impl Process {
    pub fn new(stream: StreamId, control: Segment<Control>, heritage: Heritage) -> Self {
        let Heritage { patches, shared_file, is_clocked, patched } = heritage;
        control.clock.is_on.store(is_clocked.into(), SeqCst);
        control.clock.patched.iter().zip(patched).for_each(|(bound, value)| bound.store(value, SeqCst));
        let (output, watched, borrowed) = Default::default();
        Self {
            stream,
            control,
            patches,
            output,
            watched,
            borrowed,
            shared_file,
            is_over: false,
            chunks_read: 0,
            spare: None,
        }
    }

    pub fn heritage(&self) -> Heritage {
        let (patches, shared_file, clock) = (self.patches.clone(), self.shared_file.clone(), &self.control.clock);
        let patched = clock.patched.each_ref().map(|bound| bound.load(SeqCst));
        Heritage { patches, shared_file, is_clocked: clock.is_on.load(SeqCst) != 0, patched }
    }

    /// Has the clocked engine translate this code anew.
    pub fn note_patched(&self, code: Range<u64>) {
        let [start, end] = &self.control.clock.patched;
        start.store(if end.load(SeqCst) == 0 { code.start } else { code.start.min(start.load(SeqCst)) }, SeqCst);
        end.fetch_max(code.end, SeqCst);
    }

    /// Decompresses the next chunk, which can happen while the process runs.
    pub fn read_ahead(&mut self, trace: &Trace) -> Result<(), trace::Error> {
        if let (None, Some(chunk)) = (self.spare, trace.chunks(self.stream).get(self.chunks_read)) {
            // SAFETY: this is the tracer, and `&mut self` shows that no records are borrowed.
            self.spare = Some(unsafe { self.control.feed.fill_spare(|buffer| trace.read_chunk(chunk, buffer)) }?);
            self.chunks_read += 1;
        }
        Ok(())
    }

    /// Returns false at the end of the stream.
    pub fn refill(&mut self, trace: &Trace) -> Result<bool> {
        while self.control.feed.rest().is_empty() {
            self.read_ahead(trace)?;
            let Some(length) = self.spare.take() else { return Ok(false) };
            self.control.feed.swap(length);
        }
        Ok(true)
    }
}

/// The stub has carried out its orders whenever it stops again.
pub fn check_orders(control: &Control) -> Result<()> {
    for order in control.orders() {
        check_call(order.number.load(SeqCst), order.result.load(SeqCst))?;
    }
    control.give_orders(&[]);
    Ok(())
}

pub fn check_call(number: u64, result: u64) -> Result<()> {
    match result as i64 {
        error @ -4095..0 => {
            let name = syscall_table::lookup(number as u32, &[0; 6]).map_or("a call", |call| call.name);
            Err(std::io::Error::from_raw_os_error(-error as i32)).context(format!("{name} failed"))
        }
        _ => Ok(()),
    }
}
