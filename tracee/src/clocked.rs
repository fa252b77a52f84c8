//! The tracer's part in the clocked engine.

use crate::{Region, Registers, Tid};
use anyhow::{Error, Result, anyhow};
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::layout::{MARK_COUNT, MARKS, SPILLED, TRANSLATED};
use stub_abi::{Control, Mark, region};

const MARK_SIZE: u64 = size_of::<Mark>() as u64;
const LONGEST_INSTRUCTION: usize = 15;

impl Tid {
    /// Gives a thread that has faulted in translated code the registers that the program's own would have left.
    pub fn untranslate(self, registers: &mut Registers, signal: i32) -> Result<()> {
        let at = registers.0.rip;
        if !TRANSLATED.contains(&at) {
            return Ok(());
        }
        // A trap comes after its instruction, where the next block may have begun.
        let inside = at - u64::from(signal == libc::SIGTRAP);
        let mark = |index: u64| {
            let [code_and_how, pc] = self.read_words(MARKS.start + index * MARK_SIZE)?;
            nix::Result::Ok(Mark { code: code_and_how as u32, how: (code_and_how >> 32) as u32, pc })
        };
        let [count] = self.read_words(MARK_COUNT)?;
        let mut candidates = 0..count.min((MARKS.end - MARKS.start) / MARK_SIZE);
        while candidates.end - candidates.start > 1 {
            let middle = candidates.start.midpoint(candidates.end);
            candidates =
                if u64::from(mark(middle)?.code) <= inside { middle..candidates.end } else { candidates.start..middle };
        }
        let Mark { code, how, pc } = mark(candidates.start)?;
        registers.0.rip = if how == Mark::COPIED { pc.wrapping_add(at.wrapping_sub(code.into())) } else { pc };
        if how < Mark::COPIED {
            let mut words = registers.words();
            [words[how as usize]] = self.read_words(SPILLED)?;
            registers.set_words(words);
        }
        Ok(())
    }

    /// Answers `Request::Region`.
    pub fn describe_region(self, address: u64, control: &Control) -> Result<()> {
        let (regions, clock) = (Region::all_of(self)?, &control.clock);
        clock.region_flags.store(0, SeqCst);
        let Some(found) = regions.iter().find(|region| region.range.contains(&address)) else { return Ok(()) };
        if found.protection == libc::PROT_EXEC {
            return Err(anyhow!("the clocked engine can't read the code at {address:#x}, which may only be executed"));
        }
        let flags = [
            (found.protection & libc::PROT_EXEC != 0, region::EXECUTABLE),
            (found.protection & libc::PROT_WRITE != 0, region::WRITABLE),
            (found.is_shared, region::SHARED),
        ];
        clock.region_flags.store(flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).sum(), SeqCst);
        clock.region[0].store(found.range.start, SeqCst);
        clock.region[1].store(found.range.end, SeqCst);
        Ok(())
    }

    /// As many bytes as an instruction can have, or as are there.
    pub fn instruction_at(self, pc: u64) -> Vec<u8> {
        (1..=LONGEST_INSTRUCTION).rev().find_map(|length| self.read(pc, length).ok()).unwrap_or_default()
    }

    /// The error for `Request::Untranslatable`.
    pub fn untranslatable(self, pc: u64) -> Error {
        let bytes: Vec<_> = self.instruction_at(pc).iter().map(|byte| format!("{byte:02x}")).collect();
        anyhow!("the clocked engine can't run the instruction at {pc:#x}, whose bytes begin {}", bytes.join(" "))
    }
}
