//! The three kinds of system call that the stub makes.

use crate::gates::{stub_clone, stub_own_call, stub_program_call, stub_request};
use crate::state::{Thread, control};
use core::arch::asm;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::Request;
use syscall_table::nr;

pub type Args = [u64; 6];

/// Results of failed calls.
pub mod error {
    pub const PERM: i64 = -1;
    pub const SRCH: i64 = -3;
    pub const INTR: i64 = -4;
    pub const AGAIN: i64 = -11;
    pub const NOMEM: i64 = -12;
    pub const FAULT: i64 = -14;
    pub const INVAL: i64 = -22;
    pub const DEADLK: i64 = -35;
    pub const NOSYS: i64 = -38;
    pub const TIMEDOUT: i64 = -110;
}

#[inline(always)]
pub fn failed(result: i64) -> bool {
    (-4095..0).contains(&result)
}

/// A call on the program's behalf. It gives way to a signal that the program has to handle first.
#[inline(always)]
pub fn program_call(thread: &Thread, number: u32, args: &Args) -> i64 {
    let result;
    // SAFETY: the call does what the program asked for, and the calls that could harm the stub are vetted before.
    // It jumps there and back, because a `ret` right after the kernel is always mispredicted.
    unsafe {
        asm!(
            "lea r12, [rip + 2f]", "jmp {gate}", "2:",
            gate = sym stub_program_call,
            inout("rax") i64::from(number) => result,
            in("rdi") args[0], in("rsi") args[1], in("rdx") args[2], in("r10") args[3], in("r8") args[4], in("r9") args[5],
            inout("r11") thread.signal_pending.get() => _, out("r12") _,
            out("rcx") _,
            options(nostack),
        );
    }
    result
}

/// A [`program_call`] whose child returns to the address on top of its stack, if it has one of its own.
pub fn program_clone(thread: &Thread, number: u32, args: &Args) -> i64 {
    // SAFETY: the caller has prepared that stack.
    unsafe { stub_clone(number.into(), args, thread.signal_pending.get()) }
}

#[inline(always)]
pub fn own_call<const N: usize>(number: u32, args: [u64; N]) -> i64 {
    // SAFETY: callers pass addresses only of memory that they may hand to the kernel.
    unsafe { stub_own_call(number.into(), &padded(args)) }
}

pub fn request<const N: usize>(request: Request, args: [u64; N]) -> i64 {
    // SAFETY: the tracer skips the call, and changes only what the request describes.
    unsafe { stub_request(request as u64, &padded(args)) }
}

#[inline(always)]
pub fn padded<const N: usize>(args: [u64; N]) -> Args {
    core::array::from_fn(|index| args.get(index).copied().unwrap_or(0))
}

#[inline(always)]
pub fn address_of<T: ?Sized>(value: &T) -> u64 {
    ptr::from_ref(value).expose_provenance() as u64
}

/// For what the kernel writes.
#[inline(always)]
pub fn place_of<T: ?Sized>(value: &mut T) -> u64 {
    ptr::from_mut(value).expose_provenance() as u64
}

pub fn carry_out_orders() {
    for order in control().orders() {
        let result = own_call(order.number.load(Relaxed) as u32, order.args.each_ref().map(|arg| arg.load(Relaxed)));
        order.result.store(result as u64, Relaxed);
    }
}

pub const FUTEX_WAIT: u64 = 0;
pub const FUTEX_WAKE: u64 = 1;

/// Sleeps while `word` holds `value`, or returns early.
pub fn sleep_on(word: &AtomicU32, value: u32, milliseconds: Option<u64>) -> i64 {
    let timeout = milliseconds.map(|milliseconds| [0, milliseconds * 1_000_000]);
    own_call(nr::FUTEX, [address_of(word), FUTEX_WAIT, value.into(), timeout.as_ref().map_or(0, address_of)])
}

pub fn wake(word: &AtomicU32) {
    own_call(nr::FUTEX, [address_of(word), FUTEX_WAKE, i32::MAX as u64]);
}
