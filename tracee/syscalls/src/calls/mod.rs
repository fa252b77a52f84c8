//! The rows, by topic, and their index by number.

use crate::Call;

macro_rules! topics {
    ($($topic:ident),*) => {
        /// The number of each call.
        pub mod nr {
            $(pub use super::$topic::nr::*;)*
        }

        static TOPICS: &[&[Call]] = &[$($topic::ROWS),*];
    };
}

mod descriptors;
mod files;
mod ipc;
mod memory;
mod processes;
mod signals;
mod sockets;
mod system;
mod time;

topics!(descriptors, files, ipc, memory, processes, signals, sockets, system, time);

/// Numbers from here on belong to the x32 ABI.
pub const LIMIT: usize = 512;

static BY_NUMBER: [Option<&Call>; LIMIT] = {
    let mut index = [None; LIMIT];
    let mut topics = TOPICS;
    while let [topic, later_topics @ ..] = topics {
        let mut rows = *topic;
        while let [row, later_rows @ ..] = rows {
            assert!(index[row.number as usize].replace(row).is_none(), "two rows have the same number");
            rows = later_rows;
        }
        topics = later_topics;
    }
    index
};

#[inline]
pub fn by_number(number: u32) -> Option<&'static Call> {
    *BY_NUMBER.get(number as usize)?
}
