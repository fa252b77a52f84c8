//! Arguments that point to more pointers: `iovec` arrays and message headers.

use super::fields::Fields;
use super::structure::contents;
use super::{data, list, pointer, symbols};
use crate::show::step::Invocation;
use libc::{iovec, mmsghdr, msghdr};
use std::mem::offset_of;
use syscall_table::{Access, Shape};

/// `moved` is how many bytes the kernel wrote, if it is the writer.
pub fn vectors(call: &Invocation, access: Access, address: u64, count: u64, moved: Option<u64>) -> Option<String> {
    let array = call.read.bytes(address, count.saturating_mul(size_of::<iovec>() as u64))?;
    let mut left = moved;
    let items = array.chunks_exact(size_of::<iovec>()).map(Fields).filter_map(|from| {
        let (base, room) = (from.word(offset_of!(iovec, iov_base))?, from.word(offset_of!(iovec, iov_len))?);
        let used = if access == Access::Read { Some(room) } else { left.map(|left| left.min(room)) };
        left = left.map(|left| left.saturating_sub(room));
        let text = used.and_then(|used| Some(data(bytes(call, access, base, used)?, used)));
        Some(format!("{{iov_base={}, iov_len={room}}}", text.unwrap_or_else(|| pointer(base))))
    });
    Some(list(items, count))
}

pub fn header(call: &Invocation, access: Access, address: u64, moved: Option<u64>) -> Option<String> {
    let before = Fields(call.read.bytes(address, size_of::<msghdr>() as u64)?);
    let latest = |offset| latest_int(call, address, offset).or_else(|| before.unsigned(offset));

    let name = before.word(offset_of!(msghdr, msg_name))?;
    let name_length = latest(offset_of!(msghdr, msg_namelen))?.into();
    let name = (bytes(call, access, name, name_length).filter(|_| name != 0))
        .and_then(|bytes| contents(Shape::SocketAddress, bytes, name_length))
        .unwrap_or_else(|| pointer(name));
    let (array, count) = (before.word(offset_of!(msghdr, msg_iov))?, before.word(offset_of!(msghdr, msg_iovlen))?);
    Some(format!(
        "{{msg_name={name}, msg_iov={}, msg_controllen={}, msg_flags={}}}",
        vectors(call, access, array, count, moved).unwrap_or_else(|| pointer(array)),
        latest(offset_of!(msghdr, msg_controllen))?,
        symbols::MESSAGE_FLAGS.flags(latest(offset_of!(msghdr, msg_flags))?),
    ))
}

pub fn headers(call: &Invocation, access: Access, address: u64, count: u64) -> Option<String> {
    let count = if access == Access::Read { count } else { call.value()?.min(count) };
    let items = (0..count).map_while(|index| {
        let address = address.wrapping_add(index * size_of::<mmsghdr>() as u64);
        header(call, access, address, latest_int(call, address, offset_of!(mmsghdr, msg_len)).map(u64::from))
    });
    Some(list(items, count))
}

fn latest_int(call: &Invocation, structure: u64, offset: usize) -> Option<u32> {
    Fields(call.written.bytes(structure.wrapping_add(offset as u64), 4)?).unsigned(0)
}

fn bytes(call: &Invocation, access: Access, address: u64, length: u64) -> Option<&[u8]> {
    let read = call.read.bytes(address, length).filter(|_| access == Access::Read);
    if length == 0 { Some(&[]) } else { read.or_else(|| call.written.bytes(address, length)) }
}
