use inspect::show::{self, Filter, View};
use std::io::{self, BufWriter};
use std::path::PathBuf;
use trace::{RecordedId, Trace};

/// Print a trace's events as strace would
///
/// Each line starts with the seconds since the recording began, PID/TID, and the event's id, STREAM:NUMBER.
#[derive(clap::Args)]
pub struct Options {
    /// The trace [default: the latest]
    trace: Option<PathBuf>,
    /// Only the events of this process
    #[arg(long, value_name = "PID", conflicts_with = "view")]
    process: Option<u32>,
    /// Only the events of this thread
    #[arg(long, value_name = "TID", conflicts_with = "view")]
    thread: Option<u32>,
    /// Only these system calls
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = show::call_number, conflicts_with = "view")]
    call: Vec<u32>,
    /// Only system calls that failed
    #[arg(long, conflicts_with = "view")]
    failed: bool,
    /// Print the switches between threads, and between processes that share memory
    #[arg(long, conflicts_with_all = ["view", "call", "failed"])]
    schedule: bool,
    /// Print the tree of processes, with their commands and exit statuses
    #[arg(long, group = "view")]
    processes: bool,
    /// Print what takes the space
    #[arg(long, group = "view")]
    summary: bool,
}

pub fn run(options: Options) -> anyhow::Result<u8> {
    let trace = Trace::open(&trace::catalog::resolve(options.trace)?)?;
    let view = match options {
        Options { processes: true, .. } => View::Processes,
        Options { summary: true, .. } => View::Summary,
        Options { process, thread, call, failed, schedule, .. } => View::Events(Filter {
            process: process.map(RecordedId),
            thread: thread.map(RecordedId),
            calls: call,
            failed,
            schedule,
        }),
    };
    show::print(&trace, &view, &mut BufWriter::new(io::stdout().lock()), &mut io::stderr())?;
    Ok(0)
}
