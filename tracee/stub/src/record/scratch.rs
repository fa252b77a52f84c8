//! A call that blocks while other threads run must not write to memory that they can see: replay could not tell when
//! it did. Such a call gets buffers of the stub's.

use super::buffers::{self, message};
use super::outputs::Rooms;
use crate::kernel::{Args, failed, own_call};
use crate::mappings::{MADV_DONTFORK, MAP_ANONYMOUS, MAP_NORESERVE, MAP_SHARED, READ_WRITE};
use crate::memory;
use core::cell::Cell;
use syscall_table::{Access, Arg, Call, Size, nr};

const LEAST: u64 = 128 << 10;

/// It belongs to a slot, and passes to the next thread there.
#[repr(C)]
pub struct Scratch {
    address: Cell<u64>,
    size: Cell<u64>,
}

impl Scratch {
    pub fn reserve(&self, size: u64) -> Option<u64> {
        if size > self.size.get() {
            let size = size.max(LEAST).checked_next_power_of_two()?;
            // Being shared keeps it out of snapshots.
            let flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
            let address = Some(own_call(nr::MMAP, [0, size, READ_WRITE, flags, u64::MAX])).filter(|&at| !failed(at))?;
            own_call(nr::MADVISE, [address as u64, size, MADV_DONTFORK]);
            own_call(nr::MUNMAP, [self.address.replace(address as u64), self.size.replace(size)]);
        }
        Some(self.address.get())
    }

    /// A fork has left the memory behind.
    pub fn forget(&self) {
        self.size.set(0);
    }

    /// The arguments for the kernel. None if there is no memory for the buffers.
    pub fn substitute(&self, row: &Call, args: &Args, rooms: &Rooms) -> Option<Args> {
        loop {
            let mut carver = Carver { start: self.address.get(), size: self.size.get(), used: 0 };
            let given = carver.arguments(row, args, rooms);
            if carver.fits() {
                return Some(given);
            }
            self.reserve(carver.used)?;
        }
    }
}

/// Hands out pieces of the scratch area. Past its end it only counts.
struct Carver {
    start: u64,
    size: u64,
    used: u64,
}

impl Carver {
    fn fits(&self) -> bool {
        self.used <= self.size
    }

    fn arguments(&mut self, row: &Call, args: &Args, rooms: &Rooms) -> Args {
        let mut given = *args;
        for ((arg, address), &room) in row.args.iter().zip(&mut given).zip(rooms) {
            *address = match *arg {
                Arg::Buffer(Access::Write, Size::Returned { .. } | Size::ReturnedAfter { .. }, _) => {
                    self.blank(*address, room)
                }
                Arg::Buffer(Access::Write | Access::Update, ..) => self.copy(*address, room),
                Arg::Vectors { access: Access::Write, count } => self.vectors(*address, args[usize::from(count)]),
                Arg::Message(Access::Write) => self.headers(Access::Write, *address, 1, message::SIZE),
                Arg::Messages { access, count } => {
                    let count = buffers::messages(*address, args[usize::from(count)]).count() as u64;
                    self.headers(access, *address, count, count * message::STRIDE)
                }
                _ => *address,
            };
        }
        given
    }

    /// A buffer that is not there stays as it is, so that the kernel refuses it.
    fn blank(&mut self, original: u64, length: u64) -> u64 {
        if length == 0 || !memory::can_write(original, 1) {
            return original;
        }
        self.carve(length)
    }

    fn copy(&mut self, original: u64, length: u64) -> u64 {
        if length == 0 || !memory::can_write(original, length) {
            return original;
        }
        let copy = self.carve(length);
        self.fill(copy, memory::bytes(original, length));
        copy
    }

    fn vectors(&mut self, array: u64, count: u64) -> u64 {
        let vectors = buffers::vectors(array, count);
        let size = 16 * vectors.clone().count() as u64;
        if size == 0 {
            return array;
        }
        let copy = self.carve(size);
        for (place, [address, length]) in (copy..).step_by(16).zip(vectors) {
            let vector = [self.blank(address, length.min(i32::MAX as u64)), length];
            self.fill(place, memory::bytes_of(&vector));
        }
        copy
    }

    fn headers(&mut self, access: Access, array: u64, count: u64, size: u64) -> u64 {
        use message::*;
        let copy = self.copy(array, size);
        if access == Access::Read || copy == array {
            return copy;
        }
        for (original, place) in buffers::messages(array, count).zip(buffers::messages(copy, count)) {
            let Some(mut header) = memory::read::<Header>(original) else { break };
            header[NAME] = self.blank(header[NAME], LONGEST_NAME);
            header[VECTORS] = self.vectors(header[VECTORS], header[VECTOR_COUNT]);
            header[CONTROL] = self.copy(header[CONTROL], header[CONTROL_LENGTH]);
            self.fill(place, memory::bytes_of(&header));
        }
        copy
    }

    fn carve(&mut self, length: u64) -> u64 {
        let piece = self.start + self.used;
        self.used += length.next_multiple_of(16);
        piece
    }

    fn fill(&self, piece: u64, bytes: &[u8]) {
        if self.fits() {
            memory::store(piece, bytes);
        }
    }
}
