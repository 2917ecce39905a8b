//! Rows to Parquet, a small batch at a time.

use std::io::Write;

use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::{CHECKSUM_KEY, Error, FORMAT_VERSION, Footer, Row, VERSION_KEY};

pub(crate) const BATCH_ROWS: usize = 1024;

/// A row group is held in memory until it is whole, so its size is the writer's memory.
const GROUP_ROWS: usize = 8 * BATCH_ROWS;

/// One data set's rows as a whole Parquet file, with `footer` beside the format's version.
pub fn encode<'a, R: Row>(rows: impl IntoIterator<Item = &'a R>, footer: &Footer) -> Result<Bytes, Error> {
    let mut writer = RowWriter::new(Vec::new(), footer)?;
    rows.into_iter().try_for_each(|row| writer.push(row))?;
    Ok(writer.finish()?.into())
}

pub(crate) fn options(footer: &Footer) -> ArrowWriterOptions {
    let mut footer = footer.clone();
    footer.insert(VERSION_KEY.to_owned(), FORMAT_VERSION.to_string());
    let footer = footer.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect();
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(footer));
    // Delta encoding would make the times smaller, but fastparquet misreads it in silence.
    for seldom_repeated in ["time", "mi_bits", "lambda_bits"]
        .into_iter()
        .chain(adaparl_schemas::Measure::ALL.map(adaparl_schemas::Measure::name))
    {
        properties = properties.set_column_dictionary_enabled(seldom_repeated.into(), false);
    }
    ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true)
}

pub(crate) struct RowWriter<R, W: Write + Send> {
    parquet: ArrowWriter<Hashing<W>>,
    pending: Vec<R>,
}

impl<R: Row, W: Write + Send> RowWriter<R, W> {
    pub fn new(sink: W, footer: &Footer) -> Result<Self, Error> {
        let sink = Hashing { sink, hasher: blake3::Hasher::new() };
        let parquet = ArrowWriter::try_new_with_options(sink, R::to_batch(&[]).schema(), options(footer))?;
        Ok(Self { parquet, pending: Vec::new() })
    }

    pub fn push(&mut self, row: &R) -> Result<(), Error> {
        self.pending.push(row.clone());
        if self.pending.len() == BATCH_ROWS { self.write_pending() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<W, Error> {
        self.write_pending()?;
        self.parquet.flush()?;
        self.parquet.sync().map_err(ParquetError::from)?;
        let pages = &self.parquet.inner().hasher;
        let checksum = format!("{}:{}", pages.count(), pages.finalize());
        self.parquet.append_key_value_metadata(KeyValue::new(CHECKSUM_KEY.to_owned(), checksum));
        Ok(self.parquet.into_inner()?.sink)
    }

    fn write_pending(&mut self) -> Result<(), Error> {
        self.parquet.write(&R::to_batch(&self.pending))?;
        self.pending.clear();
        Ok(())
    }
}

struct Hashing<W> {
    sink: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let count = self.sink.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.sink.flush()
    }
}
