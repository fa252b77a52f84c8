//! Chooses the instructions near a site that make room for a jump.

use crate::instruction::{JUMP_LENGTH, branch_target, is_harmless, is_movable, is_syscall};
use iced_x86::{FlowControl, Instruction};
use std::collections::BTreeSet;
use std::ops::Range;

const LONGEST_LEAD: u64 = 24;

pub struct Room {
    /// The site and the instructions that move with it.
    pub code: Range<u64>,
    /// Where the jump overwrites further instructions. Nothing may branch there.
    pub overwritten: Range<u64>,
}

impl Room {
    pub fn none(site: &Instruction) -> Self {
        Self { code: site.ip()..site.next_ip(), overwritten: 0..0 }
    }
}

/// A run of consecutive instructions.
pub struct Surroundings<'a> {
    run: &'a [Instruction],
    targets: BTreeSet<u64>,
    has_unknown_targets: bool,
}

impl<'a> Surroundings<'a> {
    pub fn of(run: &'a [Instruction]) -> Self {
        let has_unknown_targets = run.iter().any(|any| any.flow_control() == FlowControl::IndirectBranch);
        Self { run, targets: run.iter().filter_map(branch_target).collect(), has_unknown_targets }
    }

    /// The code ends at `limit` or before.
    pub fn room_at(&self, index: usize, limit: u64) -> Room {
        let site = &self.run[index];
        let leads = (0..index)
            .rev()
            .take_while(|&first| is_movable(&self.run[first]) && site.ip() - self.run[first].ip() <= LONGEST_LEAD);
        let lead = |first: usize| {
            let overwritten = self.cover(&self.run[first..index])?;
            Some(Room { code: self.run[first].ip()..site.next_ip(), overwritten })
        };
        // A branch into a lead is harmless but slow, since it passes the jump by.
        let is_passed_by = |room: &Room| self.targets.range(room.code.start + 1..=site.ip()).next().is_some();
        let best = leads.filter_map(lead).min_by_key(|room| (is_passed_by(room), !room.overwritten.is_empty()));
        // A call must stay in its place, for the kernel to restart it.
        let tail = || {
            let overwritten = self.cover(&self.run[index..]).filter(|_| !is_syscall(site))?;
            (overwritten.end <= limit).then(|| Room { code: site.ip()..overwritten.end, overwritten })
        };
        best.or_else(tail).unwrap_or_else(|| Room::none(site))
    }

    /// What a jump in the place of the first instruction overwrites of the others, if that is safe.
    fn cover(&self, instructions: &[Instruction]) -> Option<Range<u64>> {
        let first = instructions.first()?;
        let last = instructions.iter().position(|any| any.next_ip() - first.ip() >= JUMP_LENGTH as u64)?;
        let overwritten = first.next_ip()..instructions[last].next_ip();
        let may_be_entered = self.has_unknown_targets || self.targets.range(overwritten.clone()).next().is_some();
        (last == 0 || !may_be_entered && instructions[1..=last].iter().all(is_harmless)).then_some(overwritten)
    }
}
