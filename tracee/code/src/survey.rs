//! Lists the system calls and special instructions of an ELF file.

use crate::image::Image;
use crate::instruction::{is_site, is_syscall};
use crate::room::{Room, Surroundings};
use crate::{candidates, flow};
use bincode::{Decode, Encode};
use iced_x86::Instruction;
use std::ops::Range;

/// Part of the key under which surveys are cached. Raise it when the same file can give another result.
pub const SURVEY_VERSION: u32 = 5;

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
    /// The lead, then the instruction. A special one without a lead may have a tail instead, which makes that room.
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

    let mut found = Vec::new();
    let unexplained = flow::explore(&image, all, |run| {
        let indices: Vec<_> = (0..run.len()).filter(|&index| is_site(&run[index])).collect();
        let Some(surroundings) = (!indices.is_empty()).then(|| Surroundings::of(run)) else { return };
        // Backwards, because a tail may use only what the next site's lead leaves.
        let mut limit = u64::MAX;
        for index in indices.into_iter().rev() {
            let room = surroundings.room_at(index, limit);
            limit = room.code.start;
            found.push((run[index], room));
        }
    });
    give_up_entered(&image, &mut found);
    let mut sites: Vec<_> =
        found.iter().filter_map(|(instruction, room)| site(&image, instruction, &room.code)).collect();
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

/// A function's cold parts lie elsewhere, and may branch to any of its instructions.
fn give_up_entered(image: &Image, found: &mut [(Instruction, Room)]) {
    let mut exposed: Vec<_> = found.iter_mut().filter(|(_, room)| !room.overwritten.is_empty()).collect();
    if exposed.is_empty() {
        return;
    }
    exposed.sort_unstable_by_key(|(instruction, _)| instruction.ip());
    let ranges: Vec<_> = exposed.iter().map(|(_, room)| room.overwritten.clone()).collect();
    for segment in &image.code {
        for target in candidates::branches(segment.bytes).map(|(_, target)| segment.address.wrapping_add(target)) {
            let index = ranges.partition_point(|range| range.end <= target);
            if ranges.get(index).is_some_and(|range| range.contains(&target)) {
                let (instruction, room) = &mut *exposed[index];
                *room = Room::none(instruction);
            }
        }
    }
}

fn site(image: &Image, instruction: &Instruction, code: &Range<u64>) -> Option<Site> {
    let lead = instruction.ip() - code.start;
    Some(Site {
        offset: image.code_at(code.start)?.offset + lead,
        is_syscall: is_syscall(instruction),
        lead: lead as u8,
        code: image.code_in(code)?.to_vec(),
    })
}
