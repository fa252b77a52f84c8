//! Makes a recorded run happen again.
//!
//! Each stream runs in a confined process of its own, in which the stub applies the records. The replayer feeds them
//! to it, handles the rare events, and puts the output in order.

mod accesses;
mod backing;
mod divergence;
mod feed;
mod output;
mod probe;
mod process;
mod report;
mod schedule;
mod selection;
mod session;
mod zygote;

pub use accesses::Access;
use anyhow::{Result, ensure};
pub use probe::{Hit, Interest, Moment, Probe, Reason};
pub use report::Report;
use selection::Selection;
use trace::{RecordedId, Status, Trace};

#[derive(Clone, Copy)]
pub struct Settings {
    pub process: Option<RecordedId>,
    pub realtime: bool,
    /// Run all of the trace in the clocked engine.
    pub clocked: bool,
}

/// Prints the run's output and returns its status. The calling process must have no other threads.
pub fn replay(trace: &Trace, settings: Settings, probe: Option<&mut dyn Probe>) -> Result<Status> {
    let present = tracee::cpu_features();
    let missing = trace.header().cpu_features.iter().filter(|feature| !present.contains(feature));
    let missing: Vec<_> = missing.map(|feature| trace::printable(feature.as_bytes())).collect();
    ensure!(missing.is_empty(), "this processor lacks what the recorded one had: {}", missing.join(", "));
    session::run(
        trace,
        Selection::new(trace, settings.process)?,
        Settings { clocked: settings.clocked || probe.is_some(), ..settings },
        probe,
    )
}
