//! Hashes content, and writes copies of it that show whether they were touched.

use crate::FileInfo;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};
use tempfile::NamedTempFile;

const BLOCK: u64 = 128 << 10;
const PAGE: usize = 4096;
const READ_ONLY: u32 = 0o400;

/// Passes on at most `size` bytes. The offset is left alone, since the traced program may share it.
pub fn read_blocks(file: &File, size: u64, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut block = vec![0; size.min(BLOCK) as usize];
    let mut offset = 0;
    while offset < size {
        let length = file.read_at(&mut block[..(size - offset).min(BLOCK) as usize], offset)?;
        if length == 0 {
            break;
        }
        take(&block[..length])?;
        offset += length as u64;
    }
    Ok(())
}

pub fn hash_of(file: &File, size: u64) -> io::Result<[u8; 32]> {
    let mut hasher = blake3::Hasher::new();
    read_blocks(file, size, |block| io::Write::write_all(&mut hasher, block))?;
    Ok(hasher.finalize().into())
}

/// The metadata of the copy at `path`, if it is there and nobody has written to it.
pub fn sealed(path: &Path, file: &FileInfo) -> Option<Metadata> {
    let copy = fs::symlink_metadata(path).ok()?;
    (copy.is_file() && copy.len() == file.size && copy.modified().ok()? == seal_time(file)).then_some(copy)
}

/// A moment in 1970 that depends on the hash. Any write moves the mtime away from it, however coarse the clock.
fn seal_time(file: &FileInfo) -> SystemTime {
    let [a, b, c, ..] = file.hash;
    SystemTime::UNIX_EPOCH + Duration::from_secs(u32::from_le_bytes([a, b, c, 0]).into())
}

/// A copy in the making. It hashes the very bytes that it writes, and disappears unless it is sealed.
pub struct Draft {
    file: NamedTempFile,
    hasher: blake3::Hasher,
}

impl Draft {
    pub fn create(directory: &Path) -> io::Result<Self> {
        Ok(Self { file: NamedTempFile::new_in(directory)?, hasher: blake3::Hasher::new() })
    }

    /// Pages of zeros become holes.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let offset = self.hasher.count();
        let write = |start: usize, end| self.file.as_file().write_all_at(&bytes[start..end], offset + start as u64);
        let mut unwritten = 0;
        for (number, _) in bytes.chunks(PAGE).enumerate().filter(|(_, page)| *page == [0; PAGE]) {
            write(unwritten, number * PAGE)?;
            unwritten = (number + 1) * PAGE;
        }
        write(unwritten, bytes.len())?;
        self.hasher.update(bytes);
        Ok(())
    }

    pub fn describe(&self, path: &[u8]) -> FileInfo {
        FileInfo { hash: self.hasher.finalize().into(), size: self.hasher.count(), path: path.into() }
    }

    pub fn seal(self, info: &FileInfo, destination: &Path) -> io::Result<()> {
        let file = self.file.as_file();
        file.set_len(info.size)?;
        file.set_modified(seal_time(info))?;
        file.set_permissions(Permissions::from_mode(READ_ONLY))?;
        self.file.persist(destination)?;
        Ok(())
    }
}
