//! Puts the stub into processes, and steers threads into and out of it.

use crate::{Registers, Segment, Stop, Tid, Waiter};
use anyhow::{Context, Result, ensure};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::layout::{CODE, CONTROL, REAL_VDSO, Symbols};
use stub_abi::{Control, Global, Request};
use syscall_table::nr;

const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/stub.image"));
const CODE_SIZE: usize = (CODE.end - CODE.start) as usize;
const _: () = assert!(size_of::<Symbols>() <= IMAGE.len() && IMAGE.len() <= CODE_SIZE);
// SAFETY: the image begins with the table, which is all integers.
static SYMBOLS: Symbols = unsafe { IMAGE.as_ptr().cast::<Symbols>().read_unaligned() };

const SHM_EXEC: i32 = 0o100_000;
const OWNER_ONLY: i32 = 0o600;
const OWNER_WRITES_AND_ALL_RUN: i32 = 0o755;
/// Creating a segment and faulting its pages in costs more than many a short process.
const SPARE_CONTROLS: usize = 8;

pub fn symbols() -> &'static Symbols {
    &SYMBOLS
}

/// Why a thread has stopped at a system call.
pub enum Ask {
    Request(Request),
    /// The program makes a call at a site without a patch.
    Unpatched,
}

pub struct Stub {
    code: Segment<[u8; CODE_SIZE]>,
    pub global: Arc<Segment<Global>>,
    spare: Vec<Segment<Control>>,
}

impl Stub {
    pub fn new() -> Result<Self> {
        let mut code = Segment::<[u8; CODE_SIZE]>::create(OWNER_WRITES_AND_ALL_RUN)?;
        code.content_mut()[..IMAGE.len()].copy_from_slice(IMAGE);
        Ok(Self { code, global: Arc::new(Segment::create(OWNER_ONLY)?), spare: Vec::new() })
    }

    pub fn new_control(&mut self) -> Result<Segment<Control>> {
        self.spare.pop().map_or_else(|| Segment::create(OWNER_ONLY), Ok)
    }

    /// Takes back the segment of an address space that is gone.
    pub fn recycle(&mut self, mut control: Segment<Control>) {
        if self.spare.len() < SPARE_CONTROLS && self.global.user_changed.load(SeqCst) == 0 {
            control.content_mut().reset();
            self.spare.push(control);
        }
    }

    /// Makes a thread that has stopped after an exec start the stub. Returns the word that this displaces at its
    /// first instruction.
    pub fn start(&self, tid: Tid, mut registers: Registers, control: &Segment<Control>) -> Result<u64> {
        self.admit(tid, control)?;
        control.first_stack.store(registers.0.rsp, SeqCst);
        control.first_instruction.store(registers.0.rip, SeqCst);
        let displaced = tid.swap_word(registers.0.rip, SYMBOLS.bootstrap).context("cannot write to the program")?;
        registers.set_arguments(&[self.code.id(), CODE.start, (libc::SHM_RDONLY | SHM_EXEC) as u64]);
        (registers.0.r12, registers.0.r13, registers.0.r14) = (SYMBOLS.start, control.id(), self.global.id());
        tid.set_registers(&registers)?;
        tid.resume(0)?;
        Ok(displaced)
    }

    /// Answers `Request::Attach`.
    pub fn attach(&self, tid: Tid, mut registers: Registers, control: &Segment<Control>) -> Result<()> {
        self.admit(tid, control)?;
        registers.0.orig_rax = nr::SHMAT.into();
        registers.set_arguments(&[control.id(), CONTROL, libc::SHM_REMAP as u64]);
        tid.set_registers(&registers)?;
        Ok(tid.resume(0)?)
    }

    fn admit(&self, tid: Tid, control: &Segment<Control>) -> Result<()> {
        if self.global.user_changed.load(SeqCst) != 0 {
            let user = std::fs::metadata(tid.proc(""))?.uid();
            let handed = control.hand_to(user).and_then(|()| self.global.hand_to(user));
            handed.with_context(|| format!("cannot share memory with a process of user {user}"))?;
        }
        Ok(())
    }
}

impl Registers {
    pub fn is_in_stub(&self) -> bool {
        (CODE.start..REAL_VDSO.end).contains(&self.0.rip)
    }

    /// If the thread has faulted in a probe of the stub's, makes the probe say so.
    pub fn fail_probe(&mut self) -> bool {
        let is_probing = (SYMBOLS.probe..SYMBOLS.probe_failed).contains(&self.0.rip);
        if is_probing {
            self.0.rip = SYMBOLS.probe_failed;
        }
        is_probing
    }

    pub fn ask(&self) -> Result<Ask> {
        if self.0.rip != SYMBOLS.request_done {
            ensure!(!self.is_in_stub(), "the program has jumped into the code of rr-like");
            return Ok(Ask::Unpatched);
        }
        Request::from_number(self.call()).map(Ask::Request).context("the program has overwritten the memory of rr-like")
    }
}

impl Tid {
    /// Lets the thread come back from its request.
    pub fn answer(self, mut registers: Registers, value: i64) -> Result<()> {
        registers.0.rax = value as u64;
        self.go_on(registers)
    }

    /// Has the stub make the call at which the program has stopped.
    pub fn divert_call(self, mut registers: Registers) -> Result<()> {
        (registers.0.rax, registers.0.rcx) = (registers.call(), registers.0.rip);
        registers.0.rip = SYMBOLS.syscall_entry;
        self.go_on(registers)
    }

    /// Sends a thread from the program's code into the stub, which comes back to `resume`.
    pub fn divert(self, mut registers: Registers, control: &Control, entry: u32, resume: u64) -> Result<()> {
        control.entry.store(entry, SeqCst);
        control.resume.store(resume, SeqCst);
        registers.0.rip = SYMBOLS.general_entry;
        self.go_on(registers)
    }

    /// Resumes it with these registers, outside of any call and without a signal.
    pub fn go_on(self, mut registers: Registers) -> Result<()> {
        registers.leave_call();
        self.set_registers(&registers)?;
        Ok(self.resume(0)?)
    }

    /// Has the stopped thread make a call. Its registers are spoiled, so the caller must set them before it goes on.
    pub fn inject(self, waiter: &mut Waiter, number: u32, arguments: &[u64]) -> Result<u64> {
        let (mut registers, mask) = (self.registers()?, self.signal_mask()?);
        (registers.0.rip, registers.0.rax) = (SYMBOLS.inject, number.into());
        registers.set_arguments(arguments);
        self.set_signal_mask(u64::MAX)?;
        self.go_on(registers)?;
        let stop = waiter.finish_errand(self)?;
        ensure!(stop == Stop::Call, "a call that rr-like made in the program ended with {stop:?}");
        self.set_signal_mask(mask)?;
        match self.registers()?.0.rdi as i64 {
            error @ -4095..0 => {
                let name = syscall_table::lookup(number, &[0; 6]).map_or("a call", |call| call.name);
                Err(std::io::Error::from_raw_os_error(-error as i32)).context(format!("{name} failed in the program"))
            }
            result => Ok(result as u64),
        }
    }

    /// The error for `Request::Panic`.
    pub fn panic_of_stub(self, [line, file, length, ..]: [u64; 6]) -> anyhow::Error {
        let file = self.read(file, length.min(256) as usize).unwrap_or_default();
        anyhow::anyhow!("the code of rr-like in the program failed at {}:{line}", trace::printable(&file))
    }
}
