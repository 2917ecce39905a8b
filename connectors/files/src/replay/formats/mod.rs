//! The formats of a recording. Each is told by its content, and only cuts its file into rows of text.

mod casas;
mod ecobee;
mod event_table;
mod json_lines;
mod relay;

use std::fmt;

use serde::Serialize;

pub(super) use self::relay::relay;
use crate::text::Source;
use crate::{Error, Table, TemperatureUnit};

/// The format of a recording's file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileFormat {
    /// A table of time, user, sensor, value and label.
    EventCsv,
    /// The same, as a JSON object on each line.
    JsonLines,
    /// A log from the CASAS project at Washington State University.
    Casas,
    /// The download of Home Assistant's history panel.
    HomeAssistant,
    /// The download of ecobee's web portal.
    Ecobee,
}

impl fmt::Display for FileFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::EventCsv => "event CSV",
            Self::JsonLines => "JSON Lines",
            Self::Casas => "a CASAS log",
            Self::HomeAssistant => "Home Assistant history",
            Self::Ecobee => "an ecobee report",
        })
    }
}

/// A reading, a label or both, as written and trimmed. What is absent is empty.
#[derive(Default)]
pub(super) struct TextRow<'a> {
    pub line: u64,
    pub time: &'a str,
    pub user: &'a str,
    pub sensor: &'a str,
    /// Whether `sensor` is two names with a space between them.
    pub has_two_names: bool,
    pub value: &'a str,
    /// The unit of a temperature, if the file states it.
    pub unit: Option<TemperatureUnit>,
    pub label: &'a str,
}

pub(super) type Sink<'a> = dyn FnMut(&TextRow<'_>) -> Result<(), Error> + 'a;

pub(super) trait Reader {
    fn format(&self) -> FileFormat;

    /// Anything that the user should know of how the file is read.
    fn remark(&self) -> Option<String> {
        None
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error>;
}

pub(super) fn recognise(source: &Source) -> Result<Box<dyn Reader>, Error> {
    let head = source.lines()?.head()?;
    if json_lines::is_json(&head) {
        return Ok(Box::new(json_lines::JsonLines(source.lines()?)));
    }
    let is_expected = |name: &str| event_table::is_column(name) || ecobee::is_column(name);
    let table = Table::from_head(source.clone(), &head, is_expected)?;
    if ecobee::is_report(&table) {
        return Ok(Box::new(ecobee::Ecobee::new(table)?));
    }

    match casas::Layout::of(&head) {
        Some(layout) if !event_table::has_header(&table) => {
            Ok(Box::new(casas::Casas(source.lines()?, layout)))
        }
        _ => Ok(Box::new(event_table::EventTable::new(table)?)),
    }
}
