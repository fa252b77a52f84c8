//! The tree of processes, the summary, and the remarks beside them.

use crate::build::{ROOT, Recording, Stream};
use inspect::show::{self, View};
use syscall_table::nr;
use trace::{Entry, FileInfo, RecordedId, Status, StreamId};

#[test]
fn the_tree_has_commands_and_outcomes() {
    let mut recording = Recording::new(Stream::new(ROOT))
        .fork(Stream::new(200))
        .exec(StreamId(1), &["env", "cc"], Stream::new(200))
        .exec(StreamId(2), &["cc"], Stream::new(200))
        .fork(Stream::new(300))
        .note(Entry::Exit { pid: RecordedId(200), status: Status::Exited(1), at: 2_000_000 })
        .note(Entry::Exit { pid: RecordedId(300), status: Status::Killed(9), at: 3_000_000 });
    let expected = [
        r#"100 sh "a b"  [still running]"#,
        "├─ 200 env cc → cc  [exited with 1 after 0.0020 s]",
        "└─ 300 (fork)  [killed by SIGKILL after 0.0030 s]",
    ];
    assert_eq!(recording.show(View::Processes), expected);
}

#[test]
fn the_summary_charges_data_to_its_call_and_puts_the_largest_first() {
    let stream = Stream::new(ROOT).call(nr::CLOSE, &[4]).returns(0).call(nr::CLOSE, &[5]).returns(0);
    let stream = stream.call(nr::READ, &[3, 0x1000, 4096]).writes(0x1000, &[7; 4096]).returns(4096);
    let library = FileInfo { hash: [0; 32], size: 2 << 20, path: b"/lib/libc.so.6".into() };
    let lines = Recording::new(stream).note(Entry::File(library)).end().show(View::Summary);
    let sections: Vec<_> = lines.split(String::is_empty).collect();
    assert_eq!(sections[0], [r#"command    sh "a b""#, "outcome    exited with 0 after 0.0050 s", "processes  1"]);
    assert!(sections[1][1].ends_with(" 3  0: pid 100 /bin/sh"), "{}", sections[1][1]);
    let kinds = [
        "uncompressed      count  call or record",
        "     4.0 KiB          1  read",
        "        10 B          2  close",
        "         4 B          1  (scheduling)",
        "     4.0 KiB          4  total",
    ];
    assert_eq!(sections[2], kinds);
    assert_eq!(sections[3][1], "     2.0 MiB          1  /lib/libc.so.6");
}

#[test]
fn only_a_trace_without_an_end_gets_a_remark() {
    let notes = |mut recording: Recording| {
        let mut notes = Vec::new();
        show::print(&recording.open(), &View::Processes, &mut Vec::new(), &mut notes).unwrap();
        String::from_utf8(notes).unwrap()
    };
    assert!(notes(Recording::new(Stream::new(ROOT))).contains("cut short"));
    assert_eq!(notes(Recording::new(Stream::new(ROOT)).end()), "");
}

#[test]
fn a_reader_that_goes_away_is_no_error() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    drop(reader);
    let trace = Recording::new(Stream::new(ROOT)).end().open();
    assert!(show::print(&trace, &View::Summary, &mut writer, &mut Vec::new()).is_ok());
}
