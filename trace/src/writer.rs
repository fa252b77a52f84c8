//! Writes a trace so that, wherever the writing stops, what is on disk opens.

use crate::entry::IndexFrame;
use crate::error::During;
use crate::frame::Chain;
use crate::layout::{self, EVENTS, FILES, HEADER, INDEX, PRIVATE_DIRECTORY};
use crate::limits::{MAX_CHUNK, MAX_FRAME, MAX_INDEX};
use crate::{Chunk, Entry, Error, Header, StreamId, catalog, header};
use std::fs::{self, File, Permissions};
use std::io::{Cursor, ErrorKind, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use zstd::bulk::Compressor;

const COMPRESSION_LEVEL: i32 = 1;
/// Small enough to be still in the processor's cache when it is written.
const FLUSH_AT: usize = 256 << 10;

/// Nothing is written on drop: end with [`flush`](Self::flush).
pub struct TraceWriter {
    directory: Directory,
    events: Appender,
    index: Appender,
    chain: Chain,
    compressor: Compressor<'static>,
}

impl TraceWriter {
    /// Never overwrites: `path` must not exist, or be an empty directory.
    pub fn create(path: &Path, header: &Header) -> Result<Self, Error> {
        let (header, chain) = header::encode(header).map_err(|_| too_large(path, "the header", MAX_FRAME as u64))?;
        let compressor = Compressor::new(COMPRESSION_LEVEL).during("create", path)?;
        let directory = Directory::prepare(path)?;
        // Of two recorders that find the same empty directory, only one gets past this.
        let header_file = layout::create_part(&path.join(HEADER))?;
        let (events, index) = create_parts(path, header_file, &header).inspect_err(|_| directory.clear())?;
        Ok(Self { directory, events, index, chain, compressor })
    }

    pub fn path(&self) -> &Path {
        &self.directory.path
    }

    /// Buffers an entry of the index.
    pub fn note(&mut self, entry: Entry) -> Result<(), Error> {
        self.append_frame(&IndexFrame::Entry(entry))
    }

    /// Buffers whole records, at most [`MAX_CHUNK`] bytes, of a stream that has been noted.
    pub fn write_chunk(&mut self, stream: StreamId, records: &[u8]) -> Result<(), Error> {
        if records.len() > MAX_CHUNK {
            return Err(too_large(self.path(), "a chunk", MAX_CHUNK as u64));
        }
        let offset = self.events.length();
        let start = self.events.pending.len();
        self.events.pending.reserve(zstd::zstd_safe::compress_bound(records.len()));
        let mut tail = Cursor::new(&mut self.events.pending);
        tail.set_position(start as u64);
        let stored_size =
            self.compressor.compress_to_buffer(records, &mut tail).during("compress", &self.events.path)?;
        let hash = blake3::hash(&self.events.pending[start..]).into();
        self.append_frame(&IndexFrame::Chunk(stream, Chunk { offset, size: records.len(), stored_size, hash }))
    }

    /// Hands everything to the kernel: the chunks first, so that the index never names one that is not there.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.events.flush()?;
        self.index.flush()
    }

    /// Removes the trace, because its command could not be started.
    pub fn discard(self) {
        self.directory.clear();
    }

    fn append_frame(&mut self, frame: &IndexFrame) -> Result<(), Error> {
        if self.index.length() + MAX_FRAME as u64 >= MAX_INDEX {
            return Err(too_large(self.path(), "the index", MAX_INDEX));
        }
        let appended = self.chain.append(frame, &mut self.index.pending);
        appended.map_err(|_| too_large(self.path(), "an entry of the index", MAX_FRAME as u64))?;
        if self.events.pending.len() + self.index.pending.len() >= FLUSH_AT { self.flush() } else { Ok(()) }
    }
}

fn create_parts(trace: &Path, mut header_file: File, header: &[u8]) -> Result<(Appender, Appender), Error> {
    let appenders = (Appender::create(trace.join(EVENTS))?, Appender::create(trace.join(INDEX))?);
    layout::private_directory().create(trace.join(FILES)).during("create", trace)?;
    header_file.write_all(header).during("write", trace)?;
    Ok(appenders)
}

fn too_large(path: &Path, what: &str, limit: u64) -> Error {
    Error::TooLarge { path: path.into(), what: what.into(), limit }
}

struct Directory {
    path: PathBuf,
    /// False for a directory that the user made.
    ours: bool,
}

impl Directory {
    fn prepare(path: &Path) -> Result<Self, Error> {
        let is_empty = || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
        let ours = match layout::private_directory().create(path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists && is_empty() => {
                fs::set_permissions(path, Permissions::from_mode(PRIVATE_DIRECTORY)).during("protect", path)?;
                catalog::holds(path)
            }
            created => created.during("create", path).map(|()| true)?,
        };
        Ok(Self { path: path.into(), ours })
    }

    /// Failures are ignored: the caller has a more useful error to report.
    fn clear(&self) {
        if layout::remove_parts(&self.path).is_ok() && self.ours {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// A file that only grows. A failed flush keeps its bytes and its offset, so a later one leaves no gap.
struct Appender {
    path: PathBuf,
    file: File,
    written: u64,
    pending: Vec<u8>,
}

impl Appender {
    fn create(path: PathBuf) -> Result<Self, Error> {
        Ok(Self { file: layout::create_part(&path)?, path, written: 0, pending: Vec::new() })
    }

    fn length(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.file.write_all_at(&self.pending, self.written).during("write", &self.path)?;
        self.written = self.length();
        self.pending.clear();
        Ok(())
    }
}
