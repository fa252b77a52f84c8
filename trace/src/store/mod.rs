//! Puts the files that a program maps into its trace, sharing their content with the user's other traces.

mod content;
mod stamp;
#[cfg(test)]
mod tests;
mod user;

pub use content::hash_of;
pub use stamp::Stamp;
pub use user::UserStore;

use crate::error::During;
use crate::layout::FILES;
use crate::limits::MAX_FILE;
use crate::{Error, FileInfo, printable};
use bincode::{Decode, Encode};
use content::Draft;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub struct FileStore {
    /// The trace's `files`.
    directory: PathBuf,
    /// Only ever saves work: a recording does not depend on it.
    user: Option<UserStore>,
    added: HashMap<Stamp, [u8; 32]>,
}

impl FileStore {
    pub fn open(trace: &Path) -> Self {
        Self::open_with(trace, UserStore::locate())
    }

    pub(crate) fn open_with(trace: &Path, user: Option<UserStore>) -> Self {
        Self { directory: trace.join(FILES), user, added: HashMap::new() }
    }

    /// Makes the trace hold the file's present content. The file's offset does not move.
    pub fn add(&mut self, file: &File, path: &[u8]) -> Result<FileInfo, Error> {
        let metadata = file.metadata().during("add a file to", &self.directory)?;
        let (stamp, size) = (Stamp::of(&metadata), metadata.len());
        if size > MAX_FILE {
            return Err(Error::TooLarge { path: self.directory.clone(), what: printable(path), limit: MAX_FILE });
        }
        let described = |hash| FileInfo { hash, size, path: path.into() };
        let copy = |draft: &mut Draft| content::read_blocks(file, size, |block| draft.append(block));
        if !stamp::is_settled(&metadata) {
            // A program that was just built may run many times, and hashing it costs less than copying it.
            let info = described(hash_of(file, size).during("add a file to", &self.directory)?);
            return if self.reuse(&info) { Ok(info) } else { self.write(path, copy) };
        }
        let known = self.added.get(&stamp).copied().or_else(|| self.user.as_ref()?.recall(&stamp));
        if let Some(info) = known.map(described).filter(|info| self.reuse(info)) {
            self.added.insert(stamp, info.hash);
            return Ok(info);
        }
        let info = self.write(path, copy)?;
        if file.metadata().is_ok_and(|after| Stamp::of(&after) == stamp) {
            self.added.insert(stamp, info.hash);
            if let Some(user) = self.user.as_ref().filter(|_| known != Some(info.hash)) {
                user.remember(&stamp, &info.hash);
            }
        }
        Ok(info)
    }

    /// The hash of a file that has been added, and has not changed since.
    pub fn recall(&self, file: &std::fs::Metadata) -> Option<[u8; 32]> {
        self.added.get(&Stamp::of(file)).copied()
    }

    /// Like [`add`](Self::add), for content that is in memory.
    pub fn add_bytes(&mut self, bytes: &[u8], path: &[u8]) -> Result<FileInfo, Error> {
        let info = FileInfo { hash: blake3::hash(bytes).into(), size: bytes.len() as u64, path: path.into() };
        if self.reuse(&info) { Ok(info) } else { self.write(path, |draft| draft.append(bytes)) }
    }

    /// Where the content is, inside the trace.
    pub fn path_of(&self, file: &FileInfo) -> PathBuf {
        self.directory.join(file.stored_name())
    }

    /// What `compute` returns, from the user's cache if it is there.
    ///
    /// The result must depend on the file's content alone. `kind` becomes part of a file name, and has to change
    /// whenever `T` or `compute` does.
    pub fn derived<T: Encode + Decode<()>>(&self, file: &FileInfo, kind: &str, compute: impl FnOnce() -> T) -> T {
        match &self.user {
            Some(user) => user.derived(file, kind, compute),
            None => compute(),
        }
    }

    /// Whether the trace has the content, or could get it without a copy.
    fn reuse(&self, file: &FileInfo) -> bool {
        let path = self.path_of(file);
        content::sealed(&path, file).is_some() || self.user.as_ref().is_some_and(|user| user.lend(file, &path))
    }

    /// Writes inside the trace, where it has to work, and only then offers the result to the user's store.
    fn write(&self, path: &[u8], fill: impl FnOnce(&mut Draft) -> io::Result<()>) -> Result<FileInfo, Error> {
        let write = || {
            let mut draft = Draft::create(&self.directory)?;
            fill(&mut draft)?;
            let info = draft.describe(path);
            if !self.reuse(&info) {
                let stored = self.path_of(&info);
                draft.seal(&info, &stored)?;
                if let Some(user) = &self.user {
                    user.adopt(&info, &stored);
                }
            }
            Ok(info)
        };
        write().during("add a file to", &self.directory)
    }
}
