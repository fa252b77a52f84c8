//! Calls that move data through descriptors.

use super::descriptors::{Descriptor, Kind, describe};
use super::disturbance::undisturbed;
use super::log::log;
use super::{channels, plain, turns};
use crate::kernel::{Args, error, failed, own_call, padded, place_of, request};
use crate::memory;
use crate::state::{Thread, global};
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::Request;
use syscall_table::{Call, Waits, nr};
use trace_record::{MAX_PAYLOAD, Record};

const SEEK_CUR: u64 = 1;
const PIECE: u64 = MAX_PAYLOAD as u64;

#[inline(always)]
pub fn read_or_write(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let descriptor = describe(thread, args[0]);
    let may_wait = descriptor.kind == Kind::Stream;
    if descriptor.channel != 0 && channels::sends_data(row) {
        return channels::write(thread, descriptor.channel, row, args, may_wait);
    }
    if descriptor.kind == Kind::RegularFile {
        if matches!(row.number, nr::READ | nr::READV) {
            log(&Record::Offset { offset: position(args[0]) });
        } else if channels::sends_data(row) && is_mapped(descriptor, args[0]) {
            return write_mapped(thread, row, args);
        }
    }
    plain::make(thread, row, args, may_wait)
}

fn position(fd: u64) -> u64 {
    own_call(nr::LSEEK, [fd, 0, SEEK_CUR]).max(0) as u64
}

/// Whether some process shares the file's memory. If so, this one now takes turns with it.
#[inline(always)]
fn is_mapped(descriptor: Descriptor, fd: u64) -> bool {
    descriptor.kind == Kind::RegularFile
        && global().may_be_watched(descriptor.inode_bits.into())
        && turns::joining(Request::WillChange, [fd])
}

#[cold]
fn write_mapped(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let result = plain::make(thread, row, args, false);
    if result > 0 {
        let is_positioned = !matches!(row.number, nr::WRITE | nr::WRITEV) && args[3] != u64::MAX;
        let offset = if is_positioned { args[3] } else { position(args[0]).saturating_sub(result as u64) };
        request(Request::Changed, [args[0], offset, result as u64]);
    }
    result
}

/// `ftruncate` and `fallocate`.
pub fn resize(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let is_mapped = is_mapped(describe(thread, args[0]), args[0]);
    let result = plain::call(thread, row, args);
    if is_mapped && result == 0 {
        let may_change_content = row.number == nr::FALLOCATE && args[1] != 0;
        request(Request::Changed, if may_change_content { [args[0], args[2], args[3]] } else { [args[0], 0, 0] });
    }
    result
}

/// The calls that can shorten a file which they name.
pub fn by_name(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    const O_TRUNC: u64 = 0o1000;
    const O_PATH: u64 = 0o10_000_000;
    let result = plain::call(thread, row, args);
    if failed(result) || global().any_watched.load(Relaxed) == 0 {
        return result;
    }
    let note_length = |fd: i64| {
        let mut stat = [0u64; 18];
        let is_watched = own_call(nr::FSTAT, [fd as u64, place_of(&mut stat)]) == 0 && global().may_be_watched(stat[1]);
        if is_watched && turns::joining(Request::WillChange, [fd as u64]) {
            request(Request::Changed, [fd as u64, 0, 0]);
        }
    };
    match row.number {
        nr::OPEN if args[1] & O_TRUNC == 0 => {}
        nr::OPENAT if args[2] & O_TRUNC == 0 => {}
        nr::TRUNCATE => {
            let fd = own_call(nr::OPEN, [args[0], O_PATH]);
            note_length(fd);
            own_call(nr::CLOSE, [fd as u64]);
        }
        _ => note_length(result),
    }
    result
}

/// The calls that move data between descriptors, past the program's memory.
pub fn bypass(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let (from, from_offset, to, to_offset) = match row.number {
        nr::SENDFILE => (args[1], args[2], args[0], 0),
        nr::SPLICE | nr::COPY_FILE_RANGE => (args[0], args[1], args[2], args[3]),
        nr::TEE if describe(thread, args[1]).channel != 0 => return error::INVAL,
        nr::VMSPLICE if describe(thread, args[0]).channel != 0 => return as_if(thread, nr::WRITEV, args),
        _ => return plain::call(thread, row, args),
    };
    let (source, target) = (describe(thread, from), describe(thread, to));
    if source.kind == Kind::Stream && target.channel != 0 && row.number == nr::SPLICE {
        return splice_to_channel(thread, target.channel, from, to, args[4]);
    }
    let offset_in = |fd, pointer| memory::read::<u64>(pointer).unwrap_or_else(|| position(fd));
    let start = (source.kind == Kind::RegularFile).then(|| offset_in(from, from_offset));
    if let Some(offset) = start {
        log(&Record::Offset { offset });
    }
    let is_mapped = is_mapped(target, to);
    let may_wait = row.waits != Waits::Never && (source.kind == Kind::Stream || target.kind == Kind::Stream);
    if target.channel != 0 {
        let (result, mut cursor) = channels::ordered(thread, target.channel, row, args, may_wait);
        read_again(thread, from, start, result, |bytes| cursor.log(None, bytes));
        return result;
    }
    let result = plain::make(thread, row, args, may_wait);
    if is_mapped && result > 0 {
        request(Request::Changed, [to, offset_in(to, to_offset).saturating_sub(result as u64), result as u64]);
    }
    // What goes from file to file can't reach the program without being read, and is logged then.
    if target.kind == Kind::Stream {
        read_again(thread, from, start, result, |bytes| log(&Record::Bypass { bytes }));
    }
    result
}

fn as_if(thread: &'static Thread, number: u32, args: &Args) -> i64 {
    syscall_table::lookup(number, args).map_or(error::NOSYS, |row| read_or_write(thread, row, args))
}

fn read_again(thread: &Thread, fd: u64, start: Option<u64>, moved: i64, mut take: impl FnMut(&[u8])) {
    let Some((start, buffer)) = start.filter(|_| moved > 0).zip(thread.record.scratch.reserve(PIECE)) else { return };
    for done in (0..moved as u64).step_by(MAX_PAYLOAD) {
        let length = own_call(nr::PREAD64, [fd, buffer, PIECE.min(moved as u64 - done), start + done]);
        take(memory::bytes(buffer, length.max(0) as u64));
    }
}

/// What has left a pipe can't be read again, so it takes the way through memory.
fn splice_to_channel(thread: &'static Thread, channel: u8, from: u64, to: u64, most: u64) -> i64 {
    let Some((buffer, row)) = thread.record.scratch.reserve(PIECE).zip(syscall_table::lookup(nr::WRITE, &[0; 6]))
    else {
        return error::NOMEM;
    };
    let length = turns::without(thread, || undisturbed(thread, nr::READ, &padded([from, buffer, most.min(PIECE)])));
    if length <= 0 {
        return length;
    }
    let (result, mut cursor) = channels::ordered(thread, channel, row, &padded([to, buffer, length as u64]), true);
    if !failed(result) {
        cursor.log(None, memory::bytes(buffer, result as u64));
    }
    result
}
