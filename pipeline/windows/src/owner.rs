//! Files that belong to their folder's owner.
//!
//! A service runs under an account of its own, and its operator's commands run as root. A file that root leaves
//! in the service's folder must stay the service's to read and to replace.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use crate::{Error, StagedFile};

/// Gives a new file or folder to the owner of `folder`. Only root can, and any other account keeps it.
pub fn give_to_owner_of(folder: &Path, file: &File) -> io::Result<()> {
    let folder = fs::metadata(folder.join("."))?;
    if file.metadata()?.uid() != folder.uid() {
        fchown(file, Some(folder.uid()), Some(folder.gid())).ok();
    }
    Ok(())
}

/// Makes a folder and its missing parents, each for the owner of the folder above it.
pub(crate) fn create_folders(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.join(".").exists()) else { return Ok(()) };
    create_folders(parent)?;
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(()),
        outcome => outcome?,
    }
    give_to_owner_of(parent, &File::open(folder)?)?;
    // A file in it is only as durable as the folder's own name.
    File::open(parent.join("."))?.sync_all()
}

/// Writes a file for the owner of its folder. A power cut leaves the old contents or the new.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    staged(path, bytes)?.replace()
}

pub(crate) fn staged(path: &Path, bytes: &[u8]) -> Result<StagedFile, Error> {
    let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    create_folders(folder).map_err(Error::io(folder))?;
    let mut staged = StagedFile::create(folder, &name.to_string_lossy())?;
    give_to_owner_of(folder, &staged.file).and_then(|()| staged.write_all(bytes)).map_err(Error::io(path))?;
    Ok(staged)
}
