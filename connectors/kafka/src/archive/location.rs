//! The folder or bucket that an archive lies in.

use std::sync::Arc;
use std::time::Duration;

use adaparl_edge::{BadSetting, within};
use adaparl_schemas::{Action, Decision};
use adaparl_windows::{Bytes, Error as StoreError, Footer, Row, Store, WindowFile, encode};
use serde::{Deserialize, Serialize};

use crate::{Carried, Error};

/// Tells an archive from a folder of other results.
const MARKER: &str = "archive.json";

/// The config's `[archive]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiveConfig {
    /// The longest that a row waits for its file.
    pub flush_seconds: f64,
}

impl Default for ArchiveConfig {
    fn default() -> Self {
        Self { flush_seconds: 300.0 }
    }
}

impl ArchiveConfig {
    /// Checks `flush_seconds`.
    pub fn longest_wait(&self) -> Result<Duration, BadSetting> {
        within("archive.flush_seconds", self.flush_seconds, 0.0..=86_400.0).map(Duration::from_secs_f64)
    }
}

/// A folder, or `s3://bucket/prefix`, that holds a `windows/` tree.
#[derive(Clone)]
pub struct Archive {
    pub(super) store: Arc<Store>,
}

impl Archive {
    /// Opens an archive that exists.
    pub fn open(location: &str) -> Result<Self, Error> {
        let missing =
            || Error::WrongArchive(format!("{location} is not one: give the --out that `serve` has"));
        let store = Store::open(location).map_err(|_| missing())?;
        match store.get(MARKER) {
            Ok(_) => Ok(Self { store: Arc::new(store) }),
            Err(StoreError::NotFound(_)) => Err(missing()),
            Err(error) => Err(error.into()),
        }
    }

    /// Opens or starts an archive, and checks that its store refuses to create a file twice.
    pub fn open_or_create(location: &str) -> Result<Self, Error> {
        let store = Store::open_or_create(location)?;
        let is_new = || matches!(store.get(MARKER), Err(StoreError::NotFound(_)));
        // Asked twice, since another worker may start the archive in between.
        if is_new() && !store.list("")?.is_empty() && is_new() {
            return Err(Error::WrongArchive(format!(
                "cannot go in {location}, which holds other results: give a new --out"
            )));
        }
        for _ in 0..2 {
            match store.create(MARKER, Bytes::from_static(b"{\"version\":\"1\"}\n")) {
                Err(StoreError::Exists(_)) => return Ok(Self { store: Arc::new(store) }),
                outcome => outcome?,
            }
        }
        Err(Error::WrongArchive(format!(
            "needs conditional writes (If-None-Match), which {location} ignores"
        )))
    }

    /// Leaves a file beside `windows/`, unless one of that name is there.
    pub fn keep(&self, name: &str, contents: String) -> Result<(), Error> {
        match self.store.create(name, contents.into()) {
            Err(StoreError::Exists(_)) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    /// One user's decisions, in order.
    pub fn decisions_of(&self, user: &str) -> Result<Vec<Decision>, Error> {
        let mut found = Vec::new();
        for name in self.files::<Decision>()? {
            found.extend(
                self.store.read(&name)?.rows::<Decision>()?.into_iter().filter(|row| row.user == user),
            );
        }
        Ok(found)
    }

    /// Removes one user's rows from the files that are there now, and counts them. It is for an archive
    /// that no worker is writing: a worker carries out erasures by itself.
    pub fn erase(&self, user: &str) -> Result<usize, Error> {
        Ok(self.erase_from::<Action>(user)? + self.erase_from::<Decision>(user)?)
    }

    fn erase_from<R: Row + Carried>(&self, user: &str) -> Result<usize, Error> {
        let erase = |name: &String| {
            let file = self.store.read(name)?;
            let footer = file.footer();
            rewrite::<R>(&self.store, name, file, &footer, |found| found == user)
        };
        self.files::<R>()?.iter().map(erase).sum()
    }

    fn files<R: Row>(&self) -> Result<Vec<String>, Error> {
        Ok(self.store.list(&format!("windows/{}", R::DATA_SET))?)
    }
}

/// Replaces a file that holds rows of erased users with one that does not, and counts those rows.
pub(super) fn rewrite<R: Row + Carried>(
    store: &Store,
    name: &str,
    file: WindowFile,
    footer: &Footer,
    is_erased: impl Fn(&str) -> bool,
) -> Result<usize, Error> {
    let mut rows = file.rows::<R>()?;
    let erased = rows.extract_if(.., |row| is_erased(row.user())).count();
    if erased > 0 {
        store.replace(name, encode(&rows, footer)?)?;
    }
    Ok(erased)
}
