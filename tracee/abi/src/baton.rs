//! Processes that share writable memory form a domain, and only the holder of its baton runs.

use crate::Wake;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU32, AtomicU64};

#[repr(C)]
pub struct Baton {
    /// The holder's `Turn::owner`, or zero.
    pub holder: AtomicU32,
    /// Set by whoever waits, and cleared by whoever gets the baton.
    pub wanted: AtomicU32,
    /// How many turns have ended.
    pub turns: AtomicU64,
}

impl Baton {
    pub fn release(&self, wake: Wake) {
        self.turns.fetch_add(1, SeqCst);
        self.holder.store(0, SeqCst);
        if self.wanted.load(SeqCst) != 0 {
            wake(&self.holder);
        }
    }
}
