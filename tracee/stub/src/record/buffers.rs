//! Finds the memory that a call's arguments describe.

use crate::kernel::{Args, failed};
use crate::memory;
use stub_abi::layout::PAGE;
use syscall_table::{Access, Size};

const MAX_VECTORS: u64 = 1024;
/// The kernel moves no more than this in one call.
const MAX_TRANSFER: u64 = 0x7fff_f000;

/// The layout of `msghdr` and `mmsghdr`.
pub mod message {
    pub const NAME: usize = 0;
    pub const NAME_LENGTH: usize = 1;
    pub const VECTORS: usize = 2;
    pub const VECTOR_COUNT: usize = 3;
    pub const CONTROL: usize = 4;
    pub const CONTROL_LENGTH: usize = 5;
    pub const FLAGS: usize = 6;
    pub type Header = [u64; 7];
    pub const SIZE: u64 = 56;
    /// From one `mmsghdr` to the next. The number of bytes moved follows each header.
    pub const STRIDE: u64 = 64;
    pub const LONGEST_NAME: u64 = 128;
}

/// How many bytes the buffer at `address` has room for, before the call.
#[inline(always)]
pub fn room(size: Size, address: u64, args: &Args) -> u64 {
    let value = |arg: u8| args[usize::from(arg) % 6];
    let int_at = |address| memory::read::<u32>(address).map_or(0, u64::from);
    match size {
        Size::Fixed(bytes) => bytes.into(),
        // A count may be an int, with anything in the upper half of its register.
        Size::Count { arg, unit } => u64::from(value(arg) as u32) * u64::from(unit),
        Size::Returned { arg, unit } => value(arg).saturating_mul(unit.into()),
        Size::ReturnedAfter { arg, head } => value(arg).saturating_add(head.into()),
        Size::Pointed { arg } => int_at(value(arg)),
        Size::Bits { arg } => u64::from(value(arg) as u32).div_ceil(64) * 8,
        Size::Pages { arg } => value(arg).div_ceil(PAGE),
        Size::Described { head, field, unit } => {
            u64::from(head) + int_at(address.wrapping_add(field.into())) * u64::from(unit)
        }
        Size::Encoded { arg } => value(arg) >> 16 & 0x3fff,
    }
    .min(MAX_TRANSFER)
}

/// How many of those bytes the call may have written.
#[inline(always)]
pub fn used(access: Access, size: Size, room: u64, args: &Args, result: i64) -> u64 {
    match size {
        _ if access == Access::Write && failed(result) => 0,
        Size::Returned { unit, .. } => room.min((result.max(0) as u64).saturating_mul(unit.into())),
        Size::ReturnedAfter { head, .. } => room.min(result.max(0) as u64 + u64::from(head)),
        Size::Pointed { .. } => room.min(self::room(size, 0, args)),
        _ => room,
    }
}

/// The addresses and lengths in an array of `iovec`; none if the kernel would refuse it.
pub fn vectors(array: u64, count: u64) -> impl Iterator<Item = [u64; 2]> + Clone {
    let count = u64::from(count as u32);
    let count = if count <= MAX_VECTORS && memory::can_read(array, count * 16) { count } else { 0 };
    (0..count).filter_map(move |index| memory::read(array + index * 16))
}

/// The parts of such an array that hold its first `total` bytes.
pub fn filled(array: u64, count: u64, mut total: u64) -> impl Iterator<Item = [u64; 2]> {
    vectors(array, count).map(move |[address, length]| {
        let length = length.min(total);
        total -= length;
        [address, length]
    })
}

/// The addresses of the headers in an array of `mmsghdr`.
pub fn messages(array: u64, count: u64) -> impl Iterator<Item = u64> {
    (0..u64::from(count as u32).min(MAX_VECTORS)).map(move |index| array.wrapping_add(index * message::STRIDE))
}
