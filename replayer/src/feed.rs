//! Handles the records that the stub leaves to its tracer.

use crate::backing::Source;
use crate::process::Process;
use crate::schedule::Wait;
use crate::session::Session;
use anyhow::{Context, Result, bail, ensure};
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_GROWSDOWN, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
use nix::fcntl::{FallocateFlags, fallocate};
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use stub_abi::MAX_ORDERS;
use stub_abi::layout::WINDOW;
use syscall_table::nr;
use trace::record::{Record, TIME_UNIT_NANOS, decode};
use trace::{Backing, Event, Mapping, Origin, StreamId};
use tracee::Tid;

pub enum Next {
    Run,
    Wait(Wait),
    End,
}

impl Session<'_> {
    /// Answers `Request::Feed`.
    pub fn feed(&mut self, tid: Tid, process: &mut Process) -> Result<Next> {
        let mut orders = Vec::new();
        let next = loop {
            if !process.refill(self.trace)? {
                ensure!(self.trace.end().is_none(), "the trace is damaged: this stream has no end");
                break Some(Next::End);
            }
            let (record, rest) =
                decode(process.control.feed.rest()).ok().context("the trace has a malformed record")?;
            let left = rest.len();
            let next = match record {
                Record::Event { bytes } => match Event::decode(bytes)? {
                    Event::Map(mapping) if orders.len() < MAX_ORDERS => {
                        orders.push((nr::MMAP, self.map(tid, process, &mapping)?));
                        None
                    }
                    // Everything else may depend on the mappings.
                    _ if !orders.is_empty() => break None,
                    event => self.apply(tid, process, event)?,
                },
                _ if !orders.is_empty() => break None,
                Record::Turn { domain, number } => Some(Next::Wait(Wait::Turn { domain, number })),
                Record::Time { elapsed } if self.schedule.is_paced() => {
                    Some(Next::Wait(Wait::Time(Duration::from_nanos(elapsed.saturating_mul(TIME_UNIT_NANOS)))))
                }
                _ => break None,
            };
            process.control.feed.leave(left);
            if next.is_some() {
                break next;
            }
        };
        process.control.give_orders(&orders);
        Ok(next.unwrap_or(Next::Run))
    }

    fn apply(&mut self, tid: Tid, process: &mut Process, event: Event) -> Result<Option<Next>> {
        match event {
            Event::Image { heap, stack_limit } => {
                process.control.first_heap.store(heap, SeqCst);
                tid.limit_stack(stack_limit)?;
            }
            Event::Patch(wanted) => {
                let count = wanted.len();
                let made = Rc::make_mut(&mut process.patches).apply(&mut self.planner, &tid.memory()?, wanted)?;
                ensure!(made.len() == count, "the program's code differs from what was recorded");
                made.iter()
                    .for_each(|patch| process.note_patched(patch.address..patch.address + patch.code.len() as u64));
            }
            Event::Fork { child } if self.claim(process.stream, child, true)? => {
                return Ok(Some(Next::Wait(Wait::Fork(child))));
            }
            Event::Exec { next } if self.claim(process.stream, next, false)? => self.schedule.add_exec(next),
            Event::SharedWrite { object, offset, bytes } => {
                self.backings.object(object)?.write_all_at(&bytes, offset)?
            }
            Event::SharedClear { object, offset, length } => {
                let hole = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
                fallocate(self.backings.object(object)?, hole, offset as i64, length as i64)?;
            }
            Event::SharedResize { object, length } => self.backings.object(object)?.set_len(length)?,
            Event::Clocked => process.control.clock.is_on.store(1, SeqCst),
            Event::SharedFile { path } => process.shared_file = Some(path),
            Event::Abandoned { reason } => {
                self.why_abandoned = Some(reason).filter(|reason| !reason.is_empty());
                return Ok(Some(Next::End));
            }
            Event::End => return Ok(Some(Next::End)),
            _ => {}
        }
        Ok(None)
    }

    /// Returns whether the stream that begins here is to be replayed.
    fn claim(&mut self, parent: StreamId, child: StreamId, is_fork: bool) -> Result<bool> {
        let info = self.trace.streams().get(child.0 as usize);
        let fits = info.is_some_and(|info| info.parent == Some(parent) && (info.origin == Origin::Fork) == is_fork);
        ensure!(fits && self.claimed.insert(child), "the trace is damaged: stream {} can't begin here", child.0);
        Ok(self.selection.needs(child))
    }

    /// The arguments of `mmap`.
    fn map(&mut self, tid: Tid, process: &mut Process, mapping: &Mapping) -> Result<[u64; 6]> {
        let &Mapping { address, length, protection, ref backing } = mapping;
        let range = address..address.saturating_add(length);
        if range.start < WINDOW.end && range.end > WINDOW.start && !stub_abi::layout::is_for_trampolines(&range) {
            bail!("the trace is damaged: it maps memory over that of rr-like");
        }
        let (flags, source, offset) = match *backing {
            Backing::Zeros => (MAP_PRIVATE | MAP_ANONYMOUS, None, 0),
            Backing::Stack => (MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN, None, 0),
            Backing::File { file, offset } => (MAP_PRIVATE, Some(Source::File(file)), offset),
            Backing::CopyOnWrite { object, offset } => (MAP_PRIVATE, Some(Source::Object(object)), offset),
            Backing::Shared { object, offset } => (MAP_SHARED, Some(Source::Object(object)), offset),
        };
        let readable =
            if protection & libc::PROT_EXEC as u32 == 0 { protection } else { protection | libc::PROT_READ as u32 };
        let lent = source.map(|source| self.backings.lend(source, self.trace, tid, &mut self.waiter)).transpose()?;
        let fd = lent.as_deref().copied().unwrap_or(u64::MAX);
        process.borrowed.extend(lent);
        Ok([address, length, readable.into(), (flags | MAP_FIXED | MAP_NORESERVE) as u64, fd, offset])
    }
}
