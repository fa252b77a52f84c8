//! Where a file's tables say that its functions are.

use crate::image::{Image, Region};
use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::LittleEndian as LE;
use object::elf::{PT_GNU_EH_FRAME, SHN_UNDEF, STT_FUNC, STT_GNU_IFUNC};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

pub struct Functions {
    /// Sorted, and none lies within another.
    bounds: Vec<Range<u64>>,
    /// Addresses where code starts whose end is not known.
    pub entries: Vec<u64>,
}

impl Functions {
    pub fn of(image: &Image) -> Self {
        let mut bounds = from_unwind_table(image).unwrap_or_default();
        bounds.extend(from_go_table(image).unwrap_or_default());
        bounds.extend(from_symbols(image));
        // A library without an entry point has zero there.
        let mut entries = Vec::from_iter(Some(image.entry).filter(|&entry| entry != 0));
        entries.extend(bounds.extract_if(.., |function| function.is_empty()).map(|function| function.start));
        bounds.sort_unstable_by_key(|function| (function.start, Reverse(function.end)));
        bounds.dedup_by(|inner, outer| inner.end <= outer.end);
        Self { bounds, entries }
    }

    pub fn containing(&self, address: u64) -> Option<&Range<u64>> {
        self.neighbours(address)[0].filter(|function| function.contains(&address))
    }

    /// The last function that starts at or before `address`, and the next one.
    pub fn neighbours(&self, address: u64) -> [Option<&Range<u64>>; 2] {
        let (before, after) = self.bounds.split_at(self.bounds.partition_point(|function| function.start <= address));
        [before.last(), after.first()]
    }

    /// The stretch between two functions that holds `address`.
    pub fn gap_around(&self, address: u64) -> Range<u64> {
        let [before, after] = self.neighbours(address);
        before.map_or(0, |function| function.end)..after.map_or(u64::MAX, |function| function.start)
    }
}

fn from_symbols(image: &Image) -> impl Iterator<Item = Range<u64>> {
    image
        .symbols()
        .filter(|symbol| matches!(symbol.st_type(), STT_FUNC | STT_GNU_IFUNC) && symbol.st_shndx.get(LE) != SHN_UNDEF)
        .map(|symbol| symbol.st_value.get(LE)..symbol.st_value.get(LE).saturating_add(symbol.st_size.get(LE)))
}

fn unwind_table<'a>(image: &Image<'a>) -> Option<Region<'a>> {
    image.section(".eh_frame").or_else(|| {
        let header = image.segments(PT_GNU_EH_FRAME, 0).next()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.address);
        let parsed = EhFrameHdr::new(header.bytes, LittleEndian).parse(&bases, 8).ok()?;
        image.loaded_at(parsed.eh_frame_ptr().direct().ok()?)
    })
}

fn from_unwind_table(image: &Image) -> Option<Vec<Range<u64>>> {
    let region = unwind_table(image)?;
    let table = EhFrame::new(region.bytes, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(region.address);
    let mut common = BTreeMap::new();
    let mut bounds = Vec::new();
    let mut entries = table.entries(&bases);
    while let Ok(Some(entry)) = entries.next() {
        match entry {
            CieOrFde::Cie(cie) => _ = common.insert(cie.offset(), cie),
            CieOrFde::Fde(partial) => {
                let parsed = partial.parse(|_, _, at| common.get(&at.0).cloned().ok_or(gimli::Error::NotCieId));
                let Ok(fde) = parsed else { continue };
                // glibc starts the entry of its aligned signal return one byte early, in the middle of the padding.
                let early = fde.is_signal_trampoline() && fde.initial_address() % 8 == 7;
                bounds.push(fde.initial_address().saturating_add(early.into())..fde.end_address());
            }
        }
    }
    bounds.retain(|function| !function.is_empty());
    Some(bounds)
}

/// Go lists each function's start, then the end of the last one. Its layout changed in 1.16 and in 1.18.
fn from_go_table(image: &Image) -> Option<Vec<Range<u64>>> {
    let table = image.section(".gopclntab").or_else(|| image.section(".data.rel.ro.gopclntab"))?.bytes;
    let header_word = |index: usize| Some(u64::from_le_bytes(*table.get(8 * index..)?.first_chunk()?));
    let (list, width, base) = match header_word(0)? as u32 {
        0xffff_fffb => (16, 8, 0),
        0xffff_fffa => (header_word(7)?, 8, 0),
        0xffff_fff0 | 0xffff_fff1 => {
            let text = header_word(3).filter(|&start| start != 0).or_else(|| Some(image.section(".text")?.address))?;
            (header_word(8)?, 4, text)
        }
        _ => return None,
    };
    let rows = table.get(list as usize..)?.chunks(2 * width).take(header_word(1)?.checked_add(1)? as usize);
    let start =
        |row: &[u8]| base.checked_add(row.get(..width)?.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)));
    let starts = rows.map(start).collect::<Option<Vec<u64>>>()?;
    Some(starts.windows(2).map(|pair| pair[0]..pair[1]).collect())
}
