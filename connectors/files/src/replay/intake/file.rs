//! Checks one file's rows, and then the file as a whole.

use std::collections::BTreeSet;

use adaparl_schemas::{Role, SmolStr, Value};
use foldhash::HashMap;

use super::Intake;
use crate::error::listed;
use crate::replay::events::{Entry, UNKNOWN};
use crate::replay::formats::TextRow;
use crate::replay::labels::Meaning;
use crate::replay::sensors::{LABELS, Sensor};
use crate::replay::thermometer::Thermometer;
use crate::text::Source;
use crate::time::Mark;
use crate::value::{degrees, is_blank, is_temperature, is_zone_name, renamed};
use crate::{Clock, Error, FileFacts, FileFormat, Problem, Tally, TemperatureUnit, Unusable, parse_reading};

/// Readings of one sensor that are unusable for one cause.
#[derive(Clone, Copy)]
struct Fault {
    cause: Unusable,
    channel: u32,
    count: u64,
    first_line: u64,
}

pub(super) struct FileIntake<'a, 'o> {
    intake: &'a mut Intake<'o>,
    source: Source,
    format: FileFormat,
    /// Of rows that name none.
    user: SmolStr,
    clock: Clock,
    /// By user and sensor.
    thermometers: HashMap<(u32, u32), Thermometer>,
    ignored: BTreeSet<u32>,
    usable: u64,
    unusable: u64,
    first_fault: Option<Fault>,
    has_labels: bool,
}

impl<'a, 'o> FileIntake<'a, 'o> {
    pub fn new(intake: &'a mut Intake<'o>, source: Source, format: FileFormat, user: SmolStr) -> Self {
        let clock = Clock::new(
            source.clone(),
            intake.options.read.time_zone.clone(),
            intake.options.read.input.date_order,
        );
        Self {
            intake,
            user,
            source,
            format,
            clock,
            thermometers: HashMap::default(),
            ignored: BTreeSet::new(),
            usable: 0,
            unusable: 0,
            first_fault: None,
            has_labels: false,
        }
    }

    pub fn take(&mut self, row: &TextRow<'_>) -> Result<(), Error> {
        let users = &mut self.intake.users;
        let user = users
            .number(row.owner, &self.user)
            .map_err(|problem| self.source.at(row.line).refuse(problem))?;
        let time =
            self.clock.read_for(&mut users.all[user as usize].zone, row.time, row.line, user as usize)?;
        let mark = Mark { time, file: users.files.len() - 1, line: row.line };
        if !is_blank(row.sensor) {
            self.take_reading(user, mark, row)?;
        } else if !is_blank(row.value) {
            self.count(Fault { cause: Unusable::NoSensor, channel: LABELS, count: 1, first_line: row.line });
        }
        if is_blank(row.label) { Ok(()) } else { self.take_label(user, mark, row.label) }
    }

    fn take_reading(&mut self, user: u32, mark: Mark, row: &TextRow<'_>) -> Result<(), Error> {
        let sensor = self.intake.sensors.get(row.sensor, row.has_two_names, row.class);
        let sensor @ Sensor { channel, role } =
            sensor.map_err(|problem| self.source.at(row.line).refuse(problem))?;
        if role == Role::Ignore {
            self.ignored.insert(channel);
            return Ok(());
        }
        let input = &self.intake.options.read.input;
        let unit = row.unit.unwrap_or(input.temperature_unit);
        if is_temperature(role)
            && unit == TemperatureUnit::Auto
            && let Some((value, None)) = degrees(row.value)
        {
            let new = || Thermometer::new(self.intake.sensors.branch(sensor), role, row.line, input);
            let thermometer = self.thermometers.entry((user, channel)).or_insert_with(new);
            thermometer.add(value, mark);
            return self.intake.sorter.push(user, mark.time, &Entry { channel: thermometer.channel, value });
        }
        let options = self.intake.options;
        let text = if options.is_custom { renamed(&options.labels, row.value) } else { row.value };
        match parse_reading((row.sensor, role), text, unit, &options.states, options.is_custom)
            .map(|value| self.encode(value))
        {
            Ok(value) => {
                self.usable += 1;
                if role.is_switch() || role == Role::Activity {
                    let first = self.intake.first_activity.entry(user).or_insert(mark.time);
                    *first = mark.time.min(*first);
                }
                if role == Role::Presence {
                    self.note_tracker(channel, value != 0.0, row);
                }
                self.intake.users.all[user as usize].span.add(mark);
                self.intake.sorter.push(user, mark.time, &Entry { channel, value })
            }
            Err(cause) => {
                self.count(Fault { cause, channel, count: 1, first_line: row.line });
                Ok(())
            }
        }
    }

    fn note_tracker(&mut self, channel: u32, is_home: bool, row: &TextRow<'_>) {
        // Home Assistant's own words are known, and all its others are zones.
        if is_home || row.sensor.starts_with("person.") || row.sensor.starts_with("device_tracker.") {
            self.intake.doubtful_trackers.insert(channel, None);
        } else if is_zone_name(row.value) {
            let doubt = || Some((self.source.at(row.line), row.value.to_owned()));
            self.intake.doubtful_trackers.entry(channel).or_insert_with(doubt);
        }
    }

    fn encode(&mut self, value: Value) -> f64 {
        let name = match value {
            Value::Switch(on) => return f64::from(on),
            Value::Number(number) => return number,
            Value::Name(name) => name,
        };
        let names = &mut self.intake.names;
        let index = names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        index as f64
    }

    fn take_label(&mut self, user: u32, mark: Mark, label: &str) -> Result<(), Error> {
        self.has_labels = true;
        let place = || self.source.at(mark.line);
        let meaning = self.intake.labels.meaning(label, self.format == FileFormat::Casas);
        let value = match meaning.map_err(|problem| place().refuse(problem))? {
            Meaning::State(index) => index as f64,
            Meaning::Unknown => UNKNOWN,
            Meaning::Unmapped => {
                let tally = self.intake.facts.unmapped_labels.entry(label.into());
                tally.or_insert_with(|| Tally { count: 0, first: place() }).count += 1;
                UNKNOWN
            }
        };
        self.intake.sorter.push(user, mark.time, &Entry { channel: LABELS, value })
    }

    fn count(&mut self, fault: Fault) {
        self.unusable += fault.count;
        if self.first_fault.is_none_or(|first| fault.first_line < first.first_line) {
            self.first_fault = Some(fault);
        }
        let place = || self.source.at(fault.first_line);
        let tally = self
            .intake
            .facts
            .unusable
            .entry(fault.cause)
            .or_insert_with(|| Tally { count: 0, first: place() });
        tally.count += fault.count;
        // Temperatures are judged last, and may lie above what was counted before them.
        if tally.first.line > Some(fault.first_line) && tally.first.path == place().path {
            tally.first = place();
        }
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.settle_units()?;
        self.check_usable()?;
        self.intake.facts.remarks.extend(self.clock.note());
        self.intake.facts.files.push(FileFacts {
            path: self.source.whole().to_string(),
            format: self.format,
            blake3: self.source.hash()?.to_string(),
            readings: self.usable,
        });
        Ok(())
    }

    fn settle_units(&mut self) -> Result<(), Error> {
        let mut thermometers: Vec<_> = self.thermometers.drain().collect();
        thermometers
            .sort_unstable_by_key(|(_, thermometer)| (thermometer.is_outdoors(), thermometer.channel));
        let mut indoors = HashMap::default();
        let mut in_fahrenheit = BTreeSet::new();
        for ((user, _), thermometer) in thermometers {
            let channel = thermometer.channel;
            let name = self.intake.sensors.name(channel).to_owned();
            let Some(outcome) = thermometer.settle(indoors.get(&user).copied()) else {
                return Err(self.source.at(thermometer.first_line).refuse(Problem::TemperatureUnit(name)));
            };
            if !thermometer.is_outdoors() && outcome.usable.rows() > 0 {
                indoors.entry(user).or_insert(outcome.unit);
            }
            if outcome.unit == TemperatureUnit::Fahrenheit {
                in_fahrenheit.insert(name);
            }
            self.intake.sensors.set_unit(channel, outcome.unit);
            self.intake.users.all[user as usize].span.merge(&outcome.usable);
            self.usable += outcome.usable.rows();
            if let Some((count, first_line)) = outcome.out_of_range {
                self.count(Fault { cause: Unusable::OutOfRange, channel, count, first_line });
            }
        }
        if !in_fahrenheit.is_empty() {
            let (file, names) = (self.source.whole(), listed(&Vec::from_iter(in_fahrenheit)));
            self.intake.facts.remarks.push(format!("Read as °F in {file}, as the values show: {names}."));
        }
        Ok(())
    }

    fn check_usable(&self) -> Result<(), Error> {
        let (unusable, readings) = (self.unusable, self.usable + self.unusable);
        let name = |channel| self.intake.sensors.name(channel).to_owned();
        let allowed = u64::from(self.intake.options.read.input.max_unusable_percent);
        if let Some(Fault { cause, channel, first_line, .. }) = self.first_fault
            && (unusable * 100 > readings * allowed || self.usable == 0)
        {
            let problem = Problem::MostlyUnusable { unusable, readings, sensor: name(channel), cause };
            return Err(self.source.at(first_line).refuse(problem));
        }
        let problem = match (self.usable, self.ignored.is_empty()) {
            (0, false) if !self.has_labels => {
                Problem::NoUsableSensor(self.ignored.iter().copied().map(name).collect())
            }
            (0, true) if !self.has_labels => Problem::NoRows,
            _ => return Ok(()),
        };
        Err(self.source.whole().refuse(problem))
    }
}
