//! Records memory wholesale, where nothing says which part of it has changed.

use crate::space::Stopped;
use anyhow::Result;
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use stub_abi::layout::{PAGE, WINDOW};
use tracee::Region;

// Bits of an entry in /proc/PID/pagemap.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const UNCHANGED_FROM_FILE: u64 = 1 << 61;
const PAGES_PER_LOOK: u64 = 64 << 10;
const PAGES_PER_READ: usize = 16;

/// By the address of each page.
pub type Digests = HashMap<u64, blake3::Hash>;

impl Stopped<'_> {
    pub fn record_all_memory(&self) -> Result<()> {
        self.visit_written_pages(|address, bytes| self.space.stream.memory(address, bytes))
    }

    /// Answers `Request::WillCompare`.
    pub fn take_digests(&mut self) -> Result<()> {
        let mut digests = Digests::new();
        self.visit_written_pages(|address, bytes| {
            digests.extend(pages(address, bytes).map(|(address, page)| (address, blake3::hash(page))));
        })?;
        self.space.digests = digests;
        Ok(())
    }

    /// Answers `Request::Compare`.
    pub fn record_changes(&mut self, are_possible: bool) -> Result<()> {
        let before = std::mem::take(&mut self.space.digests);
        if !are_possible {
            return Ok(());
        }
        self.visit_written_pages(|address, bytes| {
            let changed =
                pages(address, bytes).filter(|(address, page)| before.get(address) != Some(&blake3::hash(page)));
            changed.for_each(|(address, page)| self.space.stream.memory(address, page));
        })
    }

    /// Goes through runs of the pages that the program may ever have written.
    fn visit_written_pages(&self, mut visit: impl FnMut(u64, &[u8])) -> Result<()> {
        let (pagemap, memory) = (File::open(self.tid.proc("pagemap"))?, self.tid.memory()?);
        let mut buffer = vec![0; PAGES_PER_READ * PAGE as usize];
        for region in Region::all_of(self.tid)?.iter().filter(|region| self.is_writable_in_replay(region)) {
            for start in region.range.clone().step_by((PAGES_PER_LOOK * PAGE) as usize) {
                let mut entries = vec![[0; 8]; PAGES_PER_LOOK.min((region.range.end - start) / PAGE) as usize];
                pagemap.read_exact_at(entries.as_flattened_mut(), start / PAGE * 8)?;
                let may_be_written = |entry: &[u8; 8]| {
                    let entry = u64::from_le_bytes(*entry);
                    entry & PRESENT_OR_SWAPPED != 0 && (region.is_shared || entry & UNCHANGED_FROM_FILE == 0)
                };
                let mut address = start;
                let runs = entries.chunk_by(|one, next| may_be_written(one) == may_be_written(next));
                for run in runs.flat_map(|run| run.chunks(PAGES_PER_READ)) {
                    let bytes = &mut buffer[..run.len() * PAGE as usize];
                    if may_be_written(&run[0]) {
                        memory.read_exact_at(bytes, address)?;
                        visit(address, bytes);
                    }
                    address += bytes.len() as u64;
                }
            }
        }
        Ok(())
    }

    fn is_writable_in_replay(&self, region: &Region) -> bool {
        let is_the_programs = match region.is_shared {
            true => self.space.shared.iter().any(|known| known.inode == region.inode),
            false => !WINDOW.contains(&region.range.start),
        };
        let is_switched = region.protection & libc::PROT_EXEC != 0 && self.space.code.is_switched(&region.range);
        is_the_programs && (region.protection & libc::PROT_WRITE != 0 || is_switched)
    }
}

fn pages(address: u64, bytes: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    (address..).step_by(PAGE as usize).zip(bytes.chunks(PAGE as usize))
}
