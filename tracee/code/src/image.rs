//! An ELF file, addressed as it is once loaded.

use object::LittleEndian as LE;
use object::elf::{EM_X86_64, FileHeader64, PF_X, PT_LOAD, ProgramHeader64, SHT_DYNSYM, SHT_SYMTAB, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable};
use std::ops::Range;

/// Bytes of the file, and where they are loaded.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub address: u64,
    pub offset: u64,
    pub bytes: &'a [u8],
}

impl Region<'_> {
    /// The rest of the region, if it holds `address`.
    fn starting_at(self, address: u64) -> Option<Self> {
        let skipped = address.checked_sub(self.address)?;
        let bytes = self.bytes.get(skipped as usize..).filter(|rest| !rest.is_empty())?;
        Some(Self { address, offset: self.offset + skipped, bytes })
    }
}

pub struct Image<'a> {
    file: &'a [u8],
    headers: &'a [ProgramHeader64<LE>],
    sections: SectionTable<'a, FileHeader64<LE>>,
    pub entry: u64,
    /// The executable segments.
    pub code: Vec<Region<'a>>,
}

impl<'a> Image<'a> {
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let header = FileHeader64::<LE>::parse(file).ok().filter(|header| header.e_machine(LE) == EM_X86_64)?;
        let headers = header.program_headers(header.endian().ok()?, file).ok()?;
        // A program runs without section headers, so damaged ones count as absent.
        let sections = header.sections(LE, file).unwrap_or_default();
        let mut image = Self { file, headers, sections, entry: header.e_entry(LE), code: Vec::new() };
        image.code = image.segments(PT_LOAD, PF_X).collect();
        Some(image)
    }

    /// The segments of one type that have all of `flags`.
    pub fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Region<'a>> {
        let wanted =
            move |header: &&ProgramHeader64<LE>| header.p_type(LE) == kind && header.p_flags(LE) & flags == flags;
        self.headers.iter().filter(wanted).filter_map(|header| self.region(header.p_vaddr(LE), header.file_range(LE)))
    }

    pub fn section(&self, name: &str) -> Option<Region<'a>> {
        let (_, header) = self.sections.section_by_name(LE, name.as_bytes())?;
        self.region(header.sh_addr(LE), header.file_range(LE)?)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &'a Sym64<LE>> {
        let tables = [SHT_SYMTAB, SHT_DYNSYM].map(|kind| self.sections.symbols(LE, self.file, kind));
        tables.into_iter().flatten().flat_map(|table| table.symbols())
    }

    /// From `address` to the end of its segment.
    pub fn loaded_at(&self, address: u64) -> Option<Region<'a>> {
        self.segments(PT_LOAD, 0).find_map(|segment| segment.starting_at(address))
    }

    /// From `address` to the end of its segment, if that is executable.
    pub fn code_at(&self, address: u64) -> Option<Region<'a>> {
        self.code.iter().find_map(|segment| segment.starting_at(address))
    }

    pub fn code_in(&self, range: &Range<u64>) -> Option<&'a [u8]> {
        self.code_at(range.start)?.bytes.get(..range.end.checked_sub(range.start)? as usize)
    }

    /// Guarantees that no address in a region overflows.
    fn region(&self, address: u64, (offset, size): (u64, u64)) -> Option<Region<'a>> {
        let rest = self.file.get(offset as usize..)?;
        let bytes = rest.get(..size as usize).unwrap_or(rest);
        address.checked_add(bytes.len() as u64).map(|_| Region { address, offset, bytes })
    }
}
