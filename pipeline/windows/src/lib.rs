//! The archive: Parquet windows of actions and decisions, in a folder or an object store.
//!
//! A `windows/` tree holds two data sets: `actions/`, all that the cloud sees, and the private
//! `decisions/`. Each folder of files in it is a [`Stream`], whose manifest says what it holds and lacks.
//! Every driver writes through an [`Archive`], and every reader takes a [`Snapshot`].

mod archive;
#[cfg(test)]
mod crash_tests;
mod error;
mod file;
mod folder;
mod layout;
mod manifest;
mod owner;
mod row;
mod selection;
mod snapshot;
mod source;
mod staged;
mod store;
mod stream;
mod table;
mod writer;

pub use archive::{Archive, UserRows};
pub use bytes::Bytes;
pub use error::Error;
pub use file::{Footer, WindowFile};
pub use folder::FolderWriter;
pub use manifest::{Partition, Position, user_hash};
pub use owner::{give_to_owner_of, replace_file};
pub use row::Row;
pub use selection::Selection;
pub use snapshot::{Checked, Hole, Snapshot};
pub use staged::StagedFile;
pub use store::Store;
pub use stream::{Erased, Maintenance, Retention, Stream};
pub use table::{Batch, Batches, Column, Texts, write_table};
pub use writer::encode;

/// The version of the files. Every earlier one is read too.
pub const FORMAT_VERSION: u32 = 2;

/// The same for the manifests.
const MANIFEST_VERSION: u32 = 3;

const VERSION_KEY: &str = "adaparl.format";

/// In a footer: how many bytes come before it, a colon, and their BLAKE3 hash.
const CHECKSUM_KEY: &str = "adaparl.checksum";
