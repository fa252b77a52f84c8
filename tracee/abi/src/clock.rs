//! What the tracer needs to know of the clocked engine.

use crate::Control;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// Bits of `Clock::region_flags`.
pub mod region {
    pub const EXECUTABLE: u32 = 1;
    pub const WRITABLE: u32 = 2;
    /// It can change through another mapping.
    pub const SHARED: u32 = 4;
}

#[repr(C)]
pub struct Clock {
    /// The program runs from translated code. Only ever set.
    pub is_on: AtomicU32,
    pub region_flags: AtomicU32,
    /// The mapping that the stub has asked about.
    pub region: [AtomicU64; 2],
    /// Code that the tracer has patched, and whose translation is out of date.
    pub patched: [AtomicU64; 2],
    pub watch: Watch,
}

pub const MAX_WATCHED: usize = 1024;

/// Where a replay makes a `Request::Stop`.
#[repr(C)]
pub struct Watch {
    /// Changes with the addresses and the ranges. Zero if there are none.
    pub version: AtomicU64,
    /// One more than the position after which to stop at `ticks`; zero for none.
    pub event: AtomicU64,
    pub ticks: AtomicU64,
    counts: [AtomicU32; 2],
}

/// The lists of a [`Watch`]. They lie apart from it, so that they cost nothing while they are empty.
#[repr(C)]
pub struct WatchLists {
    addresses: [AtomicU64; MAX_WATCHED],
    ranges: [[AtomicU64; 2]; MAX_WATCHED],
}

impl Control {
    pub fn watched_addresses(&self) -> impl Iterator<Item = u64> {
        let count = self.clock.watch.counts[0].load(Relaxed) as usize;
        self.watch_lists.addresses.iter().take(count).map(|address| address.load(Relaxed))
    }

    pub fn watched_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let count = self.clock.watch.counts[1].load(Relaxed) as usize;
        self.watch_lists.ranges.iter().take(count).map(|[start, end]| start.load(Relaxed)..end.load(Relaxed))
    }

    pub fn set_watched(&self, addresses: &[u64], ranges: &[Range<u64>]) {
        let bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
        self.watch_lists.addresses.iter().zip(addresses).for_each(|(slot, &address)| slot.store(address, Relaxed));
        self.watch_lists.ranges.as_flattened().iter().zip(bounds).for_each(|(slot, bound)| slot.store(bound, Relaxed));
        self.clock.watch.counts[0].store(addresses.len() as u32, Relaxed);
        self.clock.watch.counts[1].store(ranges.len() as u32, Relaxed);
    }
}

/// Ties translated code to the program's, from `code` up to the next mark. Marks are in ascending order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mark {
    pub code: u32,
    /// One of the constants, or the number of a register whose value waits at `layout::SPILLED`.
    pub how: u32,
    pub pc: u64,
}

impl Mark {
    /// The instructions have their original lengths.
    pub const COPIED: u32 = 16;
    /// They all stand for the one at `pc`.
    pub const EXPANDED: u32 = 17;
}
