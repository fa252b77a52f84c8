//! The code that records and replays inside the traced process.
//!
//! Every system call and special instruction of the program arrives at [`enter`], on a stack of the stub's own, so
//! the program's memory looks the same in a recording and in its replay.

#![no_std]
#![cfg_attr(freestanding, no_main)]

mod clocked;
mod gates;
mod kernel;
mod mappings;
mod memory;
mod record;
mod replay;
#[cfg(freestanding)]
mod runtime;
mod special;
mod state;
mod vectors;

use core::arch::asm;
use core::sync::atomic::Ordering::Relaxed;
use state::{Thread, control, global};
use stub_abi::entry;

/// Runs the first thread of a new address space up to the program's first instruction.
extern "C" fn start(thread: &'static Thread) {
    thread.become_current();
    if is_replaying() { replay::begin() } else { record::begin(thread) }
}

extern "C" fn enter(thread: &'static Thread, mut reason: u32) -> ! {
    if reason & entry::EXIT != 0 {
        reason = match clocked::leave_cache(thread, reason) {
            clocked::Outcome::Position(reason) => reason,
            // SAFETY: nothing on this stack is needed any more.
            clocked::Outcome::Resume(code) => unsafe {
                asm!("jmp {}", sym gates::stub_resume, in("rax") code, options(noreturn))
            },
        };
    }
    let positions = &control().positions;
    positions.store(positions.load(Relaxed) + 1, Relaxed);
    match (is_replaying(), reason) {
        (true, _) => replay::arrive(thread, reason),
        (false, entry::SYSCALL) => record::system_call(thread),
        (false, _) => record::between_calls(thread, reason),
    }
    // SAFETY: nothing on this stack is needed any more. A return would be mispredicted after a system call.
    unsafe { asm!("jmp {}", sym gates::stub_leave, options(noreturn)) }
}

fn is_replaying() -> bool {
    global().replaying.load(Relaxed) != 0
}
