//! Records memory wholesale, where nothing says which part of it has changed.

use crate::pagemap::Pagemap;
use crate::space::Stopped;
use anyhow::Result;
use std::collections::HashMap;
use std::os::unix::fs::FileExt;
use stub_abi::layout::{PAGE, WINDOW};
use tracee::Region;
use xxhash_rust::xxh3::xxh3_128;

const BYTES_PER_READ: usize = 64 << 10;

/// By the address of each page.
pub type Digests = HashMap<u64, u128>;

impl Stopped<'_> {
    pub fn record_all_memory(&self) -> Result<()> {
        self.visit_written_pages(|address, bytes| self.space.stream.memory(address, bytes))
    }

    /// Answers `Request::WillCompare`.
    pub fn take_digests(&mut self) -> Result<()> {
        let mut digests = Digests::new();
        self.visit_written_pages(|address, bytes| {
            digests.extend(pages(address, bytes).map(|(address, page)| (address, xxh3_128(page))));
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
            let changed = pages(address, bytes).filter(|(address, page)| before.get(address) != Some(&xxh3_128(page)));
            changed.for_each(|(address, page)| self.space.stream.memory(address, page));
        })
    }

    /// Goes through runs of the pages that the program may ever have written.
    fn visit_written_pages(&self, mut visit: impl FnMut(u64, &[u8])) -> Result<()> {
        let (pagemap, memory) = (Pagemap::of(self.tid)?, self.tid.memory()?);
        let mut buffer = vec![0; BYTES_PER_READ];
        for region in Region::all_of(self.tid)?.iter().filter(|region| self.is_writable_in_replay(region)) {
            for run in pagemap.written(region)? {
                for address in run.clone().step_by(BYTES_PER_READ) {
                    let bytes = &mut buffer[..BYTES_PER_READ.min((run.end - address) as usize)];
                    memory.read_exact_at(bytes, address)?;
                    visit(address, bytes);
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
        is_the_programs && region.protection & libc::PROT_WRITE != 0
    }
}

fn pages(address: u64, bytes: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    (address..).step_by(PAGE as usize).zip(bytes.chunks(PAGE as usize))
}
