//! The tracer's side of the futexes that it shares with the stub.

use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub fn wake(word: &AtomicU32) {
    call(word, libc::FUTEX_WAKE, i32::MAX as u32, ptr::null());
}

/// Sleeps while `word` holds `value`, or returns early.
pub fn sleep_on(word: &AtomicU32, value: u32, most: Duration) {
    let timeout = nix::sys::time::TimeSpec::from_duration(most);
    call(word, libc::FUTEX_WAIT, value, timeout.as_ref());
}

fn call(word: &AtomicU32, operation: i32, value: u32, timeout: *const libc::timespec) {
    // SAFETY: the kernel only reads the word and the timeout.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, timeout) };
}
