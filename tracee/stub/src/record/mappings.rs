//! Calls that change the address space. The tracer hears of whatever replay can't make from nothing.

use super::turns;
use crate::clocked;
use crate::kernel::{Args, error, failed, own_call, program_call, request};
use crate::mappings::*;
use crate::state::Thread;
use stub_abi::{GROWN_MAPPING, Request, SYSTEM_V_SEGMENT};
use syscall_table::{Call, nr};

const F_GETFL: u64 = 3;
const O_ACCMODE: i64 = 3;
const SHM_RDONLY: u64 = 0o10_000;

pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let [address, length, third, fourth, fifth, _] = *args;
    let call = |args: &Args| program_call(thread, row.number, args);
    let with_third = |third| [address, length, third, fourth, fifth, args[5]];
    match row.number {
        nr::MUNMAP => unmap(address, length),
        nr::SHMAT => attach(args, call(args)),
        nr::MMAP if fourth & MAP_FIXED == 0 || !touches_window(address, length) => {
            mapped(args, call(&with_third(either_writable_or_executable(third))))
        }
        _ if touches_window(address, length) => error::NOMEM,
        nr::MREMAP if fourth & MREMAP_FIXED != 0 && touches_window(fifth, third) => error::NOMEM,
        nr::MREMAP => {
            let result = call(args);
            if !failed(result) && third > length && turns::shares_memory() {
                request(Request::MappedShared, [result as u64, third, 0, MAP_SHARED, GROWN_MAPPING, length]);
            }
            result
        }
        nr::MPROTECT => {
            let result = call(&with_third(either_writable_or_executable(third)));
            if result == 0 {
                announce_code(address, length, third);
            }
            result
        }
        // Whether freed pages keep their content would depend on the load of the machine.
        _ if third as u32 as u64 == MADV_FREE => call(&with_third(MADV_DONTNEED)),
        _ => call(args),
    }
}

/// Code that can change must not run natively. The tracer hands a process that enters it over to the clocked engine.
fn either_writable_or_executable(protection: u64) -> u64 {
    if protection & PROT_WRITE == 0 || clocked::is_on() { readable_code(protection) } else { protection & !PROT_EXEC }
}

fn mapped(&[_, length, protection, flags, fd, offset]: &Args, result: i64) -> i64 {
    if failed(result) {
        return result;
    }
    let fd = if flags & MAP_ANONYMOUS == 0 { u64::from(fd as u32) } else { u64::MAX };
    let mapping = [result as u64, length, protection, flags, fd, offset];
    // A private mapping still shows what is written to its file, so it counts as shared if that is likely.
    let is_changeable = || protection & PROT_EXEC == 0 && own_call(nr::FCNTL, [fd, F_GETFL]) & O_ACCMODE != 0;
    let is_shared =
        (flags & MAP_SHARED != 0 || !is_fresh(flags) && is_changeable()) && turns::joining(Request::Share, mapping);
    if is_fresh(flags) {
        announce_code(result as u64, length, protection);
    } else {
        request(if is_shared { Request::MappedShared } else { Request::Mapped }, mapping);
    }
    result
}

fn attach(&[id, _, flags, ..]: &Args, result: i64) -> i64 {
    if !failed(result) {
        let protection = if flags & SHM_RDONLY == 0 { READ_WRITE } else { READ_WRITE & !PROT_WRITE };
        let mapping = [result as u64, 0, protection, MAP_SHARED, SYSTEM_V_SEGMENT, id];
        turns::joining(Request::Share, mapping);
        request(Request::MappedShared, mapping);
    }
    result
}

fn announce_code(address: u64, length: u64, protection: u64) {
    if protection & PROT_EXEC != 0 && !clocked::is_on() {
        request(Request::Executable, [address, length, (protection & PROT_WRITE != 0).into()]);
    }
}
