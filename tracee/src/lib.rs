//! What the recorder and the replayer both do to a traced process: start it, stop it, read it, patch it, and talk to
//! the stub inside it.

mod clocked;
mod cpu;
mod filter;
pub mod futex;
mod launch;
mod maps;
mod patches;
mod polling;
mod registers;
mod segment;
mod stub;
mod thread;
mod waiter;

pub use cpu::cpu_features;
pub use filter::{Filter, Rule, Test, Verdict};
pub use launch::{Launch, raise_descriptor_limit};
pub use maps::Region;
pub use patches::{Patches, Planner};
pub use registers::Registers;
pub use segment::Segment;
pub use stub::{Ask, Stub, symbols};
pub use thread::{SignalInfo, Tid};
pub use waiter::{BEAT, Stop, Waiter, Wakeup};
