//! The table that `list` prints.

use crate::layout::{EVENTS, HEADER, INDEX};
use crate::{Error, Status, Trace, printable};
use bytesize::ByteSize;
use std::collections::HashMap;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const TITLES: [&str; 5] = ["NAME", "RECORDED", "STATUS", "SIZE", "COMMAND"];
const MAX_COMMAND_CHARACTERS: usize = 80;
/// The end of the year 9999, after which a date has no RFC 3339 form.
const LAST_SECOND: u64 = 253_402_300_799;

pub struct Listing {
    rows: Vec<Row>,
}

struct Row {
    is_latest: bool,
    cells: [String; TITLES.len()],
}

impl Listing {
    pub(crate) fn new(catalog: &Path, traces: &[PathBuf], latest: Option<&Path>) -> Self {
        let row = |path: &PathBuf| {
            let name = printable(path.strip_prefix(catalog).unwrap_or(path).as_os_str().as_bytes());
            let cells = match Trace::open(path) {
                Ok(trace) => [name, date(&trace), status(&trace), size(&trace), command(&trace)],
                Err(error) => [name, "-".into(), "unreadable".into(), "-".into(), why_unreadable(error)],
            };
            Row { is_latest: latest == Some(path), cells }
        };
        Self { rows: traces.iter().map(row).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let titles = Row { is_latest: false, cells: TITLES.map(String::from) };
        let rows = || [&titles].into_iter().chain(&self.rows);
        let width = |column: usize| rows().map(|row| row.cells[column].chars().count()).max().unwrap_or(0);
        let [names, dates, statuses, sizes] = std::array::from_fn(width);
        for Row { is_latest, cells: [name, date, status, size, command] } in rows() {
            let mark = if *is_latest { '*' } else { ' ' };
            writeln!(out, "{mark} {name:names$}  {date:dates$}  {status:statuses$}  {size:>sizes$}  {command}")?;
        }
        Ok(())
    }
}

fn date(trace: &Trace) -> String {
    let started = SystemTime::UNIX_EPOCH + Duration::from_secs(trace.header().started.min(LAST_SECOND));
    humantime::format_rfc3339_seconds(started).to_string()
}

fn status(trace: &Trace) -> String {
    match trace.end() {
        Some((Status::Exited(code), _)) => format!("exit {code}"),
        Some((Status::Killed(signal), _)) => format!("signal {signal}"),
        None => "cut short".into(),
    }
}

/// What a copy would take: files count in full, although traces share them.
fn size(trace: &Trace) -> String {
    let parts = [HEADER, EVENTS, INDEX].map(|name| trace.path().join(name).metadata().map_or(0, |part| part.len()));
    let files: HashMap<_, _> = trace.files().iter().map(|file| (file.hash, file.size)).collect();
    ByteSize(parts.into_iter().chain(files.into_values()).fold(0, u64::saturating_add)).to_string()
}

fn command(trace: &Trace) -> String {
    let line = printable(&trace.header().command.join(&b' '));
    match line.char_indices().nth(MAX_COMMAND_CHARACTERS) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line,
    }
}

fn why_unreadable(error: Error) -> String {
    match error {
        Error::NotATrace { reason, .. } => format!("({reason})"),
        Error::NewerVersion { version, .. } => format!("(newer format version {version})"),
        Error::Damaged { reason, .. } => format!("(damaged: {reason})"),
        other => format!("({})", printable(other.to_string().as_bytes())),
    }
}
