//! Moves the kernel's vdso into the stub's window, and puts one in its place whose functions make system calls.

use crate::code::Text;
use crate::files::StoredFile;
use crate::space::Stopped;
use anyhow::{Context, Result};
use code_patch::Vdso;
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::layout::REAL_VDSO;
use syscall_table::nr;
use trace::{Backing, Event, Mapping};
use tracee::Region;

const CODE: i32 = libc::PROT_READ | libc::PROT_EXEC;
/// In the order of `Global::clocks`.
const CLOCKS: [&str; 3] = ["clock_gettime", "gettimeofday", "time"];

/// It is the same in every process.
pub struct KernelVdso {
    replacement: Vec<u8>,
    stored: Rc<StoredFile>,
}

/// What the stub does first: move each part, then cover the gap.
pub fn orders(regions: &[Region]) -> Vec<(u32, [u64; 6])> {
    let parts: Vec<_> = regions.iter().filter(|region| region.belongs_to_vdso()).collect();
    let Some((start, end)) = parts.first().zip(parts.last()).map(|(first, last)| (first.range.start, last.range.end))
    else {
        return Vec::new();
    };
    let moving = (libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED) as u64;
    let moves = parts.iter().map(|part| {
        let (from, length) = (part.range.start, part.length());
        (nr::MREMAP, [from, length, length, moving, REAL_VDSO.start + from - start, 0])
    });
    let fresh = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED) as u64;
    moves.chain([(nr::MMAP, [start, end - start, CODE as u64, fresh, u64::MAX, 0])]).collect()
}

impl Stopped<'_> {
    /// Returns false if there is no vdso, or the kernel has sealed it.
    pub fn replace_vdso(&mut self, regions: &[Region], code: &mut Vec<Text>) -> Result<bool> {
        let has_obeyed = self.space.control.orders().all(|order| order.result.load(SeqCst) as i64 > 0);
        let first = regions.iter().find(|region| region.belongs_to_vdso());
        let vdso = regions.iter().find(|region| region.name == b"[vdso]");
        let Some((first, vdso)) = first.zip(vdso).filter(|_| has_obeyed) else { return Ok(false) };
        let moved = REAL_VDSO.start + vdso.range.start - first.range.start;
        let known = match self.tools.vdso.take() {
            Some(known) => known,
            None => self.study_vdso(moved, vdso.length())?,
        };
        let known = self.tools.vdso.insert(known);
        self.tid.memory()?.write_all_at(&known.replacement, vdso.range.start)?;
        let backing = Backing::File { file: known.stored.id, offset: 0 };
        let mapping = Mapping { address: vdso.range.start, length: vdso.length(), protection: CODE as u32, backing };
        self.space.stream.event(&Event::Map(mapping));
        code.push(Text { range: vdso.range.clone(), offset: 0, file: known.stored.clone() });
        // The place of its data is near the libraries, and large enough for the trampolines of most programs.
        if first.range.start < vdso.range.start {
            self.add_arena(first.range.start..vdso.range.start);
        }
        Ok(true)
    }

    fn study_vdso(&mut self, address: u64, length: u64) -> Result<KernelVdso> {
        // The vdso's getrandom keeps state in memory, and callers do without it when it reports ENOSYS.
        let call_named =
            |name: &str| syscall_table::by_name(name).map(|call| call.number).filter(|&number| number != nr::GETRANDOM);
        let mut original = vec![0; length as usize];
        self.tid.memory()?.read_exact_at(&mut original, address)?;
        let vdso = Vdso::rewrite(&original, call_named).context("the kernel's vdso has an unknown form")?;
        for (name, clock) in CLOCKS.iter().zip(&self.tools.stub.global.clocks) {
            clock.store(vdso.offset_of(name).map_or(0, |offset| address + offset), SeqCst);
        }
        let stored = self.tools.files.add_bytes(&vdso.image, b"[vdso]", &self.tools.journal)?;
        stored.set_survey(vdso.survey);
        Ok(KernelVdso { replacement: vdso.image, stored })
    }
}
