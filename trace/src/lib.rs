//! The trace format: a header, an index, streams of records, and the files that the program mapped.

mod event;
mod index;

pub use event::*;
pub use index::*;
pub use trace_record as record;
