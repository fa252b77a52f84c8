//! What the recorder knows of each thread and each address space.

use crate::code::Code;
use crate::files::Files;
use crate::image::Image;
use crate::journal::{Journal, Stream};
use crate::notices::Notices;
use crate::pages::Digests;
use crate::preemption::Watch;
use crate::sharing::{Objects, SharedRange};
use crate::signals::Held;
use crate::vdso::KernelVdso;
use rand_chacha::ChaCha8Rng;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{Control, Seat, Slot};
use trace::{Event, RecordedId, StreamId};
use tracee::{Planner, Segment, Stub, Tid, Waiter};

/// A thread that runs under the stub.
pub struct Task {
    pub process: Tid,
    pub space: StreamId,
    pub slot: Slot,
    /// The signals that wait until it leaves the stub.
    pub held: VecDeque<Held>,
    /// A fatal signal that is in the trace already, and may now take its course.
    pub doom: Option<i32>,
}

impl Task {
    pub fn new(process: Tid, space: StreamId, slot: Slot) -> Self {
        Self { process, space, slot, held: VecDeque::new(), doom: None }
    }
}

/// An address space, from a fork or an exec until its last thread is gone. Each has one stream.
pub struct Space {
    pub process: Tid,
    pub stream: Stream,
    pub control: Arc<Segment<Control>>,
    pub threads: HashMap<u32, Tid>,
    /// Set between an exec and the start of the stub.
    pub image: Option<Image>,
    pub code: Code,
    pub shared: Vec<SharedRange>,
    pub generator: Option<Box<ChaCha8Rng>>,
    pub digests: Digests,
    pub watch: Watch,
}

impl Space {
    pub fn is_clocked(&self) -> bool {
        self.control.clock.is_on.load(SeqCst) != 0
    }

    pub fn start_clock(&self) {
        self.stream.event(&Event::Clocked);
        self.control.clock.is_on.store(1, SeqCst);
    }
}

/// What serves all address spaces.
pub struct Tools {
    pub waiter: Waiter,
    pub stub: Stub,
    pub journal: Journal,
    pub files: Files,
    pub objects: Objects,
    pub planner: Planner,
    pub vdso: Option<KernelVdso>,
    pub notices: Notices,
    pub seed: u64,
    pub settings: crate::Settings,
}

/// A thread in a ptrace stop, with all that is needed to handle it.
pub struct Stopped<'a> {
    pub tid: Tid,
    pub task: &'a mut Task,
    pub space: &'a mut Space,
    pub tools: &'a mut Tools,
}

impl Stopped<'_> {
    pub fn seat(&self) -> &Seat {
        self.space.control.turn.seat(self.task.slot)
    }
}

pub fn recorded(tid: Tid) -> RecordedId {
    RecordedId(tid.0 as u32)
}
