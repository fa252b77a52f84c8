//! Surveys and detours of small programs that gcc builds.

use code_patch::{Detour, Gates, Site, Survey, is_plain, survey};
use iced_x86::{Decoder, Instruction, Mnemonic, Register};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;
use trace_record::{Destination, Special};

const GATES: Gates = Gates { syscall_entry: 0x7000, instruction_entry: 0x7008, resume: 0x7010, instruction: 0x7018 };
const SITE: u64 = 0x7f12_3456_0000;
const TRAMPOLINE: u64 = SITE - 0x10_0000;

fn build(name: &str, source: &str, flags: &[&str]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(name), source).unwrap();
    assert!(Command::new("gcc").current_dir(&directory).arg(name).args(flags).status().unwrap().success());
    fs::read(directory.path().join("a.out")).unwrap()
}

/// A stripped program from assembly, in which `;` separates statements.
fn assemble(body: &str) -> Vec<u8> {
    let source = format!(".intel_syntax noprefix; .globl _start; _start: {body}\n");
    build("a.s", &source, &["-nostdlib", "-static", "-s", "-Wl,--eh-frame-hdr"])
}

fn plan(site: &Site) -> Detour {
    Detour::plan(&site.code, GATES).unwrap()
}

fn first_site(body: &str) -> Site {
    survey(&assemble(&format!("{body}; ret"))).unwrap().sites.remove(0)
}

fn summary(survey: &Survey) -> Vec<(&'static str, u8)> {
    survey.sites.iter().map(|site| (plan(site).special().map_or("syscall", Special::mnemonic), site.lead)).collect()
}

fn disassemble(code: &[u8], address: u64) -> Vec<Instruction> {
    Decoder::with_ip(64, code, address, 0).into_iter().collect()
}

#[test]
fn finds_every_kind_with_its_destination() {
    let file = assemble("cpuid; rdtsc; rdtscp; xgetbv; rdrand r9w; rdseed ebx; rdpid r15; syscall; ret");
    let found: Vec<_> = survey(&file).unwrap().sites.iter().map(|site| plan(site).special()).collect();
    let to = |register, bytes| Destination { register, bytes };
    use Special::*;
    let specials = [Cpuid, Rdtsc, Rdtscp, Xgetbv, Rdrand(to(9, 2)), Rdseed(to(3, 4)), Rdpid(to(15, 8))];
    assert_eq!(found, specials.map(Some).into_iter().chain([None]).collect::<Vec<_>>());
}

#[test]
fn leads_are_short_and_movable() {
    for (body, lead) in [
        ("mov edi, 1; mov eax, 39; syscall", 5),
        ("cmp byte ptr [rip + 64], 0; je 1f; xor eax, eax; syscall; 1:", 11),
        ("xor eax, eax; syscall", 0),
        ("xor r10d, r10d; mov eax, r12d; syscall", 6),
        ("xor r10d, r10d; 1: mov eax, r12d; syscall; jz 1b", 0),
        ("xor r10d, r10d; mov eax, [r12]; syscall", 0),
        ("xor r10d, r10d; 1: mov eax, r12d; syscall; ret; .skip 200; jmp 1b", 0),
        ("xor r10d, r10d; 1: mov eax, r12d; syscall; ret; .skip 200; jz 1b", 0),
        ("mov edx, 1; 1: xor r10d, r10d; mov eax, r12d; syscall; jz 1b", 6),
        ("mov eax, 39; call rbx; syscall", 0),
        ("mov eax, 39; jrcxz 1f; 1: syscall", 0),
        ("mov eax, 39; .rept 19; cld; .endr; syscall", 24),
        ("mov eax, 39; .rept 20; cld; .endr; syscall", 0),
    ] {
        assert_eq!(first_site(body).lead, lead, "{body}");
    }
    assert_eq!(summary(&survey(&assemble("mov eax, 1; cpuid; rdtsc; ret")).unwrap()), [("cpuid", 5), ("rdtsc", 0)]);
}

#[test]
fn tails_make_room_where_nothing_branches_in() {
    for (body, length) in [
        ("rdtsc; shl rdx, 32; or rax, rdx", 6),
        ("rdrand rax; setc dl", 7),
        ("rdtsc; mov [rdi], eax; mov [rsi], edx", 2),
        ("rdtsc; 1: shl rdx, 32; jnz 1b", 2),
        ("rdtsc; shl rdx, 32; jz 1f; jmp rbx; 1:", 2),
        ("rdtsc; mov eax, 39; syscall", 2),
        ("syscall; shl rdx, 32", 2),
    ] {
        let site = first_site(&format!(".cfi_startproc; {body}; ret; .cfi_endproc"));
        assert_eq!((site.code.len(), plan(&site).can_jump()), (length, length > 2), "{body}");
    }
}

#[test]
fn operands_are_ignored_and_tables_are_unvetted() {
    let file = assemble(".cfi_startproc; mov eax, 0x050fa20f; ret; .cfi_endproc; rdtsc; syscall; .ascii \"table\"");
    let table = memchr::memmem::find(&file, b"table").unwrap() as u64 - 4;
    assert_eq!(survey(&file), Some(Survey { sites: Vec::new(), unvetted: vec![table] }));
}

#[test]
fn a_table_inside_a_function_is_not_patched() {
    let found = survey(&assemble(".cfi_startproc; jmp 1f; cpuid; .byte 6; 1: rdtsc; ret; .cfi_endproc")).unwrap();
    assert_eq!((summary(&found), found.unvetted.len()), (vec![("rdtsc", 0)], 1));
}

#[test]
fn control_flow_leads_out_of_functions() {
    let empty = ".cfi_startproc; ret; .cfi_endproc";
    let tail = format!("{empty}; .cfi_startproc; mov eax, 56; .cfi_endproc; syscall; ret");
    let distant = format!("{empty}; .cfi_startproc; call 1f; ret; .cfi_endproc; {empty}; 1: rdtsc; ret");
    assert_eq!(summary(&survey(&assemble(&tail)).unwrap()), [("syscall", 0)]);
    assert_eq!(summary(&survey(&assemble(&distant)).unwrap()), [("rdtsc", 0)]);
}

#[test]
fn the_unwind_table_is_found_without_sections() {
    let mut file = assemble("ret; .cfi_startproc; cpuid; ret; .cfi_endproc");
    let section_headers_offset = 0x28..0x30;
    file[section_headers_offset].fill(0);
    assert_eq!(summary(&survey(&file).unwrap()), [("cpuid", 0)]);
}

#[test]
fn go_functions_are_known() {
    let table = ".section .gopclntab, \"a\"; 0: .long 0xfffffff1, 0x08010000; .quad 1, 0, _start, 0, 0, 0, 0, 3f - 0b
                 3: .long 1b - _start, 0, 2b - _start";
    let found = survey(&assemble(&format!("ret; 1: rdtsc; ret; 2: cpuid; {table}"))).unwrap();
    assert_eq!((summary(&found), found.unvetted.len()), (vec![("rdtsc", 0)], 1));
}

#[test]
fn a_stripped_static_program_is_fully_vetted() {
    let file = build("a.c", "int main(void) { return 0; }", &["-static", "-s"]);
    let found = survey(&file).unwrap();
    assert_eq!(found.unvetted, []);
    assert!(summary(&found).iter().any(|&(name, _)| name == "cpuid"));
    for site in &found.sites {
        assert!(file[site.offset as usize - usize::from(site.lead)..].starts_with(&site.code));
        assert_eq!(plan(site).can_jump(), site.code.len() >= 5);
    }
}

#[test]
fn plain_code_may_hold_system_calls_only() {
    assert!(is_plain(&first_site("cmpxchg8b [rax]; mov eax, 1; cmpxchg8b [rax]; syscall").code));
    assert!(!is_plain(&first_site("mov eax, 0x310f00; syscall").code));
    assert!(!is_plain(&first_site("rdseed rax").code));
}

#[test]
fn a_system_call_keeps_its_targets() {
    let site = first_site("cmp byte ptr [rip + 64], 0; je 1f; xor eax, eax; syscall; nop; 1:");
    let detour = plan(&site);
    let patched = detour.patched(SITE, Some(TRAMPOLINE)).unwrap();
    let jump = disassemble(&patched, SITE);
    assert_eq!((jump[0].near_branch_target(), jump[2].mnemonic()), (TRAMPOLINE, Mnemonic::Int3));
    assert_eq!(patched[7..], site.code[7..]);

    let moved = disassemble(&detour.trampoline(SITE, TRAMPOLINE).unwrap(), TRAMPOLINE);
    assert_eq!(moved[0].ip_rel_memory_address(), SITE + 7 + 64);
    assert_eq!((moved[1].mnemonic(), moved[1].near_branch_target()), (Mnemonic::Je, SITE + 14));
    assert_eq!((moved[3].op0_register(), moved[3].ip_rel_memory_address()), (Register::RCX, SITE + 13));
    assert_eq!((moved[4].memory_base(), moved[4].memory_displacement64()), (Register::None, 0x7000));
    assert_eq!([0, 1, 7, 13, 15].map(|at| detour.original_offset(at)), [Some(0), None, Some(7), Some(9), Some(11)]);
}

#[test]
fn a_special_instruction_traps_and_fills_the_gates() {
    let site = first_site("mov eax, 7; rdtscp");
    let detour = plan(&site);
    let trapping = detour.patched(SITE, None).unwrap();
    assert_eq!((&trapping[..5], disassemble(&trapping, SITE)[1].mnemonic()), (&site.code[..5], Mnemonic::Int3));

    let moved = disassemble(&detour.trampoline(SITE, TRAMPOLINE).unwrap(), TRAMPOLINE);
    let stores: Vec<_> = moved[1..4].iter().map(|store| (store.memory_displacement64(), store.immediate32())).collect();
    assert_eq!(stores, [(0x7010, 0x3456_0008), (0x7014, 0x7f12), (0x7018, Special::Rdtscp.to_bits())]);
    assert_eq!((moved[4].mnemonic(), moved[4].memory_displacement64()), (Mnemonic::Jmp, 0x7008));
}

#[test]
fn impossible_detours_are_refused() {
    let site = first_site("mov eax, 39; syscall");
    assert_eq!(plan(&site).patched(SITE, Some(SITE + (1 << 32))), None);
    assert_eq!(plan(&site).trampoline(SITE, SITE + (1 << 32)), None);
    assert!(Detour::plan(&site.code[..5], GATES).is_none() && Detour::plan(&site.code[..6], GATES).is_none());
    assert!(!Detour::plan(&site.code[5..], GATES).unwrap().can_jump());
    assert_eq!(survey(b"#!/bin/sh\n"), None);
}

static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let source = ".globl _start; .type _start, @function; _start: .cfi_startproc; mov $1, %eax; cpuid; call 1f; ret
                  .cfi_endproc; 1: syscall; ret; rdtsc; .section .gopclntab, \"a\"; .quad 0xfffffffb, 1, 1b, 0, 1b + 3\n";
    build("a.s", source, &["-nostdlib", "-static", "-Wl,--eh-frame-hdr,-z,noseparate-code"])
});

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_files_give_usable_sites(damage: Vec<(prop::sample::Index, u8, bool)>) {
        let mut file = SAMPLE.clone();
        for (at, byte, wide) in damage.into_iter().take(12) {
            let at = at.index(file.len() - 8);
            if wide { file[at..at + 8].fill(0xff) } else { file[at] = byte }
        }
        for site in survey(&file).unwrap_or_default().sites {
            prop_assert!(file[site.offset as usize - usize::from(site.lead)..].starts_with(&site.code));
        }
    }

    #[test]
    fn patches_of_garbage_keep_its_length(mut code in prop::collection::vec(any::<u8>(), 0..12), address: u64, away: i32) {
        code.extend(b"\x0f\x05");
        if let Some(detour) = Detour::plan(&code, GATES) {
            let trampoline = address.wrapping_add_signed(away.into());
            prop_assert!(detour.trampoline(address, trampoline).is_none() || detour.can_jump());
            prop_assert!(detour.patched(address, Some(trampoline)).is_none_or(|patched| patched.len() == code.len()));
        }
    }
}
