//! Writes to the command's stdout and stderr, which replay prints again in the order in which they happened.

use super::buffers::{self, message};
use super::disturbance::undisturbed;
use super::log::{in_pieces, log};
use super::{clock, plain, process};
use crate::kernel::{Args, error, sleep_on, wake};
use crate::memory;
use crate::state::{Thread, global};
use core::sync::atomic::Ordering::SeqCst;
use syscall_table::{Access, Arg, Call, Shape};
use trace_record::Record;

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;
/// The holder may be blocked or dead, and the order of output is not worth a hang.
const PATIENCE_MILLISECONDS: u64 = 50;

/// Where the next bytes of a write stand in the command's output.
pub struct Cursor {
    channel: u8,
    offset: u64,
}

impl Cursor {
    pub fn log(&mut self, address: Option<u64>, bytes: &[u8]) {
        in_pieces(bytes, |skipped, bytes| {
            let address = address.map_or(0, |address| address + skipped);
            log(&Record::Output { channel: self.channel, offset: self.offset + skipped, address, bytes });
        });
        self.offset += bytes.len() as u64;
    }
}

/// Makes a call whose result is the number of bytes that it wrote to a channel.
pub fn ordered(thread: &'static Thread, channel: u8, row: &Call, args: &Args, may_wait: bool) -> (i64, Cursor) {
    let unlogged = &process().unlogged_outputs;
    let mut cursor = Cursor { channel, offset: 0 };
    unlogged.set(unlogged.get() + 1);
    let result = plain::around(thread, row, args, may_wait, |given| {
        let lock = &global().output_lock;
        if lock.compare_exchange(FREE, HELD, SeqCst, SeqCst).is_err() {
            while lock.swap(CONTENDED, SeqCst) != FREE
                && sleep_on(lock, CONTENDED, Some(PATIENCE_MILLISECONDS)) != error::TIMEDOUT
            {}
        }
        let result = undisturbed(thread, row.number, given);
        cursor.offset = global().output_offset.fetch_add(result.max(0) as u64, SeqCst);
        if lock.swap(FREE, SeqCst) == CONTENDED {
            wake(lock);
        }
        result
    });
    unlogged.set(unlogged.get() - 1);
    clock::note_time();
    (result, cursor)
}

/// A call that writes from memory, with its data in the second argument.
#[inline(never)]
pub fn write(thread: &'static Thread, channel: u8, row: &Call, args: &Args, may_wait: bool) -> i64 {
    let (result, mut cursor) = ordered(thread, channel, row, args, may_wait);
    let written = result.max(0) as u64;
    let mut piece = |[address, length]: [u64; 2]| {
        // /dev/null takes bytes that aren't there.
        if memory::can_read(address, length) {
            cursor.log(Some(address), memory::bytes(address, length));
        }
    };
    match row.args[1] {
        Arg::Vectors { .. } => buffers::filled(args[1], args[2], written).for_each(piece),
        Arg::Message(_) => {
            let header = memory::read::<message::Header>(args[1]).unwrap_or_default();
            buffers::filled(header[message::VECTORS], header[message::VECTOR_COUNT], written).for_each(piece);
        }
        _ => piece([args[1], written]),
    }
    result
}

#[inline(always)]
pub fn sends_data(row: &Call) -> bool {
    use Access::Read;
    matches!(
        row.args,
        [_, Arg::Buffer(Read, _, Shape::Bytes) | Arg::Vectors { access: Read, .. } | Arg::Message(Read), ..]
    )
}
