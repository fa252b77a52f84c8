//! Logs what a call reads, so that replay can check it and `show` can print it.

use super::buffers::{self, message};
use super::log::log;
use crate::kernel::Args;
use crate::memory;
use syscall_table::{Access, Arg, Call, Shape};
use trace_record::{MAX_PAYLOAD, Record, checksum};

const DATA_PREFIX: usize = 32;
const STRUCTURE_PREFIX: usize = 256;
const LISTED_TEXTS: u64 = 32;

#[inline(always)]
pub fn log_all(row: &Call, args: &Args) {
    for (arg, &address) in row.args.iter().zip(args) {
        match *arg {
            Arg::Value(_) | Arg::Buffer(Access::Write, ..) => {}
            Arg::Buffer(_, size, Shape::Bytes) => buffer(address, buffers::room(size, address, args), DATA_PREFIX),
            _ => log_rarer(arg, address, args),
        }
    }
}

#[inline(never)]
fn log_rarer(arg: &Arg, address: u64, args: &Args) {
    match *arg {
        Arg::Text => text(address),
        Arg::TextList => text_list(address),
        Arg::Buffer(_, size, _) => structure(address, buffers::room(size, address, args)),
        Arg::Vectors { access, count } => vectors(access, address, args[usize::from(count)]),
        Arg::Message(access) => header(access, address),
        Arg::Messages { access, count } => {
            buffers::messages(address, args[usize::from(count)]).for_each(|address| header(access, address));
        }
        Arg::Value(_) => {}
    }
}

#[inline(always)]
fn buffer(address: u64, length: u64, shown: usize) {
    let checked = length.min(MAX_PAYLOAD as u64);
    if length != 0 && memory::can_read(address, checked) {
        let bytes = memory::bytes(address, checked);
        log(&Record::Input { address, length, check: checksum(bytes), prefix: &bytes[..bytes.len().min(shown)] });
    }
}

#[inline(never)]
fn structure(address: u64, length: u64) {
    buffer(address, length, STRUCTURE_PREFIX);
}

fn text(address: u64) {
    if let Some(text) = memory::text(address) {
        log(&Record::Input { address, length: text.len() as u64, check: checksum(text), prefix: text });
    }
}

fn text_list(address: u64) {
    let pointer = |index: u64| memory::read::<u64>(address.wrapping_add(8 * index)).filter(|&pointer| pointer != 0);
    let count = (0..LISTED_TEXTS).map_while(pointer).count() as u64;
    structure(address, 8 * (count + 1));
    (0..count).map_while(pointer).for_each(text);
}

fn vectors(access: Access, array: u64, count: u64) {
    let vectors = buffers::vectors(array, count);
    structure(array, 16 * vectors.clone().count() as u64);
    if access == Access::Read {
        vectors.for_each(|[address, length]| buffer(address, length, DATA_PREFIX));
    }
}

fn header(access: Access, address: u64) {
    let Some(header) = memory::read::<message::Header>(address) else { return };
    structure(address, message::SIZE);
    vectors(access, header[message::VECTORS], header[message::VECTOR_COUNT]);
    if access == Access::Read {
        structure(header[message::NAME], u64::from(header[message::NAME_LENGTH] as u32));
        structure(header[message::CONTROL], header[message::CONTROL_LENGTH]);
    }
}
