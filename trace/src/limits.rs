//! The sizes that a reader accepts. It checks each before it allocates.

/// The records of one chunk, uncompressed.
pub const MAX_CHUNK: usize = 2 << 20;
/// One chunk as stored. zstd's worst case adds less than one part in a hundred.
pub const MAX_STORED_CHUNK: usize = MAX_CHUNK + (64 << 10);
/// One frame's payload. It has room for the 6 MiB of arguments and environment that Linux allows.
pub const MAX_FRAME: usize = 16 << 20;
/// The memory that one decoded frame takes.
pub const MAX_DECODED_FRAME: usize = 64 << 20;
/// The memory that one decoded event takes.
pub const MAX_DECODED_EVENT: usize = 2 << 20;
/// The whole index.
pub const MAX_INDEX: u64 = 1 << 30;
/// One stored file. It bounds the time spent hashing a file that is all holes.
pub const MAX_FILE: u64 = 64 << 30;
