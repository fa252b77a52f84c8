//! The recorder's main loop.

use crate::files::Files;
use crate::job::Job;
use crate::journal::Journal;
use crate::space::{Space, Stopped, Task, Tools};
use crate::{Outcome, Settings, inheritance, notices};
use anyhow::{Context, Result, anyhow};
use nix::time::{ClockId, clock_gettime};
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use trace::{Entry, Event, Status, StreamId, TraceWriter};
use tracee::{Launch, Stop, Stub, Tid, Waiter, Wakeup};

/// A child whose parent is killed in the middle of the fork is never introduced.
const PATIENCE_WITH_STRANGERS: Duration = Duration::from_secs(5);

pub struct Session {
    pub tools: Tools,
    pub tasks: HashMap<Tid, Task>,
    pub spaces: HashMap<StreamId, Space>,
    /// New threads that have stopped before their parents did.
    pub strangers: HashMap<Tid, (Stop, Instant)>,
    pub job: Job,
    pub has_begun: bool,
    began: Instant,
}

pub fn run(command: &[CString], writer: TraceWriter, seed: u64, settings: Settings) -> Result<Outcome> {
    let started = Launch::start(command, true, inheritance::restore).and_then(|launch| {
        let stub = Stub::new()?;
        inheritance::note_channels(&stub.global)?;
        Ok((Job::start(launch.tid)?, launch, stub, Waiter::start()?))
    });
    let (job, launch, stub, waiter) = match started {
        Ok(parts) => parts,
        Err(error) => {
            writer.discard();
            return Err(error);
        }
    };
    inheritance::let_go_of_standard_streams();
    let _ = tracee::raise_descriptor_limit();
    stub.global.began.store(Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?).as_nanos() as u64, Relaxed);
    stub.global.longest_slice.store(settings.longest_slice, Relaxed);
    let began = Instant::now();
    let files = Files::new(writer.path());
    let journal = Journal::start(writer, stub.global.clone())?;
    let (objects, planner, notices) = Default::default();
    let tools = Tools { waiter, stub, journal, files, objects, planner, vdso: None, notices, seed, settings };
    let (tasks, spaces, strangers) = Default::default();
    let mut session = Session { tools, tasks, spaces, strangers, job, has_begun: false, began };
    let followed = session.follow();
    session.finish(followed, &launch)
}

impl Session {
    /// Nanoseconds since the recording began.
    pub fn now(&self) -> u64 {
        self.began.elapsed().as_nanos() as u64
    }

    fn follow(&mut self) -> Result<()> {
        while !self.tools.journal.has_failed() {
            match self.tools.waiter.wait()? {
                Wakeup::NoTracees => break,
                Wakeup::Beat => self.beat(),
                Wakeup::Stop(tid, stop) => match self.handle(tid, stop) {
                    // Any step fails if the thread is killed meanwhile. Its end is reported next.
                    Err(error) if tid.is_stopped() && !self.tools.waiter.has_news_of(tid) => {
                        return Err(error.context(format!("cannot record {}", notices::name_of(tid))));
                    }
                    _ => {}
                },
            }
        }
        Ok(())
    }

    fn handle(&mut self, tid: Tid, stop: Stop) -> Result<()> {
        match stop {
            Stop::Exec => return self.execed(tid),
            Stop::Ended(status) if !self.has_begun => self.job.status = Some(status),
            Stop::Signal(signal) if !self.has_begun => tid.resume(signal)?,
            _ if !self.has_begun => tid.resume(0)?,
            _ if !self.tasks.contains_key(&tid) => _ = self.strangers.insert(tid, (stop, Instant::now())),
            Stop::Ended(status) => self.ended(tid, status),
            Stop::Spawned => self.spawned(tid)?,
            Stop::Suspended(signal) => {
                tid.listen()?;
                self.job.suspended(tid, signal);
            }
            Stop::Signal(_) => {
                let info = tid.signal_info()?;
                self.job.signalled(self.tasks[&tid].process, &info);
                self.stopped(tid)?.signalled(info)?;
            }
            Stop::Paused => self.stopped(tid)?.paused()?,
            Stop::Call => self.stopped(tid)?.called()?,
        }
        Ok(())
    }

    pub fn stopped(&mut self, tid: Tid) -> Result<Stopped<'_>> {
        let task = self.tasks.get_mut(&tid).context("the thread is unknown")?;
        let space = self.spaces.get_mut(&task.space).context("the thread's address space is unknown")?;
        Ok(Stopped { tid, task, space, tools: &mut self.tools })
    }

    fn beat(&mut self) {
        self.tools.stub.global.beats.fetch_add(1, Relaxed);
        self.spaces.values_mut().for_each(|space| space.prevent_starvation(&self.tools.stub.global));
        self.job.beat(&self.tasks);
        for (tid, (stop, _)) in self.strangers.extract_if(|_, (_, since)| since.elapsed() > PATIENCE_WITH_STRANGERS) {
            if !matches!(stop, Stop::Ended(_)) {
                let _ = tid.send(libc::SIGKILL);
            }
        }
    }

    fn finish(self, followed: Result<()>, launch: &Launch) -> Result<Outcome> {
        let at = self.now();
        let Self { tools: Tools { mut waiter, mut journal, notices, .. }, tasks, spaces, strangers, job, .. } = self;
        let root = job.status.is_none().then_some(launch.tid);
        waiter.kill_all(tasks.into_keys().chain(strangers.into_keys()).chain(root));
        let reason = followed.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
        for space in spaces.into_values() {
            journal.end(space.stream, &Event::Abandoned { reason: reason.clone() });
        }
        let status = job.status.filter(|_| followed.is_ok() && self.has_begun);
        let (writer, failure) = journal.finish(status.map(|status| Entry::End { status, at }));
        if !self.has_begun {
            writer.discard();
            followed?;
            return match job.status {
                Some(killed @ Status::Killed(_)) => Ok(Outcome::Ended(killed)),
                _ => Ok(Outcome::NotStarted(launch.failure()?.into())),
            };
        }
        trace::catalog::mark_latest(writer.path());
        notices.print();
        if let Some(failure) = failure {
            return Err(anyhow!(failure).context("the command was stopped, and its trace ends early"));
        }
        followed?;
        status.map(Outcome::Ended).context("the command's end was not seen")
    }
}
