//! The file that makes a directory a trace: a magic number, the format's version and one frame.

use crate::error::During;
use crate::frame::{self, Chain, FrameError};
use crate::layout::{self, HEADER};
use crate::{Error, Header};
use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::Path;

const MAGIC: [u8; 8] = *b"rr-like\0";
pub const VERSION: u32 = 1;

/// The file's bytes, and the chain that the index continues.
pub fn encode(header: &Header) -> Result<(Vec<u8>, Chain), FrameError> {
    let mut bytes = preamble();
    let mut chain = Chain::new(&bytes);
    chain.append(header, &mut bytes)?;
    Ok((bytes, chain))
}

pub fn read(trace: &Path) -> Result<(Header, Chain), Error> {
    let path = trace.join(HEADER);
    let mut file = recognise(trace)?;
    let mut version = [0; 4];
    frame::fill(&mut version, &mut file).map_err(|error| error.in_file(&path))?;
    match u32::from_le_bytes(version) {
        0 => return Err(Error::damaged(&path, "its format version is zero")),
        VERSION => {}
        version => return Err(Error::NewerVersion { path: trace.into(), version }),
    }
    let mut chain = Chain::new(&preamble());
    let header = chain.read(&mut file).map_err(|error| error.in_file(&path))?;
    Ok((header, chain))
}

/// Succeeds for any trace, also a damaged or newer one. The file is left just after the magic number.
pub fn recognise(trace: &Path) -> Result<BufReader<File>, Error> {
    let refuse = |reason| Err(Error::NotATrace { path: trace.into(), reason });
    let path = trace.join(HEADER);
    match fs::symlink_metadata(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotADirectory => return refuse("it is not a directory"),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            return refuse(if trace.exists() { "it has no header" } else { "it does not exist" });
        }
        other => other.during("open", &path)?,
    };
    let mut file = BufReader::new(layout::open_part(&path)?.0);
    let mut magic = [0; MAGIC.len()];
    match frame::fill(&mut magic, &mut file) {
        Ok(()) if magic == MAGIC => Ok(file),
        Ok(()) | Err(FrameError::CutShort) => refuse("its header is damaged or belongs to something else"),
        Err(error) => Err(error.in_file(&path)),
    }
}

fn preamble() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}
