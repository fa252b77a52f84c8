use crate::engine::Engine;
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
    /// How the program's code runs
    #[arg(long, value_enum, default_value_t = Engine::Auto)]
    engine: Engine,
    /// Keep the recorded pace
    #[arg(long)]
    realtime: bool,
}

pub fn run(options: Options) -> anyhow::Result<u8> {
    let trace = Trace::open(&trace::catalog::resolve(options.trace)?)?;
    let settings = Settings {
        process: options.process.map(RecordedId),
        realtime: options.realtime,
        clocked: options.engine == Engine::Clocked,
    };
    Ok(replayer::replay(&trace, settings)?.code())
}
