//! Any Parquet table, by column name: for logs that other tools wrote or rewrote, and for scores.

use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::{ArrowWriter, ProjectionMask};

use crate::{Error, Footer, WindowFile};

impl WindowFile {
    /// The names of the columns.
    pub fn columns(&self) -> Vec<String> {
        self.metadata.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The rows of those of the named columns that the file has, about a thousand at a time.
    pub fn select(self, names: &[&str]) -> Result<Batches, Error> {
        let columns = self.columns().into_iter().enumerate();
        let wanted = columns.filter(|(_, name)| names.contains(&name.as_str())).map(|(index, _)| index);
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), wanted);
        let file: Arc<str> = self.name.as_str().into();
        Ok(Box::new(self.read(mask, move |rows| Ok(Batch { file: file.clone(), rows: rows.clone() }))?))
    }
}

/// What [`WindowFile::select`] yields.
pub type Batches = Box<dyn Iterator<Item = Result<Batch, Error>> + Send>;

/// Some rows of a table. A column that is not there reads as all empty.
pub struct Batch {
    file: Arc<str>,
    rows: RecordBatch,
}

/// A column as text.
pub struct Texts(StringArray);

impl Texts {
    /// The text in a row, unless the cell is empty.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&str> {
        (row < self.0.len() && self.0.is_valid(row))
            .then(|| self.0.value(row))
            .filter(|text| !text.is_empty())
    }
}

impl Batch {
    /// How many rows it holds.
    pub fn row_count(&self) -> usize {
        self.rows.num_rows()
    }

    /// A column of any plain type, as text.
    pub fn texts(&self, name: &str) -> Result<Texts, Error> {
        match self.rows.column_by_name(name) {
            Some(column) => Ok(Texts(self.cast(name, column, &DataType::Utf8)?.as_string().clone())),
            None => Ok(Texts(StringArray::new_null(0))),
        }
    }

    /// A column's finite numbers; `None` if it holds neither numbers nor booleans.
    pub fn numbers(&self, name: &str) -> Result<Option<Vec<Option<f64>>>, Error> {
        let Some(column) = self.rows.column_by_name(name) else {
            return Ok(Some(vec![None; self.row_count()]));
        };
        if !column.data_type().is_numeric() && *column.data_type() != DataType::Boolean {
            return Ok(None);
        }
        let numbers = self.cast(name, column, &DataType::Float64)?;
        Ok(Some(numbers.as_primitive::<Float64Type>().iter().map(|n| n.filter(|n| n.is_finite())).collect()))
    }

    /// A column's instants in Unix milliseconds; `None` unless it holds timestamps with a zone.
    pub fn instants(&self, name: &str) -> Result<Option<Vec<Option<i64>>>, Error> {
        let Some(column) = self.rows.column_by_name(name) else { return Ok(None) };
        let DataType::Timestamp(_, Some(zone)) = column.data_type() else { return Ok(None) };
        let millis =
            self.cast(name, column, &DataType::Timestamp(TimeUnit::Millisecond, Some(zone.clone())))?;
        Ok(Some(self.cast(name, &millis, &DataType::Int64)?.as_primitive::<Int64Type>().iter().collect()))
    }

    fn cast(&self, name: &str, column: &ArrayRef, to: &DataType) -> Result<ArrayRef, Error> {
        arrow_cast::cast(column, to)
            .map_err(|cause| Error::content(&self.file, format!("column `{name}` cannot be read: {cause}")))
    }
}

/// One column's values, for [`write_table`].
pub enum Column {
    /// Strings.
    Text(Vec<Option<String>>),
    /// 64-bit integers.
    Integer(Vec<Option<i64>>),
    /// Doubles.
    Number(Vec<Option<f64>>),
}

/// Writes `rows` as a Parquet table. `columns` turns any slice of them into the same named columns. It is given
/// about a thousand rows at a time, so a row may be a mere pointer to values that would not all fit in memory.
pub fn write_table<R, E: From<Error>>(
    sink: impl Write + Send,
    rows: &[R],
    columns: impl Fn(&[R]) -> Result<Vec<(&'static str, Column)>, E>,
) -> Result<(), E> {
    let batch = |rows| {
        let arrays = columns(rows)?.into_iter().map(|(name, column)| {
            let array: ArrayRef = match column {
                Column::Text(values) => Arc::new(StringArray::from(values)),
                Column::Integer(values) => Arc::new(Int64Array::from(values)),
                Column::Number(values) => Arc::new(Float64Array::from(values)),
            };
            (name, array, true)
        });
        Ok::<_, E>(crate::row::batch_of(arrays.collect()))
    };
    let options = crate::writer::options(&Footer::new());
    let mut writer =
        ArrowWriter::try_new_with_options(sink, batch(&[])?.schema(), options).map_err(Error::from)?;
    for rows in rows.chunks(crate::writer::BATCH_ROWS) {
        writer.write(&batch(rows)?).map_err(Error::from)?;
    }
    writer.close().map_err(Error::from)?;
    Ok(())
}
