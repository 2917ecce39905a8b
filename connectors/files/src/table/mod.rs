//! The one table reader: CSV, JSON and Parquet as named columns and rows of text.

mod delimited;
mod header;
mod json;
mod parquet;

use std::path::Path;

use csv::StringRecord;

pub(crate) use self::delimited::THERMOSTAT_COLUMN;
use self::header::Header;
use crate::names::key;
use crate::text::{Lines, Source};
use crate::{Error, Place, Problem};

/// How a table is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// With this separator.
    Csv(u8),
    Json,
    Parquet,
}

/// The rows of one kind of storage.
trait Records: Send {
    /// Fills `record` with a cell for each column, and gives its line. `None` at the end.
    fn next(&mut self, record: &mut StringRecord) -> Result<Option<u64>, Error>;

    /// Lets a row have one cell past the header.
    fn allow_marker(&mut self) {}
}

/// A table, read a row at a time. Its storage is told by its content.
pub struct Table {
    source: Source,
    header: Header,
    records: Box<dyn Records>,
    record: StringRecord,
    /// The cells of the last columns, which the file's path gives.
    constants: Vec<String>,
}

/// One row of a [`Table`].
pub struct Row<'a> {
    cells: &'a StringRecord,
    source: &'a Source,
    line: u64,
}

impl Table {
    /// Opens a table. A CSV file's header is the line near the top with the most names that `is_expected` knows.
    ///
    /// `is_expected` sees names in lower case with `_` between words: `Heat Temp (F)` as `heat_temp_f`.
    pub fn open(path: &Path, is_expected: impl Fn(&str) -> bool) -> Result<Self, Error> {
        Self::of(Source::open(path)?, is_expected)
    }

    pub(crate) fn of(source: Source, is_expected: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let (header, records) = if source.is_parquet() {
            parquet::open(&source)?
        } else {
            let head = source.head()?;
            if json::is_json(&head) {
                json::open(&source)?
            } else {
                delimited::open(&source, &head, is_expected)?
            }
        };
        Ok(Self { source, header, records, record: StringRecord::new(), constants: Vec::new() })
    }

    /// A text file's first lines, for a reader that knows a header of its own.
    pub fn first_lines(path: &Path) -> Result<Vec<String>, Error> {
        let source = Source::open(path)?;
        if source.is_parquet() { Ok(Vec::new()) } else { source.head() }
    }

    /// Opens a file with commas between its cells, whose first `lines` gave these names.
    pub fn below(path: &Path, lines: u64, names: Vec<String>) -> Result<Self, Error> {
        let (source, header) =
            (Source::open(path)?, Header { line: Some(lines), ..Header::new(Storage::Csv(b','), names) });
        let records = delimited::below(&source, b',', &header, None)?;
        Ok(Self { source, header, records, record: StringRecord::new(), constants: Vec::new() })
    }

    /// Lets rows have one cell past the header, as loggers add for a marker, and gives its column.
    pub fn allow_marker(&mut self) -> usize {
        self.records.allow_marker();
        self.header().len()
    }

    /// Adds a column that has one value, unless the table has it.
    pub(crate) fn add_constant(&mut self, name: &str, value: &str) {
        if !self.header().iter().any(|own| key(own) == key(name)) {
            self.header.names.push(name.to_owned());
            self.constants.push(value.to_owned());
        }
    }

    /// The columns' names, as written.
    pub fn header(&self) -> &[String] {
        &self.header.names
    }

    /// The column with this name, whatever its letter case and punctuation. Two such are an error.
    pub fn column(&self, name: &str) -> Result<Option<usize>, Error> {
        match self.header.matches(name)[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            _ => Err(self.header_place().refuse(Problem::RepeatedColumn(name.to_owned()))),
        }
    }

    /// The column with the first of these names that the table has.
    pub fn any_column(&self, names: &[&str]) -> Result<Option<usize>, Error> {
        names.iter().find_map(|name| self.column(name).transpose()).transpose()
    }

    /// The error for a column that is needed and absent. It lists those that exist, then `advice`.
    pub fn missing_column(&self, name: &str, advice: &str) -> Error {
        let (name, found, advice) = (name.to_owned(), self.header.names.clone(), advice.to_owned());
        self.header_place().refuse(Problem::MissingColumn { name, found, advice })
    }

    /// The file as a whole, for an error that has no line.
    pub fn place(&self) -> Place {
        self.source.whole()
    }

    fn header_place(&self) -> Place {
        Place { line: self.header.line, ..self.place() }
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn storage(&self) -> Storage {
        self.header.storage
    }

    /// The next row that holds anything.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        let Some(line) = self.records.next(&mut self.record)? else { return Ok(None) };
        self.record.extend(&self.constants);
        Ok(Some(Row { cells: &self.record, source: &self.source, line }))
    }
}

impl<'a> Row<'a> {
    /// The cell in this column, trimmed.
    pub fn get(&self, column: usize) -> &'a str {
        self.cells.get(column).map_or("", delimited::unpadded)
    }

    /// As [`get`](Self::get), and empty if there is no such column.
    pub fn optional(&self, column: Option<usize>) -> &'a str {
        column.map_or("", |column| self.get(column))
    }

    /// The line on which the row starts, counted from 1. In Parquet, the row's number.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The file and line, for an error or a note.
    pub fn place(&self) -> Place {
        self.source.at(self.line)
    }
}

/// The first thing that `find` finds in any file from the line `from` on. It is shown lines or cells.
pub(crate) fn look_ahead<T>(
    source: &Source,
    from: u64,
    find: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    let mut found = None;
    if source.is_parquet() || json::is_json(&source.head()?) {
        let mut table = Table::of(source.clone(), |_| false)?;
        while let Some(row) = found.is_none().then(|| table.next_row()).transpose()?.flatten() {
            found = row.cells.iter().find_map(&find);
        }
    } else {
        let mut lines = Lines::new(source)?;
        while found.is_none() && lines.advance()? {
            found = if lines.number() < from { None } else { find(lines.text()?) };
        }
    }
    Ok(found)
}
