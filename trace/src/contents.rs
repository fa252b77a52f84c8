//! Reads the index, and checks that each frame fits those before it.

use crate::entry::IndexFrame;
use crate::frame::{Chain, FrameError};
use crate::layout;
use crate::limits::{MAX_CHUNK, MAX_FILE, MAX_INDEX, MAX_STORED_CHUNK};
use crate::{Chunk, Entry, Error, FileInfo, Origin, ProcessInfo, RecordedId, Status, StreamId, StreamInfo};
use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub info: ProcessInfo,
    /// How and when it ended; none if it was still running where the trace stops.
    pub exit: Option<(Status, u64)>,
}

#[derive(Debug, Default)]
pub struct Contents {
    pub streams: Vec<StreamInfo>,
    pub chunks: Vec<Vec<Chunk>>,
    pub processes: Vec<Process>,
    pub files: Vec<FileInfo>,
    pub end: Option<(Status, u64)>,
    latest_with_pid: HashMap<RecordedId, usize>,
    next_offset: u64,
}

impl Contents {
    /// Reads the longest prefix whose frames are whole and whose chunks lie within `events_length`.
    pub fn read(path: &Path, mut chain: Chain, events_length: u64) -> Result<Self, Error> {
        let (file, metadata) = layout::open_part(path)?;
        let damaged = |reason| Error::damaged(path, reason);
        require(metadata.len() <= MAX_INDEX, "it is longer than the format allows").map_err(damaged)?;
        let mut file = BufReader::with_capacity(64 << 10, file.take(metadata.len()));
        let mut contents = Self::default();
        loop {
            let frame = match chain.read(&mut file) {
                Err(FrameError::CutShort) => return Ok(contents),
                other => other.map_err(|error| error.in_file(path))?,
            };
            require(contents.end.is_none(), "it goes on after the recording's end").map_err(damaged)?;
            match frame {
                IndexFrame::Entry(entry) => contents.add_entry(entry).map_err(damaged)?,
                IndexFrame::Chunk(stream, chunk) => {
                    contents.pass_chunk(stream, &chunk).map_err(damaged)?;
                    if contents.next_offset > events_length {
                        return Ok(contents);
                    }
                    contents.chunks[stream.0 as usize].push(chunk);
                }
            }
        }
    }

    fn pass_chunk(&mut self, stream: StreamId, chunk: &Chunk) -> Result<(), &'static str> {
        require(self.has(stream), "a chunk comes before its stream")?;
        require(chunk.offset == self.next_offset, "a chunk does not follow the one before it")?;
        require(
            chunk.size <= MAX_CHUNK && chunk.stored_size <= MAX_STORED_CHUNK,
            "a chunk is larger than the format allows",
        )?;
        self.next_offset += chunk.stored_size as u64;
        Ok(())
    }

    fn add_entry(&mut self, entry: Entry) -> Result<(), &'static str> {
        match entry {
            Entry::Stream(stream) => {
                require(stream.parent.is_none_or(|parent| self.has(parent)), "a stream comes before its parent")?;
                require(stream.parent.is_some() || stream.origin != Origin::Fork, "a fork has no parent")?;
                self.streams.push(stream);
                self.chunks.push(Vec::new());
            }
            Entry::Process(info) => {
                require(self.has(info.stream), "a process comes before its stream")?;
                require(
                    info.parent.is_none_or(|parent| self.latest_with_pid.contains_key(&parent)),
                    "a process comes before its parent",
                )?;
                self.latest_with_pid.insert(info.pid, self.processes.len());
                self.processes.push(Process { info, exit: None });
            }
            Entry::Exit { pid, status, at } => {
                let process = *self.latest_with_pid.get(&pid).ok_or("a process ends before it begins")?;
                require(self.processes[process].exit.replace((status, at)).is_none(), "a process ends twice")?;
            }
            Entry::File(file) => {
                require(file.size <= MAX_FILE, "a file is larger than the format allows")?;
                self.files.push(file);
            }
            Entry::End { status, at } => self.end = Some((status, at)),
        }
        Ok(())
    }

    fn has(&self, stream: StreamId) -> bool {
        (stream.0 as usize) < self.streams.len()
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}
