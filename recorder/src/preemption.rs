//! Steps in when a thread keeps the turn without making calls, while another thread, a process or a signal waits.
//!
//! Replay could not find the point where a native thread is stopped, so it jumps there: the trace gets a snapshot. The
//! process then goes on in the clocked engine, which interrupts its threads by itself.

use crate::space::{Space, Stopped};
use anyhow::Result;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use stub_abi::{Global, entry};
use trace::Event;
use tracee::{Registers, Tid, futex};

const PATIENCE_OF_THREADS: Duration = Duration::from_millis(50);
const PATIENCE_OF_SIGNALS: Duration = Duration::from_millis(10);
/// A large process is given longer to make a call, since its snapshot costs more.
const PATIENCE_PER_PAGE: Duration = Duration::from_micros(4);

/// A thread that is found in a spin loop this much more often than not waits for one that can't run.
const SPINS_TO_BE_SURE: u32 = 3;
const PAUSE: [u8; 2] = [0xf3, 0x90];

#[derive(Default)]
pub struct Watch {
    positions: u64,
    stalled_since: Option<Instant>,
    interrupted: Option<(Tid, Suspicion)>,
    spins: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Suspicion {
    MaySpin,
    HasStalled,
}

impl Space {
    pub fn prevent_starvation(&mut self, global: &Global) {
        let (control, watch) = (&self.control, &mut self.watch);
        let holder = control.turn.holder();
        let has_signal = holder.is_some_and(|slot| control.turn.seat(slot).signal_pending.load(SeqCst) != 0);
        let is_wanted =
            control.turn.is_wanted() || control.domains().any(|domain| global.baton(domain).wanted.load(SeqCst) != 0);
        let positions = control.positions.load(SeqCst);
        let has_moved = std::mem::replace(&mut watch.positions, positions) != positions;
        if !(is_wanted || has_signal) || control.attached_threads.load(SeqCst) != 0 {
            watch.stalled_since = None;
            return;
        }
        control.beats_waited.fetch_add(is_wanted.into(), SeqCst);
        if has_moved {
            watch.stalled_since = None;
        } else {
            control.turn.steal(futex::wake);
        }
        let stalled = watch.stalled_since.get_or_insert_with(Instant::now).elapsed();
        let runs_natively = control.clock.is_on.load(SeqCst) == 0 && control.in_program.load(SeqCst) != 0;
        let Some(&tid) = holder.and_then(|slot| self.threads.get(&slot.0)).filter(|_| runs_natively) else { return };
        let patience = if has_signal { PATIENCE_OF_SIGNALS } else { PATIENCE_OF_THREADS };
        let has_stalled = stalled >= patience && stalled >= PATIENCE_PER_PAGE * anonymous_pages(tid).unwrap_or(0);
        if (has_stalled || is_wanted) && tid.interrupt().is_ok() {
            watch.interrupted = Some((tid, if has_stalled { Suspicion::HasStalled } else { Suspicion::MaySpin }));
        }
    }
}

fn anonymous_pages(tid: Tid) -> Option<u32> {
    let sizes = std::fs::read_to_string(tid.proc("statm")).ok()?;
    let mut resident_then_shared = sizes.split(' ').skip(1).map(|pages| pages.parse::<u32>().ok());
    resident_then_shared.next()??.checked_sub(resident_then_shared.next()??)
}

impl Stopped<'_> {
    pub fn paused(&mut self) -> Result<()> {
        // If it had just begun a call, that is cut short as by a signal.
        self.seat().disturbed.store(1, SeqCst);
        let Some((_, suspicion)) = self.space.watch.interrupted.take_if(|(tid, _)| *tid == self.tid) else {
            return Ok(self.tid.resume(0)?);
        };
        let registers = self.tid.registers()?;
        let pc = registers.0.rip;
        let patches = &self.space.code.patches;
        // A trampoline may be half way into the stub, and a trap may have a SIGTRAP on its way.
        let is_entering = patches.original(pc).is_some() || patches.trapped(pc).is_some();
        if registers.is_in_stub() || is_entering || self.space.is_clocked() {
            return Ok(self.tid.resume(0)?);
        }
        if suspicion == Suspicion::MaySpin && !self.keeps_spinning(pc) {
            return Ok(self.tid.resume(0)?);
        }
        self.hand_over(registers, entry::PAUSE)
    }

    /// A spin loop spends nearly all its time in its `pause`.
    fn keeps_spinning(&mut self, pc: u64) -> bool {
        let nearby = self.tid.read(pc.wrapping_sub(PAUSE.len() as u64), 2 * PAUSE.len()).unwrap_or_default();
        let spins = &mut self.space.watch.spins;
        *spins = if nearby.as_chunks().0.contains(&PAUSE) { *spins + 1 } else { spins.saturating_sub(1) };
        *spins >= SPINS_TO_BE_SURE
    }

    pub fn hand_over(&mut self, registers: Registers, entry: u32) -> Result<()> {
        let stream = &self.space.stream;
        stream.event(&Event::Snapshot);
        self.record_all_memory()?;
        stream.registers(&registers.words());
        stream.vectors(&self.tid.vectors()?);
        self.space.start_clock();
        self.release_withheld()?;
        self.tid.divert(registers, &self.space.control, entry, registers.0.rip)
    }
}
