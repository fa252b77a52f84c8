//! Decides what becomes of a signal that has stopped a thread.
//!
//! One that the program would notice is held back until the thread next leaves the stub, which replay can find.

use crate::space::Stopped;
use crate::status::{Disposition, SignalStatus, bit};
use anyhow::{Result, bail};
use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::entry;
use trace::Event;
use trace::record::Record;
use tracee::{Registers, SignalInfo, symbols};

const SEGV_ACCERR: i32 = 2;
/// The kernel would kill a thread that raised one of these while it was blocked.
const SYNCHRONOUS: u64 = bit(SIGILL) | bit(SIGTRAP) | bit(SIGBUS) | bit(SIGFPE) | bit(SIGSEGV) | bit(SIGSYS);

pub struct Held {
    pub info: SignalInfo,
    /// The mask under which it arrived. In a call such as `ppoll` that is not the thread's own.
    pub mask_during: u64,
    pub mask_after: u64,
}

impl Stopped<'_> {
    pub fn signalled(&mut self, info: SignalInfo) -> Result<()> {
        let (signal, mut registers) = (info.signal(), self.tid.registers()?);
        match info.is_fault() {
            // A fault can't kill the first process of a pid namespace while that is traced.
            true if self.task.doom == Some(signal) => return Ok(self.tid.resume(libc::SIGKILL)?),
            true => return self.faulted(info, registers),
            false => {}
        }
        let status = SignalStatus::of(self.tid)?;
        // A thread in the stub may have made a call that it has yet to log.
        let is_all_logged = self.space.image.is_some() || self.space.control.in_program.load(SeqCst) != 0;
        match status.disposition(signal) {
            Disposition::Unseen => self.seat().disturbed.store(1, SeqCst),
            Disposition::Fatal if is_all_logged || self.task.doom.is_some() => {}
            _ => {
                self.hold(info, &status, false)?;
                if notice_pending_signal(&mut registers) {
                    return self.tid.go_on(registers);
                }
                return Ok(self.tid.resume(0)?);
            }
        }
        Ok(self.tid.resume(signal)?)
    }

    fn faulted(&mut self, mut info: SignalInfo, mut registers: Registers) -> Result<()> {
        let translated_pc = registers.0.rip;
        self.tid.untranslate(&mut registers, info.signal())?;
        let (signal, pc) = (info.signal(), registers.0.rip);
        info.move_address(translated_pc, pc);
        if signal == SIGSEGV && info.code() == SEGV_ACCERR && self.space.code.is_withheld_from(pc, info.address()) {
            return self.hand_over(registers, entry::PAUSE | entry::TRAPPED);
        }
        if registers.fail_probe() {
            return self.tid.go_on(registers);
        }
        if self.space.image.is_some() {
            bail!("rr-like could not attach its shared memory to the process; are its limits on memory very low?");
        }
        if registers.is_in_stub() {
            bail!("signal {signal} has hit the code of rr-like in the program, at {pc:#x} for {:#x}", info.address());
        }
        if let Some((special, resume)) = self.space.code.patches.trapped(pc).filter(|_| signal == SIGTRAP) {
            return self.tid.divert(registers, &self.space.control, entry::TRAPPED | special.to_bits(), resume);
        }
        self.space.stream.record(&Record::Fault { signal: signal as u8, pc }, 0);
        let status = SignalStatus::of(self.tid)?;
        let own_pc = self.space.code.patches.original(pc).unwrap_or(pc);
        if status.disposition(signal) == Disposition::Handled {
            self.hold(info, &status, true)?;
            return self.tid.divert(registers, &self.space.control, entry::PAUSE, own_pc);
        }
        self.space.stream.event(&Event::Signal { info: info.0.into() });
        self.task.doom = Some(signal);
        self.tid.set_registers(&registers)?;
        Ok(self.tid.resume(signal)?)
    }

    fn hold(&mut self, info: SignalInfo, status: &SignalStatus, is_urgent: bool) -> Result<()> {
        let held = match self.task.held.front() {
            Some(earlier) => Held { info, ..*earlier },
            None => Held { info, mask_during: status.blocked, mask_after: self.tid.signal_mask()? },
        };
        self.block_others(held.mask_after)?;
        self.task.held.insert(if is_urgent { 0 } else { self.task.held.len() }, held);
        self.seat().signal_pending.store(1, SeqCst);
        Ok(())
    }

    /// Leaves further signals with the kernel, which knows how they queue and merge.
    pub fn block_others(&self, mask: u64) -> Result<()> {
        Ok(self.tid.set_signal_mask(mask | !SYNCHRONOUS)?)
    }
}

/// Moves a thread that is past its last look for a pending signal. Returns whether it was.
fn notice_pending_signal(registers: &mut Registers) -> bool {
    let (stub, pc) = (symbols(), &mut registers.0.rip);
    if (stub.program_call_check..stub.program_call_done).contains(pc) {
        *pc = stub.program_call_aborted;
    } else if (stub.leave..stub.leave_end).contains(pc) {
        *pc = stub.leave;
    } else if *pc != stub.program_call_done {
        return false;
    }
    true
}
