//! What the tracer needs to know of the clocked engine.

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
