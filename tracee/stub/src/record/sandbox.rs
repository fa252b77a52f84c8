//! Calls with which a program confines itself, and which would shut the stub or the tracer out.

use super::{plain, process, refuse, spawn};
use crate::kernel::{Args, address_of, error, program_call};
use crate::memory;
use crate::state::{Thread, global};
use core::mem::offset_of;
use core::sync::atomic::Ordering::SeqCst;
use stub_abi::layout::{CODE, Symbols};
use syscall_table::{Call, nr};

const PR_GET_DUMPABLE: u32 = 3;
const PR_SET_DUMPABLE: u32 = 4;
const PR_SET_SECCOMP: u32 = 22;
const MODE_STRICT: u64 = 1;
const MODE_FILTER: u64 = 2;
const SET_MODE_STRICT: u32 = 0;
const SET_MODE_FILTER: u32 = 1;

pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let undumpable = &process().undumpable;
    match (row.number, args[0] as u32, args[1]) {
        // The tracer could no longer read the process's memory.
        (nr::PRCTL, PR_SET_DUMPABLE, dumpable @ (0 | 1)) => {
            undumpable.set(dumpable == 0);
            0
        }
        (nr::PRCTL, PR_GET_DUMPABLE, _) if undumpable.get() => 0,
        (nr::PRCTL, PR_SET_SECCOMP, MODE_FILTER) | (nr::SECCOMP, SET_MODE_FILTER, _) => filter(thread, row, *args),
        (nr::PRCTL, PR_SET_SECCOMP, MODE_STRICT) | (nr::SECCOMP, SET_MODE_STRICT, _) => {
            refuse(row.number, args, error::INVAL)
        }
        // The stub's segments could not be attached from another namespace.
        (nr::UNSHARE, ..) if args[0] & spawn::NEWIPC != 0 => refuse(row.number, args, error::INVAL),
        (nr::UNSHARE, ..) if args[0] & spawn::FILES != 0 => {
            process().descriptors.is_shared.set(true);
            plain::call(thread, row, args)
        }
        _ => plain::call(thread, row, args),
    }
}

pub fn change_user(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    global().user_changed.store(1, SeqCst);
    plain::call(thread, row, args)
}

/// Installs the program's filter so that it judges only the calls which the stub makes for the program.
fn filter(thread: &Thread, row: &Call, mut args: Args) -> i64 {
    const LOAD: u64 = 0x20;
    const JUMP_IF_EQUAL: u64 = 0x15;
    const RETURN: u64 = 0x06;
    const LOAD_CONSTANT: u64 = 0x00;
    const INSTRUCTION_POINTER: u64 = 8;
    const ALLOW: u64 = 0x7fff_0000;
    let instruction = |code: u64, skip_if_true: u64, constant: u64| code | skip_if_true << 16 | constant << 32;
    let gate = memory::read(CODE.start + offset_of!(Symbols, program_call_done) as u64).unwrap_or(0);
    let prologue = [
        instruction(LOAD, 0, INSTRUCTION_POINTER),
        instruction(JUMP_IF_EQUAL, 1, gate),
        instruction(RETURN, 0, ALLOW),
        instruction(LOAD_CONSTANT, 0, 0),
    ];
    let prologue = memory::bytes_of(&prologue);

    let given = memory::read::<[u64; 2]>(args[2]).map(|[count, address]| (8 * u64::from(count as u16), address));
    let Some((size, address)) = given.filter(|&(size, address)| size != 0 && memory::can_read(address, size)) else {
        return program_call(thread, row.number, &args);
    };
    let total = prologue.len() as u64 + size;
    let Some(combined) = thread.record.scratch.reserve(total) else { return error::NOMEM };
    memory::store(combined, prologue);
    memory::store(combined + prologue.len() as u64, memory::bytes(address, size));
    let program = [total / 8, combined];
    args[2] = address_of(&program);
    program_call(thread, row.number, &args)
}
