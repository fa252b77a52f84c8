//! Futexes between the threads of one address space. The stub keeps their queues itself, so that a wake costs no
//! system call, and which thread runs next depends on the seed rather than on the kernel.

use super::{locks, log, plain, process, turns};
use crate::kernel::{Args, FUTEX_WAKE, address_of, error, failed, own_call, program_call};
use crate::memory;
use crate::state::{Thread, control};
use core::cell::Cell;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use syscall_table::{Call, nr};

const WAIT: u32 = 0;
const WAKE: u32 = 1;
const REQUEUE: u32 = 3;
const CMP_REQUEUE: u32 = 4;
const WAKE_OP: u32 = 5;
pub const WAIT_BITSET: u32 = 9;
const WAKE_BITSET: u32 = 10;
pub const PRIVATE: u32 = 128;
pub const CLOCK_REALTIME: u32 = 256;
pub const ANY: u32 = u32::MAX;
const BUCKETS: usize = 128;

type Link = Cell<Option<&'static Thread>>;

#[repr(C)]
pub struct Waiter {
    /// Zero once it has been woken.
    address: Cell<u64>,
    bits: Cell<u32>,
    next: Link,
}

#[repr(C)]
pub struct Queues([Queue; BUCKETS]);

#[repr(C)]
struct Queue {
    first: Link,
    last: Link,
}

impl Queues {
    pub fn clear(&self) {
        for queue in self.0.iter().filter(|queue| queue.first.get().is_some()) {
            queue.first.set(None);
            queue.last.set(None);
        }
    }
}

impl Queue {
    fn of(address: u64) -> &'static Self {
        &process().futexes.0[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % BUCKETS]
    }

    fn push(thread: &'static Thread, address: u64) {
        let queue = Self::of(address);
        thread.record.waiter.address.set(address);
        thread.record.waiter.next.set(None);
        queue.last.replace(Some(thread)).map_or(&queue.first, |last| &last.record.waiter.next).set(Some(thread));
    }

    /// Removes the first thread that waits on `address` and is chosen.
    fn pop(address: u64, is_chosen: impl Fn(&Thread) -> bool) -> Option<&'static Thread> {
        let queue = Self::of(address);
        let (mut link, mut previous) = (&queue.first, None);
        loop {
            let thread = link.get()?;
            let waiter = &thread.record.waiter;
            if waiter.address.get() == address && is_chosen(thread) {
                link.set(waiter.next.get());
                if waiter.next.get().is_none() {
                    queue.last.set(previous);
                }
                waiter.address.set(0);
                return Some(thread);
            }
            (link, previous) = (&waiter.next, Some(thread));
        }
    }
}

pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let [address, flags, value, fourth, other, last] = *args;
    let (flags, value, last) = (flags as u32, value as u32, last as u32);
    let operation = flags & !(PRIVATE | CLOCK_REALTIME);
    if address % 4 != 0 || matches!(operation, WAIT_BITSET | WAKE_BITSET) && last == 0 {
        return error::INVAL;
    }
    if let Some(result) = locks::call(thread, address, operation, flags, fourth) {
        return result;
    }
    let bits = if matches!(operation, WAIT_BITSET | WAKE_BITSET) { last } else { ANY };
    if flags & PRIVATE == 0 && turns::shares_memory() {
        // Threads that began to wait before the process shared any memory are in the stub's queues.
        let woken = if matches!(operation, WAKE | WAKE_BITSET) { wake(address, value, bits) } else { 0 };
        return if woken >= i64::from(value.max(1)) { woken } else { woken + plain::call(thread, row, args) };
    }
    match operation {
        WAIT | WAIT_BITSET => expect(address, value).unwrap_or_else(|| wait(thread, address, bits, flags, fourth)),
        WAKE | WAKE_BITSET => wake(address, value, bits),
        REQUEUE => requeue(address, value, other, fourth as u32),
        CMP_REQUEUE => expect(address, last).unwrap_or_else(|| requeue(address, value, other, fourth as u32)),
        WAKE_OP => match operate(other, last) {
            Ok(holds) => wake(address, value, ANY) + if holds { wake(other, fourth as u32, ANY) } else { 0 },
            Err(result) => result,
        },
        _ => error::NOSYS,
    }
}

/// Wakes one waiter, as the kernel does for a thread that ends.
pub fn wake_one(address: u64) {
    if wake(address, 1, ANY) == 0 && turns::shares_memory() {
        own_call(nr::FUTEX, [address, FUTEX_WAKE, 1]);
    }
}

/// The error, if the word does not hold this value.
fn expect(address: u64, value: u32) -> Option<i64> {
    memory::read::<u32>(address).map_or(Some(error::FAULT), |found| (found != value).then_some(error::AGAIN))
}

fn wait(thread: &'static Thread, address: u64, bits: u32, flags: u32, timeout: u64) -> i64 {
    let deadline = memory::read::<[u64; 2]>(timeout);
    if timeout != 0 && deadline.is_none() {
        return error::FAULT;
    }
    let (waiter, go) = (&thread.record.waiter, &thread.seat().go);
    waiter.bits.set(bits);
    Queue::push(thread, address);
    let sleep = [address_of(go), (flags & !PRIVATE).into(), 0, deadline.as_ref().map_or(0, address_of), 0, ANY.into()];
    let result = turns::without(thread, || {
        let mut result = 0;
        while !failed(result) && go.load(SeqCst) == 0 {
            result = program_call(thread, nr::FUTEX, &sleep);
        }
        result
    });
    if waiter.address.get() == 0 {
        return 0;
    }
    Queue::pop(waiter.address.get(), |waiting| ptr::eq(waiting, thread));
    result
}

fn wake(address: u64, most: u32, bits: u32) -> i64 {
    let mut woken = 0;
    while woken < (most as i32).max(1)
        && let Some(thread) = Queue::pop(address, |thread| thread.record.waiter.bits.get() & bits != 0)
    {
        control().turn.enqueue(thread.slot());
        woken += 1;
    }
    woken.into()
}

fn requeue(from: u64, to_wake: u32, to: u64, to_move: u32) -> i64 {
    if (to_wake as i32) < 0 || (to_move as i32) < 0 || to == 0 {
        return error::INVAL;
    }
    let woken = if to_wake == 0 { 0 } else { wake(from, to_wake, ANY) };
    let moved = (0..to_move).take_while(|_| from != to).map_while(|_| Queue::pop(from, |_| true));
    woken + moved.map(|thread| Queue::push(thread, to)).count() as i64
}

/// Changes a word as `FUTEX_WAKE_OP` does, and returns the outcome of its comparison.
fn operate(address: u64, code: u32) -> Result<bool, i64> {
    let signed_field = |shift: u32| ((code >> shift) as i32) << 20 >> 20;
    let operand = if code >> 31 == 0 { signed_field(12) } else { 1 << (signed_field(12) & 31) };
    let old = memory::read::<u32>(address).ok_or(error::FAULT)? as i32;
    let changes = [operand, old.wrapping_add(operand), old | operand, old & !operand, old ^ operand];
    let limit = signed_field(0);
    let comparisons = [old == limit, old != limit, old < limit, old <= limit, old > limit, old >= limit];
    let new = *changes.get(code as usize >> 28 & 7).ok_or(error::NOSYS)?;
    if !log::write(address, new as u32) {
        return Err(error::FAULT);
    }
    comparisons.get(code as usize >> 24 & 15).copied().ok_or(error::NOSYS)
}
