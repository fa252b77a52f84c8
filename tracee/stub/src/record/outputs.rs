//! Logs what a call has written, after moving it to the program's buffers if the kernel was given others.

use super::buffers::{self, message};
use super::log;
use crate::kernel::{Args, error, failed};
use crate::memory;
use stub_abi::layout::PAGE;
use syscall_table::{Access, Arg, Call};

/// The room in each buffer that the call may write.
pub type Rooms = [u64; 6];

#[inline(always)]
pub fn rooms(row: &Call, args: &Args) -> Rooms {
    let mut rooms = [0; 6];
    for ((arg, &address), room) in row.args.iter().zip(args).zip(&mut rooms) {
        if let Arg::Buffer(Access::Write | Access::Update, size, _) = *arg
            && address != 0
        {
            *room = buffers::room(size, address, args);
        }
    }
    rooms
}

pub fn are_possible(row: &Call) -> bool {
    row.args.iter().any(|arg| match *arg {
        Arg::Buffer(access, ..) | Arg::Vectors { access, .. } | Arg::Message(access) => access != Access::Read,
        Arg::Messages { .. } => true,
        Arg::Value(_) | Arg::Text | Arg::TextList => false,
    })
}

/// Makes a call that writes straight to the program's memory.
#[inline(always)]
pub fn of_direct_call(row: &Call, args: &Args, call: impl FnOnce() -> i64) -> i64 {
    let rooms = rooms(row, args);
    let result = call();
    collect(row, args, args, &rooms, result)
}

/// `given` are the arguments that the kernel saw. Returns the result for the program.
#[inline(always)]
pub fn collect(row: &Call, args: &Args, given: &Args, rooms: &Rooms, result: i64) -> i64 {
    let mut is_whole = true;
    for (index, arg) in row.args.iter().enumerate().take(6) {
        let (to, from) = (args[index], given[index]);
        is_whole &= match *arg {
            Arg::Value(_) | Arg::Text | Arg::TextList | Arg::Buffer(Access::Read, ..) => true,
            Arg::Buffer(access, size, _) => settle(to, from, buffers::used(access, size, rooms[index], given, result)),
            _ => failed(result) || collect_scattered(arg, to, from, args, result as u64),
        };
    }
    if is_whole { result } else { error::FAULT }
}

#[inline(never)]
fn collect_scattered(arg: &Arg, to: u64, from: u64, args: &Args, result: u64) -> bool {
    match *arg {
        Arg::Vectors { access: Access::Write, count } => vectors(to, from, args[usize::from(count)], result),
        Arg::Message(Access::Write) => header(to, from, result),
        Arg::Messages { access, .. } => {
            buffers::messages(to, result).zip(buffers::messages(from, result)).all(|(to, from)| {
                let moved = memory::read::<u32>(from + message::SIZE).unwrap_or(0);
                (access == Access::Read || header(to, from, moved.into()))
                    && settle(to + message::SIZE, from + message::SIZE, 4)
            })
        }
        _ => true,
    }
}

fn vectors(to: u64, from: u64, count: u64, total: u64) -> bool {
    let mut parts = buffers::vectors(to, count).zip(buffers::filled(from, count, total));
    parts.all(|([to, _], [from, length])| settle(to, from, length))
}

fn header(to: u64, from: u64, total: u64) -> bool {
    use message::*;
    let (Some(own), Some(given)) = (memory::read::<Header>(to), memory::read::<Header>(from)) else { return false };
    let name_length = u64::from((own[NAME_LENGTH] as u32).min(given[NAME_LENGTH] as u32)).min(LONGEST_NAME);
    let field = |index: usize, length| settle(to + 8 * index as u64, from + 8 * index as u64, length);
    (own[NAME] == 0 || settle(own[NAME], given[NAME], name_length))
        && vectors(own[VECTORS], given[VECTORS], given[VECTOR_COUNT], total)
        && settle(own[CONTROL], given[CONTROL], given[CONTROL_LENGTH])
        && field(NAME_LENGTH, 4)
        && field(CONTROL_LENGTH, 8)
        && field(FLAGS, 4)
}

/// Returns false if the program's buffer can't take what the kernel wrote elsewhere.
#[inline(always)]
fn settle(to: u64, from: u64, length: u64) -> bool {
    if length == 0 {
        return true;
    }
    if !memory::can_write(to, length) {
        return to == from && log_what_is_there(to, length);
    }
    if to != from {
        memory::store(to, memory::bytes(from, length));
    }
    log::memory(to, length);
    true
}

/// The kernel may have written less than the row allows for, up to the end of a mapping.
#[cold]
fn log_what_is_there(address: u64, length: u64) -> bool {
    let mut there = 0;
    while there < length && memory::can_write(address.wrapping_add(there), 1) {
        there += PAGE - (address + there) % PAGE;
    }
    log::memory(address, there.min(length));
    true
}
