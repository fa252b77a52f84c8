//! What is known of the program's mappings. The stub asks the tracer about one when code in it is first needed.

use super::{blocks, engine};
use crate::kernel::request;
use crate::mappings::{PROT_EXEC, PROT_WRITE};
use crate::state::control;
use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::Request;
use stub_abi::region::{EXECUTABLE, SHARED, WRITABLE};

const CAPACITY: usize = 2048;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    flags: u32,
}

impl Region {
    /// Whether its content can change without a call that the stub would see.
    pub fn is_mutable(&self) -> bool {
        self.flags & (WRITABLE | SHARED) != 0
    }
}

/// In ascending order, and apart. Code is translated only from those that are listed.
#[repr(C)]
pub struct Regions {
    count: Cell<usize>,
    list: [Cell<Region>; CAPACITY],
}

fn known() -> &'static [Cell<Region>] {
    &engine().regions.list[..engine().regions.count.get()]
}

/// The index of the first one that ends after `address`.
fn index_from(address: u64) -> usize {
    known().partition_point(|region| region.get().end <= address)
}

pub fn clear() {
    engine().regions.count.set(0);
}

/// None if `address` is not executable.
pub fn executable_at(address: u64) -> Option<Region> {
    let index = index_from(address);
    if let Some(region) = known().get(index).map(Cell::get).filter(|region| region.start <= address) {
        return Some(region).filter(|region| region.flags & EXECUTABLE != 0);
    }
    request(Request::Region, [address]);
    let clock = &control().clock;
    let flags = Some(clock.region_flags.load(Relaxed)).filter(|flags| flags & EXECUTABLE != 0)?;
    let after_previous = index.checked_sub(1).map_or(0, |previous| known()[previous].get().end);
    let before_next = known().get(index).map_or(u64::MAX, |next| next.get().start);
    let [start, end] = clock.region.each_ref().map(|bound| bound.load(Relaxed));
    let region = Region { start: start.max(after_previous), end: end.min(before_next), flags };
    replace(index..index, &[region]);
    Some(region)
}

/// The range has a new protection, or none if it may be anything now.
pub fn change(range: Range<u64>, protection: Option<u64>) {
    let mut index = index_from(range.start);
    while let Some(old) = known().get(index).map(Cell::get).filter(|region| region.start < range.end) {
        let inside = Region { start: old.start.max(range.start), end: old.end.min(range.end), ..old };
        if old.flags & EXECUTABLE != 0 {
            blocks::suspend(inside.start..inside.end);
        }
        let flag = |bit, flag| if protection.unwrap_or(0) & bit != 0 { flag } else { 0 };
        let flags = old.flags & SHARED | flag(PROT_EXEC, EXECUTABLE) | flag(PROT_WRITE, WRITABLE);
        let inside_end = if protection.is_some() { inside.end } else { inside.start };
        let parts = [
            Region { end: inside.start, ..old },
            Region { flags, end: inside_end, ..inside },
            Region { start: inside.end, ..old },
        ];
        replace(index..index + 1, &parts);
        index = index_from(inside.end);
    }
}

pub fn forget_around(address: u64) {
    if let Some(region) = known().get(index_from(address)).map(Cell::get).filter(|region| region.start <= address) {
        change(region.start..region.end, None);
    }
}

/// Whether a few more can be listed.
pub fn has_room() -> bool {
    known().len() < CAPACITY / 2
}

/// Empty ones are left out.
fn replace(old: Range<usize>, new: &[Region]) {
    let Regions { count, list } = &engine().regions;
    let new = new.iter().filter(|region| region.start < region.end);
    let (tail, place) = (old.end..count.get(), old.start + new.clone().count());
    let mut shift = |index: usize| list[index - tail.start + place].set(list[index].get());
    if place > tail.start {
        tail.clone().rev().for_each(&mut shift)
    } else {
        tail.clone().for_each(&mut shift)
    }
    list[old.start..].iter().zip(new).for_each(|(slot, &region)| slot.set(region));
    count.set(place + tail.len());
}
