//! Copies of the files that a writer may merge away before a long read reaches them.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tempfile::SpooledTempFile;

use crate::{Error, Store};

/// Past this, the copies go to a temporary file that has no name.
const MEMORY_BYTES: usize = 32 << 20;

pub struct Pinned(Mutex<Copies>);

struct Copies {
    bytes: SpooledTempFile,
    /// Each file's start and length.
    places: HashMap<String, (u64, u64)>,
}

impl Pinned {
    pub fn new() -> Self {
        Self(Mutex::new(Copies { bytes: SpooledTempFile::new(MEMORY_BYTES), places: HashMap::new() }))
    }

    /// Copies the files that are not copied yet, and says whether all were there.
    pub fn add(&self, store: &Store, names: impl Iterator<Item = String>) -> Result<bool, Error> {
        let new = names.filter(|name| !self.lock().places.contains_key(name)).collect();
        let (reader, mut are_all_there) = (store.clone(), true);
        for (source, name) in store.side_by_side(new, move |name: String| (reader.fetch(&name), name)) {
            if matches!(source, Err(Error::NotFound(_))) {
                are_all_there = false;
                continue;
            }
            let (source, copies) = (source?, &mut *self.lock());
            let start = copies.bytes.seek(SeekFrom::End(0)).map_err(spool_error)?;
            let length = source.copy_to(u64::MAX, &mut copies.bytes).map_err(spool_error)?;
            copies.places.insert(name, (start, length));
        }
        Ok(are_all_there)
    }

    pub fn get(&self, name: &str) -> Result<Option<Bytes>, Error> {
        let mut copies = self.lock();
        let Some(&(start, length)) = copies.places.get(name) else { return Ok(None) };
        let mut bytes = vec![0; length as usize];
        copies
            .bytes
            .seek(SeekFrom::Start(start))
            .and_then(|_| copies.bytes.read_exact(&mut bytes))
            .map_err(spool_error)?;
        Ok(Some(bytes.into()))
    }

    fn lock(&self) -> MutexGuard<'_, Copies> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn spool_error(cause: std::io::Error) -> Error {
    Error::io(&std::env::temp_dir())(cause)
}
