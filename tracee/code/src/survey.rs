//! Lists the system calls and special instructions of an ELF file.

use crate::image::Image;
use crate::instruction::{JUMP_LENGTH, branch_target, is_harmless, is_movable, is_site, is_syscall};
use crate::{candidates, flow};
use bincode::{Decode, Encode};
use iced_x86::{FlowControl, Instruction};
use std::ops::Range;

/// Part of the key under which surveys are cached. Raise it when the same file can give another result.
pub const SURVEY_VERSION: u32 = 2;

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

    let mut sites = Vec::new();
    let unexplained = flow::explore(&image, all, |run| {
        let found = run.iter().enumerate().filter(|(_, instruction)| is_site(instruction));
        let found: Vec<_> = found.map(|(index, instruction)| (index, lead_start(&run[..index], instruction))).collect();
        for (number, &(index, start)) in found.iter().enumerate() {
            let next_start = found.get(number + 1).map_or(u64::MAX, |&(_, start)| start);
            let end = tail_end(run, index).filter(|&end| start == run[index].ip() && end <= next_start);
            sites.extend(site(&image, &run[index], start..end.unwrap_or(run[index].next_ip())));
        }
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

fn lead_start(before: &[Instruction], instruction: &Instruction) -> u64 {
    before
        .iter()
        .rev()
        .take_while(|earlier| is_movable(earlier) && instruction.ip() - earlier.ip() <= LONGEST_LEAD)
        .find(|earlier| earlier.len() >= JUMP_LENGTH)
        .unwrap_or(instruction)
        .ip()
}

/// A jump that covers several instructions is safe only if nothing branches between them.
fn tail_end(run: &[Instruction], index: usize) -> Option<u64> {
    let site = Some(&run[index]).filter(|site| !is_syscall(site))?;
    let tail = run[index + 1..].iter().take_while(|later| is_harmless(later));
    let end =
        [site].into_iter().chain(tail).map(Instruction::next_ip).find(|end| end - site.ip() >= JUMP_LENGTH as u64)?;
    let may_enter = |other: &Instruction| {
        other.flow_control() == FlowControl::IndirectBranch
            || branch_target(other).is_some_and(|target| (site.next_ip()..end).contains(&target))
    };
    (!run.iter().any(may_enter)).then_some(end)
}

fn site(image: &Image, instruction: &Instruction, code: Range<u64>) -> Option<Site> {
    let lead = instruction.ip() - code.start;
    Some(Site {
        offset: image.code_at(code.start)?.offset + lead,
        is_syscall: is_syscall(instruction),
        lead: lead as u8,
        code: image.code_in(&code)?.to_vec(),
    })
}
