//! Carries records from the stub to the tracer: all of them while recording, the program's output during replay.
//!
//! The stub fills a ring of blocks. The tracer may copy out what is published at any time.

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};
use trace_record::{MAX_RECORD, Record, encode};

const BLOCKS: usize = 4;
const BLOCK_SIZE: usize = 256 << 10;

#[repr(C)]
pub struct Log {
    /// The number of the block being filled, above the bytes that it holds.
    head: AtomicU64,
    /// How many blocks the tracer has finished with.
    pub drained: AtomicU32,
    lengths: [AtomicU32; BLOCKS],
    blocks: [UnsafeCell<[u8; BLOCK_SIZE]>; BLOCKS],
}

// SAFETY: only the thread that has the turn writes the blocks, and only beyond what `head` has published.
unsafe impl Sync for Log {}

/// How far the tracer has read.
#[derive(Default)]
pub struct LogCursor {
    block: u32,
    offset: usize,
}

impl Log {
    pub fn reset(&self) {
        self.head.store(0, Relaxed);
        self.drained.store(0, Relaxed);
    }

    /// Returns whether the block is now full. [`next_block`](Self::next_block) must then succeed before another append.
    ///
    /// # Safety
    /// The caller must have the turn.
    #[inline(always)]
    pub unsafe fn append(&self, record: &Record) -> bool {
        let head = self.head.load(Relaxed);
        let used = head as u32 as usize;
        // SAFETY: the turn excludes other writers, and the tracer reads nothing past `used`.
        let room = unsafe {
            let block = self.blocks[(head >> 32) as usize % BLOCKS].get().cast::<u8>();
            core::slice::from_raw_parts_mut(block.add(used), MAX_RECORD)
        };
        let length = encode(record, room);
        self.head.store(head + length as u64, Release);
        used + length > BLOCK_SIZE - MAX_RECORD
    }

    /// Moves on, or returns the value of `drained` that has to change first.
    pub fn next_block(&self) -> Result<(), u32> {
        let head = self.head.load(Relaxed);
        let (block, drained) = ((head >> 32) as u32, self.drained.load(Acquire));
        if block.wrapping_add(1).wrapping_sub(drained) as usize >= BLOCKS {
            return Err(drained);
        }
        self.lengths[block as usize % BLOCKS].store(head as u32, Relaxed);
        self.head.store(u64::from(block.wrapping_add(1)) << 32, Release);
        Ok(())
    }

    /// Hands what is new to `take`, in pieces of whole records. Returns whether that has freed a block.
    pub fn drain(&self, cursor: &mut LogCursor, mut take: impl FnMut(&[u8])) -> bool {
        let head = self.head.load(Acquire);
        let sealed = ((head >> 32) as u32).wrapping_sub(cursor.block).min(BLOCKS as u32);
        for remaining in (0..=sealed).rev() {
            let index = cursor.block as usize % BLOCKS;
            let end = if remaining == 0 { head as u32 } else { self.lengths[index].load(Relaxed) };
            let end = (end as usize).clamp(cursor.offset, BLOCK_SIZE);
            // SAFETY: the range lies in the block, and the stub leaves published bytes alone until they are drained.
            take(unsafe {
                let start = self.blocks[index].get().cast::<u8>().add(cursor.offset);
                core::slice::from_raw_parts(start, end - cursor.offset)
            });
            cursor.offset = end;
            if remaining != 0 {
                *cursor = LogCursor { block: cursor.block.wrapping_add(1), offset: 0 };
            }
        }
        self.drained.store(cursor.block, Release);
        sealed != 0
    }
}
