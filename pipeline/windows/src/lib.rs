//! Parquet windows of actions and decisions, in a folder or an object store.
//!
//! A `windows/` tree holds two data sets: `actions/`, all that the cloud sees, and the private
//! `decisions/`. [`FolderWriter`] streams both to a folder; [`encode`] and [`Store`] write whole
//! files anywhere; [`WindowFile`] reads either kind back.

mod error;
mod file;
mod folder;
mod row;
mod store;
mod table;
mod writer;

pub use bytes::Bytes;
pub use error::Error;
pub use file::{Footer, WindowFile};
pub use folder::{FolderWriter, StagedFile};
pub use row::Row;
pub use store::Store;
pub use table::{Batch, Batches, Column, Texts, write_table};
pub use writer::encode;

/// The version of the columns, which every file's footer carries.
pub const FORMAT_VERSION: u32 = 1;

const VERSION_KEY: &str = "adaparl.format";
