//! Recorded homes, as each user's events in time order.
//!
//! A format turns its file into rows of text. The intake checks them and reduces each to a channel and a
//! number, which are sorted on disk, so memory does not grow with the files.

mod events;
mod facts;
mod formats;
mod intake;
mod labels;
mod sensors;
mod thermometer;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use adaparl_schemas::{SensorMap, SmolStr};
use events::Contents;
pub use events::Events;
pub use facts::{Facts, FileFacts, RoleOrigin, SensorFacts};
pub use formats::FileFormat;
use intake::Intake;
use jiff::tz::TimeZone;

use crate::{Error, InputConfig};

/// How to read a [`Recording`].
#[derive(Debug, Clone)]
pub struct ReplayOptions {
    /// The zone of times that carry no offset.
    pub time_zone: TimeZone,
    /// The config's `[sensors]`.
    pub sensors: SensorMap,
    /// The config's `[labels]`: a file's own label, and the state that it means, or `unknown`.
    pub labels: BTreeMap<String, String>,
    /// The names of the application's states.
    pub states: Vec<String>,
    /// The config's `[input]` table.
    pub input: InputConfig,
}

impl ReplayOptions {
    /// The defaults for an application with these states.
    pub fn new(states: &[impl AsRef<str>]) -> Self {
        Self {
            time_zone: TimeZone::UTC,
            sensors: SensorMap::default(),
            labels: BTreeMap::new(),
            states: states.iter().map(|state| state.as_ref().to_owned()).collect(),
            input: InputConfig::default(),
        }
    }
}

/// One user of a [`Recording`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserSpan {
    /// From the `user` column, or else the file's stem.
    pub id: SmolStr,
    /// The time of the first usable reading. Labels may come earlier.
    pub first: i64,
    /// The time of the last usable reading. Labels may come later.
    pub last: i64,
}

/// Sensor files of any format, checked and sorted.
pub struct Recording {
    users: Vec<UserSpan>,
    /// Each user's number among the sorted entries.
    numbers: Vec<u32>,
    contents: Arc<Contents>,
    facts: Facts,
}

impl Recording {
    /// Reads the files to their ends. Whatever is wrong with them shows here, before any event is given.
    pub fn open(paths: &[PathBuf], options: &ReplayOptions) -> Result<Self, Error> {
        let mut intake = Intake::new(options)?;
        paths.iter().try_for_each(|path| intake.read(path))?;
        intake.finish()
    }

    /// The users who have a usable reading, sorted by id.
    pub fn users(&self) -> &[UserSpan] {
        &self.users
    }

    /// The readings and labels of `users()[index]`, by time, and in the files' order at equal times.
    ///
    /// A label that repeats the one in force is left out. Each iterator holds about 6 KB.
    pub fn events(&self, index: usize) -> Events {
        Events::new(self.contents.clone(), self.users[index].id.clone(), self.numbers[index])
    }

    /// What was found in the files.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The facts as short sentences for the user.
    pub fn notes(&self) -> Vec<String> {
        self.facts.notes()
    }
}
