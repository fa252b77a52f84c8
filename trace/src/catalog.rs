//! The user's traces: where new ones go, what they are called, and which is the latest.

pub use crate::listing::Listing;

use crate::error::During;
use crate::layout::{self, HEADER};
use crate::store::UserStore;
use crate::{Error, header};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// A link to the latest trace, wherever that is.
const LATEST: &str = ".latest";
/// Leaves room for the number within a file name's 255 bytes.
const MAX_PROGRAM_NAME: usize = 200;

/// Creates the empty directory `<program>-N`, with a number above those in use.
pub fn fresh_path(program: &OsStr) -> Result<PathBuf, Error> {
    let catalog = create_directory()?;
    let name = Path::new(program).file_name().unwrap_or("trace".as_ref()).as_bytes();
    let prefix = [&name[..name.len().min(MAX_PROGRAM_NAME)], b"-"].concat();
    let number_of = |name: &OsStr| str::from_utf8(name.as_bytes().strip_prefix(&prefix[..])?).ok()?.parse::<u32>().ok();
    let entries = fs::read_dir(&catalog).during("read", &catalog)?.flatten();
    let highest = entries.filter_map(|entry| number_of(&entry.file_name())).max();
    let mut number = highest.map_or(0, |highest| u64::from(highest) + 1);
    loop {
        let path = catalog.join(OsStr::from_bytes(&[&prefix, number.to_string().as_bytes()].concat()));
        match layout::private_directory().create(&path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => number += 1,
            created => return created.during("create", &path).map(|()| path),
        }
    }
}

/// Makes `path` the trace that is meant when none is named. A failure is not worth a recording, and is ignored.
pub fn mark_latest(path: &Path) {
    if let (Ok(catalog), Ok(target)) = (create_directory(), std::path::absolute(path))
        && let Ok(link) = tempfile::Builder::new().make_in(&catalog, |link| symlink(&target, link))
    {
        let _ = link.persist(catalog.join(LATEST));
    }
}

/// The trace at a path, or the one of that name in the catalog, or without either the latest.
pub fn resolve(given: Option<PathBuf>) -> Result<PathBuf, Error> {
    let Some(given) = given else {
        let catalog = directory()?;
        return marked_latest(&catalog).map_or_else(|| traces_in(&catalog)?.pop().ok_or(Error::NoTraces), Ok);
    };
    let is_name = !given.as_os_str().as_bytes().contains(&b'/') && !given.exists();
    let named = directory().ok().map(|catalog| catalog.join(&given));
    Ok(named.filter(|path| is_name && path.join(HEADER).exists()).unwrap_or(given))
}

/// The catalog's traces, oldest first, and the latest trace even if it is elsewhere.
pub fn list() -> Result<Listing, Error> {
    let catalog = directory()?;
    let mut traces = traces_in(&catalog)?;
    let latest = marked_latest(&catalog).or_else(|| traces.last().cloned());
    traces.extend(latest.clone().filter(|latest| !traces.contains(latest)));
    Ok(Listing::new(&catalog, &traces, latest.as_deref()))
}

/// Deletes traces, given by path or by name, and the stored files that only they used.
///
/// If one of them is not a trace, nothing is deleted.
pub fn remove(given: Vec<PathBuf>) -> Result<(), Error> {
    let locate = |given| {
        let path = resolve(Some(given))?;
        header::recognise(&path)?;
        fs::canonicalize(&path).during("remove", &path)
    };
    let traces = given.into_iter().map(locate).collect::<Result<std::collections::BTreeSet<_>, _>>()?;
    let removed = traces.iter().try_for_each(|trace| {
        layout::remove_parts(trace)?;
        match fs::remove_dir(trace) {
            // The user keeps other things there.
            Err(cause) if cause.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            other => other.during("remove", trace),
        }
    });
    if let Some(store) = UserStore::locate() {
        store.sweep();
    }
    removed
}

pub(crate) fn directory() -> Result<PathBuf, Error> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let data = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
    Ok(data.ok_or(Error::NoHome)?.join("rr-like"))
}

pub(crate) fn holds(path: &Path) -> bool {
    directory().is_ok_and(|catalog| path.parent() == Some(&catalog))
}

fn create_directory() -> Result<PathBuf, Error> {
    let catalog = directory()?;
    layout::private_directory().recursive(true).create(&catalog).during("create", &catalog)?;
    Ok(catalog)
}

fn marked_latest(catalog: &Path) -> Option<PathBuf> {
    fs::read_link(catalog.join(LATEST)).ok().filter(|trace| trace.join(HEADER).exists())
}

/// Oldest first. A header is written once, so its mtime is when the recording began.
fn traces_in(catalog: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = match fs::read_dir(catalog) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.during("read", catalog)?,
    };
    let dated = |trace: PathBuf| match fs::symlink_metadata(trace.join(HEADER)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        header => Some((header.and_then(|header| header.modified()).ok(), trace)),
    };
    let directories = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut traces: Vec<_> = directories.filter_map(|entry| dated(entry.path())).collect();
    traces.sort();
    Ok(traces.into_iter().map(|(_, trace)| trace).collect())
}
