use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use tempfile::{TempDir, tempdir};
use trace::record::{self, MAX_PAYLOAD, MAX_RECORD, Record};
use trace::*;

const PARTS: [&str; 3] = ["header", "events", "index"];
const END: Entry = Entry::End { status: Status::Exited(3), at: 9 };

fn header() -> Header {
    Header {
        command: vec![b"sh".into(), b"\xff".into()],
        environment: vec![b"A=1".into()],
        directory: b"/".into(),
        seed: 7,
        started: 1_800_000_000,
        kernel: "6.1".into(),
        cpu_features: vec!["avx2".into()],
    }
}

fn stream(parent: Option<u32>) -> Entry {
    let origin = Origin::Exec { program: b"/bin/sh".into(), arguments: vec![b"sh".into()] };
    Entry::Stream(StreamInfo { pid: RecordedId(10), parent: parent.map(StreamId), origin })
}

fn process(pid: u32, parent: Option<u32>) -> Entry {
    let parent = parent.map(RecordedId);
    Entry::Process(ProcessInfo { pid: RecordedId(pid), parent, stream: StreamId(0), started: 1 })
}

fn exit(pid: u32, code: u8) -> Entry {
    Entry::Exit { pid: RecordedId(pid), status: Status::Exited(code), at: 5 }
}

fn write(steps: impl FnOnce(&mut TraceWriter) -> Result<(), Error>) -> TempDir {
    let directory = tempdir().unwrap();
    let mut writer = TraceWriter::create(directory.path(), &header()).unwrap();
    steps(&mut writer).unwrap();
    writer.flush().unwrap();
    directory
}

fn with_entries(entries: &[Entry]) -> TempDir {
    write(|writer| entries.iter().try_for_each(|entry| writer.note(entry.clone())))
}

/// A complete trace of two streams.
fn with_chunks(chunks: &[(u32, Vec<u8>)]) -> TempDir {
    write(|writer| {
        [stream(None), process(10, None), stream(Some(0))].into_iter().try_for_each(|entry| writer.note(entry))?;
        chunks.iter().try_for_each(|(stream, bytes)| writer.write_chunk(StreamId(*stream), bytes))?;
        writer.note(exit(10, 3))?;
        writer.note(END)
    })
}

#[derive(Debug, PartialEq)]
struct Everything {
    header: Header,
    streams: Vec<StreamInfo>,
    processes: Vec<ProcessInfo>,
    chunks: [Vec<Vec<u8>>; 2],
    end: Option<(Status, u64)>,
}

impl Everything {
    fn read(path: &Path) -> Result<Self, Error> {
        let trace = Trace::open(path)?;
        let read_chunk = |chunk: &Chunk| {
            let mut bytes = vec![0; chunk.size];
            trace.read_chunk(chunk, &mut bytes).map(|_| bytes)
        };
        let read_stream = |id| trace.chunks(StreamId(id)).iter().map(read_chunk).collect::<Result<_, _>>();
        Ok(Self {
            header: trace.header().clone(),
            streams: trace.streams().into(),
            processes: trace.processes().iter().map(|process| process.info.clone()).collect(),
            chunks: [read_stream(0)?, read_stream(1)?],
            end: trace.end(),
        })
    }

    fn is_cut_from(&self, whole: &Self) -> bool {
        self.end.is_none()
            && self.header == whole.header
            && whole.streams.starts_with(&self.streams)
            && whole.processes.starts_with(&self.processes)
            && whole.chunks.iter().zip(&self.chunks).all(|(all, some)| all.starts_with(some))
    }
}

fn chunks(longest: usize) -> impl Strategy<Value = Vec<(u32, Vec<u8>)>> {
    vec((0..2u32, prop_oneof![vec(any::<u8>(), 0..longest), vec(0..2u8, 0..longest)]), 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn chunks_round_trip(chunks in chunks(20_000)) {
        let read = Everything::read(with_chunks(&chunks).path())?;
        let of = |id| chunks.iter().filter(|chunk| chunk.0 == id).map(|chunk| chunk.1.clone()).collect::<Vec<_>>();
        prop_assert_eq!(read.chunks, [of(0), of(1)]);
        prop_assert_eq!((read.header, read.end), (header(), Some((Status::Exited(3), 9))));
    }

    #[test]
    fn truncation_leaves_a_prefix(chunks in chunks(60)) {
        let trace = with_chunks(&chunks);
        let whole = Everything::read(trace.path())?;
        for name in PARTS {
            let path = trace.path().join(name);
            let (bytes, file) = (fs::read(&path)?, fs::File::options().write(true).open(&path)?);
            for length in (0..bytes.len() as u64).rev() {
                file.set_len(length)?;
                match Everything::read(trace.path()) {
                    Ok(read) => prop_assert!(name != "header" && read.is_cut_from(&whole), "{name} at {length}"),
                    Err(error) => prop_assert!(name == "header", "{error}"),
                }
            }
            fs::write(path, bytes)?;
        }
    }

    #[test]
    fn a_changed_byte_never_gives_other_data(chunks in chunks(60), flip in 1..=255u8) {
        let trace = with_chunks(&chunks);
        let whole = Everything::read(trace.path())?;
        for path in PARTS.map(|name| trace.path().join(name)) {
            let file = fs::File::options().write(true).open(&path)?;
            for (offset, byte) in (0..).zip(fs::read(&path)?) {
                file.write_all_at(&[byte ^ flip], offset)?;
                if let Ok(read) = Everything::read(trace.path()) {
                    prop_assert!(read.is_cut_from(&whole), "{path:?} at {offset}");
                }
                file.write_all_at(&[byte], offset)?;
            }
        }
    }
}

#[test]
fn the_largest_incompressible_chunks_round_trip_and_larger_ones_are_refused() {
    let mut noise = vec![0; MAX_CHUNK];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let trace = with_chunks(&[(0, b"first".into()), (0, noise.clone()), (0, noise.clone())]);
    assert!(Everything::read(trace.path()).unwrap().chunks[0] == [b"first".into(), noise.clone(), noise]);
    write(|writer| {
        assert!(matches!(writer.write_chunk(StreamId(0), &vec![0; MAX_CHUNK + 1]), Err(Error::TooLarge { .. })));
        Ok(())
    });
}

#[test]
fn the_cursor_crosses_chunks_and_stops_at_a_malformed_record() {
    let records = [Record::Yield { domain: 1 }, Record::Bypass { bytes: b"abc" }, Record::Return { value: -2 }];
    let [a, b, c] = records.map(|record| {
        let mut buffer = vec![0; MAX_RECORD];
        let length = record::encode(&record, &mut buffer);
        buffer[..length].to_vec()
    });
    let directory = with_chunks(&[(0, [a, b].concat()), (1, vec![0xff]), (0, vec![]), (0, c)]);
    let trace = Trace::open(directory.path()).unwrap();
    let mut cursor = trace.records(StreamId(0));
    for record in records {
        assert_eq!(cursor.next_record().unwrap(), Some(record));
    }
    assert_eq!(cursor.next_record().unwrap(), None);
    assert!(matches!(trace.records(StreamId(1)).next_record(), Err(Error::Damaged { .. })));
    assert_eq!(trace.records(StreamId(2)).next_record().unwrap(), None);
}

#[test]
fn an_exit_belongs_to_the_latest_process_with_its_pid() {
    let again = process(11, Some(10));
    let directory = with_entries(&[stream(None), process(10, None), again.clone(), exit(11, 1), again, exit(11, 2)]);
    let trace = Trace::open(directory.path()).unwrap();
    let codes: Vec<_> = trace.processes().iter().map(|process| Some(process.exit?.0.code())).collect();
    assert_eq!(codes, [None, Some(1), Some(2)]);
}

#[test]
fn entries_that_do_not_fit_together_are_damage() {
    let orphan = Entry::Stream(StreamInfo { pid: RecordedId(1), parent: None, origin: Origin::Fork });
    let huge = Entry::File(FileInfo { hash: [0; 32], size: u64::MAX, path: Vec::new() });
    let traces = [
        with_entries(&[stream(Some(0))]),
        with_entries(&[orphan]),
        with_entries(&[huge]),
        with_entries(&[process(10, None)]),
        with_entries(&[stream(None), process(10, Some(10))]),
        with_entries(&[exit(10, 0)]),
        with_entries(&[stream(None), process(10, None), exit(10, 0), exit(10, 0)]),
        with_entries(&[END, stream(None)]),
        with_chunks(&[(2, vec![])]),
    ];
    for (number, trace) in traces.iter().enumerate() {
        assert!(matches!(Trace::open(trace.path()), Err(Error::Damaged { .. })), "case {number}");
    }
}

#[test]
fn links_and_fifos_are_refused() {
    for name in PARTS {
        let trace = with_chunks(&[]);
        let (part, moved) = (trace.path().join(name), trace.path().join("moved"));
        fs::rename(&part, &moved).unwrap();
        symlink(moved, &part).unwrap();
        assert!(matches!(Trace::open(trace.path()), Err(Error::Damaged { .. })));
        fs::remove_file(&part).unwrap();
        assert!(Command::new("mkfifo").arg(&part).status().unwrap().success());
        assert!(matches!(Trace::open(trace.path()), Err(Error::Damaged { .. })));
    }
}

#[test]
fn foreign_and_newer_traces_are_told_apart() {
    let trace = with_chunks(&[]);
    for name in ["files", "index", "absent"] {
        assert!(matches!(Trace::open(&trace.path().join(name)), Err(Error::NotATrace { .. })));
    }
    fs::write(trace.path().join("header"), b"rr-like\0\x02\0\0\0").unwrap();
    assert!(matches!(Trace::open(trace.path()), Err(Error::NewerVersion { version: 2, .. })));
}

#[test]
fn a_trace_is_private_and_never_overwritten() {
    let trace = with_chunks(&[]);
    let mode = |name| fs::metadata(trace.path().join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "files"].map(mode), [0o700; 2]);
    assert_eq!(PARTS.map(mode), [0o600; 3]);
    for name in [".", "index"] {
        assert!(matches!(TraceWriter::create(&trace.path().join(name), &header()), Err(Error::Exists { .. })));
    }
    assert!(Trace::open(trace.path()).unwrap().end().is_some());
}

#[test]
fn discarding_restores_what_was_there() {
    let directory = tempdir().unwrap();
    for path in [&directory.path().join("new"), directory.path()] {
        TraceWriter::create(path, &header()).unwrap().discard();
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
    }
}

#[test]
fn events_round_trip_and_a_false_length_is_refused() {
    let tiny = Patch { address: 0, code: Vec::new(), trampoline: None };
    let densest = Event::Patch(vec![tiny; MAX_PAYLOAD / 3 - 2]);
    assert_eq!(Event::decode(&densest.encode()).unwrap(), densest);
    let tag = densest.encode()[0];
    assert!(Event::decode(&[&[tag, 253][..], &(1u64 << 40).to_le_bytes()].concat()).is_err());
}
