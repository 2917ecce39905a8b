//! A table with a reading on each row: our own event files, and Home Assistant's history.

use super::{FileFormat, Reader, Sink, TextRow, unread};
use crate::input::columns::{Columns, KeyColumns};
use crate::names::key;
use crate::table::Storage;
use crate::value::written_unit;
use crate::{Error, ReadOptions, Table};

pub(super) const SENSOR: &[&str] = &["sensor", "sensor_id", "entity_id", "device", "device_name"];
pub(super) const VALUE: &[&str] = &["value", "state", "event_value"];
pub(super) const LABEL: &[&str] = &["label"];
/// Which of a device's measurements the value is.
const ATTRIBUTE: &[&str] = &["attribute", "event_name"];
const UNIT: &[&str] = &["unit", "unit_of_measurement", "attributes_unit_of_measurement"];
const CLASS: &[&str] = &["device_class", "attributes_device_class"];

/// The class that a unit implies, where it implies one.
fn class_of(unit: &str) -> &'static str {
    match unit {
        "°C" | "°F" => "temperature",
        "lx" | "lux" => "illuminance",
        "W" | "kW" | "Wh" | "kWh" | "V" | "mV" | "dBm" | "ppm" | "hPa" => "other",
        _ => "",
    }
}

pub(super) fn is_column(name: &str) -> bool {
    [SENSOR, VALUE, LABEL].iter().any(|names| names.contains(&name))
}

pub(super) struct EventTable {
    table: Table,
    format: FileFormat,
    keys: KeyColumns,
    sensor: usize,
    attribute: Option<usize>,
    value: usize,
    unit: Option<usize>,
    class: Option<usize>,
    label: Option<usize>,
    /// Where Home Assistant puts a thermostat's room temperature.
    room_temperature: Option<usize>,
}

impl EventTable {
    pub fn new(table: Table, options: &ReadOptions) -> Result<Self, Error> {
        let columns = Columns { table: &table, options, is_aside: false };
        let require = |ours, usual| columns.find(ours, usual)?.ok_or_else(|| columns.missing(ours, ours));
        // Home Assistant repeats a name for each kind of entity that has it, thermostats first.
        let first = |wanted| {
            table.header().iter().position(|name| key(name).trim_start_matches("attributes_") == wanted)
        };
        let is_history = first("entity_id").is_some() && first("last_changed").is_some();
        Ok(Self {
            format: match table.storage() {
                _ if is_history => FileFormat::HomeAssistant,
                Storage::Csv(_) => FileFormat::EventCsv,
                Storage::Json => FileFormat::JsonLines,
                Storage::Parquet => FileFormat::Parquet,
            },
            keys: columns.keys(&[])?,
            sensor: require("sensor", SENSOR)?,
            attribute: columns.find("attribute", ATTRIBUTE)?,
            value: require("value", VALUE)?,
            unit: columns.usual(UNIT)?,
            class: columns.usual(CLASS)?,
            label: Columns {
                is_aside: columns.named(options.mapped("label").next().unwrap_or(""))?.is_none(),
                ..columns
            }
            .find("label", LABEL)?,
            room_temperature: first("current_temperature").filter(|_| is_history),
            table,
        })
    }
}

impl Reader for EventTable {
    fn format(&self) -> FileFormat {
        self.format
    }

    fn remark(&self) -> Option<String> {
        let read = [
            Some(self.sensor),
            self.attribute,
            Some(self.value),
            self.unit,
            self.class,
            self.label,
            self.room_temperature,
        ];
        unread(&self.table, self.keys.uses().map(|(column, _)| column).chain(read.into_iter().flatten()))
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        let mut joined = String::new();
        while let Some(row) = self.table.next_row()? {
            let event = TextRow {
                line: row.line(),
                owner: self.keys.owner(&row),
                time: self.keys.time.text(&row),
                sensor: row.get(self.sensor),
                value: row.get(self.value),
                unit: written_unit(row.optional(self.unit)),
                class: match row.optional(self.class) {
                    "" => class_of(row.optional(self.unit)),
                    class => class,
                },
                label: row.optional(self.label),
                ..TextRow::default()
            };
            joined.clear();
            match row.optional(self.attribute) {
                "" => sink(&event)?,
                attribute => {
                    joined.extend([event.sensor, " ", attribute]);
                    sink(&TextRow { sensor: &joined, ..event })?;
                }
            }
            let degrees = row.optional(self.room_temperature);
            if !degrees.is_empty() && event.sensor.starts_with("climate.") {
                joined.clear();
                joined.extend([event.sensor, ".current_temperature"]);
                sink(&TextRow { sensor: &joined, value: degrees, label: "", ..event })?;
            }
        }
        Ok(())
    }
}
