//! Reads the clocks through the kernel's vdso, for the program and for the trace's own time.

use super::log::log;
use super::{outputs, plain, process};
use crate::kernel::{Args, own_call, place_of};
use crate::memory;
use crate::state::{Thread, global};
use core::arch::x86_64::_rdtsc;
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use syscall_table::{Call, nr};
use trace_record::{Record, TIME_UNIT_NANOS};

const CLOCK_MONOTONIC: u64 = 1;
/// About one unit of time.
const CYCLES_BETWEEN_LOOKS: u64 = 1 << 18;
const CYCLES_OF_A_QUICK_CALL: u64 = 1 << 11;
const LONGEST_STRIDE: u32 = 63;

#[repr(C)]
pub struct Clock {
    calls_to_skip: Cell<u32>,
    stride: Cell<u32>,
    beat: Cell<u32>,
    last_glance: Cell<u64>,
    last_look: Cell<u64>,
    elapsed: Cell<u64>,
}

#[inline(always)]
pub fn read(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    const TIMESPEC: u64 = 16;
    let is_safe = |address, length| address == 0 || memory::can_write(address, length);
    let [first, second, ..] = *args;
    match row.number {
        nr::CLOCK_GETTIME if memory::can_write(second, TIMESPEC) => {
            let result = vdso(0, row.number, first, second) as i32;
            if result == 0 {
                super::log::memory(second, TIMESPEC);
            }
            result.into()
        }
        nr::GETTIMEOFDAY if is_safe(first, TIMESPEC) && is_safe(second, 8) => {
            outputs::of_direct_call(row, args, || (vdso(1, row.number, first, second) as i32).into())
        }
        nr::TIME if is_safe(first, 8) => outputs::of_direct_call(row, args, || vdso(2, row.number, first, 0)),
        _ => plain::call(thread, row, args),
    }
}

#[inline(always)]
fn vdso(index: usize, number: u32, first: u64, second: u64) -> i64 {
    match global().clocks[index].load(Relaxed) {
        0 => own_call(number, [first, second]),
        // SAFETY: the tracer has put the address of this function there, and the callers vouch for the arguments.
        function => unsafe { core::mem::transmute::<u64, extern "C" fn(u64, u64) -> i64>(function)(first, second) },
    }
}

pub fn nanoseconds() -> u64 {
    let mut time = [0u64; 2];
    vdso(0, nr::CLOCK_GETTIME, CLOCK_MONOTONIC, place_of(&mut time));
    time[0] * 1_000_000_000 + time[1]
}

/// Even `rdtsc` is too slow for every call of a tight loop. There the time is right to within 10 ms.
#[inline(always)]
pub fn note_time() {
    let clock = &process().clock;
    match clock.calls_to_skip.get().checked_sub(1) {
        Some(left) if clock.beat.get() == global().beats.load(Relaxed) => clock.calls_to_skip.set(left),
        _ => glance(clock),
    }
}

#[inline(never)]
fn glance(clock: &Clock) {
    // SAFETY: the program can't forbid the instruction, since PR_SET_TSC is refused.
    let cycles = unsafe { _rdtsc() };
    let is_busy = cycles.wrapping_sub(clock.last_glance.replace(cycles))
        < CYCLES_OF_A_QUICK_CALL * u64::from(clock.stride.get() + 1);
    clock.stride.set(if is_busy { (2 * clock.stride.get() + 1).min(LONGEST_STRIDE) } else { 0 });
    clock.calls_to_skip.set(clock.stride.get());
    clock.beat.set(global().beats.load(Relaxed));
    if cycles.wrapping_sub(clock.last_look.get()) < CYCLES_BETWEEN_LOOKS {
        return;
    }
    clock.last_look.set(cycles);
    let elapsed = nanoseconds().saturating_sub(global().began.load(Relaxed)) / TIME_UNIT_NANOS;
    if clock.elapsed.replace(elapsed) != elapsed {
        log(&Record::Time { elapsed });
    }
}
