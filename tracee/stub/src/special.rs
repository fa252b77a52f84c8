//! Instructions whose results a recording must store.

use crate::state::Thread;
use crate::vectors;
use core::arch::asm;
use core::arch::x86_64::__cpuid_count;
use stub_abi::Frame;
use trace_record::{Destination, Special};

const CARRY: u64 = 1;
const ZERO: u64 = 1 << 6;
pub const ARITHMETIC_FLAGS: u64 = 0x8d5;

/// Runs the instruction, and returns the values of its `Record::Instruction`.
pub fn execute(thread: &Thread, special: Special) -> [u64; 4] {
    let (mut a, mut c, mut d) = (thread.register(Frame::RAX), thread.register(Frame::RCX), 0u64);
    let mut has_succeeded = 0u8;
    // SAFETY: each writes only the registers named, and faults only where the program's own instruction would.
    unsafe {
        match special {
            Special::Cpuid => return features(a as u32, c as u32).map(u64::from),
            Special::Rdtsc => asm!("rdtsc", out("rax") a, out("rdx") d),
            Special::Rdtscp => asm!("rdtscp", out("rax") a, out("rdx") d, out("rcx") c),
            Special::Xgetbv => asm!("xgetbv", out("rax") a, out("rdx") d, in("rcx") c),
            Special::Rdrand(_) => asm!("rdrand {}", "setc {}", out(reg) a, out(reg_byte) has_succeeded),
            Special::Rdseed(_) => asm!("rdseed {}", "setc {}", out(reg) a, out(reg_byte) has_succeeded),
            Special::Lsl(_, selector) => {
                asm!("lsl {:e}, {:e}", "setz {}", inout(reg) a, in(reg) thread.register(usize::from(selector % 16)), out(reg_byte) has_succeeded);
            }
            Special::Rdpid(_) => asm!("rdpid {}", out(reg) a),
        }
    }
    match special {
        Special::Rdtsc => [a, 0, 0, d],
        Special::Rdtscp => [a, 0, c, d],
        Special::Xgetbv => [a & u64::from(vectors::COMPONENTS), 0, 0, 0],
        _ => [a, has_succeeded.into(), 0, 0],
    }
}

pub fn apply(thread: &Thread, special: Special, values: [u64; 4]) {
    let set = |index: usize, value| thread.registers[index].set(value);
    let [a, b, c, d] = values;
    let write = |to: Destination| {
        let index = usize::from(to.register % 16);
        match to.bytes {
            2 => set(index, thread.register(index) & !0xffff | a & 0xffff),
            4 => set(index, a & 0xffff_ffff),
            _ => set(index, a),
        }
    };
    let set_flags = |changed: u64, value: u64| set(Frame::RFLAGS, thread.register(Frame::RFLAGS) & !changed | value);
    match special {
        Special::Rdrand(to) | Special::Rdseed(to) => {
            write(to);
            set_flags(ARITHMETIC_FLAGS, b & CARRY);
        }
        Special::Rdpid(to) => write(to),
        Special::Lsl(..) if b == 0 => set_flags(ZERO, 0),
        Special::Lsl(to, _) => {
            write(to);
            set_flags(ZERO, ZERO);
        }
        _ => {
            set(Frame::RAX, a);
            set(Frame::RDX, d);
            if matches!(special, Special::Cpuid | Special::Rdtscp) {
                set(Frame::RCX, c);
            }
            if special == Special::Cpuid {
                set(Frame::RBX, b);
            }
        }
    }
}

/// `cpuid`, without the features whose effects differ from run to run or whose state traces don't hold.
fn features(leaf: u32, subleaf: u32) -> [u32; 4] {
    const TRANSACTIONS: u32 = 1 << 4 | 1 << 11;
    const KEYS_WAITS_AND_SHADOW_STACKS: u32 = 1 << 3 | 1 << 4 | 1 << 5 | 1 << 7;
    const TILES: u32 = 1 << 22 | 1 << 24 | 1 << 25;
    // These leave out whatever the processor happens to regard as unused.
    const OPTIMISED_SAVES: u32 = 0b1111;
    let hidden = match (leaf, subleaf) {
        (7, 0) => [0, TRANSACTIONS, KEYS_WAITS_AND_SHADOW_STACKS, TILES],
        (0xd, 1) => [OPTIMISED_SAVES, 0, 0, 0],
        _ => [0; 4],
    };
    let real = __cpuid_count(leaf, subleaf);
    [real.eax & !hidden[0], real.ebx & !hidden[1], real.ecx & !hidden[2], real.edx & !hidden[3]]
}
