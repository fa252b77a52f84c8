//! Seccomp filters. They judge a call by where it comes from, which no filter library offers.

use crate::symbols;
use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
use stub_abi::layout::{CODE, REAL_VDSO};
use syscall_table::nr;

// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const SITE: u32 = 8;
const SITE_HIGH: u32 = 12;
const ARGUMENTS: u32 = 16;
const X86_64: u32 = 0xc000_003e;

/// A condition on a 32-bit field.
#[derive(Clone, Copy)]
pub struct Test {
    field: u32,
    comparison: u32,
    value: u32,
    outcome: bool,
}

impl Test {
    pub fn call(number: u32) -> Self {
        Self::equal(NUMBER, number)
    }

    /// Only the low half of the argument counts.
    pub fn argument(index: u32, value: u64) -> Self {
        Self::equal(ARGUMENTS + 8 * index, value as u32)
    }

    /// Only the low half of the address after the instruction counts.
    pub fn site(address: u64) -> Self {
        Self::equal(SITE, address as u32)
    }

    fn equal(field: u32, value: u32) -> Self {
        Self { field, comparison: BPF_JEQ, value, outcome: true }
    }

    fn site_from(address: u64) -> Self {
        Self { comparison: BPF_JGE, ..Self::site(address) }
    }

    fn negated(self) -> Self {
        Self { outcome: !self.outcome, ..self }
    }
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Verdict {
    Allow = libc::SECCOMP_RET_ALLOW,
    Stop = libc::SECCOMP_RET_TRACE,
    Absent = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
}

/// The first rule whose tests all hold decides. A call that none fits stops.
pub type Rule = (Vec<Test>, Verdict);

pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
        let mut program = Vec::new();
        for (tests, verdict) in rules.into_iter().chain([(vec![], Verdict::Stop)]) {
            for (index, test) in tests.iter().enumerate() {
                let next_rule = 2 * (tests.len() - index) as u8 - 1;
                let (if_true, if_false) = if test.outcome { (0, next_rule) } else { (next_rule, 0) };
                program.push(instruction(BPF_LD | BPF_W | BPF_ABS, test.field, 0, 0));
                program.push(instruction(BPF_JMP | test.comparison, test.value, if_true, if_false));
            }
            program.push(instruction(BPF_RET, verdict as u32, 0, 0));
        }
        Self(program)
    }

    /// Lets only the stub make calls.
    pub(crate) fn for_stub() -> Self {
        let low = Test::equal(SITE_HIGH, 0);
        Self::new([
            (vec![Test::site(symbols().program_call_done), low], Verdict::Allow),
            // `int 0x80` and the vsyscall page can't be redirected.
            (vec![Test::equal(ARCHITECTURE, X86_64).negated()], Verdict::Absent),
            (vec![Test::equal(SITE_HIGH, u32::MAX)], Verdict::Absent),
            (vec![Test::site(symbols().request_done)], Verdict::Stop),
            (vec![Test::site(symbols().inject_done)], Verdict::Stop),
            (vec![low, Test::site_from(CODE.start), Test::site_from(REAL_VDSO.end).negated()], Verdict::Allow),
            (vec![Test::call(nr::SHMAT), Test::argument(1, CODE.start)], Verdict::Allow),
        ])
    }

    /// One word for each instruction.
    pub fn words(&self) -> Vec<u64> {
        let word = |&sock_filter { code, jt, jf, k }| {
            u64::from(code) | u64::from(jt) << 16 | u64::from(jf) << 24 | u64::from(k) << 32
        };
        self.0.iter().map(word).collect()
    }

    pub(crate) fn install(&self) -> nix::Result<()> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        nix::sys::prctl::set_no_new_privs()?;
        // Without this flag older kernels turn on a mitigation that slows the whole program down.
        let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the kernel only reads the program.
        let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        nix::errno::Errno::result(result).map(drop)
    }
}
