//! Calls that do different things depending on an argument. What isn't listed here gets the call's own row.

mod files;
mod ioctl;
mod ipc;
mod processes;
mod sockets;
mod system;

use crate::{Call, nr};

pub struct Variant {
    pub key: u32,
    pub name: &'static str,
    pub call: Call,
}

const FUTEX_PRIVATE_FLAG: u32 = 128;
const FUTEX_CLOCK_REALTIME: u32 = 256;
const AT_HANDLE_MNT_ID_UNIQUE: u32 = 1;

/// The variants of a call, and the key among them that these arguments ask for.
#[inline]
pub fn of(number: u32, args: &[u64; 6]) -> Option<(&'static [Variant], u32)> {
    let int = |index: usize| args[index] as u32;
    let socket_option = || if (int(1) | int(2)) >> 16 == 0 { int(1) << 16 | int(2) } else { u32::MAX };
    Some(match number {
        nr::ARCH_PRCTL => (processes::ARCH_PRCTL, int(0)),
        nr::BPF => (system::BPF, int(0)),
        nr::EPOLL_CTL => (files::EPOLL_CTL, int(1)),
        nr::FCNTL => (files::FCNTL, int(1)),
        nr::FUTEX => (ipc::FUTEX, int(1) & !(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)),
        nr::GET_MEMPOLICY => (system::GET_MEMPOLICY, (args[1] != 0).into()),
        nr::GETSOCKOPT => (sockets::GETSOCKOPT, socket_option()),
        nr::IOCTL => (ioctl::IOCTL, int(1)),
        nr::KEYCTL => (system::KEYCTL, int(0)),
        nr::LANDLOCK_CREATE_RULESET => (system::LANDLOCK_CREATE_RULESET, int(2)),
        nr::MADVISE => (processes::MADVISE, int(2)),
        nr::MSGCTL => (ipc::MSGCTL, int(1)),
        nr::NAME_TO_HANDLE_AT => (files::NAME_TO_HANDLE_AT, int(4) & AT_HANDLE_MNT_ID_UNIQUE),
        nr::PRCTL => (processes::PRCTL, int(0)),
        nr::PTRACE => (processes::PTRACE, int(0)),
        nr::QUOTACTL => (files::QUOTACTL, int(0) >> 8),
        nr::SECCOMP => (processes::SECCOMP, int(0)),
        nr::SEMCTL => (ipc::SEMCTL, int(2)),
        nr::SETSOCKOPT => (sockets::SETSOCKOPT, socket_option()),
        nr::SHMCTL => (ipc::SHMCTL, int(1)),
        nr::SYSFS => (files::SYSFS, int(0)),
        nr::SYSLOG => (system::SYSLOG, int(0)),
        _ => return None,
    })
}

#[inline]
pub fn select(number: u32, args: &[u64; 6]) -> Option<&'static Variant> {
    let (listed, key) = of(number, args)?;
    listed.get(listed.binary_search_by_key(&key, |variant| variant.key).ok()?)
}

/// An insertion sort, since the library's sorts don't run at compile time.
const fn sorted<const N: usize>(mut variants: [Variant; N]) -> [Variant; N] {
    let mut next = 1;
    while next < N {
        let mut at = next;
        while at > 0 && variants[at - 1].key >= variants[at].key {
            assert!(variants[at - 1].key != variants[at].key, "two variants have the same key");
            variants.swap(at - 1, at);
            at -= 1;
        }
        next += 1;
    }
    variants
}
