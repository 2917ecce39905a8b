//! Reading one Parquet file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::ChunkReader;

use crate::writer::BATCH_ROWS;
use crate::{Error, FORMAT_VERSION, Row, VERSION_KEY};

/// The key-values in a file's footer.
pub type Footer = BTreeMap<String, String>;

/// An open Parquet file, whose footer has been read.
pub struct WindowFile {
    pub(crate) name: String,
    pub(crate) metadata: ArrowReaderMetadata,
    source: Source,
}

enum Source {
    Disk(File),
    Memory(Bytes),
}

impl WindowFile {
    /// Opens a local file, which is then read a row group at a time.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => Error::NotFound(name.clone()),
            _ => Error::io(path)(cause),
        })?;
        Ok(Self { metadata: load(&name, &file)?, name, source: Source::Disk(file) })
    }

    /// Opens a file's bytes. `name` is for error messages.
    pub fn from_bytes(name: &str, bytes: Bytes) -> Result<Self, Error> {
        Ok(Self { metadata: load(name, &bytes)?, name: name.to_owned(), source: Source::Memory(bytes) })
    }

    /// The footer's key-values, the format's version among them.
    pub fn footer(&self) -> Footer {
        footer_of(self.metadata.metadata())
    }

    /// How many rows the file holds.
    pub fn row_count(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows().unsigned_abs()
    }

    /// Whether adaparl wrote the file.
    pub fn is_ours(&self) -> bool {
        self.footer().contains_key(VERSION_KEY)
    }

    /// Copies the file's bytes, say into a hasher.
    pub fn copy_to(&mut self, sink: &mut impl Write) -> Result<(), Error> {
        let copied = match &mut self.source {
            Source::Disk(file) => file.rewind().and_then(|()| std::io::copy(file, sink).map(drop)),
            Source::Memory(bytes) => sink.write_all(bytes),
        };
        copied.map_err(Error::io(Path::new(&self.name)))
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
        self.check_version()?;
        self.read(ProjectionMask::all(), R::from_batch)
    }

    pub(crate) fn check_version(&self) -> Result<(), Error> {
        match self.footer().get(VERSION_KEY) {
            Some(version) if *version != FORMAT_VERSION.to_string() => Err(Error::content(
                &self.name,
                format!("it is in format {version}, and this adaparl reads format {FORMAT_VERSION}: upgrade"),
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn read<T>(
        self,
        columns: ProjectionMask,
        mut convert: impl FnMut(&RecordBatch) -> Result<T, String> + Send,
    ) -> Result<impl Iterator<Item = Result<T, Error>> + Send, Error> {
        let Self { name, metadata, source } = self;
        let batches = match source {
            Source::Disk(file) => reader(file, metadata, columns),
            Source::Memory(bytes) => reader(bytes, metadata, columns),
        };
        Ok(batches.map_err(|cause| Error::content(&name, cause))?.map(move |batch| {
            let batch = batch.map_err(|cause| Error::content(&name, cause))?;
            convert(&batch).map_err(|cause| Error::content(&name, cause))
        }))
    }
}

fn load(name: &str, source: &impl ChunkReader) -> Result<ArrowReaderMetadata, Error> {
    // Parquet's own types are enough, and are the same whichever tool wrote the file.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    ArrowReaderMetadata::load(source, options)
        .map_err(|cause| Error::content(name, format!("not a whole Parquet file ({cause})")))
}

fn reader(
    source: impl ChunkReader + 'static,
    metadata: ArrowReaderMetadata,
    columns: ProjectionMask,
) -> Result<ParquetRecordBatchReader, ParquetError> {
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, metadata);
    builder.with_projection(columns).with_batch_size(BATCH_ROWS).build()
}

fn footer_of(metadata: &ParquetMetaData) -> Footer {
    let entries = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    entries.map(|entry| (entry.key.clone(), entry.value.clone().unwrap_or_default())).collect()
}
