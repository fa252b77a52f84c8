//! Records the mappings whose content replay has to get from the trace.

use crate::code::Text;
use crate::files::StoredFile;
use crate::space::Stopped;
use anyhow::Result;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::rc::Rc;
use stub_abi::layout::page_up;
use trace::{Backing, Event, Mapping};
use tracee::Tid;

const HUGE_FILE: u64 = 1 << 30;
const SMALL_MAPPING: u64 = 16 << 20;
const ZERO_DEVICE: u64 = libc::makedev(1, 5);

/// A mapping that the program has just made, as `Request::Mapped` describes it.
pub struct Wanted {
    pub range: Range<u64>,
    pub protection: i32,
    pub is_shared: bool,
    pub fd: u64,
    pub offset: u64,
}

impl Wanted {
    pub fn new([address, length, protection, flags, fd, offset]: [u64; 6]) -> Self {
        let (range, is_shared) =
            (address..address.saturating_add(page_up(length)), flags as i32 & libc::MAP_SHARED != 0);
        let protection = protection as i32 & (libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC);
        Self { range, protection, is_shared, fd, offset }
    }

    pub fn with(&self, range: &Range<u64>, backing: Backing) -> Event {
        let (address, length) = (range.start, range.end - range.start);
        Event::Map(Mapping { address, length, protection: self.protection as u32, backing })
    }
}

pub fn descriptor_path(tid: Tid, fd: u64) -> PathBuf {
    tid.proc(&format!("fd/{}", fd as u32))
}

impl Stopped<'_> {
    /// Answers `Request::Mapped` and `Request::MappedShared`.
    pub fn mapped(&mut self, wanted: &Wanted, is_object: bool) -> Result<()> {
        let is_executable = wanted.protection & libc::PROT_EXEC != 0;
        let is_writable = wanted.protection & libc::PROT_WRITE != 0;
        let content = if is_object { self.map_shared(wanted).map(|()| None)? } else { self.map_privately(wanted)? };
        match content {
            _ if !is_executable || self.space.is_clocked() => {}
            _ if is_writable => self.space.code.note_writable_code(wanted.range.clone()),
            Some((file, offset)) if !wanted.is_shared => {
                self.add_code(vec![Text { range: wanted.range.clone(), offset, file }])?
            }
            // A shared mapping can't be patched, and may change.
            _ => self.withhold(wanted.range.clone())?,
        }
        Ok(())
    }

    fn map_privately(&mut self, wanted: &Wanted) -> Result<Option<(Rc<StoredFile>, u64)>> {
        let content = self.store_content(wanted)?;
        let backing =
            content.as_ref().map_or(Backing::Zeros, |(file, offset)| Backing::File { file: file.id, offset: *offset });
        self.space.stream.event(&wanted.with(&wanted.range, backing));
        Ok(content)
    }

    /// The stored file and the offset in it; none for zeros.
    fn store_content(&mut self, wanted: &Wanted) -> Result<Option<(Rc<StoredFile>, u64)>> {
        let path = descriptor_path(self.tid, wanted.fd);
        let metadata = path.metadata()?;
        if metadata.rdev() == ZERO_DEVICE {
            return Ok(None);
        }
        let (files, journal) = (&mut self.tools.files, &self.tools.journal);
        if let Some(stored) = files.recall(&metadata) {
            return Ok(Some((stored, wanted.offset)));
        }
        let name = path.read_link()?;
        let length = wanted.range.end - wanted.range.start;
        let is_glimpse = metadata.len() > HUGE_FILE && length <= SMALL_MAPPING;
        if let Some(Ok(file)) = (metadata.is_file() && !is_glimpse).then(|| std::fs::File::open(&path)) {
            return Ok(Some((files.add(&file, name.as_os_str().as_bytes(), journal)?, wanted.offset)));
        }
        // A device, a small part of a huge file, or a file that only the program's descriptor gives access to.
        let mut bytes = vec![0; length as usize];
        let length = self.tid.memory()?.read_at(&mut bytes, wanted.range.start).unwrap_or(0);
        Ok(Some((files.add_bytes(&bytes[..length], name.as_os_str().as_bytes(), journal)?, 0)))
    }
}
