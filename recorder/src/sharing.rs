//! Shared memory. Each piece is an object in the trace, and the processes that can touch it take turns in a domain.

use crate::mappings::{Wanted, descriptor_path};
use crate::space::Stopped;
use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::unistd::{Whence, lseek};
use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;
use stub_abi::layout::page_up;
use stub_abi::{GROWN_MAPPING, MAX_DOMAINS, MAX_DOMAINS_OF_A_PROCESS, SYSTEM_V_SEGMENT};
use trace::{Backing, Event, ObjectId};
use tracee::Region;

const PIECE: u64 = 32 << 10;
const LARGE: u64 = 16 << 20;
const INSTALLED: [&str; 6] = ["/usr", "/lib", "/etc", "/opt", "/nix", "/var/cache"];
const ANONYMOUS: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    File { device: u64, inode: u64 },
    Anonymous { inode: u64 },
    Segment { id: u64 },
}

#[derive(Clone, Copy)]
struct Object {
    id: ObjectId,
    domain: u32,
}

pub struct Objects {
    known: HashMap<Identity, Object>,
    began: SystemTime,
}

impl Default for Objects {
    fn default() -> Self {
        Self { known: HashMap::new(), began: SystemTime::now() }
    }
}

/// An object that an address space has mapped, and the inode number under which /proc lists it.
#[derive(Clone)]
pub struct SharedRange {
    pub inode: u64,
    identity: Identity,
}

impl Stopped<'_> {
    /// Answers `Request::Share`.
    pub fn share(&mut self, wanted: &Wanted) -> Result<bool> {
        let identity = self.identify(wanted)?;
        let is_private_device = !wanted.is_shared && !matches!(identity, Identity::File { .. });
        if is_private_device || !self.tools.objects.known.contains_key(&identity) && self.is_at_rest(wanted)? {
            return Ok(false);
        }
        let id = ObjectId(self.tools.objects.known.len() as u32);
        // One domain for all that a process makes keeps the number of its batons small.
        let domain = self.space.control.domains().next().unwrap_or(id.0 % MAX_DOMAINS as u32);
        let object = *self.tools.objects.known.entry(identity).or_insert(Object { id, domain });
        if let Identity::File { inode, .. } = identity {
            self.tools.stub.global.watch(inode);
        }
        self.join(object.domain)?;
        Ok(true)
    }

    pub fn map_shared(&mut self, wanted: &Wanted) -> Result<()> {
        if wanted.fd == GROWN_MAPPING {
            return self.grown(wanted);
        }
        let identity = self.identify(wanted)?;
        let object = self.object(identity)?;
        let region = self.region_at(wanted.range.start)?;
        let (range, offset) = match identity {
            Identity::File { .. } => (wanted.range.clone(), wanted.offset),
            _ => (region.range, 0),
        };
        let mapped = range.end - range.start;
        let length = match identity {
            Identity::File { .. } => {
                let metadata = descriptor_path(self.tid, wanted.fd).metadata()?;
                if metadata.is_file() { metadata.len() } else { offset + mapped }
            }
            _ => mapped,
        };
        self.space.stream.event(&Event::SharedResize { object, length });
        let content = offset..length.min(offset + mapped);
        match identity {
            Identity::Anonymous { .. } => {}
            // The file itself can tell where its holes are.
            Identity::File { .. } if let Ok(file) = File::open(descriptor_path(self.tid, wanted.fd)) => {
                self.record_content(object, &file, offset, content);
            }
            _ => self.record_content(object, &self.tid.memory()?, range.start, content),
        }
        let backing =
            if wanted.is_shared { Backing::Shared { object, offset } } else { Backing::CopyOnWrite { object, offset } };
        self.space.stream.event(&wanted.with(&range, backing));
        if !self.space.shared.iter().any(|known| known.identity == identity) {
            if !matches!(identity, Identity::Anonymous { .. }) {
                self.space.stream.event(&Event::SharedFile { path: region.name });
            }
            self.space.shared.push(SharedRange { inode: region.inode, identity });
        }
        Ok(())
    }

    /// Answers `Request::WillChange`.
    pub fn will_change(&mut self, fd: u64) -> Result<bool> {
        let Some(&object) = self.tools.objects.known.get(&self.identify_file(fd)?) else { return Ok(false) };
        self.join(object.domain).map(|()| true)
    }

    /// Answers `Request::Changed`.
    pub fn changed(&mut self, fd: u64, offset: u64, length: u64) -> Result<()> {
        let (object, file) = (self.object(self.identify_file(fd)?)?, File::open(descriptor_path(self.tid, fd))?);
        let size = file.metadata()?.len();
        self.space.stream.event(&Event::SharedResize { object, length: size });
        self.record_content(object, &file, offset, offset..size.min(offset.saturating_add(length)));
        Ok(())
    }

    fn grown(&mut self, wanted: &Wanted) -> Result<()> {
        let region = self.region_at(wanted.range.start)?;
        if let Some(known) = self.space.shared.iter().find(|known| region.inode != 0 && known.inode == region.inode) {
            let added = wanted.range.start + page_up(wanted.offset)..wanted.range.end;
            let [start, end] = [added.start, added.end].map(|address| region.offset + address - region.range.start);
            self.record_content(self.object(known.identity)?, &self.tid.memory()?, added.start, start..end);
        }
        Ok(())
    }

    /// Records the bytes of an object in `range`, which `source` has from `position` on.
    fn record_content(&self, object: ObjectId, source: &File, position: u64, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let (length, mut done) = (range.end - range.start, 0);
        self.space.stream.event(&Event::SharedClear { object, offset: range.start, length });
        loop {
            done = match lseek(source, (position + done) as i64, Whence::SeekData) {
                Ok(data) => data as u64 - position,
                Err(Errno::ENXIO) => return,
                Err(_) => done,
            };
            let mut bytes = vec![0; PIECE.min(length.saturating_sub(done)) as usize];
            // A mapping can go on past the end of its file.
            let Ok(read @ 1..) = source.read_at(&mut bytes, position + done) else { return };
            bytes.truncate(read);
            if bytes.iter().any(|&byte| byte != 0) {
                self.space.stream.event(&Event::SharedWrite { object, offset: range.start + done, bytes });
            }
            done += read as u64;
        }
    }

    fn object(&self, identity: Identity) -> Result<ObjectId> {
        Ok(self.tools.objects.known.get(&identity).context("shared memory is unknown")?.id)
    }

    fn join(&self, domain: u32) -> Result<()> {
        let mut domains: Vec<_> = self.space.control.domains().collect();
        if let Err(place) = domains.binary_search(&domain) {
            ensure!(
                domains.len() < MAX_DOMAINS_OF_A_PROCESS,
                "it shares memory with more than {MAX_DOMAINS_OF_A_PROCESS} separate groups of processes"
            );
            domains.insert(place, domain);
            self.space.control.set_domains(&domains);
        }
        Ok(())
    }

    /// Locale archives and data sets are mapped as shared, but nobody writes to them. They count as private, so that
    /// they are stored once and their readers run in parallel.
    fn is_at_rest(&self, wanted: &Wanted) -> Result<bool> {
        if matches!(wanted.fd, ANONYMOUS | SYSTEM_V_SEGMENT) {
            return Ok(false);
        }
        let path = descriptor_path(self.tid, wanted.fd);
        let (file, name) = (path.metadata()?, path.read_link()?);
        let is_open_for_writing = path.symlink_metadata()?.mode() & libc::S_IWUSR != 0;
        let is_installed = INSTALLED.iter().any(|directory| name.starts_with(directory));
        Ok(!is_open_for_writing && file.modified()? < self.tools.objects.began && (is_installed || file.len() > LARGE))
    }

    fn identify(&self, wanted: &Wanted) -> Result<Identity> {
        match wanted.fd {
            SYSTEM_V_SEGMENT => Ok(Identity::Segment { id: u64::from(wanted.offset as u32) }),
            fd if fd != ANONYMOUS && descriptor_path(self.tid, fd).metadata()?.is_file() => self.identify_file(fd),
            _ => Ok(Identity::Anonymous { inode: self.region_at(wanted.range.start)?.inode }),
        }
    }

    fn identify_file(&self, fd: u64) -> Result<Identity> {
        let metadata = descriptor_path(self.tid, fd).metadata()?;
        Ok(Identity::File { device: metadata.dev(), inode: metadata.ino() })
    }

    fn region_at(&self, address: u64) -> Result<Region> {
        let mut regions = Region::all_of(self.tid)?.into_iter();
        regions.find(|region| region.range.contains(&address)).context("a new mapping is gone")
    }
}
