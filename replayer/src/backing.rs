//! Gives replayed processes the files and the shared memory that they map. They can open nothing themselves, and all
//! have one table of descriptors.

use crate::zygote::NOTEPAD;
use anyhow::{Context, Result};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::IoSlice;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::rc::Rc;
use syscall_table::nr;
use trace::{FileId, ObjectId, Trace};
use tracee::{Tid, Waiter};

const MOST_OPEN: u64 = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    File(FileId),
    Object(ObjectId),
}

/// A descriptor in the replayed processes. It stays open while an order holds it.
pub type Lent = Rc<u64>;

pub struct Backings {
    sender: UnixDatagram,
    receiver: UnixDatagram,
    lent: HashMap<Source, Lent>,
    most_lent: usize,
    objects: HashMap<ObjectId, File>,
}

impl Backings {
    pub fn new() -> Result<Self> {
        let most_lent = (tracee::raise_descriptor_limit()? / 2).min(MOST_OPEN) as usize;
        let (sender, receiver) = UnixDatagram::pair()?;
        Ok(Self { sender, receiver, lent: HashMap::new(), most_lent, objects: HashMap::new() })
    }

    pub fn socket(&self) -> BorrowedFd<'_> {
        self.receiver.as_fd()
    }

    pub fn object(&mut self, id: ObjectId) -> Result<&File> {
        Ok(match self.objects.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(memfd_create("shared", MFdFlags::MFD_CLOEXEC).context("cannot make shared memory")?.into())
            }
        })
    }

    /// `tid` must be stopped, and its registers are spoiled.
    pub fn lend(&mut self, source: Source, trace: &Trace, tid: Tid, waiter: &mut Waiter) -> Result<Lent> {
        if let Some(lent) = self.lent.get(&source) {
            return Ok(lent.clone());
        }
        if self.lent.len() >= self.most_lent
            && let Some((_, unused)) = self.lent.extract_if(|_, lent| Rc::strong_count(lent) == 1).next()
        {
            tid.inject(waiter, nr::CLOSE, &[*unused])?;
        }
        let file = match source {
            Source::File(id) => trace.open_file(id)?,
            Source::Object(id) => self.object(id)?.try_clone()?,
        };
        let rights = [ControlMessage::ScmRights(&[file.as_raw_fd()])];
        sendmsg::<()>(self.sender.as_raw_fd(), &[IoSlice::new(&[])], &rights, MsgFlags::MSG_DONTWAIT, None)?;
        let lent = Rc::new(self.receive(tid, waiter)?);
        self.lent.insert(source, lent.clone());
        Ok(lent)
    }

    fn receive(&self, tid: Tid, waiter: &mut Waiter) -> Result<u64> {
        const CONTROL: u64 = NOTEPAD + size_of::<libc::msghdr>() as u64;
        const CONTROL_SIZE: u64 = size_of::<libc::cmsghdr>() as u64 + 8;
        // A `msghdr` with nothing but room for one descriptor, and then that room.
        tid.write_words(NOTEPAD, &[0, 0, 0, 0, CONTROL, CONTROL_SIZE, 0, 0, 0, 0])?;
        tid.inject(waiter, nr::RECVMSG, &[self.receiver.as_raw_fd() as u64, NOTEPAD, libc::MSG_DONTWAIT as u64])?;
        let [length, _, fd] = tid.read_words(CONTROL)?;
        (length != 0).then_some(fd).context("too many files are open; raise `ulimit -n`")
    }
}
