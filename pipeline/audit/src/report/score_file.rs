//! A temporary file of whole scores. Each is some 20 KB, so those of a large fleet would take gigabytes of memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::{Error, UserScore};

/// The file stays in memory up to this size, so that a small audit needs no writable `TMPDIR`.
const IN_MEMORY_BYTES: usize = 4 << 20;

/// It has no name, so it goes with the process. Scores are JSON, as in the `details` of `scores.parquet`.
#[derive(Debug)]
pub(crate) struct ScoreFile(Mutex<SpooledTempFile>);

/// Where a user's score is in a [`ScoreFile`], and the little that is needed without reading it.
#[derive(Debug)]
pub(crate) struct StoredScore {
    pub user: String,
    pub policy: Option<String>,
    pub never_heard: bool,
    start: u64,
    length: usize,
}

impl ScoreFile {
    pub fn new() -> Self {
        Self(Mutex::new(SpooledTempFile::new(IN_MEMORY_BYTES)))
    }

    pub fn append(&self, score: UserScore) -> Result<StoredScore, Error> {
        let json = serde_json::to_vec(&score).map_err(Error::report)?;
        let mut file = self.lock();
        let start = file.seek(SeekFrom::End(0)).map_err(failed)?;
        file.write_all(&json).map_err(failed)?;
        let UserScore { user, policy, never_heard, .. } = score;
        Ok(StoredScore { user, policy, never_heard, start, length: json.len() })
    }

    pub fn read(&self, stored: &StoredScore) -> Result<UserScore, Error> {
        let mut json = vec![0; stored.length];
        let mut file = self.lock();
        file.seek(SeekFrom::Start(stored.start)).map_err(failed)?;
        file.read_exact(&mut json).map_err(failed)?;
        serde_json::from_slice(&json).map_err(Error::report)
    }

    fn lock(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn failed(cause: io::Error) -> Error {
    adaparl_files::Error::Temporary(cause).into()
}
