//! A store on S3. Files are named here by their whole `s3://` address.

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use tokio::runtime::Runtime;

use crate::Error;

const CREATE_ATTEMPTS: u32 = 5;
const CREATE_PAUSE: Duration = Duration::from_millis(50);

pub struct Bucket {
    objects: AmazonS3,
    runtime: Runtime,
}

/// An address's bucket and key.
fn split(address: &str) -> (&str, &str) {
    let rest = address.trim_start_matches("s3://");
    rest.split_once('/').unwrap_or((rest, ""))
}

fn key(address: &str) -> object_store::Result<Key> {
    Ok(Key::parse(split(address).1)?)
}

impl Bucket {
    pub fn open(address: &str) -> Result<Self, Error> {
        #[expect(deprecated, reason = "it lacks only post-quantum key exchange")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let objects =
            key(address).and_then(|_| AmazonS3Builder::from_env().with_bucket_name(split(address).0).build());
        let objects =
            objects.map_err(|cause| Error::Store { place: address.to_owned(), cause: cause.into() })?;
        // A worker of its own keeps pooled connections alive between calls.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self { objects, runtime: runtime.map_err(Error::io(Path::new(address)))? })
    }

    /// The files under `folder`, relative to it.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        self.call(folder, async |key| {
            let relative =
                |found: Key| found.as_ref()[key.as_ref().len()..].trim_start_matches('/').to_owned();
            self.objects.list(Some(&key)).map_ok(|object| relative(object.location)).try_collect().await
        })
    }

    pub fn get(&self, address: &str) -> Result<Bytes, Error> {
        self.call(address, async |key| self.objects.get(&key).await?.bytes().await)
    }

    /// S3 answers 412 if the key exists, and 409 if a rival write is under way, which may yet fail.
    /// `object_store` reports both alike, so only the object itself shows which it was.
    pub fn create(&self, address: &str, bytes: Bytes) -> Result<(), Error> {
        let exists = || match self.call(address, async |key| self.objects.head(&key).await) {
            Err(Error::NotFound(_)) => Ok(false),
            outcome => outcome.map(|_| true),
        };
        for attempt in 1..=CREATE_ATTEMPTS {
            let put =
                async |key| self.objects.put_opts(&key, bytes.clone().into(), PutMode::Create.into()).await;
            match self.call(address, put) {
                Err(Error::Exists(_)) if !exists()? => std::thread::sleep(attempt * CREATE_PAUSE),
                outcome => return outcome.map(drop),
            }
        }
        let cause = std::io::Error::other("the store keeps reporting a conflict, and has no such object");
        Err(Error::Io { place: address.to_owned(), cause })
    }

    pub fn delete(&self, addresses: Vec<String>) -> Result<(), Error> {
        let Some(first) = addresses.first() else { return Ok(()) };
        let keys: Vec<_> = addresses.iter().map(|address| key(address)).collect();
        let deleted = self.objects.delete_stream(futures::stream::iter(keys).boxed());
        let failures = deleted.filter(|outcome| {
            std::future::ready(!matches!(outcome, Ok(_) | Err(object_store::Error::NotFound { .. })))
        });
        self.call(first, async |_| failures.try_collect::<Vec<_>>().await).map(drop)
    }

    fn call<T>(
        &self,
        address: &str,
        request: impl AsyncFnOnce(Key) -> object_store::Result<T>,
    ) -> Result<T, Error> {
        self.runtime.block_on(async { request(key(address)?).await }).map_err(|cause| match cause {
            object_store::Error::NotFound { .. } => Error::NotFound(address.to_owned()),
            object_store::Error::AlreadyExists { .. } => Error::Exists(address.to_owned()),
            cause => Error::Store { place: address.to_owned(), cause: Box::new(cause) },
        })
    }
}
