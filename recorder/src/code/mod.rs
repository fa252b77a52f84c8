//! Patches the code of an address space: special instructions as soon as it is mapped, system calls once they run.

mod arenas;
mod generated;

use crate::files::StoredFile;
use crate::space::Stopped;
use anyhow::Result;
use code_patch::Site;
use std::ops::Range;
use std::rc::Rc;
use trace::{Event, Patch};
use tracee::Patches;

const SYSCALL_LENGTH: u64 = 2;
/// So many fit in one record.
const PATCHES_PER_EVENT: usize = 512;

#[derive(Clone, Default)]
pub struct Code {
    /// Stands for the program that the last exec loaded.
    pub program: u64,
    texts: Vec<Text>,
    /// The room that is left for trampolines.
    arenas: Vec<Range<u64>>,
    withheld: Vec<generated::Withheld>,
    pub patches: Rc<Patches>,
}

/// An executable mapping of a file. The recorder does not hear of `munmap`, so it may be gone.
#[derive(Clone)]
pub struct Text {
    pub range: Range<u64>,
    pub offset: u64,
    pub file: Rc<StoredFile>,
}

impl Text {
    /// Where the site's code begins, if all of it is mapped.
    fn address_of(&self, site: &Site) -> Option<u64> {
        let address = self.range.start + (site.offset - u64::from(site.lead)).checked_sub(self.offset)?;
        (address + site.code.len() as u64 <= self.range.end).then_some(address)
    }
}

impl Code {
    fn text_at(&self, address: u64) -> Option<&Text> {
        self.texts.iter().rfind(|text| text.range.contains(&address))
    }

    fn forget(&mut self, range: &Range<u64>) {
        if self.texts.iter().any(|text| overlap(&text.range, range)) {
            self.texts.retain(|text| !(range.start <= text.range.start && text.range.end <= range.end));
            Rc::make_mut(&mut self.patches).forget(range.clone());
        }
        self.forget_withheld(range);
    }
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Stopped<'_> {
    fn sites_of<'a>(&self, text: &'a Text) -> Result<&'a [Site]> {
        Ok(self.tools.files.survey(&text.file)?.map_or(&[], |survey| &survey.sites))
    }

    pub fn add_code(&mut self, mut texts: Vec<Text>) -> Result<()> {
        if self.space.is_clocked() {
            return Ok(());
        }
        texts.sort_unstable_by_key(|text| text.range.start);
        let mut wanted = Vec::new();
        for text in texts {
            self.space.code.forget(&text.range);
            match self.tools.files.survey(&text.file)? {
                Some(survey) => {
                    let (hot, program) = (text.file.hot.borrow(), self.space.code.program);
                    for site in
                        survey.sites.iter().filter(|site| !site.is_syscall || hot.contains(&(program, site.offset)))
                    {
                        wanted.extend(self.prepare_patch(&text, site)?);
                    }
                }
                None => self.vet(text.range.clone())?,
            }
            self.space.code.texts.push(text);
        }
        for patches in self.patch(wanted)?.chunks(PATCHES_PER_EVENT) {
            self.space.stream.event(&Event::Patch(patches.to_vec()));
        }
        Ok(())
    }

    /// Patches the `syscall` before `pc`, at which the thread has stopped, if that is possible.
    pub fn patch_call(&mut self, pc: u64) -> Result<()> {
        let address = pc - SYSCALL_LENGTH;
        let Some(text) = self.space.code.text_at(address).filter(|_| self.tools.settings.fast_path).cloned() else {
            return Ok(());
        };
        let sites = self.sites_of(&text)?;
        let offset = text.offset + address - text.range.start;
        let Ok(index) = sites.binary_search_by_key(&offset, |site| site.offset) else { return Ok(()) };
        // A jump into the middle of a site's lead passes its patch by.
        if text.address_of(&sites[index]).is_some_and(|address| self.space.code.patches.redirects(address)) {
            return Ok(());
        }
        let Some(wanted) = self.prepare_patch(&text, &sites[index])? else { return Ok(()) };
        text.file.hot.borrow_mut().insert((self.space.code.program, offset));
        let made = self.patch(vec![wanted])?;
        if !made.is_empty() {
            // Up to this call the program could still read the original code.
            self.space.stream.event_after_next_record(&Event::Patch(made));
        }
        Ok(())
    }

    fn prepare_patch(&mut self, text: &Text, site: &Site) -> Result<Option<Patch>> {
        let Some(address) = text.address_of(site) else { return Ok(None) };
        let can_jump = self.tools.settings.fast_path && self.tools.planner.plan(&site.code)?.can_jump();
        let trampoline = if can_jump { self.place_trampoline(address)? } else { None };
        Ok((trampoline.is_some() || !site.is_syscall).then(|| Patch { address, code: site.code.clone(), trampoline }))
    }

    fn patch(&mut self, wanted: Vec<Patch>) -> Result<Vec<Patch>> {
        if wanted.is_empty() {
            return Ok(wanted);
        }
        Rc::make_mut(&mut self.space.code.patches).apply(&mut self.tools.planner, &self.tid.memory()?, wanted)
    }
}
