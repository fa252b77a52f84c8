//! The two shared segments. All zeros is the initial state of both.

use crate::{Baton, Clock, Feed, Log, Turn};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

pub const MAX_ORDERS: usize = 16;
/// Domains whose numbers are this far apart share a baton, which only costs parallelism.
pub const MAX_DOMAINS: usize = 4096;
pub const MAX_DOMAINS_OF_A_PROCESS: usize = 32;
const WATCH_WORDS: usize = 1024;

/// Values of `Control::entry` other than the bits of a `Special`.
pub mod entry {
    pub const SYSCALL: u32 = 1 << 16;
    /// The tracer stopped the thread between two positions, so that it gives way or takes a signal.
    pub const PAUSE: u32 = 1 << 17;
    /// With the signal's number: the program faulted during replay.
    pub const FAULT: u32 = 1 << 18;
    /// With the bits of a `Special`: it came by way of a trap, which may have reset the handling of SIGTRAP.
    pub const TRAPPED: u32 = 1 << 19;
    /// The clocked engine has interrupted the thread at a tick.
    pub const MOMENT: u32 = 1 << 20;
    /// Translated code needs the target of an indirect branch.
    pub const UNKNOWN_TARGET: u32 = EXIT;
    /// With the address of a note that says why translated code has come back.
    pub const EXIT: u32 = 1 << 31;
}

/// One for each address space.
#[repr(C)]
pub struct Control {
    /// Where the program goes on after the stub.
    pub resume: AtomicU64,
    pub entry: AtomicU32,
    /// Whether the thread that has the turn runs the program's code.
    pub in_program: AtomicU32,
    /// Counts the positions, so that it is the number of the latest one in a replay.
    pub positions: AtomicU64,
    /// For how many of the tracer's beats others have waited for the running thread.
    pub beats_waited: AtomicU32,
    /// How many threads a leak checker in the process has stopped. It keeps the turn meanwhile.
    pub attached_threads: AtomicU32,
    /// The slot of the thread that the current call creates.
    pub spawning: AtomicU32,
    /// The program's first stack pointer, instruction and heap address.
    pub first_stack: AtomicU64,
    pub first_instruction: AtomicU64,
    pub first_heap: AtomicU64,
    /// The descriptors that descend from the command's stdout and stderr, as they pass through an exec.
    pub lineage: [AtomicU64; 2],
    pub domain_count: AtomicU32,
    /// In ascending order, which is the order of taking their batons.
    pub domains: [AtomicU32; MAX_DOMAINS_OF_A_PROCESS],
    pub order_count: AtomicU32,
    pub orders: [Order; MAX_ORDERS],
    pub clock: Clock,
    pub turn: Turn,
    pub log: Log,
    pub feed: Feed,
    pub(crate) watch_lists: crate::WatchLists,
}

/// A system call that the tracer has the stub make.
#[repr(C)]
pub struct Order {
    pub number: AtomicU64,
    pub args: [AtomicU64; 6],
    pub result: AtomicU64,
}

impl Control {
    /// Makes a used segment as good as new, without touching the pages that were never used.
    pub fn reset(&mut self) {
        let slots = (*self.turn.slots_used.get_mut() as usize).min(crate::layout::MAX_THREADS);
        let used = core::mem::offset_of!(Self, turn) + Turn::size_in_use(slots);
        // SAFETY: these bytes are all atomic integers of `self`.
        unsafe { core::ptr::from_mut(self).cast::<u8>().write_bytes(0, used) };
        self.log.reset();
        self.feed.swap(0);
    }

    /// The stub carries them out when it next starts, or comes back from `Request::Feed`.
    pub fn give_orders(&self, orders: &[(u32, [u64; 6])]) {
        assert!(orders.len() <= MAX_ORDERS);
        for (order, (number, args)) in self.orders.iter().zip(orders) {
            order.number.store((*number).into(), Relaxed);
            order.args.iter().zip(args).for_each(|(slot, &arg)| slot.store(arg, Relaxed));
        }
        self.order_count.store(orders.len() as u32, Relaxed);
    }

    pub fn domains(&self) -> impl Iterator<Item = u32> {
        self.domains.iter().take(self.domain_count.load(Relaxed) as usize).map(|domain| domain.load(Relaxed))
    }

    pub fn set_domains(&self, domains: &[u32]) {
        self.domains.iter().zip(domains).for_each(|(slot, &domain)| slot.store(domain, Relaxed));
        self.domain_count.store(domains.len() as u32, Relaxed);
    }

    pub fn orders(&self) -> impl Iterator<Item = &Order> {
        self.orders.iter().take(self.order_count.load(Relaxed) as usize)
    }
}

/// One for a whole recording or replay.
#[repr(C)]
pub struct Global {
    pub replaying: AtomicU32,
    /// Replay keeps the recorded pace, so the stub reports each step of the time.
    pub paced: AtomicU32,
    /// Rung when a log needs draining.
    pub doorbell: AtomicU32,
    /// Some process has changed its user, and needs permission to attach the segments.
    pub user_changed: AtomicU32,
    /// In ticks of the clocked engine.
    pub longest_slice: AtomicU32,
    /// Counts the tracer's regular wake-ups.
    pub beats: AtomicU32,
    /// `CLOCK_MONOTONIC` in nanoseconds when the recording began.
    pub began: AtomicU64,
    /// Where `clock_gettime`, `gettimeofday` and `time` are in the moved vdso.
    pub clocks: [AtomicU64; 3],
    /// Device and inode of the command's stdout and stderr.
    pub channels: [[AtomicU64; 2]; 2],
    /// Makes a write to a channel and the step of `output_offset` one action.
    pub output_lock: AtomicU32,
    pub output_offset: AtomicU64,
    pub any_watched: AtomicU32,
    /// How many replayed processes wait for a turn in a domain.
    pub turn_waiters: AtomicU32,
    watched: [AtomicU64; WATCH_WORDS],
    batons: [Baton; MAX_DOMAINS],
}

impl Global {
    /// Asks to hear of writes to files with this inode number, because some process has one mapped.
    pub fn watch(&self, inode: u64) {
        self.watched[inode as usize / 64 % WATCH_WORDS].fetch_or(1 << (inode % 64), Relaxed);
        self.any_watched.store(1, Relaxed);
    }

    /// Only the low 16 bits of the number count.
    #[inline]
    pub fn may_be_watched(&self, inode: u64) -> bool {
        self.any_watched.load(Relaxed) != 0
            && self.watched[inode as usize / 64 % WATCH_WORDS].load(Relaxed) & 1 << (inode % 64) != 0
    }

    #[inline]
    pub fn baton(&self, domain: u32) -> &Baton {
        &self.batons[domain as usize % MAX_DOMAINS]
    }
}
