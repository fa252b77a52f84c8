//! Counts ticks.
//!
//! One countdown in memory would chain all ticks together, at some nine cycles each. So blocks share out among several,
//! and a thread comes back to the stub when any of them runs out.

use super::engine;
use crate::kernel::address_of;
use core::cell::Cell;

const COUNTDOWNS: usize = 16;

#[repr(C, align(64))]
pub struct Counter {
    countdowns: [Cell<u32>; COUNTDOWNS],
    /// What each began with.
    budget: Cell<u32>,
    /// The ticks since the last position, before those of the countdowns.
    elapsed: Cell<u64>,
    /// The countdown that the last block got.
    last: Cell<usize>,
}

/// The address of the countdown for a new block.
pub fn assign() -> u64 {
    let counter = &engine().counter;
    counter.last.set((counter.last.get() + 1) % COUNTDOWNS);
    address_of(&counter.countdowns[counter.last.get()])
}

/// Since the last position.
pub fn ticks() -> u64 {
    let counter = &engine().counter;
    let counted = counter.countdowns.iter().map(|countdown| u64::from(counter.budget.get() - countdown.get()));
    counter.elapsed.get() + counted.sum::<u64>()
}

/// The thread comes back after `most` more ticks, or earlier.
pub fn wind_up(elapsed: u64, most: u64) {
    let counter = &engine().counter;
    let budget = (most / COUNTDOWNS as u64).clamp(1, u32::MAX.into()) as u32;
    counter.elapsed.set(elapsed);
    counter.budget.set(budget);
    counter.countdowns.iter().for_each(|countdown| countdown.set(budget));
}
