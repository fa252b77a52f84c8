//! The frames of the index. Variants are stored by number: only ever append.

use crate::{ProcessInfo, RecordedId, Status, StreamId, StreamInfo};
use bincode::{Decode, Encode};

/// A fact about the run. It may refer only to streams and processes that were noted before it.
///
/// Times are nanoseconds since the recording began.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Entry {
    /// A stream begins. Ids count up from zero.
    Stream(StreamInfo),
    Process(ProcessInfo),
    /// The latest process with this pid ends.
    Exit {
        pid: RecordedId,
        status: Status,
        at: u64,
    },
    /// A file has been stored. Ids count up from zero.
    File(FileInfo),
    /// The recording is complete, and nothing follows.
    End {
        status: Status,
        at: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct FileInfo {
    /// BLAKE3 of the content.
    pub hash: [u8; 32],
    pub size: u64,
    /// Where the program found it. This is for people to read, and is never opened.
    pub path: Vec<u8>,
}

impl FileInfo {
    /// What the content is called, in a trace and in the store.
    pub(crate) fn stored_name(&self) -> String {
        stored_name(&self.hash)
    }
}

pub fn stored_name(hash: &[u8; 32]) -> String {
    blake3::Hash::from_bytes(*hash).to_string()
}

/// Whole records of one stream, compressed on their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Chunk {
    pub(crate) offset: u64,
    /// The length of the records.
    pub size: usize,
    /// Their length after compression.
    pub stored_size: usize,
    /// BLAKE3 of the compressed bytes.
    pub(crate) hash: [u8; 32],
}

#[derive(Encode, Decode)]
pub enum IndexFrame {
    Chunk(StreamId, Chunk),
    Entry(Entry),
}
