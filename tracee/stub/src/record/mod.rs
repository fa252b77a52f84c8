//! Recording: makes each call for the program, and logs what it did.

mod buffers;
mod channels;
mod clock;
mod descriptors;
mod disturbance;
mod exit;
mod futex;
mod inputs;
mod leak_check;
mod locks;
mod log;
mod mappings;
mod outputs;
mod plain;
mod sandbox;
mod scratch;
mod signals;
mod slices;
mod spawn;
mod transfer;
mod turns;

use crate::kernel::{Args, carry_out_orders, error, own_call, request};
use crate::special;
use crate::state::{self, NO_CALL, control, state};
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use log::log;
pub use signals::{deliver_signal, repair_signals};
pub use slices::{should_interrupt, ticks_allowed};
pub use spawn::thread_start;
use stub_abi::{ABORTED, Frame, Request, entry};
use syscall_table::{Call, Returns, Support, Waits, nr};
use trace_record::{Record, Special};

#[repr(C)]
pub struct Process {
    clock: clock::Clock,
    slice: slices::Slice,
    /// The thread that the last `Switch` named.
    announced: Cell<Option<&'static state::Thread>>,
    /// How many threads have written to a channel and have yet to log it.
    unlogged_outputs: Cell<u32>,
    undumpable: Cell<bool>,
    fault_actions: signals::FaultActions,
    futexes: futex::Queues,
    descriptors: descriptors::Table,
}

#[repr(C)]
pub struct Thread {
    pid: Cell<u32>,
    tid: Cell<u32>,
    /// How many more calls it may make while others wait for the turn.
    slice: Cell<u32>,
    /// It has blocked in a call during which it lent the turn.
    blocks_in_writes: Cell<bool>,
    /// Set for a thread whose descriptors are not those of the others, such as a vfork child.
    own_lineage: Cell<bool>,
    lineage: descriptors::Lineage,
    /// Its vfork parent watches its slot, which therefore stays reserved.
    is_awaited: Cell<bool>,
    attachment: Cell<leak_check::Attachment>,
    clear_tid: Cell<u64>,
    scratch: scratch::Scratch,
    waiter: futex::Waiter,
}

/// Stands for a call that is newer than the table.
static UNKNOWN: Call = Call {
    number: u32::MAX,
    name: "",
    args: &[syscall_table::Arg::Value(syscall_table::Format::Hex); 6],
    returns: Returns::Number,
    waits: Waits::Never,
    support: Support::Compared,
};
const FIRST_X32_CALL: u32 = 512;
pub const INITIAL_FLAGS: u64 = 0x202;

#[inline(always)]
fn process() -> &'static Process {
    &state().record
}

pub fn begin(thread: &'static state::Thread) {
    carry_out_orders();
    thread.registers[Frame::RSP].set(control().first_stack.load(Relaxed));
    thread.registers[Frame::RIP].set(control().first_instruction.load(Relaxed));
    thread.registers[Frame::RFLAGS].set(INITIAL_FLAGS);
    thread.call.set(NO_CALL);
    spawn::learn_ids(thread);
    descriptors::inherit_lineage();
    signals::learn_fault_actions();
    turns::assume(thread);
    request(Request::Started, [own_call(nr::BRK, [0]) as u64]);
    log::registers(thread);
}

#[inline(always)]
pub fn system_call(thread: &'static state::Thread) {
    // With a constant number the compiler works through the row, and leaves only the steps that this call needs.
    match thread.register(Frame::RAX) as u32 {
        nr::READ => record_call(thread, nr::READ),
        nr::WRITE => record_call(thread, nr::WRITE),
        nr::CLOCK_GETTIME => record_call(thread, nr::CLOCK_GETTIME),
        number => record_call(thread, number),
    }
}

#[inline(always)]
fn record_call(thread: &'static state::Thread, number: u32) {
    let args = thread.arguments();
    let row = syscall_table::lookup(number, &args).unwrap_or(&UNKNOWN);
    log(&Record::Call { number, count: row.args.len() as u8, args });
    thread.call.set(number.into());
    let result = if signals::is_pending(thread) {
        Some(ABORTED)
    } else {
        inputs::log_all(row, &args);
        execute(thread, number, row, &args)
    };
    if let Some(value) = result {
        crate::clocked::after_call(thread, number, value);
        clock::note_time();
        log(&Record::Return { value });
        thread.registers[Frame::RAX].set(value as u64);
    }
    turns::consider_giving_way(thread);
}

/// Returns the result, unless the call has set all registers itself.
#[inline(always)]
fn execute(thread: &'static state::Thread, number: u32, row: &Call, args: &Args) -> Option<i64> {
    Some(match number {
        nr::CLOCK_GETTIME | nr::GETTIMEOFDAY | nr::TIME => clock::read(thread, row, args),
        _ if row.waits == Waits::OnDescriptor => transfer::read_or_write(thread, row, args),
        nr::RT_SIGRETURN => return signals::return_from_handler(thread),
        _ => execute_rarer(thread, number, row, args),
    })
}

#[inline(never)]
fn execute_rarer(thread: &'static state::Thread, number: u32, row: &Call, args: &Args) -> i64 {
    if let Support::Refused(errno) = row.support {
        return refuse(number, args, -i64::from(errno));
    }
    match number {
        nr::FUTEX => futex::call(thread, row, args),
        nr::SCHED_YIELD => turns::yield_to_others(thread),
        nr::MMAP..=nr::MUNMAP | nr::MREMAP | nr::MADVISE | nr::SHMAT => mappings::call(thread, row, args),
        nr::CLONE | nr::CLONE3 | nr::FORK | nr::VFORK => spawn::call(thread, number, args),
        nr::SET_TID_ADDRESS => exit::set_tid_address(thread, args[0]),
        nr::EXIT => exit::end_thread(thread, args),
        nr::EXIT_GROUP | nr::EXECVE | nr::EXECVEAT => exit::leave_address_space(thread, number, args),
        nr::RT_SIGACTION | nr::RT_SIGPROCMASK | nr::SIGALTSTACK => signals::call(thread, row, args),
        nr::CLOSE | nr::CLOSE_RANGE | nr::DUP | nr::DUP2 | nr::DUP3 | nr::FCNTL => descriptors::call(thread, row, args),
        nr::SENDFILE | nr::SPLICE | nr::COPY_FILE_RANGE | nr::TEE | nr::VMSPLICE => transfer::bypass(thread, row, args),
        nr::FTRUNCATE | nr::FALLOCATE => transfer::resize(thread, row, args),
        nr::OPEN | nr::OPENAT | nr::CREAT | nr::TRUNCATE => transfer::by_name(thread, row, args),
        nr::PTRACE | nr::WAIT4 => leak_check::call(thread, row, args),
        nr::PRCTL | nr::SECCOMP | nr::UNSHARE => sandbox::call(thread, row, args),
        nr::SETUID | nr::SETREUID | nr::SETRESUID => sandbox::change_user(thread, row, args),
        FIRST_X32_CALL.. => error::NOSYS,
        _ => plain::call_numbered(thread, number, row, args),
    }
}

fn refuse(number: u32, args: &Args, result: i64) -> i64 {
    // Every thread of glibc's asks for rseq, and does well without.
    if number != nr::RSEQ {
        request(Request::Refused, [number.into(), args[0], args[1]]);
    }
    result
}

#[inline(never)]
pub fn between_calls(thread: &'static state::Thread, reason: u32) {
    thread.call.set(NO_CALL);
    if reason == entry::MOMENT {
        return slices::interrupt(thread);
    }
    if reason & entry::TRAPPED != 0 {
        repair_signals();
    }
    if let Some(special) = Special::from_bits(reason & !entry::TRAPPED) {
        let values = special::execute(thread, special);
        log(&Record::Instruction { special, values });
        special::apply(thread, special, values);
    }
    turns::consider_giving_way(thread);
}
