//! What went wrong, and where.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use serde::{Serialize, Serializer};

use crate::limits::{MAX_COLUMNS, MAX_GZIP_RATIO, MAX_LINE_BYTES, MAX_MISSING_HOURS};
use crate::{TimeError, Unusable};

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
        matches!(self, Self::Input { .. })
    }
}

/// A file, and perhaps a line in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file, as it was named.
    pub path: Arc<Path>,
    /// Counted from 1.
    pub line: Option<u64>,
}

impl Place {
    /// The error of bad input here.
    pub fn refuse(self, problem: Problem) -> Error {
        Error::Input { place: self, problem: Box::new(problem) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.path.display())?;
        self.line.map_or(Ok(()), |line| write!(out, ", line {line}"))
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
    #[error("this is {0}, not a text file such as CSV")]
    NotText(&'static str),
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
    #[error("two columns are called {}; rename or remove one", Quoted(.0))]
    RepeatedColumn(String),
    #[error("--column takes time, action, state or user before the `=`, not {}", Quoted(.0))]
    UnknownMapping(String),
    #[error("not JSON Lines, which has one object on each line: {0}")]
    Json(String),

    #[error("the row has no time; give it one, or remove it")]
    NoTime,
    #[error("cannot read the time {}: {cause}", Quoted(.text))]
    Time { text: String, cause: TimeError },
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
         Give that sensor another role under [sensors], or raise input.max_unusable_percent",
        Quoted(.sensor)
    )]
    MostlyUnusable { unusable: u64, readings: u64, sensor: String, cause: Unusable },
    #[error(
        "no usable sensor: nothing here tells what a person does. Sensors found: {}. \
         Give them roles under [sensors] in the config, such as \"M*\" = \"other\"",
        listed(.0)
    )]
    NoUsableSensor(Vec<String>),
    #[error("[labels] maps {} to {}, which is none of {} or \"unknown\"", Quoted(.label), Quoted(.state), listed(.states))]
    UnknownState { label: String, state: String, states: Vec<String> },
    #[error("no row has both an action and a state")]
    NoUsableRow,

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
