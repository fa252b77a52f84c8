//! The program's memory. Only the thread that has the turn touches it.

use crate::gates::{stub_can_read, stub_can_write};
use core::{ptr, slice};
use stub_abi::layout::{PAGE, page_down};

/// Plain data, for which any bytes are a value.
pub trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Memory that is known to be there. If it is not, the tracer sees the fault and says so.
#[inline(always)]
pub fn bytes(address: u64, length: u64) -> &'static [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: no other thread runs, and callers are done with the slice before the memory changes.
    unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address as usize), length as usize) }
}

/// Overwrites memory that is known to be there.
#[inline(always)]
pub fn store(address: u64, bytes: &[u8]) {
    // SAFETY: the memory is the program's or a scratch area, to which the stub holds no reference.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), ptr::with_exposed_provenance_mut(address as usize), bytes.len()) }
}

#[inline(always)]
pub fn bytes_of<T: Plain>(value: &T) -> &[u8] {
    // SAFETY: plain data has no padding.
    unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) }
}

#[inline(always)]
pub fn can_read(address: u64, length: u64) -> bool {
    probe(address, length, stub_can_read)
}

#[inline(always)]
pub fn can_write(address: u64, length: u64) -> bool {
    probe(address, length, stub_can_write)
}

#[inline(always)]
pub fn read<T: Plain>(address: u64) -> Option<T> {
    // SAFETY: the probe has shown that the bytes are there.
    can_read(address, size_of::<T>() as u64)
        .then(|| unsafe { ptr::read_unaligned(ptr::with_exposed_provenance(address as usize)) })
}

/// Returns whether the memory was there.
pub fn write<T: Plain>(address: u64, value: T) -> bool {
    let is_there = can_write(address, size_of::<T>() as u64);
    if is_there {
        store(address, bytes_of(&value));
    }
    is_there
}

/// The string at `address`, cut at the length of the longest path.
pub fn text(address: u64) -> Option<&'static [u8]> {
    let mut length = 0;
    while length < PAGE {
        let at = address.checked_add(length).filter(|&at| can_read(at, 1))?;
        let page = bytes(at, PAGE - at % PAGE);
        if let Some(end) = page.iter().position(|&byte| byte == 0) {
            length += end as u64;
            break;
        }
        length += page.len() as u64;
    }
    Some(bytes(address, length.min(PAGE)))
}

#[inline(always)]
fn probe(address: u64, length: u64, touch: unsafe extern "C" fn(u64) -> bool) -> bool {
    let Some(end) = address.checked_add(length).filter(|_| address >= PAGE) else { return length == 0 };
    let mut at = address;
    while at < end {
        // SAFETY: the tracer turns a fault in the probe into its result.
        if !unsafe { touch(at) } {
            crate::record::repair_signals();
            return false;
        }
        at = page_down(at) + PAGE;
    }
    true
}
