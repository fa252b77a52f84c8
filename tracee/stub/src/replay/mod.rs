//! Replay: checks that the program arrives where the recording did, and applies the records up to the next position.

mod perform;
mod threads;

use crate::kernel::{address_of, carry_out_orders, failed, own_call, request};
use crate::state::{self, NO_CALL, control, global, state};
use crate::{memory, special};
use core::cell::Cell;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use stub_abi::{Frame, REPLAY_FORK_FLAGS, Request, answer, entry};
use syscall_table::nr;
pub use threads::Thread;
use trace_record::{Record, begins_with_position, checksum, decode};

#[repr(C)]
pub struct Process {
    heap_end: Cell<u64>,
    /// The bases of fs and gs that the kernel has.
    segments: [Cell<u64>; 2],
}

pub fn begin() {
    advance(state::Thread::in_slot(stub_abi::Slot(0)));
}

#[inline(always)]
pub fn arrive(thread: &'static state::Thread, reason: u32) {
    let feed = &control().feed;
    match decode(feed.rest()) {
        Ok((position, rest)) if reach(thread, reason, &position) => feed.leave(rest.len()),
        _ => stop(Request::Astray, [address_of(thread), reason.into()]),
    }
    advance(thread);
}

/// Returns whether the thread is at this position.
#[inline(always)]
fn reach(thread: &state::Thread, reason: u32, position: &Record) -> bool {
    match *position {
        Record::Call { number, count, ref args } => {
            thread.call.set(number.into());
            let is_same = |(&index, &recorded): (&usize, &u64)| thread.register(index) == recorded;
            reason == entry::SYSCALL
                && thread.register(Frame::RAX) as u32 == number
                && Frame::ARGUMENTS.iter().zip(args).take(count.into()).all(is_same)
        }
        Record::Instruction { special, values } if reason == special.to_bits() => {
            special::apply(thread, special, values);
            true
        }
        Record::Fault { signal, pc } => reason == entry::FAULT | u32::from(signal) && thread.register(Frame::RIP) == pc,
        Record::Moment { pc, .. } => reason == entry::MOMENT && thread.register(Frame::RIP) == pc,
        _ => false,
    }
}

/// The ticks after which the next position comes, if it is a moment.
fn next_moment() -> Option<u64> {
    match decode(control().feed.rest()) {
        Ok((Record::Moment { ticks, .. }, _)) => Some(ticks),
        _ => None,
    }
}

pub fn ticks_allowed(elapsed: u64) -> u64 {
    next_moment().map_or(u64::MAX, |ticks| ticks.saturating_sub(elapsed))
}

pub fn is_moment(elapsed: u64) -> bool {
    next_moment().is_some_and(|ticks| ticks <= elapsed)
}

#[inline(always)]
fn advance(mut thread: &'static state::Thread) {
    let feed = &control().feed;
    let mut records = feed.rest();
    while !begins_with_position(records) {
        records = match decode(records) {
            Ok((record, rest)) if apply(&mut thread, &record, records) => rest,
            _ => {
                feed.leave(records.len());
                consult_tracer();
                feed.rest()
            }
        };
    }
    feed.leave(records.len());
}

/// Returns false for a record that the tracer has to handle. `records` begins with this one.
#[inline(always)]
fn apply(thread: &mut &'static state::Thread, record: &Record, records: &[u8]) -> bool {
    let expect = |holds: bool| {
        if !holds {
            control().feed.leave(records.len());
            stop(Request::Mismatch, []);
        }
    };
    match *record {
        Record::Return { value } => {
            perform::complete(thread, value);
            thread.registers[Frame::RAX].set(value as u64);
            thread.call.set(NO_CALL);
        }
        Record::Memory { address, bytes } => memory::store(address, bytes),
        Record::Input { address, length, check, prefix } => {
            let found = memory::bytes(address, length);
            expect(checksum(found) == check && found.starts_with(prefix));
        }
        Record::Output { channel, offset, address, bytes } => {
            expect(address == 0 || memory::bytes(address, bytes.len() as u64) == bytes);
            print(&Record::Output { channel, offset, address: 0, bytes });
        }
        Record::Time { .. } => return global().paced.load(Relaxed) == 0,
        Record::Switch { slot, pid, tid } => *thread = threads::switch(thread, slot, pid, tid),
        Record::Spawn { slot, stack, tls } => threads::spawn(thread, slot, stack, tls),
        Record::Registers { bytes } => threads::set_registers(thread, bytes),
        Record::Vectors { bytes } => thread.replay.vectors.load(thread, bytes),
        Record::Turn { domain, number } => return global().baton(domain).turns.load(SeqCst) == number,
        Record::Yield { domain } => end_turn(domain),
        Record::Bypass { .. } | Record::Descriptor { .. } | Record::Offset { .. } => {}
        _ => return false,
    }
    true
}

#[inline(never)]
fn print(output: &Record) {
    let log = &control().log;
    // SAFETY: a replayed process has one real thread.
    if unsafe { log.append(output) } {
        while log.next_block().is_err() {
            request(Request::Drain, []);
        }
    }
}

fn end_turn(domain: u32) {
    global().baton(domain).turns.fetch_add(1, SeqCst);
    if global().turn_waiters.load(SeqCst) != 0 {
        request(Request::Yielded, []);
    }
}

#[inline(never)]
fn consult_tracer() {
    let answer = request(Request::Feed, []);
    carry_out_orders();
    let heap_end = &state().replay.heap_end;
    if heap_end.get() == 0 {
        heap_end.set(control().first_heap.load(Relaxed));
    }
    if answer >= answer::FORK && insist(nr::CLONE, [REPLAY_FORK_FLAGS]) == 0 {
        request(Request::Attach, [(answer - answer::FORK) as u64]);
    }
}

/// A call that replay can't do without.
fn insist<const N: usize>(number: u32, args: [u64; N]) -> i64 {
    let result = own_call(number, args);
    if failed(result) {
        stop(Request::Failed, [number.into(), result as u64]);
    }
    result
}

#[cold]
fn stop<const N: usize>(why: Request, args: [u64; N]) -> ! {
    loop {
        request(why, args);
    }
}
