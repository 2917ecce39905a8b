//! Parquet as the text that CSV would hold, so that the same rules read both.

use std::fmt::{Display, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Fields, TimeUnit};
use csv::StringRecord;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type;

use super::header::Header;
use super::{Records, Storage};
use crate::limits::MAX_COLUMNS;
use crate::text::Source;
use crate::{Error, Problem};

pub(super) fn open(source: &Source) -> Result<(Header, Box<dyn Records>), Error> {
    let builder =
        ParquetRecordBatchReaderBuilder::try_new(source.file()?).map_err(|cause| damaged(source, cause))?;
    let names = names("", builder.schema().fields());
    if names.len() > MAX_COLUMNS {
        return Err(source.whole().refuse(Problem::WideRow));
    }
    let leaves = builder.parquet_schema().columns();
    let int96 =
        leaves.iter().filter(|leaf| leaf.physical_type() == Type::INT96).map(|leaf| leaf.path().string());
    let int96: Vec<_> = int96.collect();
    let is_instant = names.iter().map(|name| int96.contains(name)).collect();
    let batches = builder.build().map_err(|cause| damaged(source, cause))?;
    let rows = Rows { source: source.clone(), batches, is_instant, columns: Vec::new(), next: 0, line: 0 };
    Ok((Header::new(Storage::Parquet, names), Box::new(rows)))
}

fn damaged(source: &Source, cause: impl Display) -> Error {
    source.whole().refuse(Problem::Parquet(cause.to_string()))
}

/// The fields of a struct are columns of their own, as in JSON.
fn names(prefix: &str, fields: &Fields) -> Vec<String> {
    let each = fields.iter().map(|field| match field.data_type() {
        DataType::Struct(inner) => names(&format!("{prefix}{}.", field.name()), inner),
        _ => vec![format!("{prefix}{}", field.name().trim())],
    });
    each.flatten().collect()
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
    /// For each column, whether it is INT96, in which Spark and Hive keep instants with no zone.
    is_instant: Vec<bool>,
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
                let columns = leaves(batch.columns()).into_iter().zip(&self.is_instant);
                columns.map(|(column, &is_instant)| texts(column, is_instant)).collect()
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

fn texts(column: &ArrayRef, is_instant: bool) -> Result<StringRecord, ArrowError> {
    let (mut cells, mut text) = (StringRecord::new(), String::new());
    let mut push = |cell: &dyn Display| {
        text.clear();
        write!(text, "{cell}")
            .map(|()| cells.push_field(&text))
            .map_err(|cause| ArrowError::CastError(cause.to_string()))
    };
    match column.data_type() {
        DataType::Timestamp(_, zone) if zone.is_some() || is_instant => {
            let millis = cast(column, &DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))?;
            let zone = zone.as_deref().and_then(own_zone);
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
