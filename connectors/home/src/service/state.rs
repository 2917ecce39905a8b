//! A service's state on disk: named tables in one file, which a kill leaves as of the last commit.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};

use redb::{Database, DatabaseError, ReadableDatabase, TableDefinition, TableError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;

/// The format of every table. A change to a stored type needs a new one, a migration and a fixture.
const VERSION: u32 = 1;
const ABOUT: &str = "about";
const CACHE_BYTES: usize = 4 << 20;

pub(super) struct State {
    database: Database,
    path: PathBuf,
}

/// Writes that happen together or not at all.
#[derive(Default)]
pub(super) struct Changes(Vec<(&'static str, String, Option<Vec<u8>>)>);

impl Changes {
    pub fn put_bytes(&mut self, table: &'static str, key: &str, value: Vec<u8>) {
        self.0.push((table, key.to_owned(), Some(value)));
    }

    pub fn put(&mut self, table: &'static str, key: &str, value: &impl Serialize) {
        self.put_bytes(table, key, serde_json::to_vec(value).expect("stored types are plain data"));
    }

    pub fn remove(&mut self, table: &'static str, key: &str) {
        self.0.push((table, key.to_owned(), None));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn definition(table: &str) -> TableDefinition<'_, &'static str, &'static [u8]> {
    TableDefinition::new(table)
}

impl State {
    pub fn path(folder: &Path, name: &str) -> PathBuf {
        folder.join(name).with_extension("redb")
    }

    /// Opens or makes `folder/name.redb`, and locks it. A new folder is for its owner's eyes only.
    pub fn open(folder: &Path, name: &str) -> Result<Self, Error> {
        let path = Self::path(folder, name);
        let failed = |cause: &dyn ToString| Error::State { path: path.clone(), cause: cause.to_string() };
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).map_err(|cause| failed(&cause))?;
        let database = match Database::builder().set_cache_size(CACHE_BYTES).create(&path) {
            Ok(database) => database,
            Err(DatabaseError::DatabaseAlreadyOpen) => return Err(Error::InUse(path)),
            Err(cause) => return Err(failed(&cause)),
        };
        let state = Self { database, path };
        match state.get_or_insert("version", || VERSION)? {
            VERSION => Ok(state),
            other => {
                Err(state.failed(format!("it has format {other}, which this release does not know: upgrade")))
            }
        }
    }

    /// A value that is made once, and kept from then on.
    pub fn get_or_insert<T>(&self, key: &str, make: impl FnOnce() -> T) -> Result<T, Error>
    where
        T: Serialize + DeserializeOwned,
    {
        if let Some(value) = self.get(ABOUT, key)? {
            return Ok(value);
        }
        let (value, mut changes) = (make(), Changes::default());
        changes.put(ABOUT, key, &value);
        self.commit(changes).map(|()| value)
    }

    pub fn get<T: DeserializeOwned>(&self, table: &str, key: &str) -> Result<Option<T>, Error> {
        let found = self.range(table, key..=key)?.pop();
        found.map(|(_, bytes)| serde_json::from_slice(&bytes).map_err(|_| self.damaged(table))).transpose()
    }

    /// A whole table, in the order of its keys.
    pub fn entries(&self, table: &str) -> Result<Vec<(String, Vec<u8>)>, Error> {
        self.range(table, ..)
    }

    fn range<'a>(
        &self,
        table: &str,
        keys: impl std::ops::RangeBounds<&'a str> + 'a,
    ) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let read = || -> Result<_, redb::Error> {
            let table = match self.database.begin_read()?.open_table(definition(table)) {
                Err(TableError::TableDoesNotExist(_)) => return Ok(Vec::new()),
                table => table?,
            };
            let entries = table.range(keys)?;
            let own =
                entries.map(|entry| entry.map(|(key, value)| (key.value().into(), value.value().into())));
            Ok(own.collect::<Result<_, _>>()?)
        };
        read().map_err(|cause| self.failed(cause))
    }

    /// Returns once the changes are on disk.
    pub fn commit(&self, changes: Changes) -> Result<(), Error> {
        let write = || -> Result<_, redb::Error> {
            let transaction = self.database.begin_write()?;
            for (table, key, value) in &changes.0 {
                let mut table = transaction.open_table(definition(table))?;
                match value {
                    Some(value) => table.insert(key.as_str(), value.as_slice())?,
                    None => table.remove(key.as_str())?,
                };
            }
            Ok(transaction.commit()?)
        };
        if changes.is_empty() { Ok(()) } else { write().map_err(|cause| self.failed(cause)) }
    }

    pub fn damaged(&self, table: &str) -> Error {
        self.failed(format!("its table of {table} is damaged"))
    }

    fn failed(&self, cause: impl ToString) -> Error {
        Error::State { path: self.path.clone(), cause: cause.to_string() }
    }
}
