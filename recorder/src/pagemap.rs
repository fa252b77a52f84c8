//! Asks the kernel which pages of a mapping may have been written.

use anyhow::Result;
use linux_raw_sys::general::{PAGE_IS_FILE, PAGE_IS_PRESENT, PAGE_IS_SWAPPED, page_region, pm_scan_arg};
use nix::errno::Errno;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use stub_abi::layout::PAGE;
use tracee::{Region, Tid};

// Bits of an entry.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const UNCHANGED_FROM_FILE: u64 = 1 << 61;
const ENTRIES_PER_READ: u64 = 64 << 10;
const RUNS_PER_SCAN: usize = 256;

nix::ioctl_readwrite!(pagemap_scan, b'f', 16, pm_scan_arg);

pub struct Pagemap(File);

impl Pagemap {
    pub fn of(tid: Tid) -> Result<Self> {
        Ok(Self(File::open(tid.proc("pagemap"))?))
    }

    pub fn written(&self, region: &Region) -> Result<Vec<Range<u64>>> {
        match self.scan(region) {
            // Before Linux 6.7. This takes time even for pages that are not there, of which sanitizers have terabytes.
            Err(Errno::ENOTTY) => self.read(region),
            scanned => Ok(scanned?),
        }
    }

    fn scan(&self, region: &Region) -> nix::Result<Vec<Range<u64>>> {
        let mut found = [page_region { start: 0, end: 0, categories: 0 }; RUNS_PER_SCAN];
        let unwanted = if region.is_shared { 0 } else { PAGE_IS_FILE.into() };
        let mut query = pm_scan_arg {
            size: size_of::<pm_scan_arg>() as u64,
            flags: 0,
            start: region.range.start,
            end: region.range.end,
            walk_end: 0,
            vec: found.as_mut_ptr() as u64,
            vec_len: RUNS_PER_SCAN as u64,
            max_pages: 0,
            category_inverted: unwanted,
            category_mask: unwanted,
            category_anyof_mask: (PAGE_IS_PRESENT | PAGE_IS_SWAPPED).into(),
            return_mask: 0,
        };
        let mut runs = Vec::new();
        while query.start < query.end {
            // SAFETY: the call writes the query, and the array that this names.
            let count = unsafe { pagemap_scan(self.0.as_raw_fd(), &mut query) }?;
            runs.extend(found[..count as usize].iter().map(|run| run.start..run.end));
            query.start = query.walk_end;
        }
        Ok(runs)
    }

    fn read(&self, region: &Region) -> Result<Vec<Range<u64>>> {
        let may_be_written = |entry: &[u8; 8]| {
            let entry = u64::from_le_bytes(*entry);
            entry & PRESENT_OR_SWAPPED != 0 && (region.is_shared || entry & UNCHANGED_FROM_FILE == 0)
        };
        let (mut runs, mut address) = (Vec::new(), region.range.start);
        while address < region.range.end {
            let mut entries = vec![[0; 8]; ENTRIES_PER_READ.min((region.range.end - address) / PAGE) as usize];
            self.0.read_exact_at(entries.as_flattened_mut(), address / PAGE * 8)?;
            for run in entries.chunk_by(|one, next| may_be_written(one) == may_be_written(next)) {
                let end = address + run.len() as u64 * PAGE;
                runs.extend(may_be_written(&run[0]).then_some(address..end));
                address = end;
            }
        }
        Ok(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_find_the_written_pages() {
        let mut memory = memmap2::MmapMut::map_anon(8 * PAGE as usize).unwrap();
        [1, 2, 5].into_iter().for_each(|page| memory[page * PAGE as usize] = 1);
        let page = |number: u64| memory.as_ptr() as u64 + number * PAGE;
        let range = page(0)..page(8);
        let region = Region { range, protection: 0, is_shared: false, offset: 0, inode: 0, name: Vec::new() };
        let pagemap = Pagemap::of(Tid(std::process::id() as i32)).unwrap();
        let expected = [page(1)..page(3), page(5)..page(6)];
        assert_eq!(pagemap.written(&region).unwrap(), expected);
        assert_eq!(pagemap.read(&region).unwrap(), expected);
    }
}
