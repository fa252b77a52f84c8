//! Records the state in which an exec leaves a process.

use crate::space::Stopped;
use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use stub_abi::layout::{PAGE, WINDOW};
use trace::{Backing, Event, Mapping, Origin};
use tracee::{Region, Registers, Tid};

const USER_CODE_64: u64 = 0x33;
/// The index keeps no more of a command line than this. The stream has all of it.
const LONGEST_COMMAND: usize = 32 << 10;

/// A process right after its exec, before the stub is in it.
pub struct Image {
    pub regions: Vec<Region>,
    stack_pointer: u64,
    /// From the stack pointer up.
    stack: Vec<u8>,
    first_instruction: u64,
    /// The word that was at the first instruction.
    pub displaced: u64,
}

impl Image {
    pub fn read(tid: Tid, registers: &Registers) -> Result<Self> {
        ensure!(registers.0.cs == USER_CODE_64, "it is a 32-bit program, and only x86-64 programs can be recorded");
        let regions =
            Region::all_of(tid).context("its memory is closed to rr-like; is the program's file readable?")?;
        let in_the_way = |region: &Region| region.range.start < WINDOW.end && region.range.end > WINDOW.start;
        ensure!(!regions.iter().any(in_the_way), "it is loaded at {WINDOW:#x?}, which rr-like needs for itself");
        let stack_pointer = registers.0.rsp;
        let stack = regions.iter().find(|region| region.range.contains(&stack_pointer)).context("it has no stack")?;
        let stack = tid.read(stack_pointer, (stack.range.end - stack_pointer) as usize)?;
        Ok(Self { regions, stack_pointer, stack, first_instruction: registers.0.rip, displaced: 0 })
    }

    pub fn origin(&self) -> Origin {
        let mut room = LONGEST_COMMAND;
        let arguments = self.words().skip(1).take_while(|&pointer| pointer != 0).map_while(|pointer| {
            let text = self.text_at(pointer);
            let kept = &text[..text.len().min(room.checked_sub(1)?)];
            room -= kept.len() + 1;
            Some(kept.to_vec())
        });
        let program = self.auxiliary(libc::AT_EXECFN).map_or(&[][..], |(_, pointer)| self.text_at(pointer));
        Origin::Exec { program: program.to_vec(), arguments: arguments.collect() }
    }

    fn words(&self) -> impl Iterator<Item = u64> {
        self.stack.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
    }

    fn text_at(&self, address: u64) -> &[u8] {
        let rest = self.stack.get(address.wrapping_sub(self.stack_pointer) as usize..).unwrap_or_default();
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The offset in the stack of an entry of the auxiliary vector, and its value.
    fn auxiliary(&self, key: u64) -> Option<(usize, u64)> {
        let mut words = self.words().enumerate().skip(1);
        for _arguments_then_environment in 0..2 {
            words.find(|&(_, pointer)| pointer == 0)?;
        }
        let entries = std::iter::from_fn(|| words.next().zip(words.next()));
        let mut entries = entries.take_while(|&((_, found), _)| found != libc::AT_NULL);
        entries.find(|&((_, found), _)| found == key).map(|((index, _), (_, value))| (8 * index, value))
    }

    fn hide_vdso(&mut self, tid: Tid) -> Result<()> {
        if let Some((offset, _)) = self.auxiliary(libc::AT_SYSINFO_EHDR) {
            self.stack[offset..][..8].copy_from_slice(&libc::AT_IGNORE.to_le_bytes());
            tid.write_words(self.stack_pointer + offset as u64, &[libc::AT_IGNORE])?;
        }
        Ok(())
    }
}

impl Stopped<'_> {
    /// Answers `Request::Started`.
    pub fn started(&mut self, heap: u64) -> Result<()> {
        let mut image = self.space.image.take().context("the stub has started twice")?;
        self.tid.swap_word(image.first_instruction, image.displaced)?;
        self.space.stream.event(&Event::Image { heap, stack_limit: self.tid.stack_limits()?.0 });
        if self.tools.settings.clocked {
            self.space.start_clock();
        }
        let mut code = Vec::new();
        if !self.replace_vdso(&image.regions, &mut code)? {
            image.hide_vdso(self.tid)?;
        }
        let regions: Vec<_> = image.regions.iter().filter(|region| !region.is_the_kernels()).collect();
        for same_file in regions.chunk_by(|one, next| one.inode == next.inode) {
            let stored = match same_file[0] {
                Region { inode: 0, .. } => None,
                region => {
                    Some(self.tools.files.add(&open_mapped(self.tid, region)?, &region.name, &self.tools.journal)?)
                }
            };
            for region in same_file {
                let backing = match &stored {
                    Some(stored) => Backing::File { file: stored.id, offset: region.offset },
                    None if region.range.contains(&image.stack_pointer) => Backing::Stack,
                    None => Backing::Zeros,
                };
                let (address, length, protection) = (region.range.start, region.length(), region.protection as u32);
                self.space.stream.event(&Event::Map(Mapping { address, length, protection, backing }));
                if let Some(stored) = stored.as_ref().filter(|_| region.protection & libc::PROT_EXEC != 0) {
                    code.push(crate::code::Text {
                        range: region.range.clone(),
                        offset: region.offset,
                        file: stored.clone(),
                    });
                }
            }
        }
        self.space.code.program = regions.first().map_or(0, |program| program.inode);
        self.add_code(code)?;
        for data in regions.iter().filter(|region| region.inode != 0 && region.protection & libc::PROT_WRITE != 0) {
            self.record_cleared_tail(data)?;
        }
        self.space.stream.memory(image.stack_pointer, &image.stack);
        Ok(())
    }

    /// The kernel clears the part of a file's last page that belongs to the bss.
    fn record_cleared_tail(&self, data: &Region) -> Result<()> {
        let page = self.tid.read(data.range.end - PAGE, PAGE as usize)?;
        let start = page.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.space.stream.memory(data.range.end - PAGE + start as u64, &page[start..]);
        Ok(())
    }
}

/// Opens the file behind a mapping: the program itself even if it has been deleted, any other by its path.
pub fn open_mapped(tid: Tid, region: &Region) -> Result<File> {
    let path = Path::new(OsStr::from_bytes(&region.name));
    let is_right = |file: &File| file.metadata().is_ok_and(|metadata| metadata.ino() == region.inode);
    let in_root = tid.proc("root").join(path.strip_prefix("/").unwrap_or(path));
    let program = File::open(tid.proc("exe")).ok().filter(is_right);
    program
        .map_or_else(|| File::open(path).ok().filter(is_right).map_or_else(|| File::open(in_root), Ok), Ok)
        .with_context(|| format!("cannot read {}, which it has mapped", trace::printable(&region.name)))
}
