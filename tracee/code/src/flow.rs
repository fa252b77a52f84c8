//! Establishes which bytes are instructions: by the bounds of functions, and outside those by control flow.

use crate::candidates;
use crate::functions::Functions;
use crate::image::Image;
use crate::instruction::{branch_target, decode, decode_exactly, ends_run, is_call};
use iced_x86::Instruction;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// Decodes no more than it takes to judge `candidates`, and passes each run of consecutive instructions to `visit`.
/// Returns the candidates that lie in no instruction.
pub fn explore(image: &Image, mut candidates: Vec<u64>, visit: impl FnMut(&[Instruction])) -> Vec<u64> {
    let functions = Functions::of(image);
    let mut explorer = Explorer {
        image,
        functions: &functions,
        visit,
        swept: HashSet::new(),
        irregular: HashSet::new(),
        decoded: BTreeMap::new(),
        pending: functions.entries.clone(),
    };
    candidates.retain(|&candidate| {
        functions.containing(candidate).into_iter().for_each(|function| explorer.sweep(function));
        !explorer.is_decoded(candidate)
    });
    // The cheapest way in comes first: most such code is the tail of the function before it.
    for &candidate in &candidates {
        functions.neighbours(candidate).into_iter().flatten().for_each(|function| explorer.sweep(function));
    }
    explorer.follow_towards(&mut candidates);
    explorer.sweep_callers(&candidates);
    explorer.follow_towards(&mut candidates);
    candidates
}

struct Explorer<'a, Visit> {
    image: &'a Image<'a>,
    functions: &'a Functions,
    visit: Visit,
    /// The starts of the functions that were tried.
    swept: HashSet<u64>,
    /// Those among them that hold something other than instructions.
    irregular: HashSet<u64>,
    /// The end of each run, by its start.
    decoded: BTreeMap<u64, u64>,
    /// Addresses that control is known to reach.
    pending: Vec<u64>,
}

impl<Visit: FnMut(&[Instruction])> Explorer<'_, Visit> {
    fn is_decoded(&self, address: u64) -> bool {
        self.decoded.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }

    /// Decodes a function from its start to its end.
    fn sweep(&mut self, function: &Range<u64>) {
        if !self.swept.insert(function.start) {
            return;
        }
        let Some(run) = self.image.code_in(function).and_then(|code| decode_exactly(code, function.start)) else {
            self.irregular.insert(function.start);
            return self.pending.push(function.start);
        };
        // Compilers end a function with a call only if it does not return. Padding leads nowhere either.
        let last = run.iter().rfind(|instruction| instruction.mnemonic() != iced_x86::Mnemonic::Nop);
        if last.is_some_and(|last| !ends_run(last) && !is_call(last)) {
            self.pending.push(function.end);
        }
        self.accept(&run);
    }

    /// Sweeps the functions that seem to branch into the gaps that hold the sorted `candidates`.
    fn sweep_callers(&mut self, candidates: &[u64]) {
        let functions = self.functions;
        let outside = candidates.iter().filter(|&&candidate| functions.containing(candidate).is_none());
        let mut gaps: Vec<_> = outside.map(|&candidate| functions.gap_around(candidate)).collect();
        gaps.dedup();
        if gaps.is_empty() {
            return;
        }
        let mut confirmed = HashSet::new();
        for segment in &self.image.code {
            for (source, target) in candidates::branches(segment.bytes) {
                let target = segment.address.wrapping_add(target);
                let gap = gaps.get(gaps.partition_point(|gap| gap.end <= target));
                if gap.is_some_and(|gap| gap.contains(&target))
                    && self.image.code_at(target).is_some()
                    && !confirmed.contains(&target)
                    && let Some(caller) = functions.containing(segment.address + source)
                {
                    let known = self.pending.len();
                    self.sweep(caller);
                    confirmed.extend(self.pending[known..].iter().copied());
                }
            }
        }
    }

    /// Follows control outside the regular functions, and drops the `candidates` that this explains.
    fn follow_towards(&mut self, candidates: &mut Vec<u64>) {
        while !candidates.is_empty()
            && let Some(address) = self.pending.pop()
        {
            let function = self.functions.containing(address);
            if function.is_none_or(|function| self.irregular.contains(&function.start)) && !self.is_decoded(address) {
                self.accept(&self.run_from(address));
            }
        }
        candidates.retain(|&candidate| !self.is_decoded(candidate));
    }

    /// The instructions from `address` up to a jump, a return or code that is accounted for.
    fn run_from(&self, address: u64) -> Vec<Instruction> {
        let Some(code) = self.image.code_at(address) else { return Vec::new() };
        let next_run = self.decoded.range(address..).next().map_or(u64::MAX, |(&start, _)| start);
        let limit = self.functions.gap_around(address).end.min(next_run);
        let mut run = Vec::new();
        for instruction in decode(code.bytes, address).take_while(|instruction| instruction.ip() < limit) {
            if instruction.is_invalid() || instruction.next_ip() > limit {
                // This is data, so the last call did not return.
                run.truncate(run.iter().rposition(is_call).map_or(0, |call| call + 1));
                break;
            }
            run.push(instruction);
            if ends_run(&instruction) {
                break;
            }
        }
        run
    }

    fn accept(&mut self, run: &[Instruction]) {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { return };
        let extent = first.ip()..last.next_ip();
        self.pending.extend(run.iter().filter_map(branch_target).filter(|target| !extent.contains(target)));
        self.decoded.insert(extent.start, extent.end);
        (self.visit)(run);
    }
}
