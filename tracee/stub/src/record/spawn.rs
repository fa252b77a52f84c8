//! New threads and processes.
//!
//! A child that shares the address space gets a slot, whether it is a thread or a vfork child. Any other begins a
//! stream of its own.

use super::log::{self, log};
use super::{descriptors, process, refuse, turns};
use crate::gates::stub_thread_start;
use crate::kernel::{Args, address_of, error, failed, own_call, padded, program_clone, request, sleep_on, wake};
use crate::memory;
use crate::state::{Thread, control};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use stub_abi::layout::PAGE;
use stub_abi::{Frame, Request, life};
use syscall_table::nr;
use trace_record::Record;

const SIGCHLD: u64 = 17;
const EXIT_SIGNAL: u64 = 0xff;
const VM: u64 = 0x100;
pub const FILES: u64 = 0x400;
const PIDFD: u64 = 0x1000;
const VFORK: u64 = 0x4000;
const SETTLS: u64 = 0x8_0000;
const PARENT_SETTID: u64 = 0x10_0000;
const CHILD_CLEARTID: u64 = 0x20_0000;
const UNTRACED: u64 = 0x80_0000;
const CHILD_SETTID: u64 = 0x100_0000;
pub const NEWIPC: u64 = 0x800_0000;
/// What the stub does in the kernel's place, because the kernel would do it at a moment that replay can't find.
const EMULATED: u64 = VFORK | CHILD_CLEARTID | CHILD_SETTID | UNTRACED;

/// `struct clone_args`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Wish {
    flags: u64,
    pidfd: u64,
    child_tid: u64,
    parent_tid: u64,
    exit_signal: u64,
    stack: u64,
    stack_size: u64,
    tls: u64,
    rest: [u64; 3],
}

impl Wish {
    fn of(number: u32, args: &Args) -> Result<Self, i64> {
        const FIRST_VERSION: u64 = 64;
        let [flags, stack, parent_tid, child_tid, tls, _] = *args;
        let mut wish = Self { exit_signal: SIGCHLD, ..Self::default() };
        match number {
            nr::FORK => {}
            nr::VFORK => wish.flags = VM | VFORK,
            nr::CLONE => {
                let (flags, exit_signal) = (u64::from(flags as u32) & !EXIT_SIGNAL, flags & EXIT_SIGNAL);
                wish = Self { flags, pidfd: parent_tid, child_tid, parent_tid, exit_signal, stack, tls, ..wish };
            }
            _ if !(FIRST_VERSION..=PAGE).contains(&args[1]) => return Err(error::INVAL),
            _ if !memory::can_read(args[0], args[1]) => return Err(error::FAULT),
            _ => {
                let known = memory::bytes(args[0], args[1].min(size_of::<Self>() as u64));
                memory::store(crate::kernel::place_of(&mut wish), known);
            }
        }
        Ok(wish)
    }

    fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// Makes the call, with a child that starts on `stack` if that is not zero.
    fn submit(&self, thread: &Thread, number: u32, stack: u64) -> i64 {
        let flags = self.flags & !EMULATED;
        if number != nr::CLONE3 {
            return program_clone(
                thread,
                nr::CLONE,
                &padded([flags | self.exit_signal, stack, self.parent_tid, 0, self.tls]),
            );
        }
        let stack_size = if stack == 0 { 0 } else { PAGE };
        let given = Self { flags, stack: stack - stack_size, stack_size, ..*self };
        program_clone(thread, number, &padded([address_of(&given), size_of::<Self>() as u64]))
    }

    /// Gives `child` the registers and the duties that the program asked for.
    fn equip(&self, parent: &Thread, child: &Thread) {
        let stack =
            if self.stack == 0 { parent.register(Frame::RSP) } else { self.stack.wrapping_add(self.stack_size) };
        child.descend_from(parent, stack);
        log(&Record::Spawn { slot: child.slot().0, stack, tls: if self.has(SETTLS) { self.tls } else { 0 } });
    }

    fn note_tid(&self, child: &Thread, tid: u32) {
        child.record.clear_tid.set(if self.has(CHILD_CLEARTID) { self.child_tid } else { 0 });
        if self.has(CHILD_SETTID) {
            log::write(self.child_tid, tid);
        }
    }

    fn log_parent_outputs(&self) {
        for (flag, address) in [(PARENT_SETTID, self.parent_tid), (PIDFD, self.pidfd)] {
            if self.has(flag) && memory::can_write(address, 4) {
                log::memory(address, 4);
            }
        }
    }
}

pub fn call(thread: &'static Thread, number: u32, args: &Args) -> i64 {
    match Wish::of(number, args) {
        Err(result) => result,
        Ok(wish) if wish.has(NEWIPC) => refuse(number, args, error::INVAL),
        Ok(wish) if wish.has(VM) => share_address_space(thread, number, &wish),
        Ok(wish) => fork(thread, number, &wish),
    }
}

fn share_address_space(parent: &'static Thread, number: u32, wish: &Wish) -> i64 {
    let turn = &control().turn;
    let Some(slot) = turn.vacant_slots().find(|&slot| !Thread::in_slot(slot).record.is_awaited.get()) else {
        return error::AGAIN;
    };
    let child = Thread::in_slot(slot);
    turn.occupy(slot);
    child.seat().signal_mask.store(parent.seat().signal_mask.load(Relaxed), Relaxed);
    control().spawning.store(slot.0, SeqCst);
    let stack = address_of(child) - 8;
    memory::store(stack, &(stub_thread_start as *const () as u64).to_le_bytes());

    let tid = wish.submit(parent, number, stack);
    if failed(tid) {
        turn.vacate(slot, wake);
        return tid;
    }
    child.record.slice.set(0);
    child.record.blocks_in_writes.set(false);
    child.record.own_lineage.set(!wish.has(FILES) || parent.record.own_lineage.get());
    child.record.lineage.iter().zip(descriptors::lineage(parent)).for_each(|(own, given)| own.set(given.get()));
    wish.equip(parent, child);
    wish.note_tid(child, tid as u32);
    wish.log_parent_outputs();
    // The child is in line from now on, however long the kernel takes to start it.
    turn.enqueue(slot);
    if wish.has(VFORK) {
        child.record.is_awaited.set(true);
        turns::without(parent, || {
            while child.seat().life.load(SeqCst) == life::LIVE {
                sleep_on(&child.seat().life, life::LIVE, None);
            }
        });
        child.record.is_awaited.set(false);
    }
    tid
}

pub extern "C" fn thread_start(thread: &'static Thread) {
    learn_ids(thread);
    turns::await_first(thread);
}

fn fork(thread: &'static Thread, number: u32, wish: &Wish) -> i64 {
    if wish.has(FILES) {
        process().descriptors.is_shared.set(true);
    }
    let pid = wish.submit(thread, number, 0);
    if pid != 0 {
        if !failed(pid) {
            wish.log_parent_outputs();
        }
        return pid;
    }
    request(Request::Attach, []);
    let slots_of_parent = control().turn.slots_used.load(Relaxed);
    (0..slots_of_parent).for_each(|slot| Thread::in_slot(stub_abi::Slot(slot)).record.scratch.forget());
    process().futexes.clear();
    process().announced.set(None);
    process().unlogged_outputs.set(0);
    descriptors::adopt(thread);
    learn_ids(thread);
    turns::assume(thread);
    if wish.stack != 0 || wish.has(SETTLS) {
        wish.equip(thread, thread);
    }
    wish.note_tid(thread, thread.record.tid.get());
    0
}

pub fn learn_ids(thread: &Thread) {
    thread.record.pid.set(own_call(nr::GETPID, []) as u32);
    thread.record.tid.set(own_call(nr::GETTID, []) as u32);
}
