//! A table with a reading on each row: our own event CSV, and Home Assistant's history.

use super::{FileFormat, Reader, Sink, TextRow};
use crate::error::listed;
use crate::names::key;
use crate::text::TimeColumn;
use crate::{Error, Table};

pub(super) const USER: &[&str] = &["user", "user_id"];
pub(super) const SENSOR: &[&str] = &["sensor", "sensor_id", "entity_id"];
pub(super) const VALUE: &[&str] = &["value", "state"];
pub(super) const LABEL: &[&str] = &["label"];

const ADVICE: &str = "An event file starts with a header: time, sensor, value and, if wanted, user and label";

pub(super) fn is_column(name: &str) -> bool {
    [TimeColumn::NAMES, USER, SENSOR, VALUE, LABEL].iter().any(|names| names.contains(&name))
}

pub(super) fn has_header(table: &Table) -> bool {
    table.header().iter().any(|name| is_column(&key(name)))
}

pub(super) struct EventTable {
    table: Table,
    format: FileFormat,
    time: TimeColumn,
    user: Option<usize>,
    sensor: Option<usize>,
    value: Option<usize>,
    label: Option<usize>,
    /// Where Home Assistant puts a thermostat's room temperature.
    room_temperature: Option<usize>,
}

impl EventTable {
    pub fn new(table: Table) -> Result<Self, Error> {
        let time =
            table.any_column(TimeColumn::NAMES)?.ok_or_else(|| table.missing_column("time", ADVICE))?;
        let (sensor, value, label) =
            (table.any_column(SENSOR)?, table.any_column(VALUE)?, table.any_column(LABEL)?);
        match (sensor, value, label) {
            (Some(_), Some(_), _) | (None, None, Some(_)) => {}
            (None, ..) => return Err(table.missing_column("sensor", ADVICE)),
            (Some(_), None, _) => return Err(table.missing_column("value", ADVICE)),
        }
        // Home Assistant repeats a name for each kind of entity that has it, thermostats first.
        let first = |wanted: &str| table.header().iter().position(|name| key(name) == wanted);
        let is_history = first("entity_id").is_some() && first("last_changed").is_some();
        Ok(Self {
            format: if is_history { FileFormat::HomeAssistant } else { FileFormat::EventCsv },
            time: TimeColumn::new(&table, time)?,
            user: table.any_column(USER)?,
            room_temperature: first("current_temperature").filter(|_| is_history),
            sensor,
            value,
            label,
            table,
        })
    }
}

impl Reader for EventTable {
    fn format(&self) -> FileFormat {
        self.format
    }

    fn remark(&self) -> Option<String> {
        let read = [Some(self.time.time), self.time.date, self.user, self.sensor, self.value, self.label];
        let columns = self.table.header().iter().enumerate();
        let unread = columns.filter(|(index, name)| !name.is_empty() && !read.contains(&Some(*index)));
        let unread: Vec<_> = unread.map(|(_, name)| name).collect();
        (self.format == FileFormat::EventCsv && !unread.is_empty())
            .then(|| format!("Columns of {} that are not read: {}.", self.table.place(), listed(&unread)))
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        let mut attribute = String::new();
        while let Some(row) = self.table.next_row()? {
            let event = TextRow {
                line: row.line(),
                time: self.time.text(&row),
                user: row.optional(self.user),
                sensor: row.optional(self.sensor),
                value: row.optional(self.value),
                label: row.optional(self.label),
                ..TextRow::default()
            };
            sink(&event)?;
            let degrees = row.optional(self.room_temperature);
            if !degrees.is_empty() && event.sensor.starts_with("climate.") {
                attribute.clear();
                attribute.extend([event.sensor, ".current_temperature"]);
                sink(&TextRow { sensor: &attribute, value: degrees, label: "", ..event })?;
            }
        }
        Ok(())
    }
}
