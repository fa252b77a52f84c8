//! The contents of a buffer, by its shape.

use super::fields::Fields;
use super::{MAX_ITEMS, before_nul, data, list, pointer, quoted, quoted_prefix, signal, symbols, value};
use itertools::Itertools;
use std::mem::offset_of;
use std::net::{Ipv4Addr, Ipv6Addr};
use syscall_table::Shape;

/// The text for `length` bytes that begin with `bytes`; none if the shape is opaque or too little is known.
pub fn contents(shape: Shape, bytes: &[u8], length: u64) -> Option<String> {
    let from = Fields(bytes);
    let array = |unit: usize, item: fn(Fields) -> Option<String>| {
        list(bytes.chunks_exact(unit).map(Fields).filter_map(item), length / unit as u64)
    };
    Some(match shape {
        Shape::Opaque => return None,
        Shape::Bytes => data(bytes, length),
        Shape::Text if bytes.contains(&0) => quoted(before_nul(bytes)),
        Shape::Text => quoted_prefix(bytes, length),
        Shape::Ints if !length.is_multiple_of(4) => data(bytes, length),
        Shape::Ints => array(4, |from| Some(from.int(0)?.to_string())),
        Shape::Longs => array(8, |from| Some(from.long(0)?.to_string())),
        Shape::BitSet => bit_set(bytes),
        Shape::CloneArgs => clone_args(from)?,
        Shape::EpollEvent => array(size_of::<libc::epoll_event>(), epoll_event),
        Shape::FileLock => file_lock(from)?,
        Shape::Limit => format!("{{rlim_cur={}, rlim_max={}}}", limit(from.word(0)?), limit(from.word(8)?)),
        Shape::PollRequest => array(size_of::<libc::pollfd>(), |from| poll(from, "events", 4)),
        Shape::SignalAction => signal::action(from)?,
        Shape::SignalInfo => signal::info(from)?,
        Shape::SignalSet => signal::set(from.word(0)?),
        Shape::SignalStack => signal::stack(from)?,
        Shape::SocketAddress => socket_address(from)?,
        Shape::Stat => {
            let mode = value::mode(from.unsigned(offset_of!(libc::stat, st_mode))?);
            format!("{{st_mode={mode}, st_size={}, ...}}", from.long(offset_of!(libc::stat, st_size))?)
        }
        Shape::Statx => {
            let mode = value::mode(from.short(offset_of!(libc::statx, stx_mode))?.into());
            format!("{{stx_mode={mode}, stx_size={}, ...}}", from.word(offset_of!(libc::statx, stx_size))?)
        }
        Shape::SystemName => system_name(from)?,
        Shape::Timespec if length > 16 => array(16, timespec),
        Shape::Timespec => timespec(from)?,
        Shape::Timeval if length > 16 => array(16, timeval),
        Shape::Timeval => timeval(from)?,
        Shape::WaitStatus => signal::wait_status(from.int(0)?),
        Shape::WindowSize => format!("{{ws_row={}, ws_col={}}}", from.short(0)?, from.short(2)?),
    })
}

/// The requests of a `poll` that have an answer, of which there are `count`.
pub fn poll_answers(bytes: &[u8], count: u64) -> String {
    let at = offset_of!(libc::pollfd, revents);
    let answered = bytes.chunks_exact(size_of::<libc::pollfd>()).map(Fields).filter(|from| from.short(at) != Some(0));
    list(answered.filter_map(|from| poll(from, "revents", at)), count)
}

fn poll(from: Fields, field: &str, at: usize) -> Option<String> {
    Some(format!("{{fd={}, {field}={}}}", from.int(0)?, symbols::POLL_EVENTS.flags(from.short(at)?)))
}

pub fn bit_set(bytes: &[u8]) -> String {
    let mut members = (0..bytes.len() * 8).filter(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1);
    let first = members.by_ref().take(MAX_ITEMS).join(" ");
    format!("[{first}{}]", if members.next().is_some() { " ..." } else { "" })
}

fn clone_args(from: Fields) -> Option<String> {
    Some(format!(
        "{{flags={}, exit_signal={}, stack={}, stack_size={:#x}, ...}}",
        symbols::CLONE_FLAGS.flags(from.word(offset_of!(libc::clone_args, flags))?),
        signal::name(from.int(offset_of!(libc::clone_args, exit_signal))?),
        pointer(from.word(offset_of!(libc::clone_args, stack))?),
        from.word(offset_of!(libc::clone_args, stack_size))?,
    ))
}

fn epoll_event(from: Fields) -> Option<String> {
    Some(format!("{{events={}, data={:#x}}}", symbols::EPOLL_EVENTS.flags(from.unsigned(0)?), from.word(4)?))
}

fn file_lock(from: Fields) -> Option<String> {
    Some(format!(
        "{{l_type={}, l_whence={}, l_start={}, l_len={}}}",
        symbols::LOCK_TYPES.name(from.short(offset_of!(libc::flock, l_type))?.into()),
        symbols::WHENCES.name(from.short(offset_of!(libc::flock, l_whence))?.into()),
        from.long(offset_of!(libc::flock, l_start))?,
        from.long(offset_of!(libc::flock, l_len))?,
    ))
}

fn limit(value: u64) -> String {
    if value == libc::RLIM_INFINITY { "RLIM_INFINITY".into() } else { value.to_string() }
}

fn socket_address(from: Fields) -> Option<String> {
    let family = from.short(0)?.into();
    let port = || from.array(2).map(u16::from_be_bytes);
    let details = match (family, &from.0[2..]) {
        (libc::AF_UNIX, []) => String::new(),
        (libc::AF_UNIX, [0, abstract_name @ ..]) => format!(", sun_path=@{}", quoted(abstract_name)),
        (libc::AF_UNIX, path) => format!(", sun_path={}", quoted(before_nul(path))),
        (libc::AF_INET, _) => format!(", sin_port={}, sin_addr={}", port()?, Ipv4Addr::from(from.array::<4>(4)?)),
        (libc::AF_INET6, _) => format!(", sin6_port={}, sin6_addr={}", port()?, Ipv6Addr::from(from.array::<16>(8)?)),
        (_, rest) => format!(", sa_data={}", data(rest, rest.len() as u64)),
    };
    Some(format!("{{sa_family={}{details}}}", symbols::FAMILIES.name(family)))
}

fn system_name(from: Fields) -> Option<String> {
    let text = |offset| from.array::<65>(offset).map(|field| quoted(before_nul(&field)));
    Some(format!(
        "{{sysname={}, nodename={}, release={}, ...}}",
        text(offset_of!(libc::utsname, sysname))?,
        text(offset_of!(libc::utsname, nodename))?,
        text(offset_of!(libc::utsname, release))?,
    ))
}

fn timespec(from: Fields) -> Option<String> {
    Some(format!("{{tv_sec={}, tv_nsec={}}}", from.long(0)?, from.long(8)?))
}

fn timeval(from: Fields) -> Option<String> {
    Some(format!("{{tv_sec={}, tv_usec={}}}", from.long(0)?, from.long(8)?))
}
