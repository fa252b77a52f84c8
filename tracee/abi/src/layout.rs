//! The window of the address space that belongs to the stub. It lies below 2 GB, so that any instruction can name it
//! with 32 bits, and below the sanitizers' shadow memory.

use core::ops::Range;

pub const PAGE: u64 = 4096;

pub const WINDOW: Range<u64> = 0x7000_0000..0x7f00_0000;
/// The stub's code, which begins with [`Symbols`].
pub const CODE: Range<u64> = 0x7000_0000..0x7010_0000;
/// Where the kernel's vdso and its data are moved to, for the stub's use alone.
pub const REAL_VDSO: Range<u64> = 0x7010_0000..0x7014_0000;
/// Trampolines for programs that are linked at a low address.
pub const LOW_TRAMPOLINES: u64 = 0x7014_0000;
/// [`Global`](crate::Global), shared by all processes.
pub const GLOBAL: u64 = 0x701c_0000;
/// [`Control`](crate::Control), one for each address space.
pub const CONTROL: u64 = 0x701e_0000;
/// The stub's private state, followed by its threads' stacks and the translator's cache. A fork copies it.
pub const PRIVATE: Range<u64> = 0x70f0_0000..WINDOW.end;
/// Where translated code keeps a register that it needs for a moment.
pub const SPILLED: u64 = PRIVATE.start;
pub const MARK_COUNT: u64 = SPILLED + 8;
pub const STATE: u64 = MARK_COUNT + 8;
pub const THREAD_AREAS: u64 = 0x7100_0000;
pub const THREAD_AREA_SIZE: u64 = 16 << 10;
pub const MAX_THREADS: usize = ((CACHE.start - THREAD_AREAS) / THREAD_AREA_SIZE) as usize;
pub const CACHE: Range<u64> = 0x7900_0000..WINDOW.end;
pub const TRANSLATED: Range<u64> = CACHE.start..0x7b40_0000;
/// An array of [`Mark`](crate::Mark).
pub const MARKS: Range<u64> = TRANSLATED.end..0x7c40_0000;

const _: () = assert!(GLOBAL + size_of::<crate::Global>() as u64 <= CONTROL);
const _: () = assert!(CONTROL + size_of::<crate::Control>() as u64 <= PRIVATE.start);

/// Addresses in the stub's code.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Symbols {
    /// Takes over from a `syscall` instruction. rcx holds the address after it.
    pub syscall_entry: u64,
    /// Takes over for the reason in `Control::entry`, and comes back to `Control::resume`.
    pub general_entry: u64,
    /// The first code to run after an exec. r13 and r14 hold the ids of the control and the global segment.
    pub start: u64,
    /// The last part of the way back to the program. Any point up to `leave_end` can be rewound to here.
    pub leave: u64,
    pub leave_end: u64,
    /// The look for a pending signal before a call of the program's. Up to the `syscall`, it can still be aborted.
    pub program_call_check: u64,
    /// After the `syscall` that makes the program's calls.
    pub program_call_done: u64,
    pub program_call_aborted: u64,
    /// After the `syscall` that makes the stub's own calls.
    pub own_call_done: u64,
    /// After the `syscall` that makes a request. The seccomp filter stops it.
    pub request_done: u64,
    /// The instructions that touch memory which may not be there. A fault goes on at their end.
    pub probe: u64,
    pub probe_failed: u64,
    /// Makes the call in the registers for the tracer, then stops with the result in rdi.
    pub inject: u64,
    pub inject_done: u64,
    /// Code that fits in a word. With rax zero it attaches a segment, then jumps to r12.
    pub bootstrap: u64,
}

/// Where a thread's [`Frame`](crate::Frame) is. Its stack in the stub lies below.
pub const fn frame_of(slot: crate::Slot) -> u64 {
    THREAD_AREAS + (slot.0 as u64 % MAX_THREADS as u64 + 1) * THREAD_AREA_SIZE - PAGE
}

pub fn is_for_trampolines(range: &Range<u64>) -> bool {
    LOW_TRAMPOLINES <= range.start && range.end <= GLOBAL
}

pub const fn page_down(address: u64) -> u64 {
    address & !(PAGE - 1)
}

pub const fn page_up(address: u64) -> u64 {
    page_down(address.saturating_add(PAGE - 1))
}
