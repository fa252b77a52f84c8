//! Works out which memory an instruction is about to touch.

use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory, OpAccess, Register, UsedMemory};
use std::ops::Range;
use stub_abi::{Frame, VECTOR_AREA_SIZE};
use tracee::Tid;

const DIRECTION_FLAG: u64 = 1 << 10;

/// A masked or conditional access counts in full. One whose addresses are in a vector covers all memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub range: Range<u64>,
    pub is_write: bool,
}

pub fn of_next_instruction(tid: Tid, registers: &[u64; Frame::REGISTERS], [fs, gs]: [u64; 2]) -> Vec<Access> {
    let pc = registers[Frame::RIP];
    let instruction = Decoder::with_ip(64, &tid.instruction_at(pc), pc, DecoderOptions::NONE).decode();
    let value = |register: Register, _, _| match register {
        Register::FS => Some(fs),
        Register::GS => Some(gs),
        _ if register.is_segment_register() => Some(0),
        _ if register.is_gpr() => {
            Some(registers[register.full_register().number()] & u64::MAX >> (64 - 8 * register.size()))
        }
        _ => None,
    };
    let range = |used: &UsedMemory| {
        let Some(address) = used.virtual_address(0, value) else { return 0..u64::MAX };
        let is_repeated =
            instruction.is_string_instruction() && (instruction.has_rep_prefix() || instruction.has_repne_prefix());
        let size = if is_repeated { instruction.memory_size() } else { used.memory_size() }.size() as u64;
        let length = match (is_repeated, size) {
            (true, _) => size.saturating_mul(registers[Frame::RCX]),
            // The xsave family.
            (false, 0) => VECTOR_AREA_SIZE as u64,
            (false, _) => size,
        };
        let goes_down = is_repeated && registers[Frame::RFLAGS] & DIRECTION_FLAG != 0;
        let start = if goes_down { address.saturating_add(size).saturating_sub(length) } else { address };
        start..start.saturating_add(length)
    };
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(&instruction).used_memory().iter().filter(|used| used.access() != OpAccess::NoMemAccess);
    used.map(|used| Access {
        range: range(used),
        is_write: !matches!(used.access(), OpAccess::Read | OpAccess::CondRead),
    })
    .collect()
}
