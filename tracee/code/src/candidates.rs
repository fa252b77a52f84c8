//! The search for bytes that could be an interesting instruction, without decoding.

use memchr::memmem::find_iter;

/// The offsets of the opcodes that could be `syscall`.
pub fn syscalls(code: &[u8]) -> impl Iterator<Item = usize> {
    find_iter(code, b"\x0f\x05")
}

/// The offsets of the opcodes that could be a special instruction, in no order.
pub fn specials(code: &[u8]) -> impl Iterator<Item = usize> {
    const CPUID: &[u8] = b"\x0f\xa2";
    const RDTSC: &[u8] = b"\x0f\x31";
    const RDTSCP: &[u8] = b"\x0f\x01\xf9";
    const XGETBV: &[u8] = b"\x0f\x01\xd0";
    // With a register operand, rows 6 and 7 of this group are rdrand, rdseed and rdpid.
    const GROUP_9: &[u8] = b"\x0f\xc7";
    const LSL: &[u8] = b"\x0f\x03";
    let with_modrm_from = |opcode, least| find_iter(code, opcode).filter(move |at| code.get(at + 2) >= Some(&least));
    let fixed = [CPUID, RDTSC, RDTSCP, XGETBV].into_iter().flat_map(|opcode| find_iter(code, opcode));
    fixed.chain(with_modrm_from(GROUP_9, 0xf0)).chain(with_modrm_from(LSL, 0xc0))
}

/// What could be a near call or branch: its offset, and its target's, which wraps if it lies before `code`.
pub fn branches(code: &[u8]) -> impl Iterator<Item = (u64, u64)> {
    let conditional =
        memchr::memchr_iter(0x0f, code).map(|at| at + 1).filter(|&at| matches!(code.get(at), Some(0x80..=0x8f)));
    memchr::memchr2_iter(0xe8, 0xe9, code).chain(conditional).filter_map(|at| {
        let distance = i32::from_le_bytes(*code[at + 1..].first_chunk()?);
        Some((at as u64, (at as u64 + 5).wrapping_add_signed(distance.into())))
    })
}

/// Whether `code` is free of special instructions, wherever it is entered. `syscall` does not count.
pub fn is_plain(code: &[u8]) -> bool {
    specials(code).next().is_none()
}
