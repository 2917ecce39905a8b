//! ecobee's report: a row for every five minutes of local time, and a column for each sensor.

use foldhash::HashSet;

use super::{FileFormat, Reader, Sink, TextRow};
use crate::names::key;
use crate::text::TimeColumn;
use crate::{Error, Table, TemperatureUnit};

pub(super) fn is_column(name: &str) -> bool {
    ["system_setting", "system_mode", "program_mode", "current_temp_f", "current_temp_c"].contains(&name)
}

pub(super) fn is_report(table: &Table) -> bool {
    table.header().iter().filter(|name| is_column(&key(name))).count() >= 2
}

struct SensorColumn {
    index: usize,
    sensor: String,
    unit: Option<TemperatureUnit>,
}

pub(super) struct Ecobee {
    table: Table,
    time: TimeColumn,
    columns: Vec<SensorColumn>,
}

impl Ecobee {
    pub fn new(table: Table) -> Result<Self, Error> {
        let missing = || table.missing_column("Time", "An ecobee report has the columns Date and Time");
        let time = TimeColumn::new(&table, table.any_column(TimeColumn::NAMES)?.ok_or_else(missing)?)?;
        let keys: HashSet<_> = table.header().iter().map(|name| key(name)).collect();
        let mut columns: Vec<_> = table
            .header()
            .iter()
            .enumerate()
            .filter_map(|(index, name)| sensor_column(index, name, &keys))
            .collect();
        // Readings of one instant then come in one order, however the columns were moved.
        columns.sort_by_cached_key(|column| key(&column.sensor));
        Ok(Self { table, time, columns })
    }
}

/// The air that the thermostat acts on, and all occupancy. Its programme is a plan, not what anyone did.
fn sensor_column(index: usize, name: &str, keys: &HashSet<String>) -> Option<SensorColumn> {
    let (sensor, unit) = match key(name).as_str() {
        "current_temp_f" => ("Current Temp".to_owned(), Some(TemperatureUnit::Fahrenheit)),
        "current_temp_c" => ("Current Temp".to_owned(), Some(TemperatureUnit::Celsius)),
        "current_humidity_rh" => ("Current Humidity".to_owned(), None),
        "thermostat_motion" => ("Thermostat Motion".to_owned(), None),
        // A room's sensor has `Bedroom (F)` for its temperature and `Bedroom2` for its occupancy.
        _ => {
            let room = name.strip_suffix('2')?.trim_end();
            let is_pair = ["F", "C"].iter().any(|unit| keys.contains(&key(&format!("{room} ({unit})"))));
            (is_pair.then(|| format!("{room} Occupancy"))?, None)
        }
    };
    Some(SensorColumn { index, sensor, unit })
}

impl Reader for Ecobee {
    fn format(&self) -> FileFormat {
        FileFormat::Ecobee
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        while let Some(row) = self.table.next_row()? {
            let (line, time) = (row.line(), self.time.text(&row));
            for SensorColumn { index, sensor, unit } in &self.columns {
                sink(&TextRow {
                    line,
                    time,
                    sensor,
                    value: row.get(*index),
                    unit: *unit,
                    ..TextRow::default()
                })?;
            }
        }
        Ok(())
    }
}
