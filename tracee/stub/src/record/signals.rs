//! The stub's part in signals. The tracer holds one back until the thread is about to leave the stub.

use super::log::{self, log};
use super::{plain, process};
use crate::kernel::{Args, address_of, error, failed, own_call, padded, place_of, program_call, request};
use crate::memory;
use crate::state::{NO_CALL, Thread, state};
use core::cell::Cell;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use stub_abi::{Frame, Request, VECTOR_AREA_SIZE};
use syscall_table::{Call, nr};
use trace_record::Record;

const SIG_BLOCK: u64 = 0;
const SIG_UNBLOCK: u64 = 1;
pub const SIG_SETMASK: u64 = 2;
pub const MASK_SIZE: u64 = 8;
const SIG_IGN: u64 = 1;
const SS_ONSTACK: u32 = 1;
const SS_AUTODISARM: u64 = 1 << 31;
/// SIGTRAP, SIGBUS and SIGSEGV, which the recording itself can raise.
const FAULTS: [u64; 3] = [5, 7, 11];

pub type FaultActions = [Cell<[u64; 4]>; 3];

/// The beginning of a `ucontext_t`, in words.
mod context {
    pub type Words = [u64; 38];
    pub const STACK: u64 = 2;
    pub const STACK_FLAGS: usize = 3;
    /// Where each register of a `Frame` is.
    pub const REGISTERS: [usize; 18] = [18, 19, 17, 16, 20, 15, 14, 13, 5, 6, 7, 8, 9, 10, 11, 12, 21, 22];
    pub const VECTORS: usize = 28;
    pub const MASK: usize = 37;
    /// Where an XSAVE area in a signal frame says how long it is.
    pub const VECTORS_SIZE_OFFSET: u64 = 480;
    /// The flags that a handler may change.
    pub const FLAGS: u64 = 0x4_0cd5;
}

#[inline(always)]
pub fn is_pending(thread: &Thread) -> bool {
    thread.seat().signal_pending.load(SeqCst) != 0
}

pub extern "C" fn deliver_signal(thread: &'static Thread) {
    request(Request::Deliver, [address_of(thread)]);
}

/// An exec leaves ignored signals ignored.
pub fn learn_fault_actions() {
    for (signal, action) in FAULTS.into_iter().zip(&process().fault_actions) {
        own_call(nr::RT_SIGACTION, [signal, 0, address_of(action), MASK_SIZE]);
    }
}

/// The kernel unblocks and resets a signal that a fault raises while it is blocked or ignored. This undoes that.
#[cold]
pub fn repair_signals() {
    let Some(thread) = state().current.get() else { return };
    let blocked = thread.seat().signal_mask.load(Relaxed);
    for (signal, action) in FAULTS.into_iter().zip(&process().fault_actions) {
        let (bit, action) = (1 << (signal - 1), action.get());
        if blocked & bit != 0 || action[0] == SIG_IGN {
            own_call(nr::RT_SIGACTION, [signal, address_of(&action), 0, MASK_SIZE]);
            own_call(nr::RT_SIGPROCMASK, [SIG_BLOCK, address_of(&(blocked & bit)), 0, MASK_SIZE]);
        }
    }
}

/// `rt_sigaction`, `rt_sigprocmask` and `sigaltstack`.
pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let (first, second) = (u64::from(args[0] as u32), args[1]);
    match row.number {
        nr::SIGALTSTACK => alternate_stack(thread, row, args),
        nr::RT_SIGACTION => {
            // A vfork child has actions of its own.
            let action = memory::read(second).filter(|_| !thread.record.own_lineage.get());
            let result = plain::call(thread, row, args);
            if let (0, Some(action), Some(index)) = (result, action, FAULTS.iter().position(|&signal| signal == first))
            {
                process().fault_actions[index].set(action);
            }
            result
        }
        _ => {
            let (signals, mask) = (memory::read::<u64>(second), &thread.seat().signal_mask);
            let result = plain::call(thread, row, args);
            match (result, signals, first) {
                (0, Some(signals), SIG_BLOCK) => mask.store(mask.load(Relaxed) | signals, Relaxed),
                (0, Some(signals), SIG_UNBLOCK) => mask.store(mask.load(Relaxed) & !signals, Relaxed),
                (0, Some(signals), _) => mask.store(signals, Relaxed),
                _ => {}
            }
            result
        }
    }
}

/// The kernel can't tell that the thread is on its alternate stack, because it sees the stub's stack pointer.
fn alternate_stack(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let mut present = [0u64; 3];
    own_call(nr::SIGALTSTACK, [0, place_of(&mut present)]);
    let [base, flags, size] = present;
    let is_on_it = flags & SS_AUTODISARM == 0 && thread.register(Frame::RSP).wrapping_sub(base) < size;
    if is_on_it && args[0] != 0 {
        return error::PERM;
    }
    let result = plain::call(thread, row, args);
    if is_on_it && result == 0 && args[1] != 0 {
        log::write(args[1] + 8, SS_ONSTACK);
    }
    result
}

/// `rt_sigreturn`. The kernel's own would leave the stub by the back door. Returns a result only if it fails.
#[inline(never)]
pub fn return_from_handler(thread: &'static Thread) -> Option<i64> {
    let frame = thread.register(Frame::RSP);
    let Some(saved) = memory::read::<context::Words>(frame) else { return Some(error::FAULT) };
    let mask = saved[context::MASK];
    let result = program_call(thread, nr::RT_SIGPROCMASK, &padded([SIG_SETMASK, address_of(&mask), 0, MASK_SIZE]));
    if failed(result) {
        return Some(result);
    }
    thread.seat().signal_mask.store(mask, Relaxed);
    if saved[context::STACK_FLAGS] & SS_AUTODISARM != 0 {
        own_call(nr::SIGALTSTACK, [frame + 8 * context::STACK]);
    }

    let fixed_flags = thread.register(Frame::RFLAGS) & !context::FLAGS;
    thread.registers.iter().zip(context::REGISTERS).for_each(|(register, index)| register.set(saved[index]));
    thread.registers[Frame::RFLAGS].set(fixed_flags | thread.register(Frame::RFLAGS) & context::FLAGS);
    thread.call.set(NO_CALL);
    log(&Record::Return { value: thread.register(Frame::RAX) as i64 });
    log::registers(thread);

    let area = saved[context::VECTORS];
    let size = memory::read::<u32>(area.wrapping_add(context::VECTORS_SIZE_OFFSET)).map_or(0, u64::from);
    let size = Some(size.min(VECTOR_AREA_SIZE as u64)).filter(|&size| memory::can_read(area, size));
    let bytes = memory::bytes(area, size.unwrap_or(0));
    log(&Record::Vectors { bytes });
    thread.replay.vectors.load(thread, bytes);
    None
}
