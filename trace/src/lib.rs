//! The trace format: a header, an index, streams of records, and the files that the program mapped.
//!
//! `docs/trace-format.md` describes the bytes.

#![forbid(unsafe_code)]

pub mod catalog;
mod contents;
mod encoding;
mod entry;
mod error;
mod event;
mod frame;
mod header;
mod index;
mod layout;
mod limits;
mod listing;
mod printable;
mod reader;
mod records;
mod store;
mod writer;

pub use contents::Process;
pub use entry::{Chunk, Entry, FileInfo};
pub use error::Error;
pub use event::*;
pub use index::*;
pub use limits::MAX_CHUNK;
pub use printable::printable;
pub use reader::Trace;
pub use records::Records;
pub use store::FileStore;
pub use trace_record as record;
pub use writer::TraceWriter;
