//! What can go wrong with a file or a store.

/// Why a file could not be read or written. No message quotes a row.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file system refused.
    #[error("{place}: {cause}")]
    Io {
        /// The file or folder.
        place: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The object store refused.
    #[error("{place}: {cause}")]
    Store {
        /// The file or store.
        place: String,
        /// What the store said.
        cause: Box<object_store::Error>,
    },
    /// The file is not there, or no longer.
    #[error("{0}: no such file")]
    NotFound(String),
    /// A file of that name is there, and was left as it is.
    #[error("{0} exists already")]
    Exists(String),
    /// The bytes are not Parquet, or not what the data set holds.
    #[error("{place}: {cause}")]
    Content {
        /// The file.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Another process changed the manifest first. Opening it again shows what that one did.
    #[error("{0} has another writer")]
    Conflict(String),
    /// Files were merged under a reader, who must start again.
    #[error("{0} was compacted while it was being read: try again")]
    Compacted(String),
    /// The location cannot be used as an archive.
    #[error("the archive {0}")]
    WrongArchive(String),
    /// Encoding or writing failed.
    #[error("could not write Parquet: {0}")]
    Write(#[from] parquet::errors::ParquetError),
}

impl Error {
    /// Whether the same call may well succeed later.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Io { .. } | Self::Store { .. })
    }

    pub(crate) fn io(place: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { place: place.display().to_string(), cause }
    }

    pub(crate) fn content(place: &str, cause: impl ToString) -> Self {
        Self::Content { place: place.to_owned(), cause: cause.to_string() }
    }
}
