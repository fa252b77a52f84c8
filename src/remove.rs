use std::path::PathBuf;

/// Delete traces, and the stored files that no other trace uses
#[derive(clap::Args)]
pub struct Options {
    /// A trace's path, or its name in `rr-like list`
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
}

pub fn run(options: Options) -> anyhow::Result<u8> {
    trace::catalog::remove(options.traces)?;
    Ok(0)
}
