//! A service's state on disk: named tables in one file, which a kill leaves as of the last commit.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use adaparl_windows::give_to_owner_of;
use redb::{
    Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition, TableError, TableHandle,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, lock};

/// The format of every table. A change to a stored type needs a new one, a migration and a fixture.
const VERSION: u32 = 1;
const EXTENSION: &str = "redb";
const ABOUT: &str = "about";
const CACHE_BYTES: usize = 4 << 20;

/// One service's tables.
pub struct State {
    database: Mutex<Database>,
    path: PathBuf,
}

/// Writes that happen together or not at all.
#[derive(Default)]
pub struct Changes {
    writes: Vec<(&'static str, String, Option<Vec<u8>>)>,
    scrubs: bool,
}

impl Changes {
    /// Stores bytes as they are.
    pub fn put_bytes(&mut self, table: &'static str, key: &str, value: Vec<u8>) {
        self.writes.push((table, key.to_owned(), Some(value)));
    }

    /// Stores a value as JSON.
    pub fn put(&mut self, table: &'static str, key: &str, value: &impl Serialize) {
        self.put_bytes(table, key, serde_json::to_vec(value).expect("stored types are plain data"));
    }

    /// Removes a key, if it is there.
    pub fn remove(&mut self, table: &'static str, key: &str) {
        self.writes.push((table, key.to_owned(), None));
    }

    /// Leaves no trace in the file of anything that was removed, at the price of writing it anew.
    pub fn scrub(&mut self) {
        self.scrubs = true;
    }

    /// Whether there is nothing to write.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }
}

/// Closes a file or a folder to other accounts, where this one may. A mounted volume's root is seldom ours.
pub fn restrict(path: &Path) {
    const STICKY: u32 = 0o1000;
    if let Some(mode) =
        fs::metadata(path).ok().map(|it| it.permissions().mode()).filter(|mode| mode & STICKY == 0)
    {
        fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o077)).ok();
    }
}

fn definition(table: &str) -> TableDefinition<'_, &'static str, &'static [u8]> {
    TableDefinition::new(table)
}

/// Puts a copy in the file's place that has none of its free pages, where removed values linger.
fn rewritten(old: &Database, path: &Path) -> Result<Database, redb::Error> {
    let copy = path.with_extension("new");
    let folder = path.with_file_name(".");
    fs::remove_file(&copy).ok();
    give_to_owner_of(&folder, &fs::File::create_new(&copy)?)?;
    restrict(&copy);
    let new = Database::builder().set_cache_size(CACHE_BYTES).create(&copy)?;
    let (reading, writing) = (old.begin_read()?, new.begin_write()?);
    for handle in reading.list_tables()? {
        let mut table = writing.open_table(definition(handle.name()))?;
        for entry in reading.open_table(definition(handle.name()))?.iter()? {
            let (key, value) = entry?;
            table.insert(key.value(), value.value())?;
        }
    }
    writing.commit()?;
    fs::rename(&copy, path)?;
    // Later commits are only as durable as the new name.
    fs::File::open(folder)?.sync_all()?;
    Ok(new)
}

impl State {
    pub(crate) fn path(folder: &Path, name: &str) -> PathBuf {
        folder.join(name).with_extension(EXTENSION)
    }

    /// Opens or makes `folder/name.redb`, and locks it. It is for its owner's eyes only.
    pub fn open(folder: &Path, name: &str) -> Result<Self, Error> {
        let path = Self::path(folder, name);
        let failed = |cause: &dyn ToString| Error::State { path: path.clone(), cause: cause.to_string() };
        fs::create_dir_all(folder).map_err(|cause| failed(&cause))?;
        // A folder that holds other things, such as /var/lib, is not ours to close.
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        if entries.all(|entry| entry.path().extension().is_some_and(|extension| extension == EXTENSION)) {
            restrict(folder);
        }
        if let Ok(new) = fs::File::create_new(&path) {
            give_to_owner_of(folder, &new).map_err(|cause| failed(&cause))?;
        }
        let database = match Database::builder().set_cache_size(CACHE_BYTES).create(&path) {
            Ok(database) => database,
            Err(DatabaseError::DatabaseAlreadyOpen) => return Err(Error::InUse(path)),
            Err(cause) => return Err(failed(&cause)),
        };
        restrict(&path);
        let state = Self { database: database.into(), path };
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

    /// A value that [`Changes::put`] stored.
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
            let database = lock(&self.database);
            let table = match database.begin_read()?.open_table(definition(table)) {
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
            let mut database = lock(&self.database);
            let transaction = database.begin_write()?;
            for (table, key, value) in &changes.writes {
                let mut table = transaction.open_table(definition(table))?;
                match value {
                    Some(value) => table.insert(key.as_str(), value.as_slice())?,
                    None => table.remove(key.as_str())?,
                };
            }
            transaction.commit()?;
            if changes.scrubs {
                *database = rewritten(&database, &self.path)?;
            }
            Ok(())
        };
        if changes.is_empty() { Ok(()) } else { write().map_err(|cause| self.failed(cause)) }
    }

    /// The error for a table that cannot be read.
    pub fn damaged(&self, table: &str) -> Error {
        self.failed(format!("its table of {table} is damaged"))
    }

    fn failed(&self, cause: impl ToString) -> Error {
        Error::State { path: self.path.clone(), cause: cause.to_string() }
    }
}
