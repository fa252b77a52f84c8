//! One thread of an address space runs at a time: the one that has the turn.
//!
//! Threads pass the turn among themselves. The tracer steps in only for one that has died, or that blocks in a call
//! during which it has lent the turn.

use crate::Wake;
use crate::layout::MAX_THREADS;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, AtomicU64};

pub const CHANCE_WORDS: usize = 256;

/// A thread's place in the tables of its address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub u32);

/// Values of `Turn::holder` other than a slot's number plus one.
const NOBODY: u32 = 0;
const PASSING: u32 = 1 << 30;
const LENT: u32 = 1 << 31;

/// Values of `Seat::life`.
pub mod life {
    pub const FREE: u32 = 0;
    pub const LIVE: u32 = 1;
}

#[repr(C)]
pub struct Seat {
    pub life: AtomicU32,
    /// Set when the thread is given the turn. It sleeps on this word.
    pub go: AtomicU32,
    /// The tracer holds a signal for it.
    pub signal_pending: AtomicU32,
    /// A signal that the program ignores has woken it. Only traced threads notice those.
    pub disturbed: AtomicU32,
    /// Whether it stands among the arrivals or the ready threads.
    pub queued: AtomicU32,
    next_arrival: AtomicU32,
    /// The signals that the program has blocked.
    pub signal_mask: AtomicU64,
}

#[repr(C)]
pub struct Turn {
    /// Names the address space in batons. Never zero.
    pub owner: AtomicU32,
    holder: AtomicU32,
    /// A stack of the threads that have asked for the turn. Anyone may push.
    arrivals: AtomicU32,
    /// `ready` belongs to whoever has the turn.
    ready_count: AtomicU32,
    /// No slot from this one on has ever been used.
    pub slots_used: AtomicU32,
    pub live_threads: AtomicU32,
    /// The tracer fills `chance` from the seeded generator whenever the stub has used it up.
    pub chance_left: AtomicU32,
    pub chance: [AtomicU32; CHANCE_WORDS],
    seats: [Seat; MAX_THREADS],
    ready: [AtomicU32; MAX_THREADS],
}

impl Turn {
    /// The bytes that hold state while `slots` slots are in use.
    pub const fn size_in_use(slots: usize) -> usize {
        core::mem::offset_of!(Turn, seats) + slots * size_of::<Seat>()
    }

    #[inline]
    pub fn seat(&self, slot: Slot) -> &Seat {
        &self.seats[slot.0 as usize % MAX_THREADS]
    }

    /// Sets up a new address space, whose only thread has the turn.
    pub fn begin(&self, owner: u32, first: Slot) {
        self.owner.store(owner, Relaxed);
        self.occupy(first);
        self.holder.store(first.0 + 1, SeqCst);
    }

    pub fn occupy(&self, slot: Slot) {
        let seat = self.seat(slot);
        for word in [&seat.go, &seat.signal_pending, &seat.disturbed] {
            word.store(0, Relaxed);
        }
        seat.life.store(life::LIVE, SeqCst);
        self.slots_used.fetch_max(slot.0 + 1, Relaxed);
        self.live_threads.fetch_add(1, SeqCst);
    }

    /// Frees the slot of a thread that is gone, and passes the turn on if it had it.
    pub fn vacate(&self, slot: Slot, wake: Wake) {
        self.seat(slot).life.store(life::FREE, SeqCst);
        self.live_threads.fetch_sub(1, SeqCst);
        wake(&self.seat(slot).life);
        if self.seize(slot.0 + 1) || self.seize((slot.0 + 1) | LENT) {
            self.pass(None, wake);
        }
    }

    pub fn vacant_slots(&self) -> impl Iterator<Item = Slot> {
        let is_vacant = |seat: &Seat| seat.life.load(SeqCst) == life::FREE && seat.queued.load(SeqCst) == 0;
        (0..MAX_THREADS as u32).map(Slot).filter(move |&slot| is_vacant(self.seat(slot)))
    }

    /// The thread that has the turn, unless it has lent it.
    pub fn holder(&self) -> Option<Slot> {
        let holder = self.holder.load(SeqCst);
        (holder != NOBODY && holder < PASSING).then(|| Slot(holder - 1))
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.ready_count.load(Relaxed) != 0 || self.arrivals.load(SeqCst) != 0
    }

    /// Puts a thread in line. Returns whether the turn was free: the caller then has to [`pass`](Self::pass) it.
    pub fn enqueue(&self, slot: Slot) -> bool {
        let seat = self.seat(slot);
        if seat.queued.swap(1, SeqCst) != 0 {
            return false;
        }
        let _ = self.arrivals.fetch_update(SeqCst, SeqCst, |top| {
            seat.next_arrival.store(top, Relaxed);
            Some(slot.0 + 1)
        });
        self.seize(NOBODY)
    }

    /// Gives the turn to a thread in line, chosen by chance, or to nobody. `awake` needs no waking.
    pub fn pass(&self, awake: Option<Slot>, wake: Wake) {
        self.pass_then(awake, wake, || {});
    }

    /// Passes the turn, and is back in line before the next thread runs: a race would make the seed worthless.
    pub fn pass_and_requeue(&self, slot: Slot, wake: Wake) {
        self.pass_then(Some(slot), wake, || _ = self.enqueue(slot));
    }

    fn pass_then(&self, awake: Option<Slot>, wake: Wake, once_chosen: impl FnOnce()) {
        let mut once_chosen = Some(once_chosen);
        // The bound matters only if the program has overwritten the queues.
        for _ in 0..4 * MAX_THREADS {
            let chosen = self.choose();
            once_chosen.take().into_iter().for_each(|action| action());
            let Some(next) = chosen else {
                self.holder.store(NOBODY, SeqCst);
                if self.arrivals.load(SeqCst) == 0 || !self.seize(NOBODY) {
                    return;
                }
                continue;
            };
            let seat = self.seat(next);
            self.holder.store(next.0 + 1, SeqCst);
            if seat.life.load(SeqCst) == life::LIVE {
                seat.go.store(1, SeqCst);
                if awake != Some(next) {
                    wake(&seat.go);
                }
                return;
            }
            seat.queued.store(0, SeqCst);
            if !self.seize(next.0 + 1) {
                return;
            }
        }
    }

    /// Keeps the turn during a call that seldom blocks, but lets the tracer [`steal`](Self::steal) it.
    #[inline]
    pub fn lend(&self, slot: Slot) {
        self.holder.store((slot.0 + 1) | LENT, SeqCst);
    }

    #[inline]
    pub fn reclaim(&self, slot: Slot) -> bool {
        self.holder.compare_exchange((slot.0 + 1) | LENT, slot.0 + 1, SeqCst, SeqCst).is_ok()
    }

    pub fn steal(&self, wake: Wake) {
        let holder = self.holder.load(SeqCst);
        if holder & LENT != 0 && self.seize(holder) {
            self.pass(None, wake);
        }
    }

    /// A number from the seeded generator.
    pub fn draw(&self) -> u32 {
        let left = self.chance_left.load(Relaxed).saturating_sub(1);
        self.chance_left.store(left, Relaxed);
        self.chance[left as usize % CHANCE_WORDS].load(Relaxed)
    }

    fn seize(&self, from: u32) -> bool {
        self.holder.compare_exchange(from, PASSING, SeqCst, SeqCst).is_ok()
    }

    fn choose(&self) -> Option<Slot> {
        let mut count = (self.ready_count.load(Relaxed) as usize).min(MAX_THREADS);
        let mut arrival = self.arrivals.swap(0, SeqCst);
        while arrival != 0 && count < MAX_THREADS {
            self.ready[count].store(arrival - 1, Relaxed);
            count += 1;
            arrival = self.seat(Slot(arrival - 1)).next_arrival.load(Relaxed);
        }
        let last = count.checked_sub(1)?;
        let index = if last == 0 { 0 } else { self.draw() as usize % count };
        self.ready_count.store(last as u32, Relaxed);
        Some(Slot(self.ready[index].swap(self.ready[last].load(Relaxed), Relaxed) % MAX_THREADS as u32))
    }
}
