//! Code that a program makes at run time. It can't be surveyed, so it may run only if it needs no patches.
//!
//! Memory that the program wants both writable and executable is only one of the two at a time, page by page, so that
//! new code faults before it runs. Replay gives it both.

use super::{Text, overlap};
use crate::image::open_mapped;
use crate::space::Stopped;
use anyhow::{Result, ensure};
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use stub_abi::layout::{PAGE, page_down, page_up};
use syscall_table::nr;
use tracee::{Region, Registers};

const LONGEST_INSTRUCTION: u64 = 15;
const PIECE: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Generated {
    switched: Vec<Range<u64>>,
}

impl Generated {
    pub fn forget(&mut self, gone: &Range<u64>) {
        let remains =
            |range: &Range<u64>| [range.start..range.end.min(gone.start), range.start.max(gone.end)..range.end];
        self.switched = self.switched.iter().flat_map(remains).filter(|range| !range.is_empty()).collect();
    }
}

impl super::Code {
    pub fn is_switched(&self, range: &Range<u64>) -> bool {
        self.generated.switched.iter().any(|switched| overlap(switched, range))
    }

    pub fn switch(&mut self, range: Range<u64>) {
        self.generated.forget(&range);
        self.generated.switched.push(range);
    }
}

impl Stopped<'_> {
    /// Answers `Request::Executable`.
    pub fn became_executable(&mut self, address: u64, length: u64, is_writable: bool) -> Result<()> {
        let range = address..page_up(address.saturating_add(length));
        if is_writable {
            self.space.code.switch(range.clone());
        } else {
            self.space.code.generated.forget(&range);
        }
        for region in Region::all_of(self.tid)?.iter().filter(|region| overlap(&region.range, &range)) {
            let part = region.range.start.max(range.start)..region.range.end.min(range.end);
            if region.inode == 0 || region.is_shared {
                if !is_writable {
                    self.vet(&part)?;
                }
            } else if self.space.code.text_at(part.start).is_none() {
                let file = self.tools.files.add(&open_mapped(self.tid, region)?, &region.name, &self.tools.journal)?;
                self.add_code(vec![Text {
                    offset: region.offset + part.start - region.range.start,
                    range: part.clone(),
                    file,
                }])?;
                if is_writable {
                    self.space.code.switch(part);
                }
            }
        }
        Ok(())
    }

    /// Returns whether the fault at `address` came from the switching alone. If so, its cause is gone.
    pub fn switch_protection(&mut self, address: u64, registers: &Registers) -> Result<bool> {
        let page = page_down(address)..page_down(address).saturating_add(PAGE);
        if !self.space.code.is_switched(&page) {
            return Ok(false);
        }
        let regions = Region::all_of(self.tid)?;
        let present =
            regions.iter().find(|region| region.range.contains(&address)).map_or(0, |region| region.protection);
        let instruction = registers.0.rip..registers.0.rip.saturating_add(LONGEST_INSTRUCTION);
        let protection = match (present & !PROT_READ, overlap(&instruction, &page)) {
            (PROT_WRITE, true) => {
                if self.space.code.text_at(address).is_none() {
                    self.vet(&page)?;
                }
                PROT_EXEC
            }
            // Code that writes to its own page needs both.
            (PROT_EXEC, true) => PROT_WRITE | PROT_EXEC,
            (PROT_EXEC, false) => PROT_WRITE,
            _ => return Ok(false),
        };
        self.tid.inject(&mut self.tools.waiter, nr::MPROTECT, &[page.start, PAGE, (PROT_READ | protection) as u64])?;
        Ok(true)
    }

    pub fn vet(&self, range: &Range<u64>) -> Result<()> {
        let memory = self.tid.memory()?;
        for start in range.clone().step_by(PIECE as usize) {
            let mut code = vec![0; (range.end - start).min(PIECE + LONGEST_INSTRUCTION) as usize];
            // What can't be read can't run either.
            let length = memory.read_at(&mut code, start).unwrap_or(0);
            ensure!(
                code_patch::is_plain(&code[..length]),
                "the code that it has generated at {start:#x} may use rdtsc, cpuid or rdrand, which replay could not \
                 repeat; if it has a just-in-time compiler, turn that off"
            );
        }
        Ok(())
    }
}
