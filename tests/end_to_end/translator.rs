//! Generated sequences of instructions must leave the same registers, flags and memory, translated or not.

use crate::sandbox::{Sandbox, recording};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// r14 counts loops, and r15 holds addresses, which differ from run to run.
const REGISTERS: [&str; 13] = ["rax", "rcx", "rdx", "rbx", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13"];
const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

/// R and S stand for registers, M for memory, N for a number and CC for a condition.
const SIMPLE: &[&str] = &[
    "add R, S",
    "adc R, M",
    "sbb M, R",
    "sub qword ptr M, N",
    "cmp R, S",
    "test R, N",
    "and R, M",
    "xor M, R",
    "neg R",
    "inc R",
    "dec qword ptr M",
    "not R",
    "mov R, M",
    "mov M, R",
    "mov dword ptr M, N",
    "movzx R, byte ptr M",
    "lea R, [S + N]",
    "shl R, cl",
    "rcl R, 1",
    "imul R, M, N",
    "mul qword ptr M",
    "xchg M, R",
    "lock xadd M, R",
    "lock cmpxchg M, R",
    "setCC byte ptr M",
    "cmovCC R, M",
    "mov M, ah",
    "add dh, M",
    "bt qword ptr M, 5",
    "cmc",
    "lahf",
    "push qword ptr M; pop R",
    "pushfq; pop qword ptr M",
    "movups xmm6, M; paddd xmm7, xmm6; movups M, xmm7",
    "pextrb M, xmm7, 3",
    "vpaddq ymm6, ymm7, M; vmovq R, xmm6",
    "andn R, S, M",
    "mulx R, S, M",
    "lea r15, M; mov R, [r15]",
    "fild qword ptr M; fistp qword ptr M",
    "lea rsi, [rip + data]; lea rdi, M; mov ecx, 9; rep movsb; mov esi, 0; mov edi, 0",
];

/// BODY stands for more instructions, and L and K for labels of their own.
const CONTROL: &[&str] = &[
    "jCC L; BODY; L:",
    "jmp K; L: BODY; jmp L_end; K: jmp L; L_end:",
    "jmp K; L: BODY; jmp L_end; K: jCC L; L_end:",
    "push r14; mov r14d, 3; L: BODY; dec r14; jnz L; pop r14",
    "mov ecx, 2; K: push rcx; BODY; pop rcx; jmp L_end; L: jmp K; L_end: loop L",
    "jrcxz K; jmp L_end; K: jmp L; L_end: BODY; L:",
    "call L; jmp K; L: BODY; ret; K:",
    "jmp K; L: BODY; ret 8; K: push R; call L",
    "lea r15, [rip + L]; jmp r15; BODY; L:",
    "jmp K; L: BODY; ret; K: lea r15, [rip + L]; call r15",
    "jmp K; L: BODY; ret; K: call [rip + L_pointer]; .data; L_pointer: .quad L; .previous",
    "lea r15, [rip + L]; push r15; call [rsp]; lea rsp, [rsp + 8]; jmp K; L: BODY; ret; K:",
];

fn fill(template: impl Strategy<Value = &'static str>) -> impl Strategy<Value = String> {
    let operands = (select(&REGISTERS), select(&REGISTERS), 0..200u32, any::<i32>(), select(&CONDITIONS));
    (template, operands).prop_map(|(template, (r, s, offset, number, condition))| {
        let text = template.replace("CC", condition).replace('R', r).replace('S', s);
        text.replace('N', &(number >> (offset % 32)).to_string()).replace('M', &format!("[rip + data + {offset}]"))
    })
}

fn sequence() -> impl Strategy<Value = String> {
    let is_possible = |text: &&str| {
        is_x86_feature_detected!("bmi2") || !["vp", "andn", "mulx"].iter().any(|name| text.starts_with(name))
    };
    let simple: Vec<_> = SIMPLE.iter().copied().filter(is_possible).collect();
    fill(select(simple)).prop_recursive(4, 30, 6, |inner| {
        let parts = (fill(select(CONTROL)), vec(inner.clone(), 0..4), vec(inner, 0..3), any::<u64>());
        parts.prop_map(|(control, body, after, label)| {
            let control = control.replace('L', &format!("l{label}")).replace('K', &format!("k{label}"));
            format!("{}; {}", control.replace("BODY", &body.join("; ")), after.join("; "))
        })
    })
}

fn assembly(sequences: &[String], rights: &str) -> String {
    let each = |line: fn(&str, usize) -> String| {
        REGISTERS.iter().zip(0..).map(|(name, at)| line(name, at) + "\n").collect::<String>()
    };
    let load = each(|name, at| format!("mov {name}, [rip + state + 8 * {at}]"));
    let store = each(|name, at| format!("mov [rip + state + 8 * {at}], {name}"));
    let mut text = format!(".intel_syntax noprefix; .section .note.GNU-stack; .section .sequences, \"{rights}\"\n");
    for (number, sequence) in sequences.iter().enumerate() {
        text += &format!(
            "sequence{number}: .irp r, rbx, rbp, r12, r13, r14, r15; push \\r; .endr
            xor r14d, r14d; vzeroall; {load} cmp rax, rbx
            {sequence}
            pushfq; pop qword ptr [rip + state + 8 * 13]; {store} movups [rip + state + 8 * 14], xmm7
            .irp r, r15, r14, r13, r12, rbp, rbx; pop \\r; .endr; ret\n"
        );
    }
    let table: String = (0..sequences.len()).map(|number| format!(".quad sequence{number}\n")).collect();
    text + ".data; .globl sequences; sequences:\n" + &table + ".quad 0\n"
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 0, ..Default::default()
    })]

    /// Code at a low address is within reach of its translation, and writable code has to check itself.
    #[test]
    fn translated_code_does_what_the_processor_does(sequences in vec(sequence(), 400)) {
        for (linking, rights) in [("-pie", "ax"), ("-no-pie", "ax"), ("-pie", "awx")] {
            let sandbox = Sandbox::new();
            std::fs::write(sandbox.work().join("generated.s"), assembly(&sequences, rights)).unwrap();
            sandbox.compile("tests/programs/sequences.c", &["generated.s", linking]);
            let native = sandbox.run(&["./program"]).success();
            // The short slice has the thread leave the cache at nearly every tick.
            for slice in ["1000000", "3"] {
                let translated = sandbox.run(&recording(&["--engine", "clocked", "--time-slice", slice], &["./program"])).success();
                assert_eq!(translated.lines().count(), sequences.len());
                for ((ours, theirs), sequence) in translated.lines().zip(native.lines()).zip(&sequences) {
                    assert_eq!(ours, theirs, "{linking} {rights}: {sequence}");
                }
                std::fs::remove_dir_all(sandbox.trace()).unwrap();
            }
        }
    }
}
