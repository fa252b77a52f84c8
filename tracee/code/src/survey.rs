//! Lists the system calls and special instructions of an ELF file.

use crate::image::Image;
use crate::instruction::{JUMP_LENGTH, is_movable, is_site, is_syscall};
use crate::{candidates, flow};
use bincode::{Decode, Encode};
use iced_x86::Instruction;

/// Part of the key under which surveys are cached. Raise it when the same file can give another result.
pub const SURVEY_VERSION: u32 = 1;

const LONGEST_LEAD: u64 = 24;

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Survey {
    /// Sorted by offset. Their code never overlaps.
    pub sites: Vec<Site>,
    /// The sorted file offsets of bytes that look like a special instruction, but lie in no known code.
    pub unvetted: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Site {
    /// The file offset of the instruction.
    pub offset: u64,
    pub is_syscall: bool,
    /// How many bytes before it can move to a trampoline; zero if there is no room for a jump.
    pub lead: u8,
    /// The lead, then the instruction.
    pub code: Vec<u8>,
}

/// None if `file` is not a 64-bit x86 ELF file.
pub fn survey(file: &[u8]) -> Option<Survey> {
    let image = Image::parse(file)?;
    let (mut specials, mut all) = (Vec::new(), Vec::new());
    for segment in &image.code {
        let address = |at: usize| segment.address + at as u64;
        specials.extend(candidates::specials(segment.bytes).map(address));
        all.extend(candidates::syscalls(segment.bytes).map(address));
    }
    all.extend(&specials);
    if all.is_empty() {
        return Some(Survey::default());
    }
    all.sort_unstable();

    let mut sites = Vec::new();
    let unexplained = flow::explore(&image, all, |run| {
        let found = run.iter().enumerate().filter(|(_, instruction)| is_site(instruction));
        sites.extend(found.filter_map(|(index, instruction)| site(&image, &run[..index], instruction)));
    });
    sites.sort_unstable_by_key(|site| site.offset);
    // Tables that contradict each other can describe the same bytes twice.
    sites.dedup_by(|next, site| next.start() < site.start() + site.code.len() as u64);

    specials.retain(|address| unexplained.binary_search(address).is_ok());
    let mut unvetted: Vec<_> = specials.iter().filter_map(|&address| Some(image.code_at(address)?.offset)).collect();
    unvetted.sort_unstable();
    Some(Survey { sites, unvetted })
}

impl Site {
    fn start(&self) -> u64 {
        self.offset - u64::from(self.lead)
    }
}

fn site(image: &Image, before: &[Instruction], instruction: &Instruction) -> Option<Site> {
    let start = before
        .iter()
        .rev()
        .take_while(|earlier| is_movable(earlier) && instruction.ip() - earlier.ip() <= LONGEST_LEAD)
        .find(|earlier| earlier.len() >= JUMP_LENGTH)
        .unwrap_or(instruction)
        .ip();
    let lead = instruction.ip() - start;
    Some(Site {
        offset: image.code_at(start)?.offset + lead,
        is_syscall: is_syscall(instruction),
        lead: lead as u8,
        code: image.code_in(&(start..instruction.next_ip()))?.to_vec(),
    })
}
