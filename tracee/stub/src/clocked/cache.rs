//! The memory of the translator. When any part of it runs out, all of it starts afresh: no thread is inside the cache
//! while the stub runs.

use super::assembler::Assembler;
use super::exits::SPARE_SIZE;
use super::{engine, indirect, regions};
use crate::kernel::own_call;
use crate::mappings::{FRESH_PAGES, PROT_EXEC, READ_WRITE};
use crate::state::at;
use core::cell::Cell;
use core::ops::Range;
use stub_abi::Mark;
use stub_abi::layout::{CACHE, MARK_COUNT, MARKS, TRANSLATED};
use syscall_table::nr;

const fn after(previous: Range<u64>, megabytes: u64) -> Range<u64> {
    previous.end..previous.end + (megabytes << 20)
}

const EXITS: Range<u64> = after(MARKS, 24);
pub const TABLES: Range<u64> = after(EXITS, 1);
const LITERALS: Range<u64> = after(TABLES, 1);
const BLOCKS: Range<u64> = after(LITERALS, 9);
/// One for each block. Most stay untouched.
const SPARE_EXITS: Range<u64> = after(BLOCKS, 9);
const _: () = assert!(SPARE_EXITS.end == CACHE.end);

const MADV_HUGEPAGE: u64 = 14;

/// No block needs more than this of any part.
const RESERVE: u64 = 64 << 10;

/// The next free address of each part.
#[repr(C)]
pub struct Cache {
    pub code: Cell<u32>,
    /// The distance in the jump that the code ends with, if the next block may overwrite that.
    pub last_jump: Cell<u32>,
    exits: Cell<u32>,
    blocks: Cell<u32>,
    literals: Cell<u32>,
}

/// Returns whether that took everything away.
#[inline]
pub fn make_room() -> bool {
    let cache = &engine().cache;
    let marks = MARKS.start + mark_count().get() * size_of::<Mark>() as u64;
    let parts =
        [(&cache.code, TRANSLATED), (&cache.exits, EXITS), (&cache.blocks, BLOCKS), (&cache.literals, LITERALS)];
    let has_room = |next: u64, part: &Range<u64>| (part.start..part.end - RESERVE).contains(&next);
    if has_room(marks, &MARKS)
        && regions::has_room()
        && parts.iter().all(|(next, part)| has_room(next.get().into(), part))
    {
        return false;
    }
    clear();
    true
}

#[cold]
pub fn clear() {
    let cache = &engine().cache;
    let mapped =
        own_call(nr::MMAP, [CACHE.start, CACHE.end - CACHE.start, READ_WRITE | PROT_EXEC, FRESH_PAGES, u64::MAX]);
    assert!(mapped as u64 == CACHE.start);
    // Small pages cost more to fault in than their code does to translate.
    own_call(nr::MADVISE, [CACHE.start, SPARE_EXITS.start - CACHE.start, MADV_HUGEPAGE]);
    cache.exits.set(EXITS.start as u32);
    cache.blocks.set(BLOCKS.start as u32);
    cache.literals.set(LITERALS.start as u32);
    cache.last_jump.set(0);
    mark_count().set(0);
    regions::clear();
    super::watch::fill_filter();

    let mut code = Assembler::at(TRANSLATED.start as u32);
    indirect::prepare(&mut code);
    cache.code.set(code.here());
}

pub fn new_exit(size: u32) -> u32 {
    take(&engine().cache.exits, size)
}

/// That of the block which was made last.
pub fn new_spare_exit() -> u32 {
    engine().cache.blocks.get() + (SPARE_EXITS.start - BLOCKS.start) as u32
}

pub fn new_block(size: u32) -> u32 {
    assert!(size >= SPARE_SIZE);
    take(&engine().cache.blocks, size)
}

/// The address of a constant.
pub fn literal(value: u64) -> u64 {
    let address = take(&engine().cache.literals, 8).into();
    at::<Cell<u64>>(address).set(value);
    address
}

pub fn mark(mark: Mark) {
    let index = mark_count().replace(mark_count().get() + 1);
    at::<Cell<Mark>>(MARKS.start + index * size_of::<Mark>() as u64).set(mark);
}

fn mark_count() -> &'static Cell<u64> {
    at(MARK_COUNT)
}

fn take(next: &Cell<u32>, size: u32) -> u32 {
    next.replace(next.get() + size)
}
