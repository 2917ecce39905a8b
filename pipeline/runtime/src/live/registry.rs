//! A live run's registry of homes: one file, which is replaced whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use adaparl_schemas::SmolStr;
use adaparl_windows::replace_file;
use serde_json::Value;

use super::folder::state_folder;
use crate::{EachEntry, HomeRegistry, LogError};

type Entries = BTreeMap<SmolStr, Value>;

/// The homes that `adaparl home add` has given a live run.
pub struct FolderRegistry {
    path: PathBuf,
    /// The file as it was last read.
    seen: (Vec<u8>, Entries),
}

impl FolderRegistry {
    /// That of the run in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self { path: state_folder(folder).join("homes.json"), seen: Default::default() }
    }

    fn failed(&self, cause: impl std::fmt::Display) -> LogError {
        format!("{}: {cause}", self.path.display()).into()
    }
}

impl HomeRegistry for FolderRegistry {
    fn changes(&mut self, each: EachEntry) -> Result<(), LogError> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => b"{}".to_vec(),
            bytes => bytes.map_err(|cause| self.failed(cause))?,
        };
        if bytes != self.seen.0 {
            let now: Entries = serde_json::from_slice(&bytes).map_err(|cause| self.failed(cause))?;
            let before = &self.seen.1;
            before.keys().filter(|name| !now.contains_key(*name)).for_each(|name| each(name, None));
            for (name, entry) in now.iter().filter(|(name, entry)| before.get(*name) != Some(entry)) {
                each(name, Some(entry.to_string().as_bytes()));
            }
            self.seen = (bytes, now);
        }
        Ok(())
    }

    fn rewind(&mut self) {
        self.seen.0.clear();
        // The names stay, so that a removal is still noticed.
        self.seen.1.values_mut().for_each(|entry| *entry = Value::Null);
    }

    fn write(&mut self, entries: &[(SmolStr, Option<Vec<u8>>)]) -> Result<(), LogError> {
        let lock = File::open(self.path.with_file_name(".")).map_err(|cause| self.failed(cause))?;
        lock.lock()?;
        self.changes(&mut |_, _| {})?;
        let mut all = self.seen.1.clone();
        for (name, entry) in entries {
            match entry {
                Some(json) => all.insert(name.clone(), serde_json::from_slice(json)?),
                None => all.remove(name),
            };
        }
        Ok(replace_file(&self.path, &serde_json::to_vec(&all)?)?)
    }
}
