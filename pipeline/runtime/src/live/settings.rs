//! A live run's store of settings: one file, which is replaced whole.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use adaparl_settings::Document;
use adaparl_windows::replace_file;

use super::folder::{SETTINGS, state_folder};
use crate::Error;

/// The settings of the live run in one folder.
pub struct FolderSettings(PathBuf);

impl FolderSettings {
    /// Those of the run in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self(state_folder(folder).join(SETTINGS))
    }

    fn failed(&self, cause: impl ToString) -> Error {
        Error::State { path: self.0.clone(), cause: cause.to_string() }
    }

    /// `None` in a new folder, and in one of a release before 0.3.0.
    pub fn read(&self) -> Result<Option<Document>, Error> {
        match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => Document::from_json(&bytes.map_err(|cause| self.failed(cause))?)
                .map(Some)
                .map_err(|cause| self.failed(cause)),
        }
    }

    /// Stores `after`, unless another process has stored something else than `before`. Says whether it did.
    pub fn replace(&self, before: &Document, after: &Document) -> Result<bool, Error> {
        let lock = File::open(self.0.with_file_name(".")).and_then(|folder| folder.lock().map(|()| folder));
        let _lock = lock.map_err(|cause| self.failed(cause))?;
        match self.read()? {
            Some(stored) if stored == *after => Ok(true),
            Some(stored) if stored != *before => Ok(false),
            _ => Ok(replace_file(&self.0, &after.to_json()).map(|()| true)?),
        }
    }
}
