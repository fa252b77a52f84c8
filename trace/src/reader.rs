//! An open trace. Nothing in it is handed out before it has been checked.

use crate::contents::Contents;
use crate::error::During;
use crate::layout::{self, EVENTS, FILES, INDEX};
use crate::store::{self, Stamp, UserStore};
use crate::{Chunk, Error, FileId, FileInfo, Header, Process, Records, Status, StreamId, StreamInfo, header};
use std::cell::RefCell;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use zstd::bulk::Decompressor;

thread_local! {
    /// A context, and room for compressed bytes.
    static SCRATCH: RefCell<(Decompressor<'static>, Vec<u8>)> = RefCell::default();
}

#[derive(Debug)]
pub struct Trace {
    path: PathBuf,
    header: Header,
    contents: Contents,
    events: File,
    store: Option<UserStore>,
    /// Each file as it was when its hash was found right, since a build maps the same ones thousands of times.
    verified: Vec<OnceLock<Stamp>>,
}

impl Trace {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_with(path, UserStore::locate())
    }

    pub(crate) fn open_with(path: &Path, store: Option<UserStore>) -> Result<Self, Error> {
        let (header, chain) = header::read(path)?;
        let (events, metadata) = layout::open_part(&path.join(EVENTS))?;
        let contents = Contents::read(&path.join(INDEX), chain, metadata.len())?;
        let verified = vec![OnceLock::new(); contents.files.len()];
        Ok(Self { path: path.into(), header, contents, events, store, verified })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Indexed by [`StreamId`]. A stream's parent comes before it.
    pub fn streams(&self) -> &[StreamInfo] {
        &self.contents.streams
    }

    /// In the order in which they began. Pids can repeat: a parent is the last earlier process with that pid.
    pub fn processes(&self) -> &[Process] {
        &self.contents.processes
    }

    /// Indexed by [`FileId`].
    pub fn files(&self) -> &[FileInfo] {
        &self.contents.files
    }

    /// The command's status and the recording's length in nanoseconds; none if the trace was cut short.
    pub fn end(&self) -> Option<(Status, u64)> {
        self.contents.end
    }

    /// Empty for an unknown stream.
    pub fn chunks(&self, stream: StreamId) -> &[Chunk] {
        self.contents.chunks.get(stream.0 as usize).map_or(&[], Vec::as_slice)
    }

    /// Verifies a chunk, puts its records at the start of `into` and returns their length.
    ///
    /// # Panics
    /// If `into` is shorter than the chunk's `size`, which is at most [`MAX_CHUNK`](crate::MAX_CHUNK).
    pub fn read_chunk(&self, chunk: &Chunk, into: &mut [u8]) -> Result<usize, Error> {
        SCRATCH.with_borrow_mut(|(decompressor, scratch)| {
            scratch.resize(scratch.len().max(chunk.stored_size), 0);
            let stored = &mut scratch[..chunk.stored_size];
            self.events.read_exact_at(stored, chunk.offset).during("read the events of", &self.path)?;
            if blake3::hash(stored) != chunk.hash {
                return Err(self.damaged_chunk(chunk, "does not match its hash"));
            }
            match decompressor.decompress_to_buffer(stored, &mut into[..chunk.size]) {
                Ok(size) if size == chunk.size => Ok(size),
                _ => Err(self.damaged_chunk(chunk, "does not decompress to its size")),
            }
        })
    }

    /// Opens a stored file for reading, once its content is known to be right.
    pub fn open_file(&self, file: FileId) -> Result<File, Error> {
        let (info, verified) = (self.files().get(file.0 as usize).zip(self.verified.get(file.0 as usize)))
            .ok_or_else(|| Error::damaged(&self.path, format!("its index has no file {}", file.0)))?;
        let directory = self.path.join(FILES);
        if !fs::symlink_metadata(&directory).is_ok_and(|metadata| metadata.is_dir()) {
            return Err(Error::damaged(&directory, "it is missing or not a directory"));
        }
        let path = directory.join(info.stored_name());
        let (file, metadata) = layout::open_part(&path)?;
        let stamp = Stamp::of(&metadata);
        let intact = metadata.len() == info.size
            && (verified.get() == Some(&stamp)
                || self.store.as_ref().is_some_and(|store| store.vouches_for(info, &metadata))
                || store::hash_of(&file, info.size).during("read", &path)? == info.hash);
        if !intact {
            return Err(Error::damaged(&path, "its content does not match its hash"));
        }
        verified.get_or_init(|| stamp);
        Ok(file)
    }

    pub fn records(&self, stream: StreamId) -> Records<'_> {
        Records::new(self, self.chunks(stream))
    }

    pub(crate) fn damaged_chunk(&self, chunk: &Chunk, fault: &str) -> Error {
        Error::damaged(&self.path.join(EVENTS), format!("the chunk at byte {} {fault}", chunk.offset))
    }
}
