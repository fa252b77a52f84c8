//! The rare records, which the tracer writes and handles. Variants are stored by number: only ever append.

use crate::{FileId, Status, StreamId};
use bincode::{Decode, Encode};

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Event {
    /// Opens the stream of an exec. `Map`, `Memory` and `Registers` then build the program's first state.
    Image {
        heap: u64,
        stack_limit: u64,
    },
    Map(Mapping),
    Patch(Vec<Patch>),
    /// The current call made a process, whose stream starts as a copy of this one.
    Fork {
        child: StreamId,
    },
    /// The current thread's exec succeeded, and its process goes on in another stream.
    Exec {
        next: StreamId,
    },
    /// A signal reaches the current thread, with its `siginfo_t`. A handler's frame and registers follow.
    Signal {
        info: Vec<u8>,
    },
    /// The current thread is stopped between two positions. The process's memory and registers follow.
    Snapshot,
    /// Bytes of shared memory change, other than by a store of the program's.
    SharedWrite {
        object: ObjectId,
        offset: u64,
        bytes: Vec<u8>,
    },
    /// Shared memory is created, or the file behind it changes its length.
    SharedResize {
        object: ObjectId,
        length: u64,
    },
    /// The stream's process ends.
    Exit(Status),
    /// The stream ends, because the recorder could not go on.
    Abandoned {
        reason: String,
    },
    /// The stream ends, because no thread is left in its address space. Without this it was cut short.
    End,
    /// Bytes of shared memory become zeros.
    SharedClear {
        object: ObjectId,
        offset: u64,
        length: u64,
    },
    /// The process maps a file that processes outside the recording could change. The path is for messages.
    SharedFile {
        path: Vec<u8>,
    },
    /// From here on the stream and its forks may have `Moment` records, so replay has to count ticks.
    Clocked,
}

/// Names a piece of memory that several mappings or processes can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct ObjectId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Mapping {
    pub address: u64,
    pub length: u64,
    /// `PROT_*` bits.
    pub protection: u32,
    pub backing: Backing,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Backing {
    Zeros,
    /// Zeros that grow downwards on demand.
    Stack,
    /// A private copy of a stored file.
    File {
        file: FileId,
        offset: u64,
    },
    Shared {
        object: ObjectId,
        offset: u64,
    },
    /// Shows changes to the object in the pages that the program has not written.
    CopyOnWrite {
        object: ObjectId,
        offset: u64,
    },
}

/// Redirects one instruction to the stub. The program can read its own code, so replay repeats each patch.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Patch {
    pub address: u64,
    /// The original instructions from `address` on, among them the one that is redirected.
    pub code: Vec<u8>,
    /// Where they run instead; none if the instruction is replaced by a trap.
    pub trampoline: Option<u64>,
}
