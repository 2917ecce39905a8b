//! Gathers the files of a recording into one store.

mod file;

use std::path::Path;
use std::sync::Arc;

use adaparl_schemas::SmolStr;
use file::FileIntake;

use super::events::Contents;
use super::labels::Labels;
use super::sensors::Sensors;
use super::store::{Entry, Sorter};
use super::{Facts, Recording, ReplayOptions, UserSpan, formats};
use crate::limits::MAX_USERS;
use crate::names::Names;
use crate::text::Source;
use crate::time::Span;
use crate::{Error, Place, Problem};

struct User {
    id: SmolStr,
    readings: Span,
    entries: u64,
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
    sorter: Sorter,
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
            sorter: Sorter::new().map_err(Error::Temporary)?,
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
            self.users.push(User { id: id.clone(), readings: Span::new(&self.options.input), entries: 0 });
            self.users.len() as u32 - 1
        })
    }

    fn store(&mut self, entry: Entry) -> Result<(), Error> {
        self.users[entry.user as usize].entries += 1;
        self.sorter.push(entry).map_err(Error::Temporary)
    }

    pub fn finish(mut self) -> Result<Recording, Error> {
        let channels;
        (channels, self.facts.sensors) = self.sensors.finish();
        if let Some(source) = self.sources.first().filter(|_| !self.tells_activity) {
            let names = self.facts.sensors.iter().map(|sensor| sensor.name.to_string()).collect();
            return Err(source.whole().refuse(Problem::NoUsableSensor(names)));
        }
        let mut users = Vec::new();
        let mut start = 0;
        for User { id, readings, entries } in self.users {
            match readings.ends(&id, &self.sources)? {
                Some((first, last)) => users.push((UserSpan { id, first, last }, start..start + entries)),
                None => self.facts.users_without_readings.push(id),
            }
            start += entries;
        }
        users.sort_unstable_by(|(one, _), (other, _)| one.id.cmp(&other.id));
        let (users, entries) = users.into_iter().unzip();
        let store = self.sorter.finish().map_err(Error::Temporary)?;
        let contents = Arc::new(Contents { store, channels, names: self.names });
        Ok(Recording { users, entries, contents, facts: self.facts })
    }
}
