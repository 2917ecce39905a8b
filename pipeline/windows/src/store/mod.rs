//! Whole files in a folder or a bucket.

mod bucket;
mod local;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use bytes::Bytes;

use self::bucket::Bucket;
use crate::source::Source;
use crate::{Error, WindowFile};

/// How many requests one reader has under way on S3.
const REQUESTS: usize = 8;

/// A folder, or `s3://bucket/prefix`. Names inside it are relative, with `/` between their parts.
///
/// Every call blocks, so none may be made from an async task. A written file appears whole or not
/// at all, is durable when the call returns, and is never overwritten.
#[derive(Clone)]
pub struct Store {
    location: String,
    bucket: Option<Arc<Bucket>>,
}

impl Store {
    /// Opens a folder that exists, or a bucket with the `AWS_*` settings of the environment.
    pub fn open(location: &str) -> Result<Self, Error> {
        let bucket = location.starts_with("s3://").then(|| Bucket::open(location)).transpose()?;
        if bucket.is_none() && location.contains("://") {
            return Err(Error::WrongArchive(format!(
                "{location} is neither a folder nor s3://bucket/prefix"
            )));
        } else if bucket.is_none() {
            std::fs::read_dir(location).map_err(Error::io(Path::new(location)))?;
        }
        Ok(Self { location: location.trim_end_matches('/').to_owned(), bucket: bucket.map(Arc::new) })
    }

    /// Like [`open`](Self::open), but makes a folder that is missing.
    pub fn open_or_create(location: &str) -> Result<Self, Error> {
        if !location.contains("://") {
            std::fs::create_dir_all(location).map_err(Error::io(Path::new(location)))?;
        }
        Self::open(location)
    }

    /// One of its folders, which need not exist.
    pub fn within(&self, folder: &str) -> Self {
        Self { location: self.place(folder), bucket: self.bucket.clone() }
    }

    /// Whether the files are on this machine, and so cheap to read twice.
    pub fn is_local(&self) -> bool {
        self.bucket.is_none()
    }

    /// A file's name as its user would give it.
    pub fn place(&self, name: &str) -> String {
        if name.is_empty() { self.location.clone() } else { format!("{}/{name}", self.location) }
    }

    /// The names of the `.parquet` files under `folder`, at any depth, sorted.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let mut names = self.list_all(folder)?;
        names.retain(|name| name.ends_with(".parquet"));
        Ok(names)
    }

    /// The names of all files under `folder`, hidden and unfinished ones too, sorted.
    pub fn list_all(&self, folder: &str) -> Result<Vec<String>, Error> {
        let mut names = match &self.bucket {
            Some(bucket) => bucket.list(&self.place(folder))?,
            None => local::list(&self.path(folder))?,
        };
        names.sort();
        Ok(names
            .into_iter()
            .map(|name| if folder.is_empty() { name } else { format!("{folder}/{name}") })
            .collect())
    }

    /// A file's bytes, or [`Error::NotFound`].
    pub fn get(&self, name: &str) -> Result<Bytes, Error> {
        match self.fetch(name)? {
            Source::Memory(bytes) => Ok(bytes),
            file => {
                let mut bytes = Vec::new();
                file.copy_to(u64::MAX, &mut bytes).map_err(Error::io(&self.path(name)))?;
                Ok(bytes.into())
            }
        }
    }

    /// Opens a Parquet file for its footer and rows.
    pub fn read(&self, name: &str) -> Result<WindowFile, Error> {
        WindowFile::load(self.place(name), self.fetch(name)?)
    }

    pub(crate) fn fetch(&self, name: &str) -> Result<Source, Error> {
        match &self.bucket {
            Some(bucket) => bucket.get(&self.place(name)).map(Source::Memory),
            None => Source::open(&self.path(name)),
        }
    }

    /// Writes a new file. If the name is taken, nothing changes and the error is [`Error::Exists`].
    pub fn create(&self, name: &str, bytes: Bytes) -> Result<(), Error> {
        #[cfg(test)]
        crate::crash_tests::before_write()?;
        match &self.bucket {
            Some(bucket) => bucket.create(&self.place(name), bytes),
            None => local::create(&self.path(name), &bytes),
        }
    }

    /// Writes a file under a name that no one else writes. If a request was repeated after a lost reply, the
    /// file is there already, and its bytes show that.
    pub fn create_own(&self, name: &str, bytes: Bytes) -> Result<(), Error> {
        match self.create(name, bytes.clone()) {
            Err(Error::Exists(_)) if self.get(name)? == bytes => Ok(()),
            outcome => outcome,
        }
    }

    /// Removes those of the files that are there.
    pub(crate) fn delete(&self, names: &[String]) -> Result<(), Error> {
        match &self.bucket {
            Some(bucket) => bucket.delete(names.iter().map(|name| self.place(name)).collect()),
            None => local::delete(names.iter().map(|name| self.path(name))),
        }
    }

    /// Maps items in order. On S3, whose requests mostly wait, it works on several ahead.
    pub(crate) fn side_by_side<T, U, F>(
        &self,
        items: Vec<T>,
        work: F,
    ) -> impl Iterator<Item = U> + use<T, U, F>
    where
        T: Send + 'static,
        U: Send + 'static,
        F: Fn(T) -> U + Send + Sync + 'static,
    {
        let (mut items, work, is_local) = (items.into_iter(), Arc::new(work), self.is_local());
        let mut under_way = VecDeque::new();
        std::iter::from_fn(move || {
            if is_local {
                return items.next().map(&*work);
            }
            for item in items.by_ref().take(REQUESTS - under_way.len()) {
                let work = Arc::clone(&work);
                under_way.push_back(thread::spawn(move || work(item)));
            }
            Some(under_way.pop_front()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.place(name).into()
    }
}
