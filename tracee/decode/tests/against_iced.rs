//! Whatever iced-x86 accepts must get the same length here, and no claim that it contradicts.

use iced_x86::{Decoder, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, RflagsBits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use x86_decode::{FlagUse, Kind, MemoryUse, Problem, decode};

const ADDRESS: u64 = 0x5555_0000_1000;
const ARITHMETIC: u32 =
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::CF | RflagsBits::PF;

fn compare(code: &[u8]) {
    let theirs = Decoder::with_ip(64, code, ADDRESS, 0).decode();
    let ours = match decode(code) {
        _ if theirs.is_invalid() || theirs.is_privileged() => return,
        Ok(ours) => ours,
        Err(problem) => {
            return assert_eq!((problem, theirs.encoding()), (Problem::Unknown, iced_x86::EncodingKind::XOP));
        }
    };
    let (kind, what) = (ours.kind(), format_args!("{:?} {:02x?}", theirs.code(), &code[..theirs.len()]));
    if kind == Kind::Unsupported {
        return assert_ne!(theirs.flow_control(), FlowControl::Next, "{what}");
    }
    assert_eq!(ours.bytes.len(), theirs.len(), "{what}");
    let relative =
        ours.relative_operand(ADDRESS).map(|at| if ours.prefixes.address_size { at as u32 as u64 } else { at });
    if theirs.mnemonic() != Mnemonic::Nop {
        assert_eq!(relative, theirs.is_ip_rel_memory_operand().then(|| theirs.ip_rel_memory_address()), "{what}");
    }
    check_kind(&ours, &theirs);
    check_memory_use(&ours, &theirs);
    if kind == Kind::Plain {
        let used = ours.flag_use();
        assert!(used == FlagUse::MayRead || theirs.rflags_read() & ARITHMETIC == 0, "{what}");
        assert!(used != FlagUse::Overwrites || theirs.rflags_modified() & ARITHMETIC == ARITHMETIC, "{what}");
        let is_store = |access| !matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess);
        let stores =
            InstructionInfoFactory::new().info(&theirs).used_memory().iter().any(|used| is_store(used.access()));
        assert!(ours.may_store() || !stores, "{what}");
    }
}

fn check_kind(ours: &x86_decode::Instruction, theirs: &iced_x86::Instruction) {
    use Mnemonic::*;
    let is_right = match (ours.kind(), theirs.flow_control()) {
        (Kind::Jump, FlowControl::UnconditionalBranch)
        | (Kind::Branch(_) | Kind::ShortBranch, FlowControl::ConditionalBranch)
        | (Kind::Call, FlowControl::Call) => {
            theirs.next_ip().wrapping_add_signed(ours.immediate()) == theirs.near_branch_target()
        }
        (Kind::IndirectJump, FlowControl::IndirectBranch)
        | (Kind::IndirectCall, FlowControl::IndirectCall)
        | (Kind::Return, FlowControl::Return)
        | (Kind::Undefined, FlowControl::Exception) => true,
        (Kind::Pause, _) => theirs.mnemonic() == Pause,
        (Kind::Syscall, _) => theirs.mnemonic() == Syscall,
        (Kind::Special(special), _) => special.mnemonic() == format!("{:?}", theirs.mnemonic()).to_lowercase(),
        (Kind::Plain, FlowControl::Next | FlowControl::Interrupt) => {
            !matches!(theirs.mnemonic(), Cpuid | Rdtsc | Rdtscp | Xgetbv | Rdrand | Rdseed | Rdpid)
        }
        // Calls to a hypervisor and the like, which fault, and the ends of transactions that never began.
        (Kind::Plain, _) => {
            (ours.map, ours.opcode) == (1, 1) || theirs.mnemonic() == Xabort || theirs.mnemonic() == Rsm
        }
        _ => false,
    };
    assert!(is_right, "{:?} is {:?}", theirs.code(), ours.kind());
}

fn check_memory_use(ours: &x86_decode::Instruction, theirs: &iced_x86::Instruction) {
    let mut factory = InstructionInfoFactory::new();
    let used: Vec<_> =
        factory.info(theirs).used_memory().iter().filter(|used| used.access() != OpAccess::NoMemAccess).collect();
    let is_right = match (ours.memory_use(), &used[..]) {
        (MemoryUse::Complex, _) | (_, []) => true,
        (MemoryUse::Stack, [only]) => only.base() == iced_x86::Register::RSP && only.memory_size().size() <= 8,
        (MemoryUse::Operand, [only]) => (1..=64).contains(&only.memory_size().size()) && only.vsib_size() == 0,
        _ => false,
    };
    assert!(is_right, "{:?} uses {used:?}", theirs.code());
}

#[test]
fn every_opcode_with_every_kind_of_operand() {
    let escapes: [&[u8]; _] =
        [&[], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a], &[0xc5, 0xf8], &[0xc4, 0xe2, 0x79], &[0x62, 0xf1, 0x7d, 0x48]];
    let prefixes: [&[u8]; _] = [&[], &[0x66], &[0x67], &[0xf2], &[0xf3], &[0x49], &[0x66, 0x48], &[0x48, 0x66]];
    for (escape, prefix) in escapes.iter().flat_map(|escape| prefixes.map(|prefix| (escape, prefix))) {
        for opcode in 0..=u8::MAX {
            for modrm in [0x00, 0x04, 0x05, 0x44, 0x80, 0xc0, 0xc1]
                .into_iter()
                .flat_map(|form| (0..8).map(move |reg| form | reg << 3))
            {
                compare(&[prefix, escape, &[opcode, modrm], &[0x25; 13]].concat());
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 50_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn random_bytes(first in prop_oneof![Just(0x62), Just(0xc4), Just(0xc5), Just(0x0f), any::<u8>()], rest: [u8; 16]) {
        compare(&[&[first], &rest[..]].concat());
    }

    #[test]
    fn a_part_of_an_instruction_is_cut_short(code: [u8; 15]) {
        if let Ok(whole) = decode(&code) {
            prop_assert_eq!(decode(&code[..whole.bytes.len() - 1]).err(), Some(Problem::CutShort));
        }
    }
}
