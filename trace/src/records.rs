//! Walks through a stream, one chunk in memory at a time.

use crate::record::{self, Record};
use crate::{Chunk, Error, Trace};

pub struct Records<'a> {
    trace: &'a Trace,
    chunks: &'a [Chunk],
    /// How many chunks have been loaded. The last of them is in `buffer`.
    loaded: usize,
    buffer: Vec<u8>,
    /// The length of the buffer's tail that has not been decoded yet.
    unread: usize,
}

impl<'a> Records<'a> {
    pub(crate) fn new(trace: &'a Trace, chunks: &'a [Chunk]) -> Self {
        Self { trace, chunks, loaded: 0, buffer: Vec::new(), unread: 0 }
    }

    /// None at the stream's end. An error repeats: the cursor never skips over damage.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        while self.unread == 0 {
            let Some(chunk) = self.chunks.get(self.loaded) else {
                self.buffer = Vec::new();
                return Ok(None);
            };
            self.buffer.resize(chunk.size, 0);
            self.buffer.shrink_to_fit();
            self.unread = self.trace.read_chunk(chunk, &mut self.buffer)?;
            self.loaded += 1;
        }
        let (record, rest) = record::decode(&self.buffer[self.buffer.len() - self.unread..])
            .map_err(|_| self.trace.damaged_chunk(&self.chunks[self.loaded - 1], "holds a malformed record"))?;
        self.unread = rest.len();
        Ok(Some(record))
    }
}
