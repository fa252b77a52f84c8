//! What can go wrong with a trace, and what to do about it.

use crate::header::VERSION;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path} is not a trace: {reason}; `rr-like list` shows the traces that you have")]
    NotATrace { path: PathBuf, reason: &'static str },
    #[error("{path} has the newer format version {version}, and this rr-like reads up to {VERSION}; upgrade rr-like")]
    NewerVersion { path: PathBuf, version: u32 },
    #[error("{path} is damaged: {reason}; copy the trace again from its source, or record it again")]
    Damaged { path: PathBuf, reason: String },
    #[error("the trace is damaged: an event does not decode ({reason}); record it again")]
    MalformedEvent { reason: String },
    #[error("{path} exists already, and is never overwritten; choose another name, or remove it first")]
    Exists { path: PathBuf },
    #[error("cannot write {path}: {cause}; free some space (see `rr-like remove`), or choose another disk with -o")]
    DiskFull { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {what} is over the format's limit of {limit} bytes; record a smaller run")]
    TooLarge { path: PathBuf, what: String, limit: u64 },
    #[error("there is no trace yet; make one with `rr-like record COMMAND`")]
    NoTraces,
    #[error(
        "there is no directory for traces; set HOME or XDG_DATA_HOME, or give the trace's path (-o when recording)"
    )]
    NoHome,
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn damaged(path: &Path, reason: impl ToString) -> Self {
        Self::Damaged { path: path.into(), reason: reason.to_string() }
    }
}

/// Says what was being done, and to which file, when an operation failed.
pub trait During<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> During<T> for io::Result<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => Error::Exists { path: path.into() },
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Error::DiskFull { path: path.into(), cause }
            }
            _ => Error::Io { action, path: path.into(), cause },
        })
    }
}
