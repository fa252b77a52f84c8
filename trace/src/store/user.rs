//! The store that all of a user's traces share. It is a cache: a failure here only means that work is done again.

use super::{Stamp, content};
use crate::entry::stored_name;
use crate::frame::Chain;
use crate::{FileInfo, catalog, layout};
use bincode::{Decode, Encode};
use std::fs::{self, Metadata};
use std::io::{self, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// `<hash>`: a sealed copy, hard-linked into traces.
const CONTENT: &str = "content";
/// `<device>-<inode>`: the stamp that one of the user's files had, and its hash then.
const SOURCES: &str = "sources";
/// `<hash>.<kind>`: something computed from content.
const DERIVED: &str = "derived";

#[derive(Clone, Debug)]
pub struct UserStore {
    pub root: PathBuf,
}

impl UserStore {
    pub fn locate() -> Option<Self> {
        Some(Self { root: catalog::directory().ok()?.join(".store") })
    }

    /// Links the content to `destination`, and says whether that worked.
    pub fn lend(&self, file: &FileInfo, destination: &Path) -> bool {
        let path = self.content_path(&file.hash);
        content::sealed(&path, file).is_some() && fs::hard_link(path, destination).is_ok()
    }

    /// Takes a link to a sealed copy, in place of one that was touched.
    pub fn adopt(&self, file: &FileInfo, copy: &Path) {
        let path = self.content_path(&file.hash);
        if content::sealed(&path, file).is_none() && self.create_section(CONTENT).is_ok() {
            let _ = fs::remove_file(&path);
            let _ = fs::hard_link(copy, path);
        }
    }

    /// Whether `copy` is the very inode that this store holds for the file, untouched.
    pub fn vouches_for(&self, file: &FileInfo, copy: &Metadata) -> bool {
        content::sealed(&self.content_path(&file.hash), file)
            .is_some_and(|own| (own.dev(), own.ino()) == (copy.dev(), copy.ino()))
    }

    pub fn recall(&self, stamp: &Stamp) -> Option<[u8; 32]> {
        let (then, hash) = self.read_source(source_name(stamp).as_ref())?;
        (then == *stamp).then_some(hash)
    }

    pub fn remember(&self, stamp: &Stamp, hash: &[u8; 32]) {
        let _ = self.write_note(SOURCES, &source_name(stamp), &(stamp, hash));
    }

    pub fn derived<T: Encode + Decode<()>>(&self, file: &FileInfo, kind: &str, compute: impl FnOnce() -> T) -> T {
        let name = format!("{}.{kind}", file.stored_name());
        self.read_note(DERIVED, name.as_ref()).unwrap_or_else(|| {
            let value = compute();
            let _ = self.write_note(DERIVED, &name, &value);
            value
        })
    }

    /// Drops the content that no trace links to, and the notes about it.
    pub fn sweep(&self) {
        let content = self.root.join(CONTENT);
        self.retain(CONTENT, |name| fs::symlink_metadata(content.join(name)).is_ok_and(|copy| copy.nlink() > 1));
        self.retain(DERIVED, |name| name.file_prefix().is_some_and(|hash| content.join(hash).exists()));
        self.retain(SOURCES, |name| self.read_source(name).is_some_and(|(_, hash)| self.content_path(&hash).exists()));
    }

    fn retain(&self, section: &str, wanted: impl Fn(&Path) -> bool) {
        for entry in fs::read_dir(self.root.join(section)).into_iter().flatten().flatten() {
            if !wanted(entry.file_name().as_ref()) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn content_path(&self, hash: &[u8; 32]) -> PathBuf {
        self.root.join(CONTENT).join(stored_name(hash))
    }

    fn create_section(&self, section: &str) -> io::Result<PathBuf> {
        let directory = self.root.join(section);
        layout::private_directory().recursive(true).create(&directory)?;
        Ok(directory)
    }

    fn read_source(&self, name: &Path) -> Option<(Stamp, [u8; 32])> {
        self.read_note(SOURCES, name)
    }

    /// A note is one frame, whose checksum also covers its name.
    fn read_note<T: Decode<()>>(&self, section: &str, name: &Path) -> Option<T> {
        let file = fs::File::open(self.root.join(section).join(name)).ok()?;
        Chain::new(name.as_os_str().as_bytes()).read(&mut BufReader::new(file)).ok()
    }

    fn write_note(&self, section: &str, name: &str, value: &impl Encode) -> io::Result<()> {
        let mut bytes = Vec::new();
        Chain::new(name.as_bytes()).append(value, &mut bytes).map_err(io::Error::other)?;
        let directory = self.create_section(section)?;
        let mut draft = NamedTempFile::new_in(&directory)?;
        draft.write_all(&bytes)?;
        draft.persist(directory.join(name))?;
        Ok(())
    }
}

fn source_name(stamp: &Stamp) -> String {
    format!("{}-{}", stamp.device, stamp.inode)
}
