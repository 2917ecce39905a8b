//! Gathers the files of a recording into one sorter.

mod file;

use std::collections::BTreeMap;
use std::sync::Arc;

use adaparl_schemas::SmolStr;
use file::FileIntake;
use foldhash::HashMap;

use super::events::{Contents, Entry};
use super::formats::{self, Reader};
use super::labels::Labels;
use super::sensors::Sensors;
use super::{Facts, Recording, ReplayOptions, UserSpan};
use crate::input::{InputFile, Users, columns};
use crate::sort::Sorter;
use crate::text::Source;
use crate::{Error, Place, Problem};

/// Steps that begin this long before anything tells what a person does would have made-up states.
const LEAD_MILLIS: i64 = 86_400_000;

pub(super) struct Intake<'a> {
    options: &'a ReplayOptions,
    users: Users<'a>,
    sensors: Sensors<'a>,
    labels: Labels,
    /// The states, and then any other names that readings carry.
    names: Vec<SmolStr>,
    sorter: Sorter<Entry>,
    facts: Facts,
    /// For each user, the first reading that tells what a person does, as a temperature does not.
    first_activity: HashMap<u32, i64>,
    /// For each tracker that has never been at home, its first unknown word.
    doubtful_trackers: BTreeMap<u32, Option<(Place, String)>>,
}

impl<'a> Intake<'a> {
    pub fn new(options: &'a ReplayOptions) -> Result<Self, Error> {
        columns::check(&options.read, formats::MAPPABLE, &["ignore"])?;
        Ok(Self {
            options,
            users: Users::new(&options.read),
            sensors: Sensors::new(&options.sensors),
            labels: Labels::new(options)
                .map_err(|problem| Place::of("the config".as_ref()).refuse(problem))?,
            names: options.states.iter().map(SmolStr::new).collect(),
            sorter: Sorter::new()?,
            facts: Facts::default(),
            first_activity: HashMap::default(),
            doubtful_trackers: BTreeMap::new(),
        })
    }

    /// Diaries come last, when it is known whose they can be.
    pub fn read(&mut self, files: &[InputFile]) -> Result<(), Error> {
        let (mut diaries, recognise) =
            (Vec::new(), |file, source: &Source| formats::recognise(file, source, self.options));
        for file in files {
            let source = file.source()?;
            let outcome =
                recognise(file, &source).and_then(|reader| match reader.is_diary() && files.len() > 1 {
                    true => {
                        diaries.push((file, source));
                        Ok(())
                    }
                    false => self.read_file(source, reader, file.user.clone()),
                });
            outcome.or_else(|error| if file.is_empty_part(&error) { Ok(()) } else { Err(error) })?;
        }
        for (file, source) in diaries {
            let has_readings = self.users.all.iter().any(|user| user.span.rows() > 0);
            let user = if has_readings { self.users.beside(&file.user) } else { Ok(file.user.clone()) };
            let user = user.map_err(|problem| source.whole().refuse(problem))?;
            self.read_file(source.clone(), recognise(file, &source)?, user)?;
        }
        match files.first() {
            Some(file) if self.facts.files.is_empty() => Err(Place::of(&file.path).refuse(Problem::NoRows)),
            _ => Ok(()),
        }
    }

    fn read_file(&mut self, source: Source, mut reader: Box<dyn Reader>, user: SmolStr) -> Result<(), Error> {
        self.users.files.push(source.whole());
        self.facts.remarks.extend(reader.remark());
        let mut file = FileIntake::new(self, source, reader.format(), user);
        formats::read_on_two_threads(reader.as_mut(), |row| file.take(row))?;
        file.finish()
    }

    pub fn finish(mut self) -> Result<Recording, Error> {
        if let Some((channel, (place, word))) =
            self.doubtful_trackers.into_iter().find_map(|(channel, doubt)| Some((channel, doubt?)))
        {
            return Err(
                place.refuse(Problem::NeverHome { sensor: self.sensors.name(channel).to_owned(), word })
            );
        }
        let channels;
        (channels, self.facts.sensors) = self.sensors.finish();
        if let Some(file) = self.users.files.first().filter(|_| self.first_activity.is_empty()) {
            let names = self.facts.sensors.iter().map(|sensor| sensor.name.to_string()).collect();
            return Err(file.clone().refuse(Problem::NoUsableSensor(names)));
        }
        let (mut users, mut days_left_out) = (Vec::new(), 0);
        for (number, user) in (0..).zip(self.users.settle(&mut self.facts.clocks)?) {
            let time_zone = user.zone.and_then(|zone| zone.iana_name().map(SmolStr::new));
            let Some(((earliest, last), &activity)) = user.ends.zip(self.first_activity.get(&number)) else {
                self.facts.users_without_readings.push(user.id);
                continue;
            };
            let first = if activity - earliest > LEAD_MILLIS { activity } else { earliest };
            days_left_out += (first - earliest) / LEAD_MILLIS;
            users.push((UserSpan { id: user.id, first, last, time_zone }, number));
        }
        if days_left_out > 0 {
            let remark =
                format!("Days left out, before any sensor tells what a person does: {days_left_out}.");
            self.facts.remarks.insert(0, remark);
        }
        users.sort_unstable_by(|(one, _), (other, _)| one.id.cmp(&other.id));
        let (users, numbers) = users.into_iter().unzip();
        let contents = Arc::new(Contents { entries: self.sorter.finish()?, channels, names: self.names });
        Ok(Recording { users, numbers, contents, facts: self.facts })
    }
}
