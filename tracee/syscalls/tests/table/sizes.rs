//! The sizes of structures, from the kernel's headers where linux-raw-sys has them and from libc otherwise.

use crate::rows;
use linux_raw_sys::{general as kernel, system};
use syscall_table::{Access, Arg, Size, nr, operations};

/// The size that the kernel gives the C type of this name.
pub fn of_type(name: &str) -> Option<usize> {
    macro_rules! from {
        ($module:ident: $($kind:ident)*) => {
            $(if name == stringify!($kind) {
                return Some(size_of::<$module::$kind>());
            })*
        };
    }
    from!(kernel: cachestat cachestat_range epoll_event itimerspec itimerval pollfd rlimit rlimit64 rusage sigevent
        siginfo_t sigset_t stack_t stat statfs statx timespec timeval timezone);
    from!(libc: c_int c_uint c_ulong gid_t iovec loff_t mq_attr off_t sched_param sembuf size_t socklen_t time_t timex
        tms uid_t utimbuf);
    from!(system: sysinfo);
    match name {
        "sigaction" => Some(size_of::<kernel::kernel_sigaction>()),
        "u32" => Some(size_of::<u32>()),
        "utsname" => Some(size_of::<system::new_utsname>()),
        _ => None,
    }
}

fn fixed_buffer(args: &[Arg]) -> Option<(Access, usize)> {
    args.iter().find_map(|arg| match *arg {
        Arg::Buffer(access, Size::Fixed(bytes), _) => Some((access, bytes.into())),
        _ => None,
    })
}

/// A prototype says nothing about the buffers of a multiplexed call.
#[test]
fn operations_have_the_sizes_of_their_structures() {
    let expected = [
        ("epoll_ctl EPOLL_CTL_ADD", size_of::<kernel::epoll_event>()),
        ("fcntl F_GETLK", size_of::<kernel::flock>()),
        ("fcntl F_GETOWN_EX", size_of::<kernel::f_owner_ex>()),
        ("ioctl SIOCGIFFLAGS", size_of::<libc::ifreq>()),
        ("ioctl TCGETA", size_of::<kernel::termio>()),
        ("ioctl TCGETS", size_of::<kernel::termios>()),
        ("ioctl TIOCGWINSZ", size_of::<kernel::winsize>()),
        ("msgctl IPC_INFO", size_of::<libc::msginfo>()),
        ("msgctl IPC_STAT", size_of::<libc::msqid_ds>()),
        ("ptrace PTRACE_GETFPREGS", size_of::<libc::user_fpregs_struct>()),
        ("ptrace PTRACE_GETREGS", size_of::<libc::user_regs_struct>()),
        ("quotactl Q_GETQUOTA", size_of::<libc::dqblk>()),
        ("seccomp SECCOMP_GET_NOTIF_SIZES", size_of::<libc::seccomp_notif_sizes>()),
        ("seccomp SECCOMP_SET_MODE_FILTER", size_of::<libc::sock_fprog>()),
        ("semctl IPC_INFO", size_of::<libc::seminfo>()),
        ("semctl IPC_STAT", size_of::<libc::semid_ds>()),
        ("shmctl IPC_STAT", size_of::<libc::shmid_ds>()),
    ];
    for (label, size) in expected {
        let found = rows().find(|(name, _)| name == label).and_then(|(_, row)| fixed_buffer(row.args));
        assert_eq!(found.map(|(_, bytes)| bytes), Some(size), "{label}");
    }
}

#[test]
fn ioctls_move_what_their_requests_encode() {
    let misleading = operations(nr::IOCTL).filter(|&(request, _, row)| {
        // The direction is named from the program's side.
        let access = match request >> kernel::_IOC_DIRSHIFT {
            kernel::_IOC_NONE => return false,
            kernel::_IOC_READ => Access::Write,
            kernel::_IOC_WRITE => Access::Read,
            _ => Access::Update,
        };
        fixed_buffer(row.args) != Some((access, (request >> kernel::_IOC_SIZESHIFT & kernel::_IOC_SIZEMASK) as usize))
    });
    let mut names: Vec<_> = misleading.map(|(_, name, _)| name).collect();
    names.sort();
    let by_value = ["FICLONE", "TIOCSIG"];
    let other_size = [
        "BLKBSZGET",
        "FS_IOC_FIEMAP",
        "FS_IOC_GETFLAGS",
        "FS_IOC_GETVERSION",
        "FS_IOC_SETFLAGS",
        "TUNGETIFF",
        "TUNSETIFF",
    ];
    let mut expected = [&by_value[..], &other_size].concat();
    expected.sort();
    assert_eq!(names, expected);
}
