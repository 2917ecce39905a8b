//! A store on this machine. `object_store`'s own hides its unfinished files, which an erasure must find.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::{Error, owner};

/// The files under `folder`, relative to it.
pub fn list(folder: &Path) -> Result<Vec<String>, Error> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(Error::io(folder))?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir()) {
            names.extend(list(&entry.path())?.iter().map(|inner| format!("{name}/{inner}")));
        } else {
            names.push(name);
        }
    }
    Ok(names)
}

pub fn create(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    owner::staged(path, bytes)?.publish()
}

pub fn delete(paths: impl Iterator<Item = PathBuf>) -> Result<(), Error> {
    let mut folders = BTreeSet::new();
    for path in paths {
        #[cfg(test)]
        crate::crash_tests::before_write()?;
        match fs::remove_file(&path) {
            Ok(()) => folders.extend(path.parent().map(Path::to_owned)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::io(&path)(cause)),
        }
    }
    folders.iter().try_for_each(|folder| sync(folder))
}

fn sync(folder: &Path) -> Result<(), Error> {
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(Error::io(folder))?;
    }
    Ok(())
}
