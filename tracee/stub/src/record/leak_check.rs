//! LeakSanitizer stops the threads of its own address space with ptrace, and reads their registers. They have a tracer
//! already, but the stub can do as much: they are stopped for as long as they don't get the turn.

use super::{log, plain, refuse};
use crate::kernel::{Args, error};
use crate::memory;
use crate::state::{Thread, control};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use stub_abi::{Slot, life};
use syscall_table::{Call, nr};

const TRACEME: u64 = 0;
const GETREGS: u64 = 12;
const ATTACH: u64 = 16;
const DETACH: u64 = 17;
const GETREGSET: u64 = 0x4204;
const SEIZE: u64 = 0x4206;
const NT_PRSTATUS: u64 = 1;
const STOPPED_BY_SIGSTOP: u32 = 0x137f;

/// `user_regs_struct`, as far as a `Frame` has it: for each word, the index of its register.
const REGISTERS: [usize; 20] = [15, 14, 13, 12, 5, 3, 11, 10, 9, 8, 0, 1, 2, 6, 7, 0, 16, 16, 17, 4];
type UserRegisters = [u64; 27];

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Attachment {
    None = 0,
    /// `wait4` has yet to report the stop.
    Fresh,
    Stopped,
}

/// `ptrace` and `wait4`.
pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let tid = if row.number == nr::WAIT4 { args[0] } else { args[1] } as u32;
    let is_concerned = row.number == nr::PTRACE || control().attached_threads.load(Relaxed) != 0;
    let target = is_concerned.then(|| neighbour(thread, tid)).flatten();
    match (row.number, args[0], target.map(|target| (target, target.record.attachment.get()))) {
        (nr::WAIT4, _, Some((target, Attachment::Fresh))) => {
            target.record.attachment.set(Attachment::Stopped);
            log::write(args[1], STOPPED_BY_SIGSTOP);
            tid.into()
        }
        (nr::WAIT4, ..) => plain::call(thread, row, args),
        (_, ATTACH, Some((target, Attachment::None))) => {
            target.record.attachment.set(Attachment::Fresh);
            control().attached_threads.fetch_add(1, SeqCst);
            0
        }
        (_, DETACH, Some((target, Attachment::Stopped))) => {
            target.record.attachment.set(Attachment::None);
            control().attached_threads.fetch_sub(1, SeqCst);
            0
        }
        (_, GETREGS, Some((target, Attachment::Stopped))) => give_registers(target, args[3]),
        (_, GETREGSET, Some((target, Attachment::Stopped))) => match memory::read::<[u64; 2]>(args[3]) {
            Some([buffer, room]) if args[2] == NT_PRSTATUS && room >= size_of::<UserRegisters>() as u64 => {
                log::write(args[3] + 8, size_of::<UserRegisters>() as u64);
                give_registers(target, buffer)
            }
            _ => error::INVAL,
        },
        (_, TRACEME | ATTACH | SEIZE, _) => refuse(row.number, args, error::PERM),
        _ => error::SRCH,
    }
}

/// A thread of another process in the same address space.
fn neighbour(thread: &Thread, tid: u32) -> Option<&'static Thread> {
    let mut all = (0..control().turn.slots_used.load(Relaxed)).map(|slot| Thread::in_slot(Slot(slot)));
    all.find(|other| other.seat().life.load(SeqCst) == life::LIVE && other.record.tid.get() == tid)
        .filter(|other| other.record.pid.get() != thread.record.pid.get())
}

fn give_registers(target: &Thread, address: u64) -> i64 {
    let words: UserRegisters = core::array::from_fn(|word| REGISTERS.get(word).map_or(0, |&at| target.register(at)));
    if log::write(address, words) { 0 } else { error::FAULT }
}
