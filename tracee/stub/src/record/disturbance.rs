//! A signal that a program ignores still wakes it when it is traced: a call then fails with EINTR, or moves only a part
//! of its data. This hides that.

use super::buffers::{self, message};
use super::{clock, signals};
use crate::kernel::{Args, error, own_call, padded, place_of, program_call};
use crate::memory;
use crate::state::Thread;
use core::sync::atomic::Ordering::Relaxed;
use syscall_table::{Call, nr};

const MSG_PEEK: u64 = 2;
const MSG_WAITALL: u64 = 0x100;

#[inline(always)]
pub fn undisturbed(thread: &Thread, number: u32, args: &Args) -> i64 {
    let result = program_call(thread, number, args);
    if result == error::INTR || thread.seat().disturbed.load(Relaxed) != 0 {
        return go_on(thread, number, *args, result);
    }
    result
}

#[cold]
fn go_on(thread: &Thread, number: u32, args: Args, mut result: i64) -> i64 {
    let was_disturbed = || thread.seat().disturbed.swap(0, Relaxed) != 0;
    while result == error::INTR && number != nr::CLOSE && !signals::is_pending(thread) {
        result = program_call(thread, number, &args);
    }
    let mut may_go_on = was_disturbed() && result > 0;
    while may_go_on && let Some((number, piece, length)) = next_piece(number, &args, result as u64) {
        let moved = program_call(thread, number, &piece);
        result += moved.max(0);
        may_go_on = moved as u64 == length || was_disturbed() && moved > 0;
    }
    result
}

/// For a call that would have moved all of its data: one that goes on after `done` bytes, and how many that is for.
fn next_piece(number: u32, &[first, second, third, fourth, ..]: &Args, done: u64) -> Option<(u32, Args, u64)> {
    let rest_of =
        |address: u64, length: u64| Some([address + done, length.checked_sub(done).filter(|&left| left != 0)?]);
    let in_message = || {
        let header = memory::read::<message::Header>(second)?;
        rest_in_vectors(header[message::VECTORS], header[message::VECTOR_COUNT], done)
    };
    let fills_all = |flags| flags & (MSG_WAITALL | MSG_PEEK) == MSG_WAITALL && is_stream_socket(first);
    let (number, [address, length], flags) = match number {
        nr::WRITE | nr::SENDTO => (number, rest_of(second, third)?, fourth),
        nr::RECVFROM if fills_all(fourth) => (number, rest_of(second, third)?, fourth),
        nr::WRITEV => (nr::WRITE, rest_in_vectors(second, third, done)?, 0),
        nr::SENDMSG => (nr::SENDTO, in_message()?, third),
        nr::RECVMSG if fills_all(third) => (nr::RECVFROM, in_message()?, third),
        nr::GETRANDOM => return rest_of(first, second).map(|[at, left]| (number, padded([at, left, third]), left)),
        nr::SENDFILE => {
            return rest_of(0, fourth).map(|[_, left]| (number, padded([first, second, third, left]), left));
        }
        _ => return None,
    };
    Some((number, padded([first, address, length, flags]), length))
}

fn rest_in_vectors(array: u64, count: u64, done: u64) -> Option<[u64; 2]> {
    let mut parts = buffers::vectors(array, count).zip(buffers::filled(array, count, done));
    parts.find_map(|([address, length], [_, moved])| (moved < length).then(|| [address + moved, length - moved]))
}

fn is_stream_socket(fd: u64) -> bool {
    const SOL_SOCKET: u64 = 1;
    const SO_TYPE: u64 = 3;
    const SOCK_STREAM: u32 = 1;
    let (mut kind, mut size) = (0u32, 4u32);
    own_call(nr::GETSOCKOPT, [fd, SOL_SOCKET, SO_TYPE, place_of(&mut kind), place_of(&mut size)]);
    kind == SOCK_STREAM
}

/// As [`undisturbed`] for `epoll_wait`, whose timeout must not start again.
pub fn wait_for_events(thread: &Thread, row: &Call, args: &Args) -> i64 {
    let (mut args, timeout) = (*args, args[3] as i32);
    let began = if timeout > 0 { clock::nanoseconds() } else { 0 };
    loop {
        let result = program_call(thread, row.number, &args);
        if result != error::INTR || signals::is_pending(thread) {
            return result;
        }
        if timeout > 0 {
            args[3] = (timeout as u64).saturating_sub((clock::nanoseconds() - began) / 1_000_000);
        }
    }
}
