//! Instrumentation: stops a replay at a tick, before an instruction, or before an access to memory.
//!
//! For memory the stub only rules accesses out. The tracer, which can decode operands fully, has the last word.

use super::assembler::{Assembler, RCX};
use super::blocks::tables;
use super::exits::{Exit, Purpose};
use super::{cache, engine};
use crate::kernel::{address_of, request};
use crate::state::{Thread, control};
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use stub_abi::layout::SPILLED;
use stub_abi::{Request, Watch};
use x86_decode::{Instruction, MemoryUse};

/// No instruction with a single operand touches more than this from its address on.
const WIDEST: u64 = 64;
/// EVEX multiplies a one-byte displacement by up to the size of a vector.
const COMPRESSED_REACH: u64 = 129 * WIDEST;
const FS: u8 = 0x64;

#[repr(C)]
pub struct Instruments {
    /// That of the `Watch` for which the cache was filled.
    version: Cell<u64>,
    /// Of the operand that translated code has come back about.
    address: Cell<u64>,
}

/// How far from the computed address an instruction may reach.
#[derive(Clone, Copy)]
pub enum Reach {
    Near { segment: u8, is_compressed: bool },
    Anywhere,
}

fn watch() -> &'static Watch {
    &control().clock.watch
}

/// Starts the cache afresh if other instructions or other memory are to be watched.
#[inline]
pub fn catch_up() {
    let version = watch().version.load(Relaxed);
    if engine().instruments.version.replace(version) != version {
        cache::clear();
    }
}

/// Marks the low 16 bits of every address from which an access could reach watched memory.
pub fn fill_filter() {
    for range in control().watched_ranges() {
        for address in (range.start.saturating_sub(WIDEST)..range.end).take(1 << 16) {
            tables().is_suspect[address as u16 as usize].set(true);
        }
    }
}

/// After how many ticks since the last position the tracer wants a stop.
pub fn wanted_ticks() -> Option<u64> {
    (watch().event.load(Relaxed) == control().positions.load(Relaxed) + 1).then(|| watch().ticks.load(Relaxed))
}

pub fn stop(thread: &Thread, ticks: u64, is_at_instruction: bool) {
    let [fs, gs] = thread.replay.segments();
    request(Request::Stop, [address_of(thread), ticks, is_at_instruction.into(), fs, gs]);
    catch_up();
}

pub fn may_touch_watched(thread: &Thread, reach: Reach) -> bool {
    let Reach::Near { segment, is_compressed } = reach else { return true };
    let base = if segment == 0 { 0 } else { thread.replay.segments()[usize::from(segment != FS)] };
    let (address, slack) =
        (engine().instruments.address.get().wrapping_add(base), u64::from(is_compressed) * COMPRESSED_REACH);
    control()
        .watched_ranges()
        .any(|range| address.saturating_sub(slack) < range.end && address.saturating_add(slack + WIDEST) > range.start)
}

#[inline(always)]
pub fn is_active() -> bool {
    engine().instruments.version.get() != 0
}

/// Emits what comes before the instruction at `pc`. Returns false if that always leaves the block.
pub fn instrument(code: &mut Assembler, instruction: &Instruction, pc: u64) -> bool {
    let used = if control().watched_ranges().next().is_some() { instruction.memory_use() } else { MemoryUse::None };
    if used == MemoryUse::Complex || control().watched_addresses().any(|address| address == pc) {
        code.jump(Exit::make(pc, Purpose::Watched(Reach::Anywhere)));
        return false;
    }
    if used == MemoryUse::None {
        return true;
    }
    code.store(SPILLED, RCX);
    match (used, instruction.relative_operand(pc)) {
        (MemoryUse::Stack, _) => code.address_below_stack_to_rcx(),
        (_, Some(operand)) => code.set(RCX, operand),
        _ => code.address_to_rcx(instruction.address_extension(), instruction.memory_operand()),
    }
    code.store(address_of(&engine().instruments.address), RCX);
    let (segment, is_compressed) =
        (if used == MemoryUse::Stack { 0 } else { instruction.prefixes.segment }, instruction.is_compressed());
    let exit =
        Exit::make_after(|code| code.load(RCX, SPILLED), pc, Purpose::Watched(Reach::Near { segment, is_compressed }));
    if segment != 0 || is_compressed {
        code.jump(exit);
        return false;
    }
    code.look_up_cx(address_of(&tables().is_suspect) as u32);
    let if_clear = code.branch_if_rcx_is_zero(code.here());
    code.jump(exit);
    Assembler::at(if_clear).branch_if_rcx_is_zero(code.here());
    code.load(RCX, SPILLED);
    true
}
