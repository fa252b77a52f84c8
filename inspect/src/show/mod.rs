//! `rr-like show`. Records become steps (`stream`), which are merged (`timeline`), chosen (`filter`) and printed
//! (`events`, `text`).

mod captured;
mod events;
mod filter;
mod processes;
mod step;
mod stream;
mod summary;
mod text;
mod timeline;

pub use filter::{Filter, call_number};

use std::io::{self, ErrorKind, Write};
use trace::Trace;

pub enum View {
    Events(Filter),
    Processes,
    Summary,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] trace::Error),
    #[error("cannot write the output")]
    Output(#[from] io::Error),
    #[error("there is no x86-64 system call of that name; use the kernel's name, such as openat or newfstatat")]
    UnknownCall,
    #[error("the trace has no process {0}; `rr-like show --processes` lists them")]
    UnknownProcess(u32),
}

/// Writes the view to `out` and remarks on it to `notes`. It is no error if the reader of `out` goes away.
pub fn print(trace: &Trace, view: &View, out: &mut impl Write, notes: &mut impl Write) -> Result<(), Error> {
    let printed = match view {
        View::Events(filter) => events::print(trace, filter, out),
        View::Processes => processes::print(trace, out),
        View::Summary => summary::print(trace, out),
    };
    match printed.and(out.flush().map_err(Error::from)) {
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Ok(()) if trace.end().is_none() => Ok(writeln!(
            notes,
            "rr-like: the trace was cut short, or is still being recorded; this is all that it has"
        )?),
        outcome => outcome,
    }
}
