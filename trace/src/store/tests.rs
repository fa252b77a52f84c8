use super::*;
use crate::{Entry, FileId, Header, Trace, TraceWriter, layout};
use std::fs::{self, Permissions};
use std::io::{Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use tempfile::TempDir;

/// A user with a store of their own and one program.
struct Home(TempDir);

impl Home {
    fn with_program(content: &str) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::write(home.path("program"), content).unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn store(&self) -> UserStore {
        UserStore { root: self.path("store") }
    }

    /// Makes a trace that holds the program, and returns the path of its copy.
    fn record(&self, name: &str) -> PathBuf {
        let mut writer = TraceWriter::create(&self.path(name), &Header::default()).unwrap();
        let mut files = FileStore::open_with(writer.path(), Some(self.store()));
        let mut program = File::open(self.path("program")).unwrap();
        let info = files.add(&program, b"program").unwrap();
        assert_eq!(program.stream_position().unwrap(), 0);
        writer.note(Entry::File(info.clone())).unwrap();
        writer.flush().unwrap();
        files.path_of(&info)
    }

    fn replay(&self, name: &str) -> Result<String, Error> {
        let mut content = String::new();
        let trace = Trace::open_with(&self.path(name), Some(self.store()))?;
        trace.open_file(FileId(0))?.read_to_string(&mut content).unwrap();
        Ok(content)
    }

    fn store_entries(&self) -> usize {
        let sections = fs::read_dir(self.store().root).unwrap();
        sections.map(|section| fs::read_dir(section.unwrap().path()).unwrap().count()).sum()
    }
}

fn inode(path: &Path) -> u64 {
    fs::metadata(path).unwrap().ino()
}

fn overwrite(copy: &Path, content: &str) {
    fs::set_permissions(copy, Permissions::from_mode(0o600)).unwrap();
    fs::write(copy, content).unwrap();
}

fn bytes_read_by_this_thread() -> u64 {
    fs::read_to_string("/proc/thread-self/io").unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_rebuild_in_place_changes_only_later_traces() {
    let home = Home::with_program("one");
    assert_ne!(inode(&home.record("a")), inode(&home.path("program")));
    fs::write(home.path("program"), "two").unwrap();
    home.record("b");
    assert_eq!([home.replay("a").unwrap(), home.replay("b").unwrap()], ["one", "two"]);
}

#[test]
fn a_settled_file_is_read_once_until_it_changes() {
    const SIZE: usize = 1 << 20;
    let home = Home::with_program(&"1".repeat(SIZE));
    std::thread::sleep(stamp::SETTLING_TIME);
    let first = home.record("a");
    let before = bytes_read_by_this_thread();
    assert_eq!(inode(&home.record("b")), inode(&first));
    Trace::open_with(&home.path("b"), Some(home.store())).unwrap().open_file(FileId(0)).unwrap();
    assert!(bytes_read_by_this_thread() - before < 4096);

    let program = File::options().write(true).open(home.path("program")).unwrap();
    let modified = program.metadata().unwrap().modified().unwrap();
    program.write_all_at(b"2", 0).unwrap();
    program.set_modified(modified).unwrap();
    std::thread::sleep(stamp::SETTLING_TIME);
    home.record("c");
    assert!(home.replay("c").unwrap().starts_with("21"));
}

#[test]
fn a_changed_copy_is_refused_and_poisons_no_later_trace() {
    let home = Home::with_program("one");
    overwrite(&home.record("a"), "two");
    assert!(matches!(home.replay("a"), Err(Error::Damaged { .. })));
    assert_eq!(inode(&home.record("b")), inode(&home.record("c")));
    assert_eq!(home.replay("b").unwrap(), "one");
}

#[test]
fn the_store_vouches_for_no_other_inode() {
    let home = Home::with_program("one");
    let copy = home.record("a");
    let sealed_at = fs::metadata(&copy).unwrap().modified().unwrap();
    let replace = |content| {
        fs::remove_file(&copy).unwrap();
        fs::write(&copy, content).unwrap();
        File::open(&copy).unwrap().set_modified(sealed_at).unwrap();
        home.replay("a")
    };
    assert_eq!(replace("one").unwrap(), "one");
    assert!(matches!(replace("two"), Err(Error::Damaged { .. })));
}

#[test]
fn a_link_in_place_of_the_files_directory_is_refused() {
    let home = Home::with_program("one");
    home.record("a");
    fs::rename(home.path("a/files"), home.path("elsewhere")).unwrap();
    symlink(home.path("elsewhere"), home.path("a/files")).unwrap();
    assert!(matches!(home.replay("a"), Err(Error::Damaged { .. })));
}

#[test]
fn recording_works_when_the_store_cannot_be_written() {
    let home = Home::with_program("one");
    fs::write(home.store().root, "not a directory").unwrap();
    home.record("a");
    assert_eq!(home.replay("a").unwrap(), "one");
}

#[test]
fn holes_stay_holes() {
    let home = Home::with_program("start");
    let program = File::options().write(true).open(home.path("program")).unwrap();
    program.write_all_at(b"middle", (4 << 20) - 3).unwrap();
    program.set_len(8 << 20).unwrap();
    let copy = home.record("a");
    assert!(fs::metadata(&copy).unwrap().blocks() * 512 < 1 << 20);
    assert!(fs::read(copy).unwrap() == fs::read(home.path("program")).unwrap());
}

#[test]
fn concurrent_recorders_all_get_the_content() {
    let home = &Home::with_program("one");
    let names = ["a", "b", "c", "d", "e", "f"];
    std::thread::scope(|scope| names.map(|name| scope.spawn(move || home.record(name))).map(|t| t.join().unwrap()));
    assert_eq!(names.map(|name| home.replay(name).unwrap()), ["one"; 6]);
}

#[test]
fn derived_values_last_until_they_are_damaged_or_their_content_goes() {
    let home = Home::with_program("one");
    home.record("a");
    let mut files = FileStore::open_with(&home.path("a"), Some(home.store()));
    let info = files.add_bytes(b"one", b"[memory]").unwrap();
    assert_eq!([files.derived(&info, "x", || 1), files.derived(&info, "x", || 2)], [1, 1]);
    assert_eq!(files.derived(&info, "y", || 3), 3);
    fs::write(home.path("store/derived").join(info.stored_name() + ".x"), "a damaged entry").unwrap();
    assert_eq!(files.derived(&info, "x", || 4), 4);

    let entries = home.store_entries();
    home.store().sweep();
    assert_eq!(home.store_entries(), entries);
    layout::remove_parts(&home.path("a")).unwrap();
    home.store().sweep();
    assert_eq!(home.store_entries(), 0);
}
