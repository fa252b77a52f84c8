//! The parts of a trace's directory, and how to open them without trusting it.

use crate::Error;
use crate::error::During;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

pub const HEADER: &str = "header";
pub const EVENTS: &str = "events";
pub const INDEX: &str = "index";
pub const FILES: &str = "files";

/// A trace holds whatever the program read, secrets included.
pub const PRIVATE_DIRECTORY: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;

pub fn private_directory() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(PRIVATE_DIRECTORY);
    builder
}

pub fn create_part(path: &Path) -> Result<File, Error> {
    File::options().write(true).create_new(true).mode(PRIVATE_FILE).open(path).during("create", path)
}

/// Opens a regular file. A link could lead out of the trace, a FIFO would hang, and opening a device can act on it.
pub fn open_part(path: &Path) -> Result<(File, Metadata), Error> {
    let regular = |metadata: io::Result<Metadata>| match metadata {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Err(Error::damaged(path, "it is missing")),
        Ok(metadata) if !metadata.is_file() => Err(Error::damaged(path, "it is not a regular file")),
        other => other.during("open", path),
    };
    regular(fs::symlink_metadata(path))?;
    // The flags and the second look cover a file that is swapped in between.
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags).open(path).during("open", path)?;
    let metadata = regular(file.metadata())?;
    Ok((file, metadata))
}

/// Deletes a trace's own parts, and leaves whatever else was put beside them.
pub fn remove_parts(trace: &Path) -> Result<(), Error> {
    // The header goes last, so that an interrupted removal can be repeated.
    for name in [INDEX, EVENTS, FILES, HEADER] {
        let path = trace.join(name);
        match fs::symlink_metadata(&path) {
            Ok(part) if part.is_dir() => fs::remove_dir_all(&path).during("remove", &path)?,
            Ok(_) => fs::remove_file(&path).during("remove", &path)?,
            Err(_) => {}
        }
    }
    Ok(())
}
