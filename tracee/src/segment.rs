//! System V shared memory, which a process can attach without having a descriptor that the program could see.

use anyhow::{Context, Result};
use nix::errno::Errno;
use std::ops::Deref;
use std::ptr::{self, NonNull};

/// Holds a `T`, for which zeros must be a valid value. It disappears with the last process that has it attached.
pub struct Segment<T> {
    id: i32,
    content: NonNull<T>,
}

// SAFETY: it owns its mapping as a `Box` would.
unsafe impl<T: Sync> Send for Segment<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Segment<T> {}

impl<T> Segment<T> {
    pub(crate) fn create(mode: i32) -> Result<Self> {
        const HELP: &str = "cannot get System V shared memory (see the sysctls kernel.shmmni and kernel.shmall)";
        // SAFETY: these calls touch no existing memory.
        let (id, address) = unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, size_of::<T>(), mode | libc::SHM_NORESERVE);
            let id = Errno::result(id).context(HELP)?;
            let address = Errno::result(libc::shmat(id, ptr::null(), 0));
            libc::shmctl(id, libc::IPC_RMID, ptr::null_mut());
            (id, address.context(HELP)?)
        };
        Ok(Self { id, content: NonNull::new(address.cast()).context(HELP)? })
    }

    pub fn id(&self) -> u64 {
        self.id as u64
    }

    /// For a segment that no other process uses.
    pub(crate) fn content_mut(&mut self) -> &mut T {
        // SAFETY: the mapping is valid, and the borrow excludes this process's other uses.
        unsafe { self.content.as_mut() }
    }

    /// Lets a process that runs as this user attach it. The creator keeps its own rights.
    pub(crate) fn hand_to(&self, user: u32) -> nix::Result<()> {
        // SAFETY: zeros are a valid `shmid_ds`, and the calls touch only that.
        unsafe {
            let mut settings: libc::shmid_ds = std::mem::zeroed();
            Errno::result(libc::shmctl(self.id, libc::IPC_STAT, &mut settings))?;
            settings.shm_perm.uid = user;
            Errno::result(libc::shmctl(self.id, libc::IPC_SET, &mut settings)).map(drop)
        }
    }
}

impl<T> Deref for Segment<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the mapping lasts as long as `self`.
        unsafe { self.content.as_ref() }
    }
}

impl<T> Drop for Segment<T> {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the content any more.
        unsafe { libc::shmdt(self.content.as_ptr().cast()) };
    }
}
