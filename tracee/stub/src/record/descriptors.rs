//! What the stub needs to know about a descriptor: whether it can block, and whether it is the command's output.

use super::log::log;
use super::{plain, process};
use crate::kernel::{Args, failed, own_call, place_of};
use crate::state::{Thread, control, global};
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use syscall_table::{Call, Returns, nr};
use trace_record::Record;

const REMEMBERED: usize = 1 << 16;
const CLOSE_RANGE_CLOEXEC: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Unknown = 0,
    RegularFile,
    Directory,
    Stream,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descriptor {
    pub kind: Kind,
    /// 1 for the command's stdout, 2 for its stderr, else 0.
    pub channel: u8,
    pub inode_bits: u16,
}

const UNKNOWN: Descriptor = Descriptor { kind: Kind::Unknown, channel: 0, inode_bits: 0 };

/// For stdout and for stderr, a bit for each of the first descriptors that is a copy of it. Often both are the same
/// terminal or pipe, and only descent tells them apart.
pub type Lineage = [Cell<u64>; 2];

#[repr(C)]
pub struct Table {
    lineage: Lineage,
    /// Another address space can change the descriptors, so nothing is remembered.
    pub is_shared: Cell<bool>,
    end: Cell<usize>,
    known: [Cell<Descriptor>; REMEMBERED],
}

fn table() -> &'static Table {
    &process().descriptors
}

pub fn lineage(thread: &'static Thread) -> &'static Lineage {
    if thread.record.own_lineage.get() { &thread.record.lineage } else { &table().lineage }
}

pub fn inherit_lineage() {
    table().lineage.iter().zip(&control().lineage).for_each(|(own, given)| own.set(given.load(Relaxed)));
}

pub fn bequeath_lineage(thread: &'static Thread) {
    lineage(thread).iter().zip(&control().lineage).for_each(|(own, given)| given.store(own.get(), Relaxed));
}

/// The thread is the only one of a new process.
pub fn adopt(thread: &'static Thread) {
    if thread.record.own_lineage.replace(false) {
        table().lineage.iter().zip(&thread.record.lineage).for_each(|(common, own)| common.set(own.get()));
        forget(thread, 0, u32::MAX);
    }
}

#[inline(always)]
pub fn describe(thread: &'static Thread, fd: u64) -> Descriptor {
    let may_remember = !thread.record.own_lineage.get() && !table().is_shared.get();
    match table().known.get(fd as u32 as usize).filter(|_| may_remember) {
        Some(known) if known.get().kind != Kind::Unknown => known.get(),
        Some(known) => {
            known.set(examine(thread, fd as u32));
            table().end.set(table().end.get().max(fd as u32 as usize + 1));
            known.get()
        }
        None => examine(thread, fd as u32),
    }
}

#[inline(never)]
fn examine(thread: &'static Thread, fd: u32) -> Descriptor {
    const NULL_DEVICE: u64 = 0x103;
    let mut stat = [0u64; 18];
    if failed(own_call(nr::FSTAT, [fd.into(), place_of(&mut stat)])) {
        return UNKNOWN;
    }
    let [device, inode, _, mode, _, special_device, size, ..] = stat;
    log(&Record::Descriptor { fd, mode: mode as u32, device, inode, size });
    let kind = match mode & 0o170_000 {
        0o100_000 => Kind::RegularFile,
        0o040_000 => Kind::Directory,
        _ => Kind::Stream,
    };
    let is_same_file =
        |&index: &usize| global().channels[index].each_ref().map(|id| id.load(Relaxed)) == [device, inode];
    let descends = |&index: &usize| lineage(thread)[index].get() & bit(fd) != 0;
    let mut candidates = (0..2).filter(is_same_file);
    // /dev/stdout opens the same file anew, but so does anyone who opens /dev/null to be rid of something.
    let channel = candidates.clone().find(descends).or(candidates.find(|_| special_device != NULL_DEVICE));
    Descriptor { kind, channel: channel.map_or(0, |index| index as u8 + 1), inode_bits: inode as u16 }
}

/// The calls that close or copy descriptors.
pub fn call(thread: &'static Thread, row: &Call, args: &Args) -> i64 {
    let result = plain::call(thread, row, args);
    let first = args[0] as u32;
    match row.number {
        _ if result == stub_abi::ABORTED => {}
        nr::CLOSE => close(thread, first, first),
        _ if failed(result) => {}
        nr::CLOSE_RANGE if args[2] & CLOSE_RANGE_CLOEXEC == 0 => close(thread, first, args[1] as u32),
        _ if row.returns == Returns::Descriptor && result as u32 != first => {
            close(thread, result as u32, result as u32);
            for descendants in lineage(thread).iter().filter(|descendants| descendants.get() & bit(first) != 0) {
                descendants.set(descendants.get() | bit(result as u32));
            }
        }
        _ => {}
    }
    result
}

fn close(thread: &'static Thread, first: u32, last: u32) {
    let closed = (first..=last.min(63)).map(bit).fold(0, |all, one| all | one);
    lineage(thread).iter().for_each(|descendants| descendants.set(descendants.get() & !closed));
    forget(thread, first, last);
}

fn forget(thread: &Thread, first: u32, last: u32) {
    if !thread.record.own_lineage.get() {
        let end = table().end.get().min(last as usize + 1);
        table().known.get(first as usize..end).into_iter().flatten().for_each(|known| known.set(UNKNOWN));
    }
}

fn bit(fd: u32) -> u64 {
    1u64.checked_shl(fd).unwrap_or(0)
}
