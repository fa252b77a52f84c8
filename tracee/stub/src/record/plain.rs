//! Makes and logs a call by what its row says.

use super::{clock, outputs, signals, turns};
use crate::kernel::{Args, error, program_call, request};
use crate::state::Thread;
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::{ABORTED, Request};
use syscall_table::{Call, Returns, Support, Waits, nr};

pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    call_numbered(thread, row.number, row, args)
}

#[inline(never)]
pub fn call_numbered(thread: &'static Thread, number: u32, row: &Call, args: &Args) -> i64 {
    if row.support == Support::Compared {
        request(Request::WillCompare, [number.into(), args[0], args[1]]);
        let result = program_call(thread, number, args);
        request(Request::Compare, [(result != ABORTED && result != error::NOSYS).into()]);
        return result;
    }
    match number {
        nr::EPOLL_WAIT | nr::EPOLL_PWAIT => {
            around(thread, row, args, true, |given| wait_for_events(thread, row, given))
        }
        _ => make(thread, row, args, row.waits != Waits::Never),
    }
}

/// As [`around`], for a call that needs nothing else.
#[inline(always)]
pub fn make(thread: &'static Thread, row: &Call, args: &Args, may_wait: bool) -> i64 {
    if may_wait && !turns::is_alone() {
        return beside_others(thread, row, args, |given| undisturbed(thread, row.number, given));
    }
    let rooms = outputs::rooms(row, args);
    outputs::collect(row, args, args, &rooms, undisturbed(thread, row.number, args))
}

/// Runs `call` with the arguments that the kernel should see, and lets other threads run meanwhile if it may wait.
#[inline(always)]
pub fn around(
    thread: &'static Thread,
    row: &Call,
    args: &Args,
    may_wait: bool,
    call: impl FnOnce(&Args) -> i64,
) -> i64 {
    if may_wait && !turns::is_alone() {
        return beside_others(thread, row, args, call);
    }
    outputs::of_direct_call(row, args, || call(args))
}

#[inline(never)]
fn beside_others(thread: &'static Thread, row: &Call, args: &Args, call: impl FnOnce(&Args) -> i64) -> i64 {
    let seldom_waits = row.waits == Waits::OnDescriptor || row.returns == Returns::Descriptor;
    if seldom_waits && !outputs::are_possible(row) {
        return turns::lending(thread, || call(args));
    }
    let rooms = outputs::rooms(row, args);
    let Some(given) = thread.record.scratch.substitute(row, args, &rooms) else { return error::NOMEM };
    let result = turns::without(thread, || call(&given));
    outputs::collect(row, args, &given, &rooms, result)
}

/// Signals that a program ignores still wake it when it is traced. This hides them.
#[inline(always)]
pub fn undisturbed(thread: &Thread, number: u32, args: &Args) -> i64 {
    let result = program_call(thread, number, args);
    if result == error::INTR || number == nr::WRITE && result > 0 && (result as u64) < args[2] {
        return go_on(thread, number, *args, result);
    }
    result
}

#[cold]
fn go_on(thread: &Thread, number: u32, mut args: Args, mut result: i64) -> i64 {
    let mut written = 0;
    while !signals::is_pending(thread) {
        let was_disturbed = thread.seat().disturbed.swap(0, Relaxed) != 0;
        if result > 0 && number == nr::WRITE && (result as u64) < args[2] && was_disturbed {
            written += result;
            (args[1], args[2]) = (args[1] + result as u64, args[2] - result as u64);
        } else if result != error::INTR || number == nr::CLOSE {
            break;
        }
        result = program_call(thread, number, &args);
    }
    if written == 0 { result } else { written + result.max(0) }
}

/// As [`undisturbed`], but the timeout does not start again.
fn wait_for_events(thread: &Thread, row: &Call, args: &Args) -> i64 {
    let (mut args, timeout) = (*args, args[3] as i32);
    let began = if timeout > 0 { clock::nanoseconds() } else { 0 };
    loop {
        let result = program_call(thread, row.number, &args);
        if result != error::INTR || signals::is_pending(thread) {
            return result;
        }
        if timeout > 0 {
            args[3] = (timeout as u64).saturating_sub((clock::nanoseconds() - began) / 1_000_000);
        }
    }
}
