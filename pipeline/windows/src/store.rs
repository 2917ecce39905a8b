//! Whole files in a folder or a bucket.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use tokio::runtime::Runtime;

use crate::{Error, WindowFile};

/// A folder, or `s3://bucket/prefix`. Names inside it are relative, with `/` between their parts.
///
/// Every call blocks, so none may be made from an async task. A written file appears whole or not
/// at all, and is durable when the call returns.
pub struct Store {
    location: String,
    folder: Option<PathBuf>,
    objects: Box<dyn ObjectStore>,
    runtime: Runtime,
}

impl Store {
    /// Opens a folder that exists, or a bucket with the `AWS_*` settings of the environment.
    pub fn open(location: &str) -> Result<Self, Error> {
        let refused = |cause| Error::Store { place: location.to_owned(), cause: Box::new(cause) };
        let (folder, objects): (_, Box<dyn ObjectStore>) = match location.strip_prefix("s3://") {
            Some(rest) => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let prefix = Key::parse(prefix).map_err(|cause| refused(cause.into()))?;
                #[expect(deprecated, reason = "it lacks only post-quantum key exchange")]
                rustls::crypto::ring::default_provider().install_default().ok();
                let bucket = AmazonS3Builder::from_env().with_bucket_name(bucket).build().map_err(refused)?;
                (None, Box::new(PrefixStore::new(bucket, prefix)))
            }
            None => {
                let folder = LocalFileSystem::new_with_prefix(location).map_err(refused)?;
                (Some(location.into()), Box::new(folder.with_fsync(true)))
            }
        };
        // A worker of its own keeps pooled connections alive between calls.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(Error::io(Path::new(location)))?;
        Ok(Self { location: location.trim_end_matches('/').to_owned(), folder, objects, runtime })
    }

    /// Like [`open`](Self::open), but makes a folder that is missing.
    pub fn open_or_create(location: &str) -> Result<Self, Error> {
        if !location.contains("://") {
            std::fs::create_dir_all(location).map_err(Error::io(Path::new(location)))?;
        }
        Self::open(location)
    }

    /// Whether the files are on this machine, and so cheap to read twice.
    pub fn is_local(&self) -> bool {
        self.folder.is_some()
    }

    /// The names of the `.parquet` files under `folder`, at any depth, sorted.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        let found: Vec<_> =
            self.call(folder, async |key| self.objects.list(Some(&key)).try_collect().await)?;
        let names = found.into_iter().map(|object| object.location.to_string());
        let mut names: Vec<String> = names.filter(|name| name.ends_with(".parquet")).collect();
        names.sort();
        Ok(names)
    }

    /// A file's bytes, or [`Error::NotFound`].
    pub fn get(&self, name: &str) -> Result<Bytes, Error> {
        self.call(name, async |key| self.objects.get(&key).await?.bytes().await)
    }

    /// Opens a Parquet file for its footer and rows.
    pub fn read(&self, name: &str) -> Result<WindowFile, Error> {
        match &self.folder {
            Some(folder) => WindowFile::open(&folder.join(name)),
            None => WindowFile::from_bytes(&self.place(name), self.get(name)?),
        }
    }

    /// Writes a new file. If the name is taken, nothing changes and the error is [`Error::Exists`].
    pub fn create(&self, name: &str, bytes: Bytes) -> Result<(), Error> {
        self.put(name, bytes, PutMode::Create)
    }

    /// Writes a file in place of any that has its name.
    pub fn replace(&self, name: &str, bytes: Bytes) -> Result<(), Error> {
        self.put(name, bytes, PutMode::Overwrite)
    }

    /// Removes a file, if it is there.
    pub fn delete(&self, name: &str) -> Result<(), Error> {
        match self.call(name, async |key| self.objects.delete(&key).await) {
            Err(Error::NotFound(_)) => Ok(()),
            outcome => outcome,
        }
    }

    fn put(&self, name: &str, bytes: Bytes, mode: PutMode) -> Result<(), Error> {
        self.call(name, async |key| self.objects.put_opts(&key, bytes.into(), mode.into()).await).map(drop)
    }

    fn place(&self, name: &str) -> String {
        format!("{}/{name}", self.location)
    }

    fn call<T>(
        &self,
        name: &str,
        request: impl AsyncFnOnce(Key) -> object_store::Result<T>,
    ) -> Result<T, Error> {
        self.runtime.block_on(async { request(Key::parse(name)?).await }).map_err(|cause| match cause {
            object_store::Error::NotFound { .. } => Error::NotFound(self.place(name)),
            object_store::Error::AlreadyExists { .. } => Error::Exists(self.place(name)),
            cause => Error::Store { place: self.place(name), cause: Box::new(cause) },
        })
    }
}
