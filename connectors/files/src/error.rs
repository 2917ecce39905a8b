//! What went wrong, and where.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use serde::{Serialize, Serializer};

use crate::Unusable;
use crate::limits::{
    MAX_COLUMNS, MAX_GZIP_RATIO, MAX_LINE_BYTES, MAX_MISSING_HOURS, SPAN_ALLOWANCE_DAYS, SPAN_DAYS_PER_ROW,
};

/// Why a file could not be read. The message is complete: it has no source to print.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file, or the way it was named, is at fault.
    #[error("{place}: {problem}")]
    Input {
        /// Where.
        place: Place,
        /// What is wrong there.
        problem: Box<Problem>,
    },
    /// The machine failed while it read a file.
    #[error("{place}: reading failed: {cause}")]
    Read {
        /// The file.
        place: Place,
        /// What the system said.
        cause: io::Error,
    },
    /// The machine failed to keep rows in a temporary file.
    #[error("a temporary file in {} failed: {}; set TMPDIR to a folder with room", std::env::temp_dir().display(), .0)]
    Temporary(io::Error),
}

impl Error {
    /// Whether the input is at fault (exit status 2), and not the machine (exit status 1).
    pub fn is_bad_input(&self) -> bool {
        self.problem().is_some()
    }

    pub(crate) fn problem(&self) -> Option<&Problem> {
        if let Self::Input { problem, .. } = self { Some(problem) } else { None }
    }
}

/// A file, and perhaps a line in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file, as it was named.
    pub path: Arc<Path>,
    /// Counted from 1.
    pub line: Option<u64>,
    /// Whether `line` is the number of a row, in a file that has no lines.
    pub(crate) counts_rows: bool,
}

impl Place {
    /// A file as a whole.
    pub fn of(path: &Path) -> Self {
        Self { path: path.into(), line: None, counts_rows: false }
    }

    /// A line of the same file.
    pub fn at(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Sorts a failure to read into the input's fault and the machine's.
    pub(crate) fn failed(self, cause: io::Error) -> Error {
        use io::ErrorKind::*;
        match cause.downcast::<Problem>() {
            Ok(problem) => self.refuse(problem),
            Err(cause) => match cause.kind() {
                NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename
                | InvalidInput | InvalidData | UnexpectedEof => self.refuse(Problem::Unreadable(cause)),
                _ => Error::Read { place: self, cause },
            },
        }
    }

    /// The error of bad input here.
    pub fn refuse(self, problem: Problem) -> Error {
        Error::Input { place: self, problem: Box::new(problem) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.path.display())?;
        let unit = if self.counts_rows { "row" } else { "line" };
        self.line.map_or(Ok(()), |line| write!(out, ", {unit} {line}"))
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How often something was met, and where first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// How often.
    pub count: u64,
    /// Where first.
    pub first: Place,
}

impl Tally {
    pub(crate) fn note(tally: &mut Option<Self>, place: impl FnOnce() -> Place) {
        tally.get_or_insert_with(|| Self { count: 0, first: place() }).count += 1;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (first at {})", self.count, self.first)
    }
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file has no rows of data")]
    NoRows,
    #[error("this is {kind}, which is not read. {advice}")]
    NotATable { kind: &'static str, advice: &'static str },
    #[error(
        "these are Kafka messages in a tool's wrapping. Export the bare values, one on each line: \
         `kcat -C -e -t TOPIC` without -J, or the console consumer without its print.* properties"
    )]
    KafkaDump,
    #[error("not a whole Parquet file: {0}")]
    Parquet(String),
    #[error("the folder holds no table")]
    EmptyFolder,
    #[error("the text is not UTF-8; save the file with that encoding")]
    NotUtf8,
    #[error("the line is longer than the limit of {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error("the file unpacks to over {MAX_GZIP_RATIO} times its size; if that is right, unpack it first")]
    GzipBomb,
    #[error("more than the limit of {limit} {what}")]
    TooMany { what: &'static str, limit: usize },
    #[error("the name {} is longer than the limit of {} bytes", Quoted(.0), adaparl_schemas::MAX_NAME_BYTES)]
    LongName(String),

    #[error("a quote opens in this row and does not close")]
    OpenQuote,
    #[error("the row has more than the limit of {MAX_COLUMNS} columns")]
    WideRow,
    #[error("the row has {cells} cells and the header {columns}; quote a cell that holds the separator")]
    ExtraCells { cells: usize, columns: usize },
    #[error("no column {}; the header has {}. {advice}", Quoted(.name), listed(.found))]
    MissingColumn { name: String, found: Vec<String>, advice: String },
    #[error("two columns are called {}; rename one, or give its position to --column, counting from 1", Quoted(.0))]
    RepeatedColumn(String),
    #[error("--column takes {} before the `=`, not {}", .known.join(", "), Quoted(.name))]
    UnknownMapping { name: String, known: &'static [&'static str] },
    #[error("--column {0} is given twice, and takes one column")]
    RepeatedMapping(String),
    #[error(
        "no row has a value for {}; the columns and metrics are {}. Name the right one with --column {ours}=NAME{}",
        Quoted(.name), listed(.found), if *.ours == "state" { ", or give a file of states with --truth" } else { "" }
    )]
    NoSeries { ours: &'static str, name: String, found: Vec<String> },
    #[error("rows stand above this header; if files with different headers were joined, give them apart")]
    RowsAboveHeader,
    #[error("the file has the states of one user, and does not say whose. Add a column `user`, or name the file as one of {}", listed(.0))]
    WhoseStates(Vec<String>),
    #[error("the column {} is in {} here, and in {} above; convert it to one unit", Quoted(.column), Quoted(.unit), Quoted(.other))]
    TwoUnits { column: String, unit: String, other: String },
    #[error("the interval ends before it starts")]
    Backwards,
    #[error("not JSON with an object for each row: {0}")]
    Json(String),
    #[error("the rows stand in the array {}, and not by themselves. Take them out with `jq -c '.[{}][]' FILE`", Quoted(.0), Quoted(.0))]
    RowsInAnArray(String),

    #[error("the row has no time; give it one, or remove it")]
    NoTime,
    #[error("cannot read the time {}: {cause}", Quoted(.text))]
    Time { text: String, cause: TimeError },
    #[error("the time has no offset, and later times of the same user have one; set time_zone")]
    NoOffset,
    #[error("{} is no IANA zone such as Europe/Berlin; correct it, or add --column ignore=NAME for its column", Quoted(.0))]
    Zone(String),
    #[error(
        "{rows} rows span {days} days, all users together. The limit is {SPAN_ALLOWANCE_DAYS} days and \
         {SPAN_DAYS_PER_ROW} for each row: check the dates"
    )]
    Sparse { rows: u64, days: u64 },
    #[error(
        "the time {time} lies {days} days from the rest of the recording of {} ({neighbour}). \
         Correct the date or, if the gap is real, raise input.max_gap_days",
        Quoted(.user)
    )]
    Gap { user: String, time: jiff::Timestamp, days: i64, neighbour: Place },
    #[error(
        "the values of {} do not show whether they are in °C or °F; set input.temperature_unit to C or F",
        Quoted(.0)
    )]
    TemperatureUnit(String),
    #[error(
        "{unusable} of the file's {readings} readings are unusable, first here, from {}: {cause}. \
         Correct the values, name their state under [labels] or their sensor's role under [sensors], or raise input.max_unusable_percent",
        Quoted(.sensor)
    )]
    MostlyUnusable { unusable: u64, readings: u64, sensor: String, cause: Unusable },
    #[error(
        "no usable sensor: nothing here tells what a person does. Sensors found: {}. \
         Give them roles under [sensors] in the config, such as \"M*\" = \"other\"",
        listed(.0)
    )]
    NoUsableSensor(Vec<String>),
    #[error(
        "the tracker {} is never at home, so {} may not mean away. Write home and not_home, or ignore it under [sensors]",
        Quoted(.sensor), Quoted(.word)
    )]
    NeverHome { sensor: String, word: String },
    #[error("[labels] maps {} to {}, which is none of {} or \"unknown\"", Quoted(.label), Quoted(.state), listed(.states))]
    UnknownState { label: String, state: String, states: Vec<String> },

    #[error("not an EPW weather file, which starts with LOCATION and has a DATA PERIODS line")]
    NotEpw,
    #[error("cannot read the {field} {}", Quoted(.text))]
    Field { field: &'static str, text: String },
    #[error(
        "no temperature for {hours} hours from {from}; at most {MAX_MISSING_HOURS} in a row are filled in"
    )]
    MissingWeather { hours: usize, from: String },

    /// For readers that other crates build on [`Table`](crate::Table).
    #[error("{0}")]
    Other(String),
}

/// Why a text is no time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum TimeError {
    #[error("expected a real date and time such as 2026-01-05T06:58:12Z or 2026-01-05 06:58, or Unix time")]
    Spelling,
    #[error("there is no such date")]
    Impossible,
    #[error("the year is not from 1970 to 2999")]
    Year,
    #[error("it may be day first or month first; set input.date_order to day_first or month_first")]
    DateOrder,
    #[error("its day and month are not in the order of input.date_order, or of the file's other dates")]
    OtherOrder,
    #[error("the number is not Unix time; in a spreadsheet, format the column as a date and time")]
    Number,
    #[error("the number may be Unix time, or a date with two digits for its year; write the year in full")]
    ShortYear,
    #[error(
        "a zone's abbreviation has several meanings; set time_zone to the zone that uses it on that date"
    )]
    Abbreviation,
}

/// A file's own text in a message: escaped, and cut short.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(80) {
            Some((cut, _)) => write!(out, "{:?}...", &self.0[..cut]),
            None => write!(out, "{:?}", self.0),
        }
    }
}

/// The first few of `names`, quoted, and how many more there are.
pub(crate) fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| Quoted(name.as_ref()).to_string()).collect();
    match names.len() {
        0 => "none".to_owned(),
        1..=SHOWN => shown.join(", "),
        all => format!("{} and {} more", shown.join(", "), all - SHOWN),
    }
}
