//! Parquet as the text that CSV would hold, so that the same rules read both.

use std::fmt::{Display, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_ipc::convert::try_schema_from_ipc_buffer;
use arrow_schema::{ArrowError, DataType, Fields, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use csv::StringRecord;
use foldhash::HashMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use super::header::Header;
use super::{Records, Storage};
use crate::limits::MAX_COLUMNS;
use crate::text::Source;
use crate::{Error, Problem};

pub(super) fn open(source: &Source) -> Result<(Header, Box<dyn Records>), Error> {
    let builder =
        ParquetRecordBatchReaderBuilder::try_new(source.file()?).map_err(|cause| damaged(source, cause))?;
    let names = Vec::from_iter(columns("", builder.schema().fields()).into_iter().map(|(name, _)| name));
    if names.len() > MAX_COLUMNS {
        return Err(source.whole().refuse(Problem::WideRow));
    }
    let leaves = builder.parquet_schema().columns();
    let int96 =
        leaves.iter().filter(|leaf| leaf.physical_type() == Type::INT96).map(|leaf| leaf.path().string());
    let (int96, zones) = (Vec::from_iter(int96), stored_zones(builder.metadata().file_metadata()));
    let clock = |name: &String| Clock { is_instant: int96.contains(name), zone: zones.get(name).cloned() };
    let clocks = names.iter().map(clock).collect();
    let batches = builder.build().map_err(|cause| damaged(source, cause))?;
    let rows = Rows { source: source.clone(), batches, clocks, columns: Vec::new(), next: 0, line: 0 };
    Ok((Header::new(Storage::Parquet, names), Box::new(rows)))
}

fn damaged(source: &Source, cause: impl Display) -> Error {
    source.whole().refuse(Problem::Parquet(cause.to_string()))
}

/// The fields of a struct are columns of their own, as in JSON.
fn columns<'a>(prefix: &str, fields: &'a Fields) -> Vec<(String, &'a DataType)> {
    let each = fields.iter().map(|field| match field.data_type() {
        DataType::Struct(inner) => columns(&format!("{prefix}{}.", field.name()), inner),
        kind => vec![(format!("{prefix}{}", field.name().trim()), kind)],
    });
    each.flatten().collect()
}

/// Each column's zone, from the writer's own schema. Parquet itself knows only UTC, and its reader drops the zone of
/// a column that was stored in another unit. fastparquet writes only pandas' schema.
fn stored_zones(file: &FileMetaData) -> HashMap<String, String> {
    let stored = |key| file.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref();
    let pandas: Value = stored("pandas").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let of_pandas = pandas["columns"].as_array().into_iter().flatten().filter_map(|column| {
        Some((column["field_name"].as_str()?.to_owned(), column["metadata"]["timezone"].as_str()?.to_owned()))
    });
    let arrow = stored(ARROW_SCHEMA_META_KEY)
        .and_then(|text| try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(text).ok()?).ok());
    let of_arrow =
        arrow.iter().flat_map(|schema| columns("", schema.fields())).filter_map(|(name, kind)| match kind {
            DataType::Timestamp(_, Some(zone)) => Some((name, zone.to_string())),
            _ => None,
        });
    of_pandas.chain(of_arrow).collect()
}

/// What is known of a column's times, beyond its type.
struct Clock {
    /// Whether it is INT96, in which Spark and Hive keep instants with no zone.
    is_instant: bool,
    zone: Option<String>,
}

fn leaves(columns: &[ArrayRef]) -> Vec<&ArrayRef> {
    let each = columns
        .iter()
        .map(|column| column.as_struct_opt().map_or(vec![column], |inner| leaves(inner.columns())));
    each.flatten().collect()
}

struct Rows {
    source: Source,
    batches: ParquetRecordBatchReader,
    clocks: Vec<Clock>,
    /// The cells of each column of the current batch.
    columns: Vec<StringRecord>,
    next: usize,
    line: u64,
}

impl Records for Rows {
    fn next(&mut self, record: &mut StringRecord) -> Result<Option<u64>, Error> {
        while self.columns.first().is_none_or(|cells| self.next == cells.len()) {
            let Some(batch) = self.batches.next() else { return Ok(None) };
            let columns = batch.and_then(|batch| {
                let columns = leaves(batch.columns()).into_iter().zip(&self.clocks);
                columns.map(|(column, clock)| texts(column, clock)).collect()
            });
            (self.columns, self.next) = (columns.map_err(|cause| damaged(&self.source, cause))?, 0);
        }
        record.clear();
        record.extend(self.columns.iter().map(|cells| &cells[self.next]));
        self.next += 1;
        self.line += 1;
        Ok(Some(self.line))
    }
}

fn texts(column: &ArrayRef, clock: &Clock) -> Result<StringRecord, ArrowError> {
    let (mut cells, mut text) = (StringRecord::new(), String::new());
    let mut push = |cell: &dyn Display| {
        text.clear();
        write!(text, "{cell}")
            .map(|()| cells.push_field(&text))
            .map_err(|cause| ArrowError::CastError(cause.to_string()))
    };
    match column.data_type() {
        // Most columns are strings, and need no formatter.
        DataType::Utf8 => {
            return Ok(column.as_string::<i32>().iter().map(Option::unwrap_or_default).collect());
        }
        DataType::LargeUtf8 => {
            return Ok(column.as_string::<i64>().iter().map(Option::unwrap_or_default).collect());
        }
        DataType::Timestamp(_, zone) if zone.is_some() || clock.is_instant || clock.zone.is_some() => {
            let millis = cast(column, &DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))?;
            let zone = clock.zone.as_deref().or(zone.as_deref()).and_then(own_zone);
            for millis in cast(&millis, &DataType::Int64)?.as_primitive::<Int64Type>() {
                match (millis.and_then(|millis| Timestamp::from_millisecond(millis).ok()), &zone) {
                    (Some(time), Some(zone)) => push(&time.display_with_offset(zone.to_offset(time)))?,
                    (Some(time), None) => push(&time)?,
                    (None, _) => push(&"")?,
                }
            }
        }
        kind => {
            // Impala and Hive leave strings unmarked.
            let strings =
                matches!(kind, DataType::Binary).then(|| cast(column, &DataType::Utf8).ok()).flatten();
            let column = strings
                .as_ref()
                .filter(|strings| strings.null_count() == column.null_count())
                .unwrap_or(column);
            let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
            (0..column.len()).try_for_each(|row| push(&formatter.value(row)))?;
        }
    }
    Ok(cells)
}

/// The zone that pandas or R kept with a column, whose offsets they would write to CSV.
fn own_zone(name: &str) -> Option<TimeZone> {
    let fixed = || Some(TimeZone::fixed(jiff::fmt::strtime::parse("%:z", name).ok()?.offset()?));
    (!["UTC", "+00:00"].contains(&name)).then(|| fixed().or_else(|| TimeZone::get(name).ok()))?
}
