//! Reading one Parquet file.

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::statistics::Statistics;

use crate::source::Source;
use crate::writer::BATCH_ROWS;
use crate::{CHECKSUM_KEY, Error, FORMAT_VERSION, Row, Selection, VERSION_KEY};

pub(crate) const DAMAGED: &str = "it is damaged: its bytes do not match their checksum";

/// The key-values in a file's footer.
pub type Footer = BTreeMap<String, String>;

/// An open Parquet file, whose footer has been read.
pub struct WindowFile {
    pub(crate) name: String,
    pub(crate) metadata: ArrowReaderMetadata,
    pub(crate) source: Source,
    /// Whether a manifest's checksum has vouched for every byte, so that the footer's is not needed.
    pub(crate) is_verified: bool,
    row_groups: Vec<usize>,
}

impl WindowFile {
    /// Opens a local file, which is then read a row group at a time.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::load(path.display().to_string(), Source::open(path)?)
    }

    /// Opens a file's bytes. `name` is for error messages.
    pub fn from_bytes(name: &str, bytes: Bytes) -> Result<Self, Error> {
        Self::load(name.to_owned(), Source::Memory(bytes))
    }

    pub(crate) fn load(name: String, source: Source) -> Result<Self, Error> {
        // Parquet's own types are enough, and are the same whichever tool wrote the file.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = decoding(&name, || match &source {
            Source::Disk(file) => ArrowReaderMetadata::load(file, options),
            Source::Memory(bytes) => ArrowReaderMetadata::load(bytes, options),
        })?;
        let metadata =
            metadata.map_err(|cause| Error::content(&name, format!("not a whole Parquet file ({cause})")))?;
        let row_groups = (0..metadata.metadata().num_row_groups()).collect();
        Ok(Self { name, metadata, source, is_verified: false, row_groups })
    }

    /// Another reader of the same bytes. Only one of the two may read at a time.
    pub(crate) fn try_clone(&self) -> Result<Self, Error> {
        let source = match &self.source {
            Source::Disk(file) => Source::Disk(file.try_clone().map_err(Error::io(Path::new(&self.name)))?),
            Source::Memory(bytes) => Source::Memory(bytes.clone()),
        };
        let (name, metadata, row_groups) =
            (self.name.clone(), self.metadata.clone(), self.row_groups.clone());
        Ok(Self { name, metadata, source, is_verified: self.is_verified, row_groups })
    }

    /// The footer's key-values, the format's version among them.
    pub fn footer(&self) -> Footer {
        let entries = self.metadata.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        entries.map(|entry| (entry.key.clone(), entry.value.clone().unwrap_or_default())).collect()
    }

    /// The file's path or address.
    pub fn place(&self) -> &str {
        &self.name
    }

    /// How many rows the file holds.
    pub fn row_count(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows().unsigned_abs()
    }

    /// Whether adaparl wrote the file, or the one that it is a copy of.
    pub fn is_ours(&self) -> bool {
        self.footer().contains_key(VERSION_KEY)
    }

    /// Whether another tool wrote these bytes. It may have carried our footer over.
    pub(crate) fn is_rewritten(&self) -> bool {
        let writer = self.metadata.metadata().file_metadata().created_by();
        writer.is_some_and(|writer| !writer.starts_with("parquet-rs"))
    }

    /// Copies the file's bytes, say into a hasher.
    pub fn copy_to(&self, sink: &mut impl Write) -> Result<(), Error> {
        self.source.copy_to(u64::MAX, sink).map(drop).map_err(Error::io(Path::new(&self.name)))
    }

    /// All rows, in the file's order.
    pub fn rows<R: Row>(self) -> Result<Vec<R>, Error> {
        let mut rows = Vec::new();
        for batch in self.batches()? {
            rows.append(&mut batch?);
        }
        Ok(rows)
    }

    /// All rows, about a thousand at a time.
    pub fn batches<R: Row>(self) -> Result<impl Iterator<Item = Result<Vec<R>, Error>> + Send, Error> {
        self.read(ProjectionMask::all(), R::from_batch)
    }

    /// The first and the last time, if the statistics tell them.
    pub(crate) fn times(&self) -> Option<(i64, i64)> {
        let groups = self.metadata.metadata().row_groups().iter();
        let spans: Option<Vec<_>> = groups.map(times_of).collect();
        spans?.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Leaves out the row groups whose statistics rule them out, where a checksum vouches for those.
    pub(crate) fn prune(&mut self, selection: &Selection) {
        let groups = self.metadata.metadata().row_groups();
        let is_wanted = |group: &RowGroupMetaData| {
            let users = chunk(group, "user")
                .and_then(ColumnChunkMetaData::statistics)
                .and_then(|users| users.min_bytes_opt().zip(users.max_bytes_opt()));
            let (first, last) = times_of(group).unzip();
            selection.overlaps(first, last)
                && selection
                    .wants_any(|user| users.is_none_or(|(min, max)| (min..=max).contains(&user.as_bytes())))
        };
        self.row_groups.retain(|&group| !self.is_verified || is_wanted(&groups[group]));
    }

    /// Refuses a later format, and bytes that the footer's checksum does not match.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let footer = self.footer();
        let is_known = |version: &&String| version.parse().is_ok_and(|n| (1..=FORMAT_VERSION).contains(&n));
        if let Some(version) = footer.get(VERSION_KEY).filter(|version| !is_known(version)) {
            let cause =
                format!("it is in format {version}, and this adaparl reads up to {FORMAT_VERSION}: upgrade");
            return Err(Error::content(&self.name, cause));
        }
        if let Some(checksum) = footer.get(CHECKSUM_KEY).filter(|_| !self.is_verified && !self.is_rewritten())
        {
            let (length, hash) = checksum.split_once(':').unwrap_or_default();
            if self.source.hash(length.parse().unwrap_or(0), &self.name)? != hash {
                return Err(Error::content(&self.name, DAMAGED));
            }
        }
        Ok(())
    }

    pub(crate) fn read<T>(
        self,
        columns: ProjectionMask,
        mut convert: impl FnMut(&RecordBatch) -> Result<T, String> + Send,
    ) -> Result<impl Iterator<Item = Result<T, Error>> + Send, Error> {
        self.check()?;
        let Self { name, metadata, source, row_groups, .. } = self;
        let batches = match source {
            Source::Disk(file) => reader(file, metadata, columns, row_groups),
            Source::Memory(bytes) => reader(bytes, metadata, columns, row_groups),
        };
        let mut batches = batches.map_err(|cause| Error::content(&name, cause))?;
        Ok(std::iter::from_fn(move || {
            let batch = decoding(&name, || batches.next()).transpose()?;
            Some(batch.and_then(|batch| {
                let batch = batch.map_err(|cause| Error::content(&name, cause))?;
                convert(&batch).map_err(|cause| Error::content(&name, cause))
            }))
        }))
    }
}

/// The Parquet library panics on some damaged pages, and files of format 1 have no checksum to stop them before.
fn decoding<T>(name: &str, decode: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(decode))
        .map_err(|_| Error::content(name, "it is damaged, and cannot be decoded"))
}

fn chunk<'a>(group: &'a RowGroupMetaData, column: &str) -> Option<&'a ColumnChunkMetaData> {
    group.columns().iter().find(|chunk| chunk.column_descr().name() == column)
}

/// Another tool's copy may count its times in another unit, or on a local clock.
fn times_of(group: &RowGroupMetaData) -> Option<(i64, i64)> {
    let unix_millis = LogicalType::timestamp(true, TimeUnit::MILLIS);
    let times =
        chunk(group, "time").filter(|times| times.column_descr().logical_type_ref() == Some(&unix_millis));
    let Statistics::Int64(times) = times?.statistics()? else { return None };
    Some((*times.min_opt()?, *times.max_opt()?))
}

fn reader(
    source: impl ChunkReader + 'static,
    metadata: ArrowReaderMetadata,
    columns: ProjectionMask,
    row_groups: Vec<usize>,
) -> Result<ParquetRecordBatchReader, ParquetError> {
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, metadata);
    builder.with_projection(columns).with_row_groups(row_groups).with_batch_size(BATCH_ROWS).build()
}
