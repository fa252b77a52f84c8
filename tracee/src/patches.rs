//! Writes patches into a process, and remembers what stands where.

use anyhow::{Context, Result, ensure};
use code_patch::{Detour, Gates, TRAMPOLINE_SIZE};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::mem::offset_of;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use stub_abi::Control;
use stub_abi::layout::{CODE, CONTROL, PAGE, Symbols};
use trace::Patch;
use trace::record::Special;

const GATES: Gates = Gates {
    syscall_entry: CODE.start as u32 + offset_of!(Symbols, syscall_entry) as u32,
    instruction_entry: CODE.start as u32 + offset_of!(Symbols, general_entry) as u32,
    resume: CONTROL as u32 + offset_of!(Control, resume) as u32,
    instruction: CONTROL as u32 + offset_of!(Control, entry) as u32,
};

/// Plans each piece of code once, since every process of a build patches the same libraries.
#[derive(Default)]
pub struct Planner(HashMap<Vec<u8>, Rc<Detour>>);

impl Planner {
    pub fn plan(&mut self, code: &[u8]) -> Result<Rc<Detour>> {
        if let Some(detour) = self.0.get(code) {
            return Ok(detour.clone());
        }
        let detour = Rc::new(Detour::plan(code, GATES).with_context(|| format!("cannot patch the code {code:02x?}"))?);
        self.0.insert(code.to_vec(), detour.clone());
        Ok(detour)
    }
}

/// Those of one address space.
#[derive(Clone, Default)]
pub struct Patches {
    /// By the address of the trap: the instruction that it replaces, and the address after that.
    traps: BTreeMap<u64, (Special, u64)>,
    /// The addresses of the sites that jump to a trampoline.
    redirected: BTreeSet<u64>,
    /// By the address of the trampoline: that of its site.
    trampolines: BTreeMap<u64, (u64, Rc<Detour>)>,
}

impl Patches {
    /// Returns the patches that were made: those whose code is in place. `wanted` must be in ascending order.
    pub fn apply(&mut self, planner: &mut Planner, memory: &File, wanted: Vec<Patch>) -> Result<Vec<Patch>> {
        ensure!(wanted.is_sorted_by_key(|patch| patch.address), "patches are out of order");
        let mut made = Vec::with_capacity(wanted.len());
        let mut trampolines: Vec<(u64, Vec<u8>)> = Vec::new();
        // One write for each page costs far less than one for each site.
        for neighbours in wanted.chunk_by(|one, next| one.address / PAGE == next.address / PAGE) {
            let start = neighbours[0].address;
            let place =
                |patch: &Patch| (patch.address - start) as usize..(patch.address - start) as usize + patch.code.len();
            let mut code = vec![0; neighbours.iter().map(|patch| place(patch).end).max().unwrap_or(0)];
            memory.read_exact_at(&mut code, start).with_context(|| format!("cannot read the code at {start:#x}"))?;
            for patch in neighbours {
                if code[place(patch)] != patch.code {
                    continue;
                }
                let (detour, address) = (planner.plan(&patch.code)?, patch.address);
                let out_of_reach = || format!("the code at {address:#x} can't reach its trampoline");
                code[place(patch)]
                    .copy_from_slice(&detour.patched(address, patch.trampoline).with_context(out_of_reach)?);
                if let Some(at) = patch.trampoline {
                    let trampoline = detour.trampoline(address, at).with_context(out_of_reach)?;
                    match trampolines.last_mut().filter(|(start, run)| start.wrapping_add(run.len() as u64) == at) {
                        Some((_, run)) => run.extend(trampoline),
                        None => trampolines.push((at, trampoline.into())),
                    }
                }
                self.remember(patch, detour);
                made.push(patch.clone());
            }
            memory.write_all_at(&code, start).with_context(|| format!("cannot patch the code at {start:#x}"))?;
        }
        for (at, run) in trampolines {
            memory.write_all_at(&run, at).with_context(|| format!("cannot write a trampoline at {at:#x}"))?;
        }
        Ok(made)
    }

    /// Other code has been mapped here.
    pub fn forget(&mut self, range: Range<u64>) {
        self.traps.extract_if(range.clone(), |_, _| true).for_each(drop);
        self.redirected.extract_if(range, |_| true).for_each(drop);
    }

    pub fn redirects(&self, site: u64) -> bool {
        self.redirected.contains(&site)
    }

    /// The instruction whose trap has stopped a thread at `pc`, and the address after it.
    pub fn trapped(&self, pc: u64) -> Option<(Special, u64)> {
        self.traps.get(&pc.wrapping_sub(1)).copied()
    }

    /// The program's own instruction for which one in a trampoline stands.
    pub fn original(&self, pc: u64) -> Option<u64> {
        let offset = pc % TRAMPOLINE_SIZE as u64;
        let (site, detour) = self.trampolines.get(&(pc - offset))?;
        Some(site + detour.original_offset(offset as usize)? as u64)
    }

    fn remember(&mut self, patch: &Patch, detour: Rc<Detour>) {
        if let Some(special) = detour.special() {
            let [start, end] =
                [detour.instruction().start, detour.instruction().end].map(|at| patch.address + at as u64);
            self.traps.insert(start, (special, end));
        }
        if let Some(trampoline) = patch.trampoline {
            self.redirected.insert(patch.address);
            self.trampolines.insert(trampoline, (patch.address, detour));
        }
    }
}
