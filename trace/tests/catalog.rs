use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use trace::{Entry, Error, FileStore, Header, Status, TraceWriter, catalog};

const PRIVATE_HOME: &str = "RR_LIKE_TEST_HOME";

fn record(path: &Path, end: Option<Status>) {
    let header = Header { command: vec![b"cat".into(), b"\x1b[2J".into()], started: u64::MAX, ..Header::default() };
    let mut writer = TraceWriter::create(path, &header).unwrap();
    let file = FileStore::open(path).add_bytes(b"content", b"/bin/cat").unwrap();
    for entry in [Entry::File(file)].into_iter().chain(end.map(|status| Entry::End { status, at: 1 })) {
        writer.note(entry).unwrap();
    }
    writer.flush().unwrap();
    catalog::mark_latest(path);
}

/// The catalog's place comes from the environment, so the test runs itself again with a home of its own.
#[test]
fn traces_are_named_listed_and_removed() {
    let Some(home) = env::var_os(PRIVATE_HOME).map(PathBuf::from) else {
        let home = tempfile::tempdir().unwrap();
        let variables = [PRIVATE_HOME, "XDG_DATA_HOME"].map(|name| (name, home.path()));
        let run = Command::new(env::current_exe().unwrap()).envs(variables).output().unwrap();
        return assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    };
    assert!(matches!(catalog::resolve(None), Err(Error::NoTraces)));

    let [first, second, unused] = [(); 3].map(|()| catalog::fresh_path("/bin/cat".as_ref()).unwrap());
    TraceWriter::create(&unused, &Header::default()).unwrap().discard();
    assert!(!unused.exists());
    let outside = home.join("outside");
    record(&first, Some(Status::Killed(11)));
    record(&second, None);
    record(&outside, Some(Status::Exited(0)));
    assert_eq!(catalog::resolve(None).unwrap(), outside);
    assert_eq!(catalog::resolve(Some("cat-1".into())).unwrap(), second);

    let line = |start: &str| {
        let listing = catalog::list().unwrap().to_string();
        listing.lines().find(|line| line.starts_with(start)).expect(&listing).to_owned()
    };
    assert!(line("  cat-0").contains("signal 11") && line("  cat-0").ends_with(r"cat \x1b[2J"));
    assert!(line("  cat-1").contains("cut short"));
    assert!(line("* /").contains("exit 0"));
    fs::write(first.join("index"), [0; 20]).unwrap();
    assert!(line("  cat-0").contains("unreadable"));

    assert!(matches!(catalog::remove(vec![first.clone(), home.clone()]), Err(Error::NotATrace { .. })));
    assert!(first.exists());
    fs::write(outside.join("notes"), "mine").unwrap();
    catalog::remove(vec!["cat-0".into(), outside.clone()]).unwrap();
    assert!(!first.exists() && !outside.join("header").exists() && outside.join("notes").exists());
    assert_eq!(catalog::resolve(None).unwrap(), second);

    let stored = || fs::read_dir(home.join("rr-like/.store/content")).unwrap().count();
    assert_eq!(stored(), 1);
    catalog::remove(vec![second]).unwrap();
    assert_eq!(stored(), 0);
}
