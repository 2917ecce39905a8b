//! A table with a row for each instant and a column for each sensor, such as ecobee's report. A diary has none.

use foldhash::HashSet;

use super::event_table::LABEL;
use super::{FileFormat, Reader, Sink, TextRow, unread};
use crate::TemperatureUnit::{self, Celsius, Fahrenheit};
use crate::input::columns::{Columns, KeyColumns};
use crate::names::key;
use crate::value::written_unit;
use crate::{Error, ReadOptions, Table, parse_number};

/// Vendors' columns, the sensors that they are, and their units.
const SENSORS: &[(&str, &str, Option<TemperatureUnit>)] = &[
    // ecobee's portal
    ("current_temp_f", "Current Temp", Some(Fahrenheit)),
    ("current_temp_c", "Current Temp", Some(Celsius)),
    ("outdoor_temp_f", "Outdoor Temp", Some(Fahrenheit)),
    ("outdoor_temp_c", "Outdoor Temp", Some(Celsius)),
    ("current_humidity_rh", "Current Humidity", None),
    ("thermostat_motion", "Thermostat Motion", None),
    // ecobee's Donate Your Data
    ("t_ctrl", "Current Temp", None),
    ("t_out", "Outdoor Temp", None),
    ("rh_out", "Outdoor Humidity", None),
    // Nest's sensors.csv
    ("avg_temp", "avg(temp)", Some(Celsius)),
];

/// Nest's motion sensors, which give a level.
const LEVELS: &[&str] = &["max_pir", "max_nearpir"];

pub(super) fn is_ecobee_column(name: &str) -> bool {
    ["system_setting", "system_mode", "program_mode", "current_temp_f", "current_temp_c"].contains(&name)
}

struct SensorColumn {
    index: usize,
    sensor: String,
    unit: Option<TemperatureUnit>,
    is_level: bool,
}

pub(super) struct WideTable {
    table: Table,
    is_ecobee: bool,
    keys: KeyColumns,
    label: Option<usize>,
    sensors: Vec<SensorColumn>,
}

impl WideTable {
    pub fn new(table: Table, options: &ReadOptions) -> Result<Self, Error> {
        let columns = Columns { table: &table, options, is_aside: table.column("label")?.is_some() };
        let (keys, label) = (columns.keys(&[])?, columns.find("label", LABEL)?);
        let names: HashSet<_> = table.header().iter().map(|name| key(name)).collect();
        let is_ecobee = names.iter().filter(|name| is_ecobee_column(name)).count() >= 2;
        let is_other = |index: usize| {
            Some(index) == label
                || keys.uses().any(|(column, _)| column == index)
                || columns.is_ignored(index)
        };
        let own =
            table.header().iter().enumerate().filter(|(index, name)| !name.is_empty() && !is_other(*index));
        let mut sensors: Vec<_> =
            own.filter_map(|(index, name)| sensor_column(index, name, &names, is_ecobee)).collect();
        if sensors.is_empty() && label.is_none() {
            return Err(columns.missing("sensor", "sensor"));
        }
        // Readings of one instant then come in one order, however the columns were moved.
        sensors.sort_by_cached_key(|column| key(&column.sensor));
        Ok(Self { table, is_ecobee, keys, label, sensors })
    }
}

/// Of an ecobee: the air that it acts on, and all occupancy. Its programme is a plan, not what anyone did.
fn sensor_column(index: usize, name: &str, names: &HashSet<String>, is_ecobee: bool) -> Option<SensorColumn> {
    let plain = key(name);
    let (sensor, unit) = match SENSORS.iter().find(|(column, ..)| *column == plain) {
        Some(&(_, sensor, unit)) => (sensor.to_owned(), unit),
        // A room's sensor has `Bedroom (F)` for its temperature and `Bedroom2` for its occupancy.
        None if is_ecobee => {
            let room = name.strip_suffix('2')?.trim_end();
            let is_pair = ["F", "C"].iter().any(|unit| names.contains(&key(&format!("{room} ({unit})"))));
            (is_pair.then(|| format!("{room} Occupancy"))?, None)
        }
        None => (
            name.to_owned(),
            name.strip_suffix([')', ']']).and_then(|name| written_unit(name.rsplit(['(', '[']).next()?)),
        ),
    };
    Some(SensorColumn { index, sensor, unit, is_level: LEVELS.contains(&&*plain) })
}

impl Reader for WideTable {
    fn format(&self) -> FileFormat {
        match self.sensors.len() {
            _ if self.is_ecobee => FileFormat::Ecobee,
            0 => FileFormat::EventCsv,
            _ => FileFormat::WideTable,
        }
    }

    fn remark(&self) -> Option<String> {
        let read = self.sensors.iter().map(|sensor| sensor.index).chain(self.label);
        unread(&self.table, self.keys.uses().map(|(column, _)| column).chain(read))
    }

    fn is_diary(&self) -> bool {
        let may_be_sensor = |column: &SensorColumn| adaparl_schemas::Role::guess(&column.sensor).is_some();
        self.label.is_some()
            && self.keys.user.is_none()
            && self.sensors.len() < 3
            && !self.sensors.iter().any(may_be_sensor)
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        while let Some(row) = self.table.next_row()? {
            let owner = self.keys.owner(&row);
            let instant =
                TextRow { line: row.line(), owner, time: self.keys.time.text(&row), ..TextRow::default() };
            for SensorColumn { index, sensor, unit, is_level } in &self.sensors {
                let value = row.get(*index);
                let value = if *is_level && parse_number(value).is_some_and(|level| level > 0.0) {
                    "on"
                } else {
                    value
                };
                // In an ecobee's report a blank is an outage, and elsewhere only a sensor with no news.
                if self.is_ecobee || !value.is_empty() {
                    sink(&TextRow { sensor, value, unit: *unit, ..instant })?;
                }
            }
            sink(&TextRow { label: row.optional(self.label), ..instant })?;
        }
        Ok(())
    }
}
