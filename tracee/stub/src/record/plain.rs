//! Makes and logs a call by what its row says.

use super::disturbance::{undisturbed, wait_for_events};
use super::{outputs, turns};
use crate::kernel::{Args, error, program_call, request};
use crate::state::Thread;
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
