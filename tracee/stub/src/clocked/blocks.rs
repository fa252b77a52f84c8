//! Finds the translation of an address, and keeps translations true to the code that they came from.
//!
//! Jumps lead straight from block to block, so a block can't be taken away. Instead its first bytes become a jump to
//! the stub, which revives it if its source turns out to be the same, and otherwise points it to its successor.

use super::assembler::{Assembler, JUMP_LENGTH};
use super::exits::{Exit, Purpose};
use super::{cache, indirect, regions, translate};
use crate::memory;
use crate::state::at;
use core::cell::Cell;
use core::iter::successors;
use core::ops::Range;
use stub_abi::layout::{PAGE, TRANSLATED, page_down};
use trace_record::digest;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Plain,
    /// The first instruction has been reported already.
    PastWatch,
    /// By a branch that ticks. The block counts the tick, since only it knows whether the flags matter.
    Ticking,
    /// The same, by way of the table of indirect targets. rax is still spilled, and holds the flags.
    Indirect,
}

impl Arrival {
    pub fn ticks(self) -> bool {
        matches!(self, Self::Ticking | Self::Indirect)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Live,
    Suspended,
    /// Its source has changed.
    Retired,
}

type Link = Cell<Option<Id>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Id(core::num::NonZeroU32);

struct Block {
    pc: u64,
    source_digest: u64,
    code: u32,
    next_with_hash: Link,
    next_in_page: Link,
    /// The place of the exit that it jumps to while it is not live.
    exit: u32,
    source_length: u16,
    displaced: Cell<[u8; JUMP_LENGTH as usize]>,
    arrival: Arrival,
    checks_itself: bool,
    state: Cell<State>,
    /// It is in its page's list: it is live, or may lead to a successor.
    is_listed: Cell<bool>,
}

#[repr(C)]
pub struct Tables {
    /// By the low 16 bits of a target: where its chain of comparisons begins.
    pub indirect: [Cell<u64>; 1 << 16],
    /// By the low 16 bits of an address: whether an access there may touch watched memory.
    pub is_suspect: [Cell<bool>; 1 << 16],
    by_hash: [Link; 1 << 16],
    by_page: [Link; 1 << 13],
}

pub fn tables() -> &'static Tables {
    at(cache::TABLES.start)
}

impl Id {
    fn get(self) -> &'static Block {
        at(self.0.get().into())
    }
}

fn with_hash(pc: u64) -> &'static Link {
    &tables().by_hash[(pc ^ pc >> 16) as u16 as usize]
}

fn in_page(address: u64) -> &'static Link {
    &tables().by_page[(address / PAGE) as usize % tables().by_page.len()]
}

fn versions(pc: u64, arrival: Arrival) -> impl Iterator<Item = Id> {
    let chain = successors(with_hash(pc).get(), |id| id.get().next_with_hash.get());
    chain.filter(move |id| id.get().pc == pc && id.get().arrival == arrival)
}

pub fn find(pc: u64, arrival: Arrival) -> Option<u32> {
    versions(pc, arrival).map(Id::get).find(|block| block.state.get() == State::Live).map(|block| block.code)
}

/// None if the processor could not fetch the instruction at `pc`.
pub fn find_or_make(pc: u64, arrival: Arrival, from: Option<Purpose>) -> Option<u32> {
    find(pc, arrival).or_else(|| revive(pc, arrival)).or_else(|| make(pc, arrival, from))
}

fn revive(pc: u64, arrival: Arrival) -> Option<u32> {
    let is_mutable = |address| regions::executable_at(address).map(|region| region.is_mutable());
    let fits = |block: &Block| {
        is_mutable(pc)
            .zip(is_mutable(block.end() - 1))
            .is_some_and(|(first, last)| (first || last) == block.checks_itself)
    };
    let id = versions(pc, arrival).find(|id| fits(id.get()))?;
    let block = id.get();
    if block.has_changed() {
        retire(id);
        return None;
    }
    memory::store(block.code.into(), &block.displaced.get());
    block.state.set(State::Live);
    list(id);
    Some(block.code)
}

fn make(pc: u64, arrival: Arrival, from: Option<Purpose>) -> Option<u32> {
    let translation = translate::block(pc, arrival, from)?;
    let id = Id(cache::new_block(size_of::<Block>() as u32).try_into().ok()?);
    let block = Block {
        pc,
        source_digest: digest(memory::bytes(pc, translation.source_length.into())),
        code: translation.code,
        next_with_hash: with_hash(pc).replace(Some(id)).into(),
        next_in_page: None.into(),
        exit: cache::new_spare_exit(),
        source_length: translation.source_length,
        displaced: Cell::default(),
        arrival,
        checks_itself: translation.checks_itself,
        state: State::Live.into(),
        is_listed: false.into(),
    };
    // SAFETY: the cache has just handed this place out.
    unsafe { core::ptr::with_exposed_provenance_mut::<Block>(id.0.get() as usize).write(block) };
    list(id);
    Some(translation.code)
}

fn list(id: Id) {
    if !id.get().is_listed.replace(true) {
        id.get().next_in_page.set(in_page(id.get().pc).replace(Some(id)));
    }
}

/// Has a block that is not live lead to its successor, until that is suspended too.
pub fn forward(id: Id, successor: u32) {
    if id.get().state.get() != State::Live {
        Assembler::at(id.get().code).jump(successor);
        list(id);
    }
}

pub fn suspend(range: Range<u64>) {
    // No block is longer than a page.
    let pages = (page_down(range.start).saturating_sub(PAGE)..range.end).step_by(PAGE as usize);
    for page in pages.take(tables().by_page.len()) {
        divert_listed(page, |block| {
            block.state.get() != State::Live || block.pc < range.end && block.end() > range.start
        });
    }
}

/// A block has found that the code at `pc` is no longer what it was made from.
pub fn retire_changed(pc: u64) {
    for page in [pc.saturating_sub(PAGE), pc] {
        divert_listed(page, |block| (block.pc..block.end()).contains(&pc));
    }
}

fn divert_listed(page: u64, is_meant: impl Fn(&Block) -> bool) {
    let mut link = in_page(page);
    while let Some(id) = link.get() {
        let block = id.get();
        if !is_meant(block) {
            link = &block.next_in_page;
            continue;
        }
        link.set(block.next_in_page.get());
        block.is_listed.set(false);
        if block.state.get() == State::Live {
            block.displaced.set(*at(block.code.into()));
            block.state.set(State::Suspended);
        }
        let purpose = Purpose::Revisit { arrival: block.arrival, block: id };
        let exit = Exit::write(block.exit, block.pc, purpose, |code| {
            if block.arrival == Arrival::Indirect {
                indirect::restore(code);
            }
        });
        Assembler::at(block.code).jump(exit);
    }
}

fn retire(id: Id) {
    id.get().state.set(State::Retired);
    let mut link = with_hash(id.get().pc);
    while let Some(other) = link.get().filter(|&other| other != id) {
        link = &other.get().next_with_hash;
    }
    link.set(id.get().next_with_hash.get());
}

impl Block {
    fn end(&self) -> u64 {
        self.pc + u64::from(self.source_length)
    }

    fn has_changed(&self) -> bool {
        let length = self.source_length.into();
        !memory::can_read(self.pc, length) || digest(memory::bytes(self.pc, length)) != self.source_digest
    }
}

const _: () =
    assert!(size_of::<Tables>() as u64 <= cache::TABLES.end - cache::TABLES.start && TRANSLATED.end < 1 << 31);
