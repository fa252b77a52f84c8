//! Carries a stream to the stub during replay. The tracer decompresses into one buffer while the stub reads the other.

use core::cell::UnsafeCell;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

pub const FEED_BUFFER_SIZE: usize = 2 << 20;

#[repr(C)]
pub struct Feed {
    buffer: AtomicU32,
    offset: AtomicU32,
    length: AtomicU32,
    /// The current thread, by its recorded ids.
    pub pid: AtomicU32,
    pub tid: AtomicU32,
    buffers: [UnsafeCell<[u8; FEED_BUFFER_SIZE]>; 2],
}

// SAFETY: the stub and the tracer use the current buffer in alternation, and only the tracer uses the spare one.
unsafe impl Sync for Feed {}

impl Feed {
    /// The records that are still to be replayed from the current buffer.
    #[inline(always)]
    pub fn rest(&self) -> &[u8] {
        let length = (self.length.load(Relaxed) as usize).min(FEED_BUFFER_SIZE);
        // SAFETY: nothing writes to the current buffer.
        let buffer = unsafe { &*self.buffers[self.buffer.load(Relaxed) as usize % 2].get() };
        &buffer[(self.offset.load(Relaxed) as usize).min(length)..length]
    }

    /// Consumes all but the last `left` bytes.
    #[inline(always)]
    pub fn leave(&self, left: usize) {
        self.offset.store(self.length.load(Relaxed).wrapping_sub(left as u32), Relaxed);
    }

    /// # Safety
    /// Only the tracer may call this, and nothing from an earlier [`rest`](Self::rest) may still be in use.
    pub unsafe fn fill_spare<T>(&self, fill: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: by the caller's promise, this is the only reference to the spare buffer.
        fill(unsafe { &mut *self.buffers[(self.buffer.load(Relaxed) as usize + 1) % 2].get() })
    }

    /// Makes the spare buffer, which holds `length` bytes, the current one.
    pub fn swap(&self, length: usize) {
        self.buffer.fetch_xor(1, Relaxed);
        self.offset.store(0, Relaxed);
        self.length.store(length as u32, Relaxed);
    }
}
