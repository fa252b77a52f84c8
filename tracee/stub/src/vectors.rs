//! The vector and floating-point registers.
//!
//! The stub's code uses only xmm0 to xmm15, which wait in the thread's frame. All the rest stays in the processor.

use crate::kernel::address_of;
use crate::memory;
use crate::state::Thread;
use core::arch::asm;
use core::cell::UnsafeCell;
use stub_abi::VECTOR_AREA_SIZE;

/// x87, SSE, AVX and the three parts of AVX-512.
pub const COMPONENTS: u32 = 0xe7;
const MXCSR_OFFSET: u64 = 24;
const INITIAL_MXCSR: u32 = 0x1f80;
const HEADER_END: usize = 576;

#[repr(C, align(64))]
pub struct Area(UnsafeCell<[u8; VECTOR_AREA_SIZE]>);

impl Area {
    pub fn save(&self) {
        // SAFETY: the area is aligned, and large enough for these components.
        unsafe { asm!("xsave64 [{}]", in(reg) self.0.get(), in("eax") COMPONENTS, in("edx") 0, options(nostack)) }
    }

    pub fn restore(&self) {
        restore(address_of(self), &mut [[0; 16]; 16]);
    }

    /// Makes `bytes`, or the initial state if there are none, the thread's registers.
    pub fn load(&self, thread: &Thread, bytes: &[u8]) {
        let area = address_of(self);
        memory::store(area, &[0; HEADER_END]);
        memory::store(area + MXCSR_OFFSET, &INITIAL_MXCSR.to_le_bytes());
        memory::store(area, &bytes[..bytes.len().min(VECTOR_AREA_SIZE)]);
        let mut xmm = [[0; 16]; 16];
        restore(area, &mut xmm);
        thread.xmm.set(xmm);
    }
}

fn restore(area: u64, xmm: &mut [[u8; 16]; 16]) {
    // SAFETY: the area is aligned. If its content is invalid, the tracer sees the fault.
    unsafe {
        asm!(
            "xrstor64 [rdi]",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movups [rsi + 16 * \\n], xmm\\n",
            ".endr",
            in("rdi") area, in("rsi") xmm, in("eax") COMPONENTS, in("edx") 0,
            clobber_abi("C"), options(nostack),
        );
    }
}
