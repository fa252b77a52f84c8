//! Delivers a held signal as the thread leaves the stub.
//!
//! The kernel builds the handler's frame, from the program's registers. The trace gets the result, so that replay
//! needs no signals at all.

use crate::signals::Held;
use crate::space::Stopped;
use crate::status::{Disposition, SignalStatus, bit};
use anyhow::{Result, ensure};
use std::mem::offset_of;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{ABORTED, Frame};
use trace::Event;
use tracee::{Registers, Stop};

/// Only a stop for a signal can deliver one. This gets the thread there, and is then exchanged for the real one.
const CARRIER: i32 = libc::SIGSTKFLT;
const NO_CALL: u64 = u64::MAX;
const RESTART_CODES: [i64; 4] = [-512, ABORTED, -514, -516];
const SYSCALL_LENGTH: u64 = 2;

// Offsets from the stack pointer at a handler's first instruction.
const VECTORS_POINTER: u64 = 8 + offset_of!(libc::ucontext_t, uc_mcontext.fpregs) as u64;
const SAVED_MASK: u64 = 8 + offset_of!(libc::ucontext_t, uc_sigmask) as u64;
/// Where the saved vector registers have a magic number and their size.
const VECTORS_DESCRIPTION: u64 = 464;

/// The program's registers, in the thread's frame.
struct Saved {
    words: [u64; Frame::REGISTERS],
    call: u64,
}

impl Stopped<'_> {
    /// Answers `Request::Deliver`.
    pub fn deliver(&mut self, frame: u64) -> Result<()> {
        let Some(held) = self.task.held.pop_front() else {
            self.seat().signal_pending.store(0, SeqCst);
            return Ok(());
        };
        let [words @ .., call] = self.tid.read_words::<{ Frame::REGISTERS + 1 }>(frame)?;
        let (saved, signal) = (Saved { words, call }, held.info.signal());
        let (words, mask) = match SignalStatus::of(self.tid)?.disposition(signal) {
            Disposition::Handled => self.enter_handler(&held, frame, &saved)?,
            Disposition::Unseen => (restarted(&saved), held.mask_after),
            Disposition::Fatal => {
                self.space.stream.event(&Event::Signal { info: held.info.0.into() });
                self.task.doom = Some(signal);
                self.task.held.clear();
                self.tid.send(signal)?;
                (restarted(&saved), held.mask_during & !bit(signal))
            }
        };
        self.space.stream.registers(&words);
        self.tid.write_words(frame, &[&words[..], &[NO_CALL]].concat())?;
        self.seat().signal_mask.store(mask, SeqCst);
        self.task.held.iter_mut().for_each(|later| (later.mask_during, later.mask_after) = (mask, mask));
        if self.task.held.is_empty() {
            self.seat().signal_pending.store(0, SeqCst);
            Ok(self.tid.set_signal_mask(mask)?)
        } else {
            self.block_others(mask)
        }
    }

    /// Returns the registers and the signal mask with which the handler begins.
    fn enter_handler(&mut self, held: &Held, frame: u64, saved: &Saved) -> Result<([u64; Frame::REGISTERS], u64)> {
        let (tid, xmm_address) = (self.tid, frame + offset_of!(Frame, xmm) as u64);
        let mut registers = tid.registers()?;
        tid.set_signal_mask(!bit(CARRIER))?;
        tid.send(CARRIER)?;
        tid.go_on(registers)?;
        ensure!(self.tools.waiter.finish_errand(tid)? == Stop::Signal(CARRIER), "a signal could not be delivered");

        registers.set_words(saved.words);
        registers.0.orig_rax = saved.call;
        tid.set_registers(&registers)?;
        tid.set_xmm(&tid.read(xmm_address, size_of::<[[u8; 16]; 16]>())?)?;
        tid.set_signal_mask(held.mask_during & !bit(held.info.signal()))?;
        tid.set_signal_info(held.info)?;
        let registers = self.step_into_handler(held.info)?;

        let top = registers.0.rsp;
        tid.write_words(top + SAVED_MASK, &[held.mask_after])?;
        let [vectors] = tid.read_words(top + VECTORS_POINTER)?;
        let [magic_and_size] = tid.read_words(vectors + VECTORS_DESCRIPTION)?;
        self.space.stream.memory(top, &tid.read(top, (vectors + (magic_and_size >> 32) - top) as usize)?);
        self.space.stream.vectors(&[]);
        tid.write_words(xmm_address, &[0; 32])?;
        Ok((registers.words(), tid.signal_mask()?))
    }

    fn step_into_handler(&mut self, mut info: tracee::SignalInfo) -> Result<Registers> {
        loop {
            self.space.stream.event(&Event::Signal { info: info.0.into() });
            self.tid.step(info.signal())?;
            if self.tools.waiter.finish_errand(self.tid)? == Stop::Signal(libc::SIGTRAP) {
                return Ok(self.tid.registers()?);
            }
            // The stack has no room for the frame, and the kernel raises SIGSEGV instead.
            info = self.tid.signal_info()?;
        }
    }
}

/// No handler runs after all, so an interrupted call begins again.
fn restarted(saved: &Saved) -> [u64; Frame::REGISTERS] {
    let mut words = saved.words;
    if saved.call != NO_CALL && RESTART_CODES.contains(&(words[Frame::RAX] as i64)) {
        words[Frame::RAX] = saved.call;
        words[Frame::RIP] -= SYSCALL_LENGTH;
    }
    words
}
