//! A table of text, however it was saved.

use std::path::Path;

use jiff::tz::TimeZone;

use super::cells::{Cells, Splitter};
use super::{Lines, Source};
use crate::names::key;
use crate::{Clock, DateOrder, Error, Place, Problem};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// A CSV file, read a row at a time.
///
/// It may have a byte-order mark, any line ends, commas, semicolons, tabs or bars between cells, a title
/// above the header, spaces around cells, empty or short rows and its header again further down, and it
/// may be gzipped.
pub struct Table {
    source: Source,
    lines: Lines,
    splitter: Splitter,
    header: Header,
}

struct Header {
    line: u64,
    separator: u8,
    names: Vec<String>,
}

/// One row of a [`Table`].
pub struct Row<'a> {
    cells: Cells<'a>,
    source: &'a Source,
    line: u64,
}

impl Table {
    /// Opens a table. Its header is the line near the top with the most names that `is_expected` knows.
    ///
    /// `is_expected` sees names in lower case with `_` between words: `Heat Temp (F)` as `heat_temp_f`.
    pub fn open(path: &Path, is_expected: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let source = Source::open(path)?;
        let head = source.lines()?.head()?;
        Self::from_head(source, &head, is_expected)
    }

    pub(crate) fn from_head(
        source: Source,
        head: &[String],
        is_expected: impl Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let header = find_header(&source, head, is_expected)?;
        let mut lines = source.lines()?;
        while lines.number() < header.line && lines.advance()? {}
        Ok(Self { source, lines, splitter: Splitter::new(header.separator), header })
    }

    /// The columns' names, as written.
    pub fn header(&self) -> &[String] {
        &self.header.names
    }

    /// The column with this name, whatever its letter case and punctuation. Two such are an error.
    pub fn column(&self, name: &str) -> Result<Option<usize>, Error> {
        let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.header().len()).filter(|&index| is_match(&self.header()[index])).collect()
        };
        let wanted = key(name);
        let mut found = matching(&|written| written == name);
        if found.is_empty() && !wanted.is_empty() {
            found = matching(&|written| key(written) == wanted);
        }
        match found[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            _ => Err(self.source.at(self.header.line).refuse(Problem::RepeatedColumn(name.to_owned()))),
        }
    }

    /// The column with the first of these names that the table has.
    pub fn any_column(&self, names: &[&str]) -> Result<Option<usize>, Error> {
        names.iter().find_map(|name| self.column(name).transpose()).transpose()
    }

    /// The error for a column that is needed and absent. It lists those that exist, then `advice`.
    pub fn missing_column(&self, name: &str, advice: &str) -> Error {
        let (name, found, advice) = (name.to_owned(), self.header.names.clone(), advice.to_owned());
        self.source.at(self.header.line).refuse(Problem::MissingColumn { name, found, advice })
    }

    /// A reader for this file's times.
    pub fn clock(&self, zone: TimeZone, order: DateOrder) -> Clock {
        Clock::new(self.source.clone(), zone, order)
    }

    /// The BLAKE3 hash of the file, in hex.
    pub fn hash(&self) -> Result<String, Error> {
        self.source.hash()
    }

    /// The file as a whole, for an error that has no line.
    pub fn place(&self) -> Place {
        self.source.whole()
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    /// The next row that holds anything.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        let Some(line) = self.advance()? else { return Ok(None) };
        let refuse = |problem| self.source.at(line).refuse(problem);
        let cells = self.splitter.cells().map_err(refuse)?;
        let columns = self.header.names.len();
        if (columns..cells.len()).any(|index| !cells.get(index).is_empty()) {
            return Err(refuse(Problem::ExtraCells { cells: cells.len(), columns }));
        }
        Ok(Some(Row { cells, source: &self.source, line }))
    }

    /// Splits the next row of data, and gives its first line.
    fn advance(&mut self) -> Result<Option<u64>, Error> {
        while self.lines.advance()? {
            if self.lines.bytes().is_empty() {
                continue;
            }
            let line = self.lines.number();
            let refuse = |problem| self.source.at(line).refuse(problem);
            let mut complete = self.splitter.start(self.lines.bytes()).map_err(refuse)?;
            while !complete {
                if !self.lines.advance()? {
                    return Err(refuse(Problem::OpenQuote));
                }
                complete = self.splitter.extend(self.lines.bytes()).map_err(refuse)?;
            }
            let (first, filled) = self.splitter.glance();
            let names = &self.header.names;
            let is_header = first == names[0].as_bytes()
                && self.splitter.cells().is_ok_and(|cells| cells.iter().eq(names.iter().map(String::as_str)));
            if filled && !is_header {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}

/// The line and separator that give the most expected names and then the most names; the first of equals.
fn find_header(
    source: &Source,
    head: &[String],
    is_expected: impl Fn(&str) -> bool,
) -> Result<Header, Error> {
    let mut splitters = SEPARATORS.map(|separator| (separator, Splitter::new(separator)));
    let mut best: Option<((usize, usize), Header)> = None;
    for (line, text) in (1..).zip(head).filter(|(_, text)| !text.trim().is_empty()) {
        for (separator, splitter) in &mut splitters {
            match splitter.start(text.as_bytes()) {
                Ok(true) => {}
                Err(Problem::WideRow) => return Err(source.at(line).refuse(Problem::WideRow)),
                _ => continue,
            }
            let Ok(cells) = splitter.cells() else { continue };
            let names = || cells.iter().filter(|name| name.contains(char::is_alphabetic));
            let mut expected: Vec<_> = names().map(key).filter(|key| is_expected(key)).collect();
            expected.sort_unstable();
            expected.dedup();
            let score = (expected.len(), names().count());
            if cells.len() > 0 && best.as_ref().is_none_or(|(best, _)| score > *best) {
                let names = cells.iter().map(str::to_owned).collect();
                best = Some((score, Header { line, separator: *separator, names }));
            }
        }
    }
    best.map(|(_, header)| header).ok_or_else(|| source.whole().refuse(Problem::NoRows))
}

impl<'a> Row<'a> {
    /// The cell in this column, trimmed; empty if the row is too short.
    pub fn get(&self, column: usize) -> &'a str {
        self.cells.get(column)
    }

    /// As [`get`](Self::get), and empty if there is no such column.
    pub fn optional(&self, column: Option<usize>) -> &'a str {
        column.map_or("", |column| self.get(column))
    }

    /// The line on which the row starts, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The file and line, for an error or a note.
    pub fn place(&self) -> Place {
        self.source.at(self.line)
    }
}

/// A table's times: in one column, or the date in one and the time of day in another.
pub(crate) struct TimeColumn {
    pub time: usize,
    pub date: Option<usize>,
    joined: String,
}

impl TimeColumn {
    pub const NAMES: &[&str] =
        &["time", "timestamp", "datetime", "date_time", "last_changed", "last_updated", "date"];

    pub fn new(table: &Table, time: usize) -> Result<Self, Error> {
        Ok(Self { time, date: table.column("date")?.filter(|&date| date != time), joined: String::new() })
    }

    pub fn text<'a>(&'a mut self, row: &Row<'a>) -> &'a str {
        let time = row.get(self.time);
        let Some(date) = self.date.filter(|_| time.bytes().take(3).any(|byte| byte == b':')) else {
            return time;
        };
        self.joined.clear();
        self.joined.extend([row.get(date), " ", time]);
        &self.joined
    }
}
