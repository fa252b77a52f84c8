//! What a stream's records amount to.

use super::captured::Captured;
use std::rc::Rc;
use syscall_table::Call;
use trace::record::Special;
use trace::{RecordedId, Status, StreamId};

/// The kernel's codes for a call that a signal interrupted. The program never sees them.
pub const RESTART_CODES: [i64; 4] = [-512, NEVER_STARTED, -514, -516];
/// `ERESTARTNOINTR`, which the recorder gives a call if a signal came first.
pub const NEVER_STARTED: i64 = -513;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Thread {
    pub pid: RecordedId,
    pub tid: RecordedId,
}

pub struct Step {
    /// Nanoseconds since the recording began.
    pub time: u64,
    pub thread: Thread,
    pub stream: StreamId,
    /// Counts the stream's positions from 1. Signals and exits are no positions.
    pub position: Option<u64>,
    pub what: What,
}

pub enum What {
    CallBegins(Rc<Invocation>),
    CallEnds(Rc<Invocation>),
    Instruction(Special, [u64; 4]),
    Fault {
        signal: u8,
        pc: u64,
    },
    Interrupted {
        ticks: u64,
        pc: u64,
    },
    /// The step's thread begins to run, after the stream's position with this number.
    Runs {
        after: u64,
        /// Where the thread before it was interrupted, if it was.
        preempted: Option<(u64, u64)>,
    },
    /// The process takes this turn among those that share memory.
    Turn {
        domain: u32,
        number: u64,
    },
    HandedOver,
    Signal(Vec<u8>),
    Exit(Status),
    Abandoned(String),
    /// A fork or an exec has made this stream.
    Starts(StreamId),
}

/// One system call, as far as it is known.
#[derive(Clone, Default)]
pub struct Invocation {
    pub number: u32,
    pub args: [u64; 6],
    pub read: Captured,
    pub written: Captured,
    /// The new program's arguments, if this is an exec that succeeded.
    pub command: Option<Vec<Vec<u8>>>,
    /// None if it has not returned.
    pub result: Option<i64>,
}

impl Invocation {
    pub fn row(&self) -> Option<&'static Call> {
        syscall_table::lookup(self.number, &self.args)
    }

    pub fn error(&self) -> Option<i32> {
        // The result of rt_sigreturn is whatever the interrupted code had in rax.
        let can_fail = self.number != syscall_table::nr::RT_SIGRETURN;
        self.result.filter(|result| can_fail && (-4095..0).contains(result)).map(|result| -result as i32)
    }

    /// The result of a call that succeeded.
    pub fn value(&self) -> Option<u64> {
        self.result.filter(|_| self.error().is_none()).map(|result| result as u64)
    }
}
