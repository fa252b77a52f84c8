//! The text of single events.

use crate::build::{AT_FDCWD, check, words};
use syscall_table::nr;
use trace::record::{Record, Special};
use trace::{Event, Status};

#[test]
fn paths_are_whole_and_a_mode_shows_only_where_a_file_is_created() {
    let path = b"/a/path/that/is/longer/than/thirty-two/bytes";
    let creating = (libc::O_WRONLY | libc::O_CREAT | libc::O_CLOEXEC) as u64;
    check(
        |s| s.call(nr::OPENAT, &[AT_FDCWD, 0x1000, 0, 0o777]).reads(0x1000, path).returns(3),
        &[r#"openat(AT_FDCWD, "/a/path/that/is/longer/than/thirty-two/bytes", O_RDONLY) = 3"#],
    );
    check(
        |s| s.call(nr::OPENAT, &[4, 0x1000, creating, 0o644]).reads(0x1000, b"x").returns(-libc::ENOENT),
        &[r#"openat(4, "x", O_WRONLY|O_CREAT|O_CLOEXEC, 0644) = -1 ENOENT (No such file or directory)"#],
    );
}

#[test]
fn data_is_cut_and_escaped() {
    check(
        |s| s.call(nr::WRITE, &[3, 0x1000, 900]).reads_prefix(0x1000, &[b'x'; 32], 900).returns(900),
        &[&format!(r#"write(3, "{}"..., 900) = 900"#, "x".repeat(32))],
    );
    check(
        |s| s.call(nr::READ, &[0, 0x1000, 64]).writes(0x1000, b"\x1b[2J\"\\\n").returns(7),
        &[r#"read(0, "\x1b[2J\"\\\n", 64) = 7"#],
    );
}

#[test]
fn a_buffer_is_empty_at_the_end_of_a_file_and_a_pointer_after_an_error() {
    check(|s| s.call(nr::READ, &[0, 0x1000, 64]).returns(0), &[r#"read(0, "", 64) = 0"#]);
    check(
        |s| s.call(nr::READ, &[9, 0x1000, 64]).returns(-libc::EBADF),
        &["read(9, 0x1000, 64) = -1 EBADF (Bad file number)"],
    );
}

#[test]
fn output_stands_in_for_the_input() {
    let output = Record::Output { channel: 1, offset: 0, address: 0x1000, bytes: b"hi\n" };
    check(|s| s.call(nr::WRITE, &[1, 0x1000, 3]).record(output).returns(3), &[r#"write(1, "hi\n", 3) = 3"#]);
}

#[test]
fn a_short_read_fills_its_vectors_in_order() {
    check(
        |s| {
            let s = s.call(nr::READV, &[3, 0x1000, 2]).reads(0x1000, &words(&[0x2000, 2, 0x3000, 8]));
            s.writes(0x2000, b"ab").writes(0x3000, b"c").returns(3)
        },
        &[r#"readv(3, [{iov_base="ab", iov_len=2}, {iov_base="c", iov_len=8}], 2) = 3"#],
    );
}

#[test]
fn a_message_shows_its_address_and_data() {
    check(
        |s| {
            s.call(nr::SENDMSG, &[3, 0x1000, libc::MSG_NOSIGNAL as u64])
                .reads(0x1000, &words(&[0x2000, 5, 0x3000, 1, 0, 0, 0]))
                .reads(0x2000, b"\x01\0/s\0")
                .reads(0x3000, &words(&[0x4000, 2]))
                .reads(0x4000, b"hi")
                .returns(2)
        },
        &[concat!(
            r#"sendmsg(3, {msg_name={sa_family=AF_UNIX, sun_path="/s"}, msg_iov=[{iov_base="hi", iov_len=2}], "#,
            "msg_controllen=0, msg_flags=0}, MSG_NOSIGNAL) = 2"
        )],
    );
}

#[test]
fn structures_show_their_fields() {
    let mut stat = [0; 18];
    (stat[3], stat[6]) = (0o100644, 12);
    check(
        |s| s.call(nr::FSTAT, &[3, 0x1000]).writes(0x1000, &words(&stat)).returns(0),
        &["fstat(3, {st_mode=S_IFREG|0644, st_size=12, ...}) = 0"],
    );
    check(
        |s| s.call(nr::IOCTL, &[1, libc::TIOCGWINSZ, 0x1000]).writes(0x1000, &words(&[80 << 16 | 24])).returns(0),
        &["ioctl(1, TIOCGWINSZ, {ws_row=24, ws_col=80}) = 0"],
    );
}

#[test]
fn poll_answers_after_its_result() {
    let (asked, answered) = (words(&[1 << 32 | 3]), words(&[1 << 48 | 1 << 32 | 3]));
    check(
        |s| s.call(nr::POLL, &[0x1000, 1, u64::MAX]).reads(0x1000, &asked).writes(0x1000, &answered).returns(1),
        &["poll([{fd=3, events=POLLIN}], 1, -1) = 1 ([{fd=3, revents=POLLIN}])"],
    );
}

#[test]
fn unknown_and_refused_calls_say_so() {
    check(|s| s.call(500, &[1, 2, 3, 4, 5, 6]).returns(0), &["syscall_500(0x1, 0x2, 0x3, 0x4, 0x5, 0x6) = 0"]);
    check(
        |s| s.call(nr::IO_URING_SETUP, &[8, 0x1000]).returns(-libc::ENOSYS),
        &["io_uring_setup(8, 0x1000) = -1 ENOSYS (Invalid system call number) (refused by rr-like)"],
    );
}

#[test]
fn instructions_faults_and_signals_have_lines() {
    check(
        |s| {
            s.record(Record::Instruction { special: Special::Rdtsc, values: [2, 0, 0, 1] })
                .record(Record::Fault { signal: 11, pc: 0x401000 })
                .event(Event::Signal { info: words(&[11, 1, 0]) })
                .event(Event::Exit(Status::Killed(11)))
                .event(Event::End)
        },
        &[
            "rdtsc = 4294967298",
            "--- SIGSEGV raised at 0x401000 ---",
            "--- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=NULL} ---",
            "+++ killed by SIGSEGV +++",
        ],
    );
}
