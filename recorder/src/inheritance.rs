//! Hands the command what the recorder itself was started with.

use nix::sys::signal::{SigHandler, Signal, signal};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use stub_abi::Global;

/// The recorder ignores these before it starts the command.
const CHANGED_SIGNALS: [Signal; 2] = [Signal::SIGPIPE, Signal::SIGXFSZ];

struct Original {
    is_ignored: [bool; CHANGED_SIGNALS.len()],
    is_closed: [bool; 3],
}

static ORIGINAL: OnceLock<Original> = OnceLock::new();

/// Rust's runtime ignores SIGPIPE and opens closed standard descriptors before `main`, so this has to run earlier.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_FIRST: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: zeros are a valid `sigaction`, and both calls only report.
        ORIGINAL.get_or_init(|| unsafe {
            Original {
                is_ignored: CHANGED_SIGNALS.map(|signal| {
                    let mut action: libc::sigaction = std::mem::zeroed();
                    libc::sigaction(signal as i32, std::ptr::null(), &mut action);
                    action.sa_sigaction == libc::SIG_IGN
                }),
                is_closed: [0, 1, 2].map(|fd| libc::fcntl(fd, libc::F_GETFD) < 0),
            }
        });
    }
    look
};

/// Makes a write past the limit on file sizes an error like any other.
pub fn survive_full_disk() {
    // SAFETY: no handler is installed.
    let _ = unsafe { signal(Signal::SIGXFSZ, SigHandler::SigIgn) };
}

/// Runs in the child, before its exec.
pub fn restore() {
    let Some(original) = ORIGINAL.get() else { return };
    for (changed, is_ignored) in CHANGED_SIGNALS.into_iter().zip(original.is_ignored) {
        // SAFETY: no handler is installed.
        let _ = unsafe { signal(changed, if is_ignored { SigHandler::SigIgn } else { SigHandler::SigDfl }) };
    }
    for (fd, _) in (0..).zip(original.is_closed).filter(|&(_, is_closed)| is_closed) {
        let _ = nix::unistd::close(fd);
    }
}

/// Tells the stub which files are the command's stdout and stderr.
pub fn note_channels(global: &Global) -> nix::Result<()> {
    let identify = |fd: BorrowedFd| nix::sys::stat::fstat(fd).map(|stat| [stat.st_dev, stat.st_ino]);
    let identities = [identify(std::io::stdout().as_fd())?, identify(std::io::stderr().as_fd())?];
    global
        .channels
        .as_flattened()
        .iter()
        .zip(identities.as_flattened())
        .for_each(|(id, &value)| id.store(value, Relaxed));
    Ok(())
}

/// Whoever is at the other end of a pipe must notice when the command closes it.
pub fn let_go_of_standard_streams() {
    if let Ok(null) = File::open("/dev/null") {
        let _ = nix::unistd::dup2_stdin(&null).and_then(|()| nix::unistd::dup2_stdout(&null));
    }
}
