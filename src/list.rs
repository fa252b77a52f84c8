use std::io::{self, ErrorKind, Write};

/// List your traces, oldest first
///
/// A star marks the latest, which other commands use when you name none. Sizes include the mapped files, which
/// traces share on disk.
#[derive(clap::Args)]
pub struct Options {}

pub fn run(_options: Options) -> anyhow::Result<u8> {
    let listing = trace::catalog::list()?;
    if listing.is_empty() {
        eprintln!("rr-like: {}", trace::Error::NoTraces);
        return Ok(0);
    }
    match write!(io::stdout(), "{listing}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(0),
    }
}
