//! A local file that appears whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::{PathPersistError, TempPath};

use crate::Error;

/// Ends the hidden name of a file that is being written.
pub(crate) const UNFINISHED: &str = ".partial";

/// The name that an unfinished file is to have, or else the name itself.
pub(crate) fn final_name(name: &str) -> &str {
    let staged = name.strip_prefix('.').and_then(|name| name.strip_suffix(UNFINISHED));
    staged.and_then(|name| name.rsplit_once('.')).map_or(name, |(name, _random)| name)
}

/// A file that takes its name only once it is whole and synced, and is removed if dropped before.
pub struct StagedFile {
    pub(crate) file: File,
    staged: TempPath,
    folder: PathBuf,
    target: PathBuf,
}

impl StagedFile {
    /// Starts `folder/name`, making the folder if it is missing.
    pub fn create(folder: &Path, name: &str) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        // Opened here, because tempfile's own files ignore the umask.
        let staged = tempfile::Builder::new()
            .prefix(&format!(".{name}."))
            .suffix(UNFINISHED)
            .make_in(folder, |path| File::create_new(path));
        let (file, staged) = staged.map_err(Error::io(folder))?.into_parts();
        Ok(Self { file, staged, folder: folder.to_owned(), target: folder.join(name) })
    }

    /// Writes texts under their names, and then publishes them with `others`, so none appears before all are whole.
    pub fn publish_texts(
        folder: &Path,
        texts: &[(&str, String)],
        mut others: Vec<Self>,
    ) -> Result<(), Error> {
        for (name, text) in texts {
            let mut file = Self::create(folder, name)?;
            file.write_all(text.as_bytes()).map_err(Error::io(&file.target))?;
            others.push(file);
        }
        others.into_iter().try_for_each(Self::publish)
    }

    /// Syncs the file and names it. A file that has the name already is left as it is.
    pub fn publish(self) -> Result<(), Error> {
        self.finish(|staged, target| staged.persist_noclobber(target))
    }

    /// Syncs the file and names it, in place of any that has the name.
    pub(crate) fn replace(self) -> Result<(), Error> {
        self.finish(|staged, target| staged.persist(target))
    }

    fn finish(
        self,
        rename: impl FnOnce(TempPath, &Path) -> Result<(), PathPersistError>,
    ) -> Result<(), Error> {
        self.file.sync_all().map_err(Error::io(&self.target))?;
        rename(self.staged, &self.target).map_err(|refusal| match refusal.error.kind() {
            std::io::ErrorKind::AlreadyExists => Error::Exists(self.target.display().to_string()),
            // Another writer has moved on, and has swept this file away as a leftover.
            std::io::ErrorKind::NotFound => Error::Conflict(self.folder.display().to_string()),
            _ => Error::io(&self.target)(refusal.error),
        })?;
        File::open(self.folder.join("."))
            .and_then(|folder| folder.sync_all())
            .map_err(Error::io(&self.folder))
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.file.flush()
    }
}
