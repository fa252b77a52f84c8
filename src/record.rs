use crate::engine::Engine;
use recorder::{Outcome, Settings};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

// As a shell uses them.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run a command, and record all that makes this run what it is
#[derive(clap::Args)]
pub struct Options {
    /// Where the trace goes; never overwritten [default: $XDG_DATA_HOME/rr-like/PROGRAM-N]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Seed the choice of thread switches [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How the program's code runs
    #[arg(long, value_enum, default_value_t = Engine::Auto)]
    engine: Engine,
    /// The most ticks for which the clocked engine lets a thread run while another waits
    #[arg(long, value_name = "TICKS", default_value_t = 1 << 20, value_parser = clap::value_parser!(u32).range(1..))]
    time_slice: u32,
    /// Stop at every system call instead of patching the program's code
    #[arg(long)]
    no_fast_path: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(options: Options) -> anyhow::Result<u8> {
    let program = &options.command[0];
    let trace = options.output.map_or_else(|| trace::catalog::fresh_path(program), Ok)?;
    let settings = Settings {
        seed: options.seed,
        fast_path: !options.no_fast_path,
        clocked: options.engine == Engine::Clocked,
        longest_slice: options.time_slice,
    };
    Ok(match recorder::record(&options.command, &trace, settings)? {
        Outcome::Ended(status) => status.code(),
        Outcome::NotStarted(error) => {
            eprintln!("rr-like: cannot run {}: {error}", trace::printable(program.as_bytes()));
            if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }
        }
    })
}
