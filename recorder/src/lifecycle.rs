//! Threads and address spaces come and go.

use crate::session::Session;
use crate::space::{Space, Task, recorded};
use crate::{image, notices};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{Control, Slot};
use syscall_table::nr;
use trace::record::Record;
use trace::{Entry, Event, Origin, ProcessInfo, Status, StreamId, StreamInfo};
use tracee::{Tid, futex};

const STDOUT_AND_STDERR: [u64; 2] = [1 << 1, 1 << 2];

impl Session {
    pub fn spawned(&mut self, parent: Tid) -> Result<()> {
        let (child, registers) = (parent.other_party()?, parent.registers()?);
        let [flags] = match registers.call() as u32 {
            nr::CLONE3 => parent.read_words(registers.arguments()[0])?,
            _ => [registers.arguments()[0]],
        };
        let &Task { process, space, slot, .. } = &self.tasks[&parent];
        let is_thread = flags & libc::CLONE_THREAD as u64 != 0;
        let task = if flags & libc::CLONE_VM as u64 == 0 {
            Task::new(child, self.fork_space(space, slot, child)?, slot)
        } else {
            let slot = Slot(self.spaces[&space].control.spawning.load(SeqCst));
            Task::new(if is_thread { process } else { child }, space, slot)
        };
        if !is_thread {
            self.note_process(child, Some(process), task.space);
        }
        self.enlist(child, task);
        if let Some((stop, _)) = self.strangers.remove(&child) {
            self.tools.waiter.postpone(child, stop);
        }
        Ok(parent.resume(0)?)
    }

    fn fork_space(&mut self, parent: StreamId, slot: Slot, child: Tid) -> Result<StreamId> {
        let mut space = self.new_space(child, slot, Some(parent), Origin::Fork)?;
        let (parent, id) = (&self.spaces[&parent], space.stream.id);
        parent.stream.event(&Event::Fork { child: id });
        (space.code, space.shared) = (parent.code.clone(), parent.shared.clone());
        space.control.set_domains(&parent.control.domains().collect::<Vec<_>>());
        space.control.clock.is_on.store(parent.is_clocked().into(), SeqCst);
        // The child resets the state of all its parent's threads.
        space.control.turn.slots_used.store(parent.control.turn.slots_used.load(SeqCst), SeqCst);
        let mask = parent.control.turn.seat(slot).signal_mask.load(SeqCst);
        space.control.turn.seat(slot).signal_mask.store(mask, SeqCst);
        self.spaces.insert(id, space);
        Ok(id)
    }

    pub fn execed(&mut self, tid: Tid) -> Result<()> {
        let (caller, registers) = (tid.other_party()?, tid.registers()?);
        let mut image = image::Image::read(tid, &registers)?;
        notices::warn_of_lost_privilege(tid);
        let previous = self.tasks.get(&caller).map(|task| task.space);
        let space = self.new_space(tid, Slot(0), previous, image.origin())?;
        let id = space.stream.id;
        let mut lineage = STDOUT_AND_STDERR;
        match previous.map(|previous| &self.spaces[&previous]) {
            Some(previous) => {
                previous.stream.event(&Event::Exec { next: id });
                lineage = previous.control.lineage.each_ref().map(|descendants| descendants.load(SeqCst));
            }
            None => self.note_process(tid, None, id),
        }
        space.control.lineage.iter().zip(lineage).for_each(|(inherited, bits)| inherited.store(bits, SeqCst));
        // A thread that calls exec takes the place of its leader, whose end is never reported.
        self.dismiss(tid);
        self.dismiss(caller);
        self.spaces.insert(id, space);
        self.enlist(tid, Task::new(tid, id, Slot(0)));
        self.has_begun = true;

        let stopped = self.stopped(tid)?;
        stopped.seat().signal_mask.store(tid.signal_mask()?, SeqCst);
        stopped.space.control.give_orders(&crate::vdso::orders(&image.regions));
        image.displaced = stopped.tools.stub.start(tid, registers, &stopped.space.control)?;
        stopped.space.image = Some(image);
        Ok(())
    }

    pub fn ended(&mut self, tid: Tid, status: Status) {
        let task = &self.tasks[&tid];
        if task.process == tid {
            let space = &self.spaces[&task.space];
            if space.process == tid {
                space.stream.event(&Event::Exit(status));
            }
            self.tools.journal.note(Entry::Exit { pid: recorded(tid), status, at: self.now() });
            self.job.ended(tid, status);
        }
        self.dismiss(tid);
    }

    fn new_space(&mut self, process: Tid, slot: Slot, parent: Option<StreamId>, origin: Origin) -> Result<Space> {
        let control = Arc::new(self.tools.stub.new_control().context("cannot follow another process")?);
        let stream = self.tools.journal.begin(StreamInfo { pid: recorded(process), parent, origin }, control.clone());
        control.turn.begin(stream.id.0 + 1, slot);
        let (code, shared, digests, watch) = Default::default();
        let threads = HashMap::new();
        Ok(Space { process, stream, control, threads, image: None, code, shared, generator: None, digests, watch })
    }

    fn note_process(&self, pid: Tid, parent: Option<Tid>, stream: StreamId) {
        let info = ProcessInfo { pid: recorded(pid), parent: parent.map(recorded), stream, started: self.now() };
        self.tools.journal.note(Entry::Process(info));
    }

    fn enlist(&mut self, tid: Tid, task: Task) {
        if let Some(space) = self.spaces.get_mut(&task.space) {
            space.threads.insert(task.slot.0, tid);
        }
        self.tasks.insert(tid, task);
    }

    /// The thread has left its address space, and can't pass on the turn and the batons itself.
    fn dismiss(&mut self, tid: Tid) {
        let Some(task) = self.tasks.remove(&tid) else { return };
        let Some(space) = self.spaces.get_mut(&task.space) else { return };
        space.threads.remove(&task.slot.0);
        let control: &Control = &space.control;
        if control.turn.holder() == Some(task.slot) || space.threads.is_empty() {
            control.attached_threads.store(0, SeqCst);
            for domain in control.domains() {
                let baton = self.tools.stub.global.baton(domain);
                if baton.holder.load(SeqCst) == space.stream.id.0 + 1 {
                    space.stream.record(&Record::Yield { domain }, 0);
                    baton.release(futex::wake);
                }
            }
        }
        if !space.threads.is_empty() {
            control.turn.vacate(task.slot, futex::wake);
        } else if let Some(Space { stream, control, .. }) = self.spaces.remove(&task.space) {
            self.tools.journal.end(stream, &Event::End);
            if let Some(control) = Arc::into_inner(control) {
                self.tools.stub.recycle(control);
            }
        }
    }
}
