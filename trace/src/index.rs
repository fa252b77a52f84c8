//! What a trace says about itself: the run as a whole, its processes and its files.

use bincode::{Decode, Encode};

/// Numbers the streams from zero, in the order in which they began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct StreamId(pub u32);

/// Numbers the stored files from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct FileId(pub u32);

/// A process or thread id as the program saw it. It means nothing on the machine that replays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct RecordedId(pub u32);

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Status {
    Exited(u8),
    Killed(u8),
}

impl Status {
    /// As a shell reports it.
    pub fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) => signal | 128,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Header {
    pub command: Vec<Vec<u8>>,
    pub environment: Vec<Vec<u8>>,
    pub directory: Vec<u8>,
    /// Seeds the ChaCha generator that chooses thread switches.
    pub seed: u64,
    /// Seconds since 1970.
    pub started: u64,
    pub kernel: String,
    /// The processor's features, by their names in Rust's `is_x86_feature_detected`.
    pub cpu_features: Vec<String>,
}

/// A stream holds the life of one address space.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct StreamInfo {
    pub pid: RecordedId,
    /// The stream in which the fork or exec was called; none for the command itself.
    pub parent: Option<StreamId>,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Origin {
    /// It starts as a copy of its parent.
    Fork,
    /// It starts from nothing, and replays without its parent.
    Exec { program: Vec<u8>, arguments: Vec<Vec<u8>> },
}

/// A process. It has several streams if it calls exec, and none if it is a vfork child that never does.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct ProcessInfo {
    pub pid: RecordedId,
    /// The process that created it; none for the command itself.
    pub parent: Option<RecordedId>,
    /// The stream in which it takes its first step.
    pub stream: StreamId,
    /// Nanoseconds since the recording began.
    pub started: u64,
}
