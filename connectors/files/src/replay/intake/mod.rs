//! Gathers the files of a recording into one sorter.

mod file;

use std::path::Path;
use std::sync::Arc;

use adaparl_schemas::SmolStr;
use file::FileIntake;

use super::events::{Contents, Entry};
use super::labels::Labels;
use super::sensors::Sensors;
use super::{Facts, Recording, ReplayOptions, UserSpan, formats};
use crate::limits::MAX_USERS;
use crate::names::Names;
use crate::sort::Sorter;
use crate::text::Source;
use crate::time::Span;
use crate::{Error, Place, Problem};

struct User {
    id: SmolStr,
    readings: Span,
}

pub(super) struct Intake<'a> {
    options: &'a ReplayOptions,
    sources: Vec<Source>,
    user_numbers: Names<u32>,
    users: Vec<User>,
    sensors: Sensors<'a>,
    labels: Labels,
    /// The states, and then any other names that readings carry.
    names: Vec<SmolStr>,
    sorter: Sorter<Entry>,
    facts: Facts,
    /// Whether any reading tells what a person does, as a temperature does not.
    tells_activity: bool,
}

impl<'a> Intake<'a> {
    pub fn new(options: &'a ReplayOptions) -> Result<Self, Error> {
        let config = Place { path: Path::new("the config").into(), line: None };
        Ok(Self {
            options,
            sources: Vec::new(),
            user_numbers: Names::new("users", MAX_USERS),
            users: Vec::new(),
            sensors: Sensors::new(&options.sensors),
            labels: Labels::new(options).map_err(|problem| config.refuse(problem))?,
            names: options.states.iter().map(SmolStr::new).collect(),
            sorter: Sorter::new()?,
            facts: Facts::default(),
            tells_activity: false,
        })
    }

    pub fn read(&mut self, path: &Path) -> Result<(), Error> {
        let source = Source::open(path)?;
        let mut reader = formats::recognise(&source)?;
        self.sources.push(source.clone());
        self.facts.remarks.extend(reader.remark());
        let mut file = FileIntake::new(self, source, reader.format());
        formats::relay(reader.as_mut(), |row| file.take(row))?;
        file.finish()
    }

    fn user(&mut self, id: &str) -> Result<u32, Problem> {
        self.user_numbers.get(id, |id| {
            self.users.push(User { id: id.clone(), readings: Span::new(&self.options.input) });
            self.users.len() as u32 - 1
        })
    }

    pub fn finish(mut self) -> Result<Recording, Error> {
        let channels;
        (channels, self.facts.sensors) = self.sensors.finish();
        if let Some(source) = self.sources.first().filter(|_| !self.tells_activity) {
            let names = self.facts.sensors.iter().map(|sensor| sensor.name.to_string()).collect();
            return Err(source.whole().refuse(Problem::NoUsableSensor(names)));
        }
        let mut users = Vec::new();
        for (number, User { id, readings }) in (0..).zip(self.users) {
            match readings.ends(&id, &self.sources)? {
                Some((first, last)) => users.push((UserSpan { id, first, last }, number)),
                None => self.facts.users_without_readings.push(id),
            }
        }
        users.sort_unstable_by(|(one, _), (other, _)| one.id.cmp(&other.id));
        let (users, numbers) = users.into_iter().unzip();
        let contents = Arc::new(Contents { entries: self.sorter.finish()?, channels, names: self.names });
        Ok(Recording { users, numbers, contents, facts: self.facts })
    }
}
