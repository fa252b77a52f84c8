//! What recording and replay agree on about changes to the address space.

use crate::kernel::own_call;
use stub_abi::layout::WINDOW;
use syscall_table::nr;

pub const READ_WRITE: u64 = 3;
const PROT_READ: u64 = 1;
pub const PROT_WRITE: u64 = 2;
pub const PROT_EXEC: u64 = 4;

pub const MAP_SHARED: u64 = 1;
pub const MAP_PRIVATE: u64 = 2;
pub const MAP_FIXED: u64 = 0x10;
pub const MAP_ANONYMOUS: u64 = 0x20;
pub const MAP_GROWSDOWN: u64 = 0x100;
pub const MAP_NORESERVE: u64 = 0x4000;
pub const FRESH_PAGES: u64 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;

pub const MREMAP_MAYMOVE: u64 = 1;
pub const MREMAP_FIXED: u64 = 2;

pub const MADV_DONTNEED: u64 = 4;
pub const MADV_FREE: u64 = 8;
pub const MADV_DONTFORK: u64 = 10;

/// Whether the mapping that `mmap` makes with these flags needs nothing from the trace.
pub fn is_fresh(flags: u64) -> bool {
    flags & (MAP_SHARED | MAP_ANONYMOUS) == MAP_ANONYMOUS
}

/// The translator has to read what it runs.
pub fn readable_code(protection: u64) -> u64 {
    if protection & PROT_EXEC == 0 { protection } else { protection | PROT_READ }
}

pub fn touches_window(address: u64, length: u64) -> bool {
    address < WINDOW.end && address.saturating_add(length) > WINDOW.start
}

/// `munmap`, to which the stub's window looks unmapped already.
pub fn unmap(address: u64, length: u64) -> i64 {
    if !touches_window(address, length) {
        return own_call(nr::MUNMAP, [address, length]);
    }
    let parts = [address..WINDOW.start, WINDOW.end..address.saturating_add(length)];
    let unmapped = parts.into_iter().filter(|part| !part.is_empty());
    unmapped.map(|part| own_call(nr::MUNMAP, [part.start, part.end - part.start])).min().unwrap_or(0)
}
