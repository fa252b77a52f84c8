//! Finds room for trampolines, within a jump's reach of their sites.

use crate::space::Stopped;
use anyhow::Result;
use code_patch::TRAMPOLINE_SIZE;
use std::ops::Range;
use stub_abi::layout::{GLOBAL, LOW_TRAMPOLINES, WINDOW, page_down};
use syscall_table::nr;
use trace::{Backing, Event, Mapping};

/// Less than 2 GB, because moved instructions also have to reach their data.
const REACH: u64 = 0x7200_0000;
const SIZE: u64 = 64 << 10;
/// How far below a site a new arena is asked for: clear of the rest of its file.
const DISTANCE: u64 = 512 << 20;
const PROTECTION: u32 = (libc::PROT_READ | libc::PROT_EXEC) as u32;

impl Stopped<'_> {
    /// None if the address space around the site is full.
    pub(super) fn place_trampoline(&mut self, site: u64) -> Result<Option<u64>> {
        let suits = |arena: &Range<u64>| !arena.is_empty() && arena.start.abs_diff(site) < REACH;
        if !self.space.code.arenas.iter().any(suits) {
            self.map_arena(site)?;
        }
        Ok(self.space.code.arenas.iter_mut().find(|arena| suits(arena)).map(|arena| {
            arena.start += TRAMPOLINE_SIZE as u64;
            arena.start - TRAMPOLINE_SIZE as u64
        }))
    }

    pub fn add_arena(&mut self, range: Range<u64>) {
        let (address, length) = (range.start, range.end - range.start);
        self.space.stream.event(&Event::Map(Mapping {
            address,
            length,
            protection: PROTECTION,
            backing: Backing::Zeros,
        }));
        self.space.code.arenas.push(range);
    }

    fn map_arena(&mut self, site: u64) -> Result<()> {
        let (hint, size) = match site < WINDOW.end {
            true => (LOW_TRAMPOLINES, GLOBAL - LOW_TRAMPOLINES),
            false => (page_down(site - DISTANCE), SIZE),
        };
        let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
        let arguments = [hint, size, PROTECTION.into(), flags, u64::MAX, 0];
        let address = self.tid.inject(&mut self.tools.waiter, nr::MMAP, &arguments)?;
        if address.abs_diff(site) < REACH {
            self.add_arena(address..address + size);
        } else {
            self.tid.inject(&mut self.tools.waiter, nr::MUNMAP, &[address, size])?;
        }
        Ok(())
    }
}
