//! Prints the program's output in the recorded order, although its processes replay at their own pace.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;

/// Past this many bytes, processes that are ahead have to wait.
const MOST_HELD: usize = 16 << 20;
/// About what an entry of the map takes.
const OVERHEAD: usize = 64;
const STDERR: u8 = 2;

pub struct Output {
    /// Stdout, then stderr.
    channels: [BufWriter<File>; 2],
    printed: u64,
    /// By offset: the channel and the bytes.
    held: BTreeMap<u64, (u8, Vec<u8>)>,
    held_size: usize,
}

impl Output {
    pub fn new() -> io::Result<Self> {
        let [out, error] = [io::stdout().as_fd().try_clone_to_owned()?, io::stderr().as_fd().try_clone_to_owned()?];
        let channels = [out, error].map(|fd| BufWriter::with_capacity(64 << 10, fd.into()));
        Ok(Self { channels, printed: 0, held: BTreeMap::new(), held_size: 0 })
    }

    pub fn has_room(&self) -> bool {
        self.held_size < MOST_HELD
    }

    pub fn add(&mut self, channel: u8, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if offset > self.printed {
            self.held_size += bytes.len() + OVERHEAD;
            self.held.insert(offset, (channel, bytes.to_vec()));
            return Ok(());
        }
        self.print(channel, bytes)?;
        self.print_held()
    }

    /// Stops waiting for the next bytes: their process was killed before it logged them. Returns whether any follow.
    pub fn skip_gap(&mut self) -> io::Result<bool> {
        let Some((&offset, _)) = self.held.first_key_value() else { return Ok(false) };
        self.printed = offset;
        self.print_held().and_then(|()| self.flush()).map(|()| true)
    }

    pub fn print(&mut self, channel: u8, bytes: &[u8]) -> io::Result<()> {
        let index = usize::from(channel == STDERR);
        // Both may lead to the same place.
        self.channels[1 - index].flush()?;
        self.printed = self.printed.saturating_add(bytes.len() as u64);
        self.channels[index].write_all(bytes)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.channels.iter_mut().try_for_each(BufWriter::flush)
    }

    fn print_held(&mut self) -> io::Result<()> {
        while let Some(next) = self.held.first_entry().filter(|next| *next.key() <= self.printed) {
            let (channel, bytes) = next.remove();
            self.held_size -= bytes.len() + OVERHEAD;
            self.print(channel, &bytes)?;
        }
        Ok(())
    }
}
