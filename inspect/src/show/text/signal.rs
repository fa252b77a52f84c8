//! Signals, and the structures that describe them.

use super::fields::Fields;
use super::{pointer, symbols};
use itertools::Itertools;

const FIRST_REAL_TIME: i32 = 32;
const LAST: i32 = 64;

pub fn name(number: i32) -> String {
    match number {
        FIRST_REAL_TIME..=LAST => format!("SIGRT_{}", number - FIRST_REAL_TIME),
        _ => symbols::SIGNALS.name(number),
    }
}

pub fn delivery(siginfo: &[u8]) -> String {
    let described = |from: Fields| Some(format!("{} {}", name(from.int(0)?), info(from)?));
    described(Fields(siginfo)).unwrap_or_else(|| "a signal with a malformed siginfo".into())
}

pub(super) fn info(from: Fields) -> Option<String> {
    let (number, code) = (from.int(0)?, from.int(8)?);
    let sender = || Some(format!(", si_pid={}, si_uid={}", from.int(16)?, from.unsigned(20)?));
    let address = || Some(format!(", si_addr={}", pointer(from.word(16)?)));
    let (codes, details) = match (number, code) {
        (0, _) => return Some("{}".into()),
        (_, libc::SI_USER | libc::SI_TKILL) => (symbols::SENDER_CODES, sender()?),
        (_, libc::SI_QUEUE) => (symbols::SENDER_CODES, format!("{}, si_value={:#x}", sender()?, from.word(24)?)),
        (_, ..0 | libc::SI_KERNEL) => (symbols::SENDER_CODES, String::new()),
        (libc::SIGCHLD, _) => {
            let status = from.int(24)?;
            let status = if code == libc::CLD_EXITED { status.to_string() } else { name(status) };
            (symbols::CHILD_CODES, format!("{}, si_status={status}", sender()?))
        }
        (libc::SIGSEGV, _) => (symbols::SEGV_CODES, address()?),
        (libc::SIGBUS | libc::SIGFPE | libc::SIGILL | libc::SIGTRAP, _) => (symbols::SENDER_CODES, address()?),
        _ => (symbols::SENDER_CODES, String::new()),
    };
    Some(format!("{{si_signo={}, si_code={}{details}}}", name(number), codes.name(code)))
}

/// A set that has most signals is written as those that it lacks.
pub(super) fn set(bits: u64) -> String {
    let (sign, listed) = if bits.count_ones() > 32 { ("~", !bits) } else { ("", bits) };
    let members = (1..=LAST).filter(|number| listed >> (number - 1) & 1 == 1);
    format!("{sign}[{}]", members.map(|number| name(number).replacen("SIG", "", 1)).format(" "))
}

/// The kernel's `sigaction`, whose fields are in another order than libc's.
pub(super) fn action(from: Fields) -> Option<String> {
    let handler = match from.word(0)? {
        0 => "SIG_DFL".into(),
        1 => "SIG_IGN".into(),
        address => pointer(address),
    };
    let flags = symbols::SIGNAL_ACTION_FLAGS.flags(from.unsigned(8)?);
    Some(format!("{{sa_handler={handler}, sa_mask={}, sa_flags={flags}}}", set(from.word(24)?)))
}

pub(super) fn stack(from: Fields) -> Option<String> {
    let flags = symbols::SIGNAL_STACK_FLAGS.flags(from.unsigned(8)?);
    Some(format!("{{ss_sp={}, ss_flags={flags}, ss_size={}}}", pointer(from.word(0)?), from.word(16)?))
}

pub(super) fn wait_status(status: i32) -> String {
    let condition = if libc::WIFEXITED(status) {
        format!("WIFEXITED(s) && WEXITSTATUS(s) == {}", libc::WEXITSTATUS(status))
    } else if libc::WIFCONTINUED(status) {
        "WIFCONTINUED(s)".into()
    } else if libc::WIFSTOPPED(status) {
        format!("WIFSTOPPED(s) && WSTOPSIG(s) == {}", name(libc::WSTOPSIG(status)))
    } else {
        let core = if libc::WCOREDUMP(status) { " && WCOREDUMP(s)" } else { "" };
        format!("WIFSIGNALED(s) && WTERMSIG(s) == {}{core}", name(libc::WTERMSIG(status)))
    };
    format!("[{{{condition}}}]")
}
