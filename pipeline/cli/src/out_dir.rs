//! The folder that results go to.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::exit::bad_input;

pub const RUNS: &str = "runs";
const UNFINISHED: &str = ".unfinished-";

/// Refuses a `--out` that holds files, before any long work is done. What a killed run left is removed.
pub fn check(out: Option<&Path>) -> Result<()> {
    let Some(out) = out else { return Ok(()) };
    let shown = out.display();
    let entries = match fs::read_dir(out).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(bad_input(format!("--out {shown} cannot be used as a folder: {error}"))),
    };
    let mut names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    if let Some(name) = names.find(|name| !name.starts_with(UNFINISHED)) {
        return Err(bad_input(format!(
            "{shown} holds files already, such as {name}: give --out a new folder"
        )));
    }
    for path in entries.iter().map(fs::DirEntry::path) {
        if let Err(TryLockError::WouldBlock) = File::open(&path)?.try_lock() {
            return Err(bad_input(format!("another run is writing to {shown}: give --out a new folder")));
        }
        fs::remove_dir_all(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}

/// Makes `--out`, or else a new folder under `runs/`.
pub fn create(out: Option<&Path>) -> Result<PathBuf> {
    check(out)?;
    let parent = out.unwrap_or(Path::new(RUNS));
    fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
    if out.is_some() {
        return Ok(parent.to_owned());
    }
    let now = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S").to_string();
    let (mut folder, mut attempt) = (parent.join(&now), 1);
    while let Err(error) = fs::create_dir(&folder) {
        anyhow::ensure!(
            error.kind() == ErrorKind::AlreadyExists,
            "cannot make {}: {error}",
            folder.display()
        );
        attempt += 1;
        folder = parent.join(format!("{now}-{attempt}"));
    }
    Ok(folder)
}

/// A hidden place for results until the last is whole, so that a killed run is not taken for a short one.
pub struct Staging {
    folder: TempDir,
    /// Tells a run that is going from one that was killed.
    _lock: File,
}

impl Staging {
    pub fn new(out: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(out)?;
        let lock = File::open(&folder)?;
        // Not every file system has locks.
        lock.try_lock().ok();
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Moves everything to `out`, with `last` after the rest.
    pub fn publish(self, out: &Path, last: &str) -> Result<()> {
        let names = fs::read_dir(&self.folder)?.map(|entry| entry.map(|entry| entry.file_name()));
        let mut names = names.collect::<Result<Vec<_>, _>>()?;
        names.sort_by_key(|name| name == last);
        names.iter().try_for_each(|name| {
            fs::rename(self.folder.path().join(name), out.join(name))
                .with_context(|| format!("cannot write {} in {}", name.display(), out.display()))
        })
    }
}
