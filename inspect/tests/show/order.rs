//! How threads and processes interleave, and which events are left out.

use crate::build::{ROOT, Recording, Stream, check};
use inspect::show::{self, Error, Filter, View};
use syscall_table::nr;
use trace::{Event, RecordedId, Status, StreamId};

/// A shell that starts `true` and waits for it.
fn shell() -> Recording {
    let parent = Stream::new(ROOT).call(nr::FORK, &[]).event(Event::Fork { child: StreamId(1) }).returns(200);
    let parent = parent.call(nr::WAIT4, &[200, 0x1000, 0, 0]).millisecond(3).writes(0x1000, &[0; 4]).returns(200);
    let child = Stream::new(200).millisecond(1).call(nr::EXECVE, &[0x1000, 0x2000, 0x3000]).reads(0x1000, b"/bin/true");
    let program = Stream::new(200).millisecond(2).call(nr::EXIT_GROUP, &[0]).event(Event::Exit(Status::Exited(0)));
    Recording::new(parent).fork(child.event(Event::Exec { next: StreamId(2) })).exec(StreamId(1), &["true"], program)
}

/// One thread's read fails while another thread runs.
fn threads() -> Recording {
    let stream = Stream::new(ROOT).call(nr::READ, &[3, 0x1000, 8]).thread(1).call(nr::CLOSE, &[4]).returns(0);
    Recording::new(stream.thread(0).returns(-libc::EIO))
}

#[test]
fn processes_are_merged_by_time() {
    let expected = [
        "  0.0000 100/100 0:1     fork() = 200",
        "  0.0000 100/100 0:2     wait4(200, <unfinished ...>",
        r#"  0.0010 200/200 1:1     execve("/bin/true", ["true"], 0x3000) = 0"#,
        "  0.0020 200/200 2:1     exit_group(0) = ?",
        "  0.0020 200/200 2:-     +++ exited with 0 +++",
        "  0.0030 100/100 0:2     <... wait4 resumed>[{WIFEXITED(s) && WEXITSTATUS(s) == 0}], 0, NULL) = 200",
    ];
    assert_eq!(shell().show(View::Events(Filter::default())), expected);
}

#[test]
fn another_thread_splits_a_call() {
    let expected = [
        "  0.0000 100/100 0:1     read(3, <unfinished ...>",
        "  0.0000 100/101 0:2     close(4) = 0",
        "  0.0000 100/100 0:1     <... read resumed>0x1000, 8) = -1 EIO (I/O error)",
    ];
    assert_eq!(threads().show(View::Events(Filter::default())), expected);
}

#[test]
fn a_call_that_never_started_is_hidden_but_keeps_its_number() {
    let stream = Stream::new(ROOT).call(nr::CLOSE, &[3]).returns(-513).call(nr::CLOSE, &[3]).returns(0);
    assert_eq!(Recording::new(stream).show(View::Events(Filter::default())), ["  0.0000 100/100 0:2     close(3) = 0"]);
}

#[test]
fn a_call_that_a_stream_ends_in_has_no_result() {
    check(|s| s.call(nr::PAUSE, &[]), &["pause() = ?"]);
    check(
        |s| s.call(nr::PAUSE, &[]).event(Event::Abandoned { reason: "no\nroom".into() }),
        &["pause() = ?", r"+++ recording abandoned: no\nroom +++"],
    );
}

#[test]
fn filters_choose_events_and_join_split_calls() {
    let read = ["read(3, 0x1000, 8) = -1 EIO (I/O error)"];
    assert_eq!(threads().texts(Filter { failed: true, ..Filter::default() }), read);
    assert_eq!(threads().texts(Filter { calls: vec![show::call_number("Read").unwrap()], ..Filter::default() }), read);
    assert_eq!(threads().texts(Filter { thread: Some(RecordedId(101)), ..Filter::default() }), ["close(4) = 0"]);
}

#[test]
fn a_process_is_followed_across_exec() {
    assert_eq!(
        shell().texts(Filter { process: Some(RecordedId(200)), ..Filter::default() }),
        [r#"execve("/bin/true", ["true"], 0x3000) = 0"#, "exit_group(0) = ?", "+++ exited with 0 +++"]
    );
}

#[test]
fn a_filter_for_what_does_not_exist_is_an_error() {
    let view = View::Events(Filter { process: Some(RecordedId(7)), ..Filter::default() });
    let outcome = show::print(&shell().open(), &view, &mut Vec::new(), &mut Vec::new());
    assert!(matches!(outcome, Err(Error::UnknownProcess(7))));
    assert!(matches!(show::call_number("fopen"), Err(Error::UnknownCall)));
}
