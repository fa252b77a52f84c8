//! Code that a program makes at run time can't be surveyed. Unless it plainly needs no patches, its memory does not get
//! to be executable, and a process that enters it is handed over to the clocked engine.

use super::{Code, Text, overlap};
use crate::image::open_mapped;
use crate::space::Stopped;
use anyhow::Result;
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use stub_abi::layout::page_up;
use syscall_table::nr;
use tracee::Region;

const LONGEST_INSTRUCTION: u64 = 15;
/// More than this is not worth reading: it is a just-in-time compiler's.
const LARGEST_VETTED: u64 = 1 << 20;

/// Memory that the program believes to be executable.
#[derive(Clone)]
pub struct Withheld {
    range: Range<u64>,
    /// What it has instead.
    protection: i32,
}

impl Code {
    pub(super) fn forget_withheld(&mut self, gone: &Range<u64>) {
        let remains = |Withheld { range, protection }| {
            [range.start..range.end.min(gone.start), range.start.max(gone.end)..range.end]
                .map(|range| Withheld { range, protection })
        };
        self.withheld = self.withheld.drain(..).flat_map(remains).filter(|part| !part.range.is_empty()).collect();
    }

    /// The stub has left the permission out already.
    pub fn note_writable_code(&mut self, range: Range<u64>) {
        self.forget_withheld(&range);
        self.withheld.push(Withheld { range, protection: PROT_READ | PROT_WRITE });
    }

    /// Whether a fault at `address`, of a thread at `pc`, may be the fetch of an instruction from such memory.
    pub fn is_withheld_from(&self, pc: u64, address: u64) -> bool {
        address.wrapping_sub(pc) < LONGEST_INSTRUCTION && self.withheld.iter().any(|part| part.range.contains(&address))
    }
}

impl Stopped<'_> {
    /// Answers `Request::Executable`.
    pub fn became_executable(&mut self, address: u64, length: u64, is_writable: bool) -> Result<()> {
        let range = address..page_up(address.saturating_add(length));
        if is_writable {
            self.space.code.note_writable_code(range);
            return Ok(());
        }
        self.space.code.forget_withheld(&range);
        for region in Region::all_of(self.tid)?.iter().filter(|region| overlap(&region.range, &range)) {
            let part = region.range.start.max(range.start)..region.range.end.min(range.end);
            if region.is_shared {
                self.withhold(part)?;
                continue;
            }
            if region.inode != 0 && self.space.code.text_at(part.start).is_none() {
                let file = self.tools.files.add(&open_mapped(self.tid, region)?, &region.name, &self.tools.journal)?;
                self.add_code(vec![Text {
                    offset: region.offset + part.start - region.range.start,
                    range: part.clone(),
                    file,
                }])?;
            }
            // In a file only what the program has written is in doubt, and the patched pages, which are plain.
            for written in crate::pagemap::Pagemap::of(self.tid)?.written(&Region { range: part, ..region.clone() })? {
                self.vet(written)?;
            }
        }
        Ok(())
    }

    /// For private memory that is readable and executable.
    pub fn vet(&mut self, range: Range<u64>) -> Result<()> {
        if range.end - range.start <= LARGEST_VETTED {
            // An instruction may end in the next page.
            let mut code = vec![0; (range.end - range.start + LONGEST_INSTRUCTION) as usize];
            let length = self.tid.memory()?.read_at(&mut code, range.start).unwrap_or(0);
            if code_patch::is_plain(&code[..length]) {
                return Ok(());
            }
        }
        self.withhold(range)
    }

    pub fn withhold(&mut self, range: Range<u64>) -> Result<()> {
        self.protect(&range, PROT_READ)?;
        self.space.code.withheld.push(Withheld { range, protection: PROT_READ });
        Ok(())
    }

    /// The clocked engine sees every instruction, and goes by the real protection.
    pub fn release_withheld(&mut self) -> Result<()> {
        let withheld = std::mem::take(&mut self.space.code.withheld);
        let regions = if withheld.is_empty() { Vec::new() } else { Region::all_of(self.tid)? };
        for Withheld { range, protection } in withheld {
            for region in
                regions.iter().filter(|region| region.protection == protection && overlap(&region.range, &range))
            {
                self.protect(
                    &(region.range.start.max(range.start)..region.range.end.min(range.end)),
                    protection | PROT_EXEC,
                )?;
            }
        }
        Ok(())
    }

    fn protect(&mut self, range: &Range<u64>, protection: i32) -> Result<()> {
        self.tid
            .inject(&mut self.tools.waiter, nr::MPROTECT, &[range.start, range.end - range.start, protection as u64])
            .map(drop)
    }
}
