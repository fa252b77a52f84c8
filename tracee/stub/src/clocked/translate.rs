//! Translates one block: the instructions from an address up to the first that never goes on to the next.
//!
//! Nearly all are copied. The program's registers stay in the processor's, and its stack holds its own addresses.

use super::assembler::{Assembler, EQUAL, JUMP_LENGTH, RAX, RCX, gate, link};
use super::blocks::{self, Arrival};
use super::exits::{Exit, Purpose};
use super::{cache, counter, engine, indirect, source, unsupported, watch};
use crate::kernel::address_of;
use crate::memory;
use core::mem::offset_of;
use stub_abi::Mark;
use stub_abi::layout::{CODE, SPILLED, Symbols};
use x86_decode::{Instruction, Kind, MAX_LENGTH, decode};

const LEA: u8 = 0x8d;
const ADDRESS_SIZE: u8 = 0x67;
/// rsi, rdi and rbp: no instruction with a memory operand uses them without naming them.
const SPARE_BASES: [u8; 3] = [6, 7, 5];

pub struct Translation {
    pub code: u32,
    pub source_length: u16,
    pub checks_itself: bool,
}

struct Translator {
    code: Assembler,
    pc: u64,
    /// Whether the latest mark holds for an instruction that is copied next.
    is_in_step: bool,
    /// The block's own first address, and its code if that ticks.
    own: (u64, Option<u32>),
    /// The distance in its latest unconditional jump.
    last_jump: u32,
}

/// None if the processor could not fetch the instruction at `pc`. `from` is the exit that leads here.
pub fn block(pc: u64, arrival: Arrival, from: Option<Purpose>) -> Option<Translation> {
    let (source, checks_itself) = source::fetch(pc)?;
    let may_spoil_flags = !arrival.ticks() || !checks_itself && source::overwrites_flags(source);
    let cache = &engine().cache;
    // Blocks are made in the order in which they first run, so many can take the place of the jump that leads to them.
    let follows_on =
        may_spoil_flags && matches!(from, Some(Purpose::Link { field, .. }) if field == cache.last_jump.get());
    let start = cache.code.get() - if follows_on { JUMP_LENGTH } else { 0 };
    let mut translator =
        Translator { code: Assembler::at(start), pc, is_in_step: false, own: (pc, None), last_jump: 0 };
    // The successor of an indirect block is found through the comparison of the first.
    let code = translator.begin(arrival, arrival == Arrival::Indirect && from.is_none(), may_spoil_flags);
    let (mut rest, mut checked) = (source, 0);
    loop {
        let decoded = decode(rest);
        let kind = decoded.as_ref().map_or(Kind::Unsupported, Instruction::kind);
        let (Ok(instruction), false) = (&decoded, kind == Kind::Unsupported) else {
            if rest.len() == source.len() {
                unsupported(pc);
            }
            translator.go_to(None, translator.pc, Arrival::Plain);
            break;
        };
        if checks_itself && checked == 0 {
            checked = source::emit_check(&mut translator.code, translator.pc, rest);
            translator.is_in_step = false;
        }
        let is_watched = watch::is_active() && (arrival != Arrival::PastWatch || translator.pc != pc);
        let length = instruction.bytes.len();
        (rest, checked) = (&rest[length..], checked.saturating_sub(length));
        if is_watched {
            translator.is_in_step = false;
            if !watch::instrument(&mut translator.code, instruction, translator.pc) {
                break;
            }
        }
        if !translator.instruction(instruction, kind) {
            break;
        }
    }
    cache.code.set(translator.code.here());
    // The block must keep room for the jump that suspends it.
    let is_spare = translator.last_jump + 4 == cache.code.get() && translator.last_jump > code + JUMP_LENGTH;
    cache.last_jump.set(if is_spare { translator.last_jump } else { 0 });
    Some(Translation { code, source_length: (source.len() - rest.len()) as u16, checks_itself })
}

impl Translator {
    /// Returns the block's entry.
    fn begin(&mut self, arrival: Arrival, has_comparison: bool, may_spoil_flags: bool) -> u32 {
        let code = &mut self.code;
        if !arrival.ticks() {
            return code.here();
        }
        let countdown = counter::assign();
        if has_comparison {
            indirect::compare(code, self.pc);
        }
        let mut entry = code.here();
        if may_spoil_flags {
            if arrival == Arrival::Indirect {
                code.load(RAX, SPILLED);
            }
            code.decrement(countdown);
            code.branch(EQUAL, Exit::make(self.pc, Purpose::Expired));
        } else if arrival == Arrival::Indirect {
            code.decrement(countdown);
            code.branch(EQUAL, Exit::make_after(indirect::restore, self.pc, Purpose::Expired));
            indirect::restore(code);
        } else {
            // `jrcxz` does not reach far.
            let expired = code.here();
            code.jump(Exit::make_after(|code| code.load(RCX, SPILLED), self.pc, Purpose::Expired));
            entry = code.here();
            code.store(SPILLED, RCX);
            code.decrement_through_rcx(countdown);
            code.branch_if_rcx_is_zero(expired);
            code.load(RCX, SPILLED);
        }
        self.own.1 = Some(entry).filter(|_| arrival == Arrival::Ticking);
        entry
    }

    /// Returns whether the block goes on.
    #[inline(always)]
    fn instruction(&mut self, instruction: &Instruction, kind: Kind) -> bool {
        let next = self.pc + instruction.bytes.len() as u64;
        let target = || next.wrapping_add_signed(instruction.immediate());
        let arrival = if target() <= self.pc { Arrival::Ticking } else { Arrival::Plain };
        match kind {
            Kind::Plain | Kind::Undefined | Kind::Unsupported => self.copy(instruction),
            Kind::Pause => {
                self.code.store_constant(address_of(&engine().has_paused), 1);
                self.is_in_step = false;
            }
            Kind::Jump => self.go_to(None, target(), arrival),
            Kind::Branch(condition) => self.go_to(Some(condition), target(), arrival),
            Kind::ShortBranch => {
                const SKIP_LENGTH: u8 = 2;
                self.code.put(&instruction.bytes[..instruction.immediate_at.into()]);
                self.code.put(&[SKIP_LENGTH]);
                self.code.skip(JUMP_LENGTH as u8);
                self.go_to(None, target(), arrival);
            }
            Kind::Call => {
                self.push(next, Mark::EXPANDED);
                self.go_to(None, target(), arrival);
            }
            Kind::IndirectJump | Kind::IndirectCall | Kind::Return => self.branch_indirectly(instruction, next),
            Kind::Syscall => self.code.enter_stub_for_call(next),
            Kind::Special(special) => _ = self.code.jump(Exit::make(next, Purpose::Special(special))),
        }
        self.pc = next;
        if kind == Kind::Undefined {
            // A block must have room for the jump that suspends it.
            self.go_to(None, next, Arrival::Plain);
        }
        matches!(kind, Kind::Plain | Kind::Pause | Kind::Branch(_) | Kind::ShortBranch)
    }

    #[inline(always)]
    fn copy(&mut self, instruction: &Instruction) {
        let relative = instruction.relative_operand(self.pc).zip(instruction.modrm_at);
        let end = u64::from(self.code.here()) + instruction.bytes.len() as u64;
        let distance = |operand: u64| i32::try_from(operand.wrapping_sub(end) as i64);
        if let Some((operand, modrm_at)) = relative.filter(|&(operand, _)| distance(operand).is_err()) {
            return self.copy_with_far_operand(instruction, operand, modrm_at.into());
        }
        if !self.is_in_step {
            self.mark(Mark::COPIED);
            self.is_in_step = true;
        }
        let start = self.code.here();
        self.code.put(instruction.bytes);
        if let Some((operand, modrm_at)) = relative {
            memory::store((start + u32::from(modrm_at) + 1).into(), &(operand.wrapping_sub(end) as u32).to_le_bytes());
        }
    }

    /// The cache is out of reach of most of the address space, so the operand's address goes through a register.
    fn copy_with_far_operand(&mut self, instruction: &Instruction, operand: u64, modrm_at: usize) {
        const REX_R_AND_W: [u8; 2] = [4, 8];
        let [extends_register, is_wide] = REX_R_AND_W.map(|bit| instruction.rex() & bit != 0);
        self.is_in_step = false;
        if (instruction.map, instruction.opcode) == (0, LEA) && is_wide && !instruction.prefixes.address_size {
            return self.code.set(instruction.reg_field() | u8::from(extends_register) << 3, operand);
        }
        let is_named =
            |register: &u8| *register == instruction.reg_field() || Some(*register) == instruction.extra_register();
        let base = SPARE_BASES.into_iter().find(|register| !is_named(register)).unwrap_or(SPARE_BASES[0]);
        let mut bytes = [0; MAX_LENGTH];
        let bytes = &mut bytes[..instruction.bytes.len()];
        bytes.copy_from_slice(instruction.bytes);
        // [base + 0], with a displacement of the same four bytes.
        bytes[modrm_at] = 2 << 6 | instruction.reg_field() << 3 | base;
        bytes[modrm_at + 1..][..4].fill(0);
        if let Some((at, bit, is_set)) = instruction.base_extension() {
            bytes[at] = if is_set { bytes[at] | bit } else { bytes[at] & !bit };
        }
        self.code.store(SPILLED, base);
        self.code.set(base, operand);
        self.mark(base.into());
        self.code.put(bytes);
        self.code.load(base, SPILLED);
    }

    fn push(&mut self, value: u64, how: u32) {
        self.mark(how);
        match i32::try_from(value as i64) {
            Ok(small) => self.code.push_constant(small),
            Err(_) => self.code.push_from(cache::literal(value)),
        }
    }

    fn go_to(&mut self, condition: Option<u8>, pc: u64, arrival: Arrival) {
        let ticks = arrival == Arrival::Ticking;
        let known = self.own.1.filter(|_| ticks && pc == self.own.0).or_else(|| blocks::find(pc, arrival));
        let field = match condition {
            Some(condition) => self.code.branch(condition, 0),
            None => self.code.jump(0),
        };
        self.last_jump = if condition.is_none() { field } else { 0 };
        link(field, known.unwrap_or_else(|| Exit::make(pc, Purpose::Link { arrival, field })));
        self.is_in_step = false;
    }

    fn branch_indirectly(&mut self, instruction: &Instruction, next: u64) {
        if let Some(offset) = gate_of(instruction) {
            self.code.jump(gate(offset));
            return;
        }
        self.mark(Mark::EXPANDED);
        self.code.store(SPILLED, RAX);
        let stack_step = match instruction.kind() {
            Kind::Return => {
                let released = u32::from(instruction.immediate() as u16);
                self.code.pop_rax();
                if released != 0 {
                    self.code.move_stack(released);
                }
                8 + released as i32
            }
            Kind::IndirectCall => {
                self.load_target(instruction);
                self.push(next, RAX.into());
                -8
            }
            _ => {
                self.load_target(instruction);
                0
            }
        };
        indirect::dispatch(&mut self.code, Exit::describe(self.pc, Purpose::Indirect { stack_step }));
    }

    fn load_target(&mut self, instruction: &Instruction) {
        let relative = instruction.relative_operand(self.pc);
        if let Some(operand) = relative {
            self.code.set(RAX, operand);
            self.mark(RAX.into());
        }
        if instruction.prefixes.segment != 0 {
            self.code.put(&[instruction.prefixes.segment]);
        }
        if instruction.prefixes.address_size {
            self.code.put(&[ADDRESS_SIZE]);
        }
        match relative {
            Some(_) => self.code.follow_rax(),
            None => self.code.load_rax(instruction.rex(), instruction.memory_operand()),
        }
    }

    fn mark(&mut self, how: u32) {
        cache::mark(Mark { code: self.code.here(), how, pc: self.pc });
        self.is_in_step = false;
    }
}

/// A trampoline ends by jumping through a slot of the stub's. This is which.
fn gate_of(instruction: &Instruction) -> Option<usize> {
    const ABSOLUTE_JUMP: [u8; 3] = [0xff, 0x24, 0x25];
    let slot = u32::from_le_bytes(instruction.bytes.strip_prefix(&ABSOLUTE_JUMP)?.try_into().ok()?);
    let gates = [offset_of!(Symbols, syscall_entry), offset_of!(Symbols, general_entry)];
    gates.into_iter().find(|&offset| CODE.start + offset as u64 == slot.into())
}
