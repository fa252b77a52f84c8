use replayer::Settings;
use std::path::PathBuf;
use trace::{RecordedId, Trace};

/// Make a recorded run happen again, and print its output
#[derive(clap::Args)]
pub struct Options {
    /// The trace [default: the latest]
    trace: Option<PathBuf>,
    /// Only this process; `show --processes` lists them
    #[arg(long, value_name = "PID")]
    process: Option<u32>,
    /// Keep the recorded pace
    #[arg(long)]
    realtime: bool,
}

pub fn run(options: Options) -> anyhow::Result<u8> {
    let trace = Trace::open(&trace::catalog::resolve(options.trace)?)?;
    let settings = Settings { process: options.process.map(RecordedId), realtime: options.realtime };
    Ok(replayer::replay(&trace, settings)?.code())
}
