//! Tells from a file's metadata that it has not changed.

use bincode::{Decode, Encode};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

/// Longer than the tick of the coarsest file systems, which is two seconds.
pub const SETTLING_TIME: Duration = Duration::from_millis(2100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            size: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}

/// Whether a write from now on would change the file's stamp.
///
/// A write in the same clock tick as the one before would not. Nor would a store to a mapping of a file without a
/// name, such as a memfd.
pub fn is_settled(file: &Metadata) -> bool {
    let changed = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec() as u32);
    let age = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(changed);
    file.nlink() > 0 && age >= SETTLING_TIME
}
