//! The replayer's main loop.

use crate::backing::Backings;
use crate::divergence;
use crate::feed::Next;
use crate::output::Output;
use crate::process::{Heritage, Process, check_call, check_orders};
use crate::schedule::{Parked, Schedule, Wait};
use crate::selection::Selection;
use crate::zygote::Zygote;
use crate::{Probe, Settings};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{Request, answer, entry};
use trace::record::{Record, decode};
use trace::{Status, StreamId, Trace};
use tracee::{Ask, Planner, Registers, Stop, Stub, Tid, Waiter, Wakeup};

pub struct Session<'a> {
    pub trace: &'a Trace,
    pub selection: Selection,
    pub waiter: Waiter,
    pub backings: Backings,
    pub planner: Planner,
    pub schedule: Schedule,
    /// The streams whose beginning has been reached.
    pub claimed: HashSet<StreamId>,
    pub why_abandoned: Option<String>,
    settings: Settings,
    probe: Option<&'a mut dyn Probe>,
    stub: Stub,
    zygote: Zygote,
    output: Output,
    processes: HashMap<Tid, Process>,
    /// For each fork under way: the parent, and what the child inherits.
    expected: HashMap<StreamId, (Tid, Heritage)>,
    /// Children that have yet to say which stream they are for.
    newborn: HashSet<Tid>,
}

pub fn run<'a>(
    trace: &'a Trace,
    selection: Selection,
    settings: Settings,
    probe: Option<&'a mut (dyn Probe + '_)>,
) -> Result<Status> {
    ensure!(!trace.streams().is_empty(), "the trace was cut short before its command began");
    let (backings, output, mut stub) = (Backings::new()?, Output::new()?, Stub::new()?);
    stub.global.replaying.store(1, SeqCst);
    stub.global.paced.store(settings.realtime.into(), SeqCst);
    let launch = Zygote::launch(backings.socket())?;
    let mut waiter = Waiter::start()?;
    let zygote = Zygote::prepare(&launch, backings.socket(), &mut stub, &mut waiter)?;
    let mut schedule = Schedule::new(settings.realtime);
    schedule.add_exec(selection.first);
    let (planner, claimed, why_abandoned, processes, expected, newborn) = Default::default();
    #[rustfmt::skip]
    let mut session = Session {
        trace, selection, waiter, backings, planner, schedule, claimed, why_abandoned, stub, zygote, output, processes,
        expected, newborn, settings, probe: probe.map(|probe| probe as _),
    };
    let followed = session.follow();
    session.finish(followed)
}

impl Session<'_> {
    fn follow(&mut self) -> Result<()> {
        while self.keep_busy()? {
            match self.waiter.wait()? {
                Wakeup::Stop(tid, stop) => self.handle(tid, stop)?,
                Wakeup::Beat => self
                    .processes
                    .values_mut()
                    .try_for_each(|process| hear(process, &self.selection, &mut self.output))?,
                Wakeup::NoTracees => bail!("the replayed processes were killed"),
            }
        }
        Ok(())
    }

    fn finish(mut self, followed: Result<()>) -> Result<Status> {
        self.waiter.kill_all(self.processes.keys().chain(&self.newborn).copied().chain([self.zygote.tid]));
        if let Err(error) = followed {
            // A reader that has seen enough is no error.
            let is_unread =
                error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe);
            return if is_unread { Ok(Status::Killed(libc::SIGPIPE as u8)) } else { Err(error) };
        }
        let why = self.why_abandoned.map_or("its recorder was killed, or the disk was full".into(), |reason| {
            trace::printable(reason.as_bytes())
        });
        self.selection.status.with_context(|| format!("the trace was cut short here: {why}"))
    }

    /// Starts and resumes what can run. Returns false when nothing is left.
    fn keep_busy(&mut self) -> Result<bool> {
        loop {
            for Parked { tid, registers } in self.schedule.take_ready(&self.stub.global, self.output.has_room()) {
                tid.answer(registers, answer::GO_ON)?;
            }
            while let Some((stream, parent)) = self.schedule.take_start(self.running(), self.zygote.idle.is_some()) {
                self.start(stream, parent)?;
            }
            let is_waiting_for_time = self.schedule.waits_for(|wait| matches!(wait, Wait::Time(_)));
            if self.running() != 0 || self.zygote.idle.is_none() || is_waiting_for_time {
                return Ok(true);
            }
            if !self.output.skip_gap()? {
                let is_stuck = self.schedule.parked() != 0 && self.trace.end().is_some();
                ensure!(!is_stuck, "the replay stopped: processes that share memory wait for a turn that never comes");
                return Ok(false);
            }
        }
    }

    fn running(&self) -> usize {
        self.processes.len() + self.expected.len() - self.schedule.parked()
    }

    fn start(&mut self, stream: StreamId, parent: Option<Parked>) -> Result<()> {
        let (Parked { tid, registers }, heritage) = match parent {
            Some(parent) => {
                let heritage = self.processes[&parent.tid].heritage();
                (parent, heritage)
            }
            None => {
                let registers = self.zygote.idle.take().context("the zygote is busy")?;
                (
                    Parked { tid: self.zygote.tid, registers },
                    Heritage { is_clocked: self.settings.clocked, ..Heritage::default() },
                )
            }
        };
        self.expected.insert(stream, (tid, heritage));
        tid.answer(registers, answer::FORK + i64::from(stream.0))
    }

    fn handle(&mut self, tid: Tid, stop: Stop) -> Result<()> {
        let Some(mut process) = self.processes.remove(&tid) else { return self.handle_other(tid, stop) };
        if process.is_over && matches!(stop, Stop::Ended(_)) {
            self.stub.recycle(process.control);
            return Ok(());
        }
        let handled = if process.is_over { Ok(()) } else { self.step(tid, &mut process, stop) };
        let handled = handled.with_context(|| format!("the replay stopped at {}", divergence::place(&process)));
        self.processes.insert(tid, process);
        handled
    }

    /// The zygote, or a new child.
    fn handle_other(&mut self, tid: Tid, stop: Stop) -> Result<()> {
        if tid != self.zygote.tid {
            self.newborn.insert(tid);
            ensure!(self.newborn.len() <= self.expected.len(), "the program has made a process that the trace lacks");
        }
        let registers = match stop {
            Stop::Ended(status) => bail!("a replayed process was killed (status {})", status.code()),
            Stop::Call => tid.registers()?,
            _ => return Ok(tid.resume(0)?),
        };
        let [first, second, ..] = registers.arguments();
        match registers.ask()? {
            Ask::Request(Request::Feed) if tid == self.zygote.tid => self.zygote.idle = Some(registers),
            Ask::Request(Request::Attach) => self.adopt(tid, registers, StreamId(first as u32))?,
            _ => check_call(first, second)
                .and(Err(io::Error::other("it misbehaves").into()))
                .context("cannot start a process")?,
        }
        Ok(())
    }

    fn adopt(&mut self, tid: Tid, registers: Registers, stream: StreamId) -> Result<()> {
        let (parent, heritage) = self.expected.remove(&stream).context("a process was made that the trace lacks")?;
        let mut process = Process::new(stream, self.stub.new_control()?, heritage);
        process.refill(self.trace)?;
        if let Some(probe) = &mut self.probe {
            process.watched.renew(probe.interest(stream), &process.control)?;
        }
        self.stub.attach(tid, registers, &process.control)?;
        self.newborn.remove(&tid);
        self.processes.insert(tid, process);
        if let Some(ancestor) = self.processes.get_mut(&parent).filter(|it| self.selection.is_mere_ancestor(it.stream))
        {
            self.schedule.forget(parent);
            end(parent, ancestor)?;
        }
        Ok(())
    }

    fn step(&mut self, tid: Tid, process: &mut Process, stop: Stop) -> Result<()> {
        hear(process, &self.selection, &mut self.output)?;
        let registers = match stop {
            Stop::Ended(status) => bail!("its process was killed (status {})", status.code()),
            Stop::Call => tid.registers()?,
            Stop::Signal(_) if tid.signal_info()?.is_fault() => return faulted(tid, process),
            _ => return Ok(tid.resume(0)?),
        };
        check_orders(&process.control)?;
        process.borrowed.clear();
        let arguments @ [first, second, ..] = registers.arguments();
        let next = match registers.ask()? {
            Ask::Unpatched => return tid.divert_call(registers),
            Ask::Request(Request::Feed) => self.feed(tid, process)?,
            Ask::Request(Request::Drain) if !self.output.has_room() => Next::Wait(Wait::Output),
            Ask::Request(Request::Drain | Request::Yielded) => Next::Run,
            Ask::Request(Request::Astray) => bail!(divergence::astray(tid, process, first, second as u32)?),
            Ask::Request(Request::Mismatch) => bail!(divergence::mismatch(tid, process)?),
            Ask::Request(Request::Region) => tid.describe_region(first, &process.control).map(|()| Next::Run)?,
            Ask::Request(Request::Stop) if let Some(probe) = &mut self.probe => {
                process.watched.stopped(*probe, tid, process.stream, &process.control, arguments).map(|()| Next::Run)?
            }
            Ask::Request(Request::Untranslatable) => bail!(tid.untranslatable(first)),
            Ask::Request(Request::Panic) => bail!(tid.panic_of_stub(arguments)),
            Ask::Request(_) => {
                check_call(first, second)?;
                bail!("the program has overwritten the memory of rr-like")
            }
        };
        match next {
            Next::Run => tid.answer(registers, answer::GO_ON)?,
            Next::Wait(wait) => self.schedule.park(wait, Parked { tid, registers }, &self.stub.global),
            Next::End => return end(tid, process),
        }
        // A chunk that is damaged gives its error again when its time has come.
        let _ = process.read_ahead(self.trace);
        Ok(())
    }
}

fn end(tid: Tid, process: &mut Process) -> Result<()> {
    process.is_over = true;
    Ok(tid.send(libc::SIGKILL)?)
}

fn faulted(tid: Tid, process: &Process) -> Result<()> {
    let (info, mut registers) = (tid.signal_info()?, tid.registers()?);
    check_orders(&process.control)?;
    tid.untranslate(&mut registers, info.signal())?;
    if registers.fail_probe() {
        return tid.go_on(registers);
    }
    if registers.is_in_stub() {
        bail!(divergence::diverged(
            process,
            &format!("memory at {:#x}", info.address()),
            "none that the call could use"
        ));
    }
    let (reason, resume) = match process.patches.trapped(registers.0.rip).filter(|_| info.signal() == libc::SIGTRAP) {
        Some((special, after)) => (special.to_bits(), after),
        None => (entry::FAULT | info.signal() as u32, registers.0.rip),
    };
    tid.divert(registers, &process.control, reason, resume)
}

/// Takes the output that a process has reached.
fn hear(process: &mut Process, selection: &Selection, output: &mut Output) -> io::Result<()> {
    let mut outcome = Ok(());
    process.control.log.drain(&mut process.output, |mut records| {
        while let Ok((Record::Output { channel, offset, bytes, .. }, rest)) = decode(records)
            && outcome.is_ok()
            && selection.hears(process.stream)
        {
            outcome =
                if selection.hears_all() { output.add(channel, offset, bytes) } else { output.print(channel, bytes) };
            records = rest;
        }
    });
    outcome.and_then(|()| output.flush())
}
