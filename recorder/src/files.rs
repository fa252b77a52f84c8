//! The files that the trace holds, and what is known about their code.

use crate::journal::Journal;
use anyhow::Result;
use code_patch::{SURVEY_VERSION, Survey};
use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::path::Path;
use std::rc::Rc;
use trace::{Entry, FileId, FileInfo, FileStore};

pub struct Files {
    store: FileStore,
    by_hash: HashMap<[u8; 32], Rc<StoredFile>>,
}

pub struct StoredFile {
    pub id: FileId,
    info: FileInfo,
    /// None for a file that is not ELF.
    survey: OnceCell<Option<Survey>>,
    /// Which program has made the system call at which offset. Its later runs get these patched from the start.
    pub hot: RefCell<HashSet<(u64, u64)>>,
}

impl StoredFile {
    pub fn set_survey(&self, survey: Survey) {
        self.survey.get_or_init(|| Some(survey));
    }
}

impl Files {
    pub fn new(trace: &Path) -> Self {
        Self { store: FileStore::open(trace), by_hash: HashMap::new() }
    }

    pub fn recall(&self, file: &Metadata) -> Option<Rc<StoredFile>> {
        self.by_hash.get(&self.store.recall(file)?).cloned()
    }

    pub fn add(&mut self, file: &File, path: &[u8], journal: &Journal) -> Result<Rc<StoredFile>> {
        if let Some(stored) = self.recall(&file.metadata()?) {
            return Ok(stored);
        }
        let info = self.store.add(file, path)?;
        Ok(self.enter(info, journal))
    }

    pub fn add_bytes(&mut self, bytes: &[u8], path: &[u8], journal: &Journal) -> Result<Rc<StoredFile>> {
        let info = self.store.add_bytes(bytes, path)?;
        Ok(self.enter(info, journal))
    }

    pub fn survey<'a>(&self, file: &'a StoredFile) -> Result<Option<&'a Survey>> {
        if let Some(known) = file.survey.get() {
            return Ok(known.as_ref());
        }
        // SAFETY: stored files are read-only, and never change.
        let content = unsafe { memmap2::Mmap::map(&File::open(self.store.path_of(&file.info))?) }?;
        let survey =
            self.store.derived(&file.info, &format!("survey{SURVEY_VERSION}"), || code_patch::survey(&content));
        Ok(file.survey.get_or_init(|| survey).as_ref())
    }

    fn enter(&mut self, info: FileInfo, journal: &Journal) -> Rc<StoredFile> {
        let id = FileId(self.by_hash.len() as u32);
        let stored = self.by_hash.entry(info.hash).or_insert_with(|| {
            journal.note(Entry::File(info.clone()));
            Rc::new(StoredFile { id, info, survey: OnceCell::new(), hot: RefCell::default() })
        });
        stored.clone()
    }
}
