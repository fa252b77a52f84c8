//! The mappings of a process.

use crate::Tid;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::Read;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Region {
    pub range: Range<u64>,
    /// `PROT_*` bits.
    pub protection: i32,
    pub is_shared: bool,
    pub offset: u64,
    /// Zero for anonymous memory.
    pub inode: u64,
    /// A path, a name such as `[stack]`, or nothing.
    pub name: Vec<u8>,
}

impl Region {
    pub fn all_of(tid: Tid) -> Result<Vec<Self>> {
        let mut text = Vec::with_capacity(8 << 10);
        File::open(tid.proc("maps"))?.read_to_end(&mut text)?;
        let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        lines.map(|line| Self::parse(line).context("the kernel lists a mapping in an unknown form")).collect()
    }

    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// The vdso, or the kernel's data that it reads.
    pub fn belongs_to_vdso(&self) -> bool {
        self.name == b"[vdso]" || self.name.starts_with(b"[vvar")
    }

    pub fn is_the_kernels(&self) -> bool {
        self.belongs_to_vdso() || self.name == b"[vsyscall]"
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut field = || str::from_utf8(fields.next()?).ok();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let ((start, end), rights, offset, _, inode) =
            (field()?.split_once('-')?, field()?, field()?, field()?, field()?);
        let bits = [('r', libc::PROT_READ), ('w', libc::PROT_WRITE), ('x', libc::PROT_EXEC)];
        Some(Self {
            range: hex(start)?..hex(end)?,
            protection: bits.iter().filter(|(letter, _)| rights.contains(*letter)).map(|(_, bit)| bit).sum(),
            is_shared: rights.contains('s'),
            offset: hex(offset)?,
            inode: inode.parse().ok()?,
            name: fields.next().unwrap_or_default().trim_ascii_start().to_vec(),
        })
    }
}
