//! What one decoded instruction means for patching.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use trace_record::{Destination, Special};

/// The length of `jmp rel32`, and so of the shortest instruction that one can replace.
pub const JUMP_LENGTH: usize = 5;

pub fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

/// None unless `code` consists of whole, valid instructions.
pub fn decode_exactly(code: &[u8], address: u64) -> Option<Vec<Instruction>> {
    decode(code, address).map(|instruction| (!instruction.is_invalid()).then_some(instruction)).collect()
}

pub fn special(instruction: &Instruction) -> Option<Special> {
    let destination = || {
        let register = instruction.op0_register();
        Destination { register: register.number() as u8, bytes: register.size() as u8 }
    };
    Some(match instruction.mnemonic() {
        Mnemonic::Cpuid => Special::Cpuid,
        Mnemonic::Rdtsc => Special::Rdtsc,
        Mnemonic::Rdtscp => Special::Rdtscp,
        Mnemonic::Xgetbv => Special::Xgetbv,
        Mnemonic::Rdrand => Special::Rdrand(destination()),
        Mnemonic::Rdseed => Special::Rdseed(destination()),
        Mnemonic::Rdpid => Special::Rdpid(destination()),
        Mnemonic::Lsl if instruction.op1_kind() == OpKind::Register => {
            Special::Lsl(destination(), instruction.op1_register().number() as u8)
        }
        _ => return None,
    })
}

pub fn is_syscall(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Syscall
}

pub fn is_site(instruction: &Instruction) -> bool {
    is_syscall(instruction) || special(instruction).is_some()
}

/// Whether it does the same in a trampoline, once its relative operand is adjusted.
pub fn is_movable(instruction: &Instruction) -> bool {
    let stays_in_line = instruction.flow_control() == FlowControl::Next || instruction.is_jcc_short_or_near();
    stays_in_line && !is_site(instruction) && instruction.memory_base() != Register::EIP
}

/// Whether a jump may overwrite it. It must not fault in the trampoline, since its old place is gone.
pub fn is_harmless(instruction: &Instruction) -> bool {
    use Mnemonic::{Add, And, Lfence, Mov, Movzx, Nop, Or, Sal, Setb, Shl, Shr, Sub, Test, Xor};
    let touches_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
    let is_simple = matches!(
        instruction.mnemonic(),
        Add | And | Lfence | Mov | Movzx | Nop | Or | Sal | Setb | Shl | Shr | Sub | Test | Xor
    );
    is_simple && !touches_memory
}

/// Whether it hands control to a function or the kernel, which need not come back.
pub fn is_call(instruction: &Instruction) -> bool {
    matches!(instruction.flow_control(), FlowControl::Call | FlowControl::IndirectCall)
}

/// Whether what follows it can be padding or data.
pub fn ends_run(instruction: &Instruction) -> bool {
    use FlowControl::{Exception, IndirectBranch, Return, UnconditionalBranch};
    matches!(instruction.flow_control(), UnconditionalBranch | IndirectBranch | Return | Exception)
        || matches!(instruction.mnemonic(), Mnemonic::Hlt | Mnemonic::Int3)
}

pub fn branch_target(instruction: &Instruction) -> Option<u64> {
    Some(instruction.near_branch_target()).filter(|&target| target != 0)
}
