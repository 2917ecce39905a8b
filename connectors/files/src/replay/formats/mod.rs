//! The formats of a recording. Each is told by its content, and only cuts its file into rows of text.

mod casas;
mod event_table;
mod handoff;
mod state_table;
mod wide_table;

use std::fmt;

use serde::Serialize;

pub(super) use self::handoff::read_on_two_threads;
use crate::error::listed;
use crate::input::columns::{self, Columns};
use crate::input::{InputFile, Owner};
use crate::names::key;
use crate::table::Storage;
use crate::text::{Lines, Source};
use crate::{Error, ReplayOptions, Table, TemperatureUnit};

/// What `--column` can name.
pub(super) const MAPPABLE: &[&str] =
    &["time", "user", "sensor", "attribute", "value", "state", "reward", "label", "time_zone", "ignore"];

/// The format of a recording's file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileFormat {
    /// A table of time, user, sensor, value and label.
    EventCsv,
    /// The same, as JSON objects.
    JsonLines,
    /// The same, as Parquet.
    Parquet,
    /// A table with a column for each sensor.
    WideTable,
    /// A log from the CASAS project at Washington State University.
    Casas,
    /// The download of Home Assistant's history panel.
    HomeAssistant,
    /// The download of ecobee's web portal.
    Ecobee,
    /// A custom application's table of time, user, state and reward.
    StateTable,
}

impl fmt::Display for FileFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::EventCsv => "event CSV",
            Self::JsonLines => "JSON",
            Self::Parquet => "Parquet",
            Self::WideTable => "a table with a column for each sensor",
            Self::Casas => "a CASAS log",
            Self::HomeAssistant => "Home Assistant history",
            Self::Ecobee => "an ecobee report",
            Self::StateTable => "a table of states",
        })
    }
}

/// A reading, a label or both, as written and trimmed. What is absent is empty.
#[derive(Default)]
pub(super) struct TextRow<'a> {
    pub line: u64,
    pub time: &'a str,
    pub owner: Owner<'a>,
    pub sensor: &'a str,
    /// Whether `sensor` is two names with a space between them.
    pub has_two_names: bool,
    pub value: &'a str,
    /// The unit of a temperature, if the file states it.
    pub unit: Option<TemperatureUnit>,
    pub label: &'a str,
    /// What the file says that the sensor measures, as a `device_class` of Home Assistant.
    pub class: &'a str,
}

pub(super) type Sink<'a> = dyn FnMut(&TextRow<'_>) -> Result<(), Error> + 'a;

pub(super) trait Reader {
    fn format(&self) -> FileFormat;

    /// Anything that the user should know of how the file is read.
    fn remark(&self) -> Option<String>;

    /// Whether it has only labels, and does not say whose.
    fn is_diary(&self) -> bool {
        false
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error>;
}

pub(super) fn recognise(
    file: &InputFile,
    source: &Source,
    ReplayOptions { read: options, is_custom, .. }: &ReplayOptions,
) -> Result<Box<dyn Reader>, Error> {
    let is_known = |name: &str| {
        columns::is_expected(name, options)
            || event_table::is_column(name)
            || wide_table::is_ecobee_column(name)
    };
    let table = file.table(source, is_known)?;
    let has = |names| table.header().iter().any(|name| <[&str]>::contains(names, &&*key(name)));
    let is_mapped = |ours| options.mapped(ours).next().is_some();
    // `adaparl readings` prints a custom application's readings as an event file.
    if *is_custom && !(has(&["sensor"]) && has(&["value"])) {
        return Ok(Box::new(state_table::StateTable::new(table, options)?));
    }
    if matches!(table.storage(), Storage::Csv(_))
        && ![columns::TIME, event_table::SENSOR, event_table::VALUE].into_iter().any(has)
        && !is_mapped("time")
        && let Some(layout) = casas::Layout::of(&source.head()?)
    {
        return Ok(Box::new(casas::Casas(Lines::new(source)?, layout)));
    }
    let columns = Columns { table: &table, options, is_aside: false };
    let is_named = |ours| options.mapped(ours).any(|theirs| !matches!(columns.named(theirs), Ok(None)));
    let has_events =
        has(event_table::SENSOR) || has(event_table::VALUE) || is_named("sensor") || is_named("value");
    if has_events || is_mapped("sensor") && !has(event_table::LABEL) {
        return Ok(Box::new(event_table::EventTable::new(table, options)?));
    }
    Ok(Box::new(wide_table::WideTable::new(table, options)?))
}

/// The remark on a table's other columns.
fn unread(table: &Table, read: impl Iterator<Item = usize>) -> Option<String> {
    let mut names: Vec<&str> = table.header().iter().map(String::as_str).collect();
    read.for_each(|column| names[column] = "");
    names.retain(|name| !name.is_empty());
    (!names.is_empty())
        .then(|| format!("Columns of {} that are not read: {}.", table.place(), listed(&names)))
}
