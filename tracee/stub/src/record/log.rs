//! Appends to the stream. Only the thread that has the turn may.

use crate::kernel::{sleep_on, wake};
use crate::memory::{self, Plain};
use crate::state::{Thread, control, global};
use core::cell::Cell;
use core::sync::atomic::Ordering::SeqCst;
use trace_record::{MAX_PAYLOAD, Record};

#[inline(always)]
pub fn log(record: &Record) {
    // SAFETY: all callers have the turn.
    if unsafe { control().log.append(record) } {
        seal_block();
    }
}

#[cold]
fn seal_block() {
    let log = &control().log;
    loop {
        let sealed = log.next_block();
        global().doorbell.fetch_add(1, SeqCst);
        wake(&global().doorbell);
        match sealed {
            Ok(()) => return,
            Err(drained) => sleep_on(&log.drained, drained, None),
        };
    }
}

/// Calls `each` for pieces that fit in a record, with their offsets.
#[inline(always)]
pub fn in_pieces(bytes: &[u8], mut each: impl FnMut(u64, &[u8])) {
    for (index, piece) in bytes.chunks(MAX_PAYLOAD).enumerate() {
        each((index * MAX_PAYLOAD) as u64, piece);
    }
}

/// Logs the present content of memory that is known to be there.
#[inline(always)]
pub fn memory(address: u64, length: u64) {
    in_pieces(memory::bytes(address, length), |offset, bytes| {
        log(&Record::Memory { address: address + offset, bytes })
    });
}

/// Writes to the program's memory in the kernel's place. Returns whether the memory was there.
pub fn write<T: Plain>(address: u64, value: T) -> bool {
    let is_there = memory::write(address, value);
    if is_there {
        memory(address, size_of::<T>() as u64);
    }
    is_there
}

pub fn registers(thread: &Thread) {
    log(&Record::Registers { bytes: memory::bytes_of(&thread.registers.each_ref().map(Cell::get)) });
}
