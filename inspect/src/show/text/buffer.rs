//! Arguments that point to one piece of memory.

use super::fields::Fields;
use super::structure::contents;
use crate::show::captured::Captured;
use crate::show::step::Invocation;
use syscall_table::{Access, Shape, Size, nr};

/// None if the pointer is all there is to show.
pub fn argument(call: &Invocation, address: u64, access: Access, size: Size, shape: Shape) -> Option<String> {
    let text = |memory: &Captured| {
        let length = length(call, size).or_else(|| memory.length(address))?;
        contents(shape, if length == 0 { &[] } else { memory.bytes(address, length)? }, length)
    };
    match access {
        // What goes to stdout is stored as output, and need not be stored twice.
        Access::Read => text(&call.read).or_else(|| text(&call.written)),
        Access::Write => call.value().and_then(|_| text(&call.written)),
        Access::Update if is_answered_in_result(shape) => text(&call.read),
        Access::Update if is_left_alone(call, shape) => None,
        Access::Update => match (text(&call.read), text(&call.written)) {
            (Some(before), Some(after)) if before != after && !is_only_output(call, shape) => {
                Some(format!("{before} => {after}"))
            }
            (before, after) => after.or(before),
        },
    }
}

/// The requests of `poll` and `select` stand among the arguments, and their answers after the result.
pub fn is_answered_in_result(shape: Shape) -> bool {
    matches!(shape, Shape::PollRequest | Shape::BitSet)
}

/// The table calls these updated because they aren't written exactly when the call succeeds. What they held is noise.
fn is_only_output(call: &Invocation, shape: Shape) -> bool {
    matches!(shape, Shape::WaitStatus | Shape::SignalInfo)
        || matches!(call.number, nr::NANOSLEEP | nr::CLOCK_NANOSLEEP | nr::SOCKETPAIR | nr::TIMER_CREATE | nr::MINCORE)
}

fn is_left_alone(call: &Invocation, shape: Shape) -> bool {
    match call.number {
        nr::NANOSLEEP | nr::CLOCK_NANOSLEEP => call.error().is_none_or(|error| error == libc::EINVAL),
        nr::WAIT4 => call.value().is_none_or(|pid| pid == 0),
        _ => is_only_output(call, shape) && call.value().is_none(),
    }
}

/// None where only the records can tell.
pub fn length(call: &Invocation, size: Size) -> Option<u64> {
    let arg = |index: u8| call.args[usize::from(index)];
    let returned = |index| Some(call.value()?.min(arg(index)));
    Some(match size {
        Size::Fixed(bytes) => bytes.into(),
        Size::Count { arg: index, unit } => arg(index).saturating_mul(unit.into()),
        Size::Returned { arg: index, unit } => returned(index)?.saturating_mul(unit.into()),
        Size::ReturnedAfter { arg: index, head } => returned(index)?.saturating_add(head.into()),
        Size::Pointed { arg: index } => {
            let stored = |memory: &Captured| Fields(memory.bytes(arg(index), 4)?).unsigned(0);
            stored(&call.read).into_iter().chain(stored(&call.written)).min()?.into()
        }
        Size::Bits { arg: index } => u64::from(arg(index) as u32).div_ceil(64) * 8,
        _ => return None,
    })
}
