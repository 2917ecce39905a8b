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

use crate::{Error, InputFiles, ReadOptions, input};

/// How to read a [`Recording`].
#[derive(Debug, Clone)]
pub struct ReplayOptions {
    /// How to read its tables.
    pub read: ReadOptions,
    /// The config's `[sensors]`.
    pub sensors: SensorMap,
    /// The config's `[labels]`: a file's own label, and the state that it means, or `unknown`.
    pub labels: BTreeMap<String, String>,
    /// The names of the application's states.
    pub states: Vec<String>,
    /// Whether its files have states and rewards, in place of sensors.
    pub is_custom: bool,
}

impl ReplayOptions {
    /// The defaults for an application with these states.
    pub fn new(states: &[impl AsRef<str>]) -> Self {
        Self {
            read: ReadOptions::default(),
            sensors: SensorMap::default(),
            labels: BTreeMap::new(),
            is_custom: false,
            states: states.iter().map(|state| state.as_ref().to_owned()).collect(),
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
    /// The IANA name of a zone that fits the user's own offsets, unless the config's is their clock.
    pub time_zone: Option<SmolStr>,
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
    /// Reads the files, and those in folders, to their ends. Whatever is wrong with them shows here, before any event is given.
    pub fn open(paths: &[PathBuf], options: &ReplayOptions) -> Result<Self, Error> {
        let mut intake = Intake::new(options)?;
        let files = InputFiles::of(paths)?;
        let passed_over = input::passed_over_note(&files.passed_over);
        intake.read(&files.named(options.read.as_user.as_deref()))?;
        let mut recording = intake.finish()?;
        recording.facts.remarks.extend(passed_over);
        Ok(recording)
    }

    /// The users who have a usable reading, sorted by id.
    pub fn users(&self) -> &[UserSpan] {
        &self.users
    }

    /// The readings and labels of `users()[index]`, by time, and in the files' order at equal times.
    ///
    /// A zone of their own comes first, as a setting. A label that repeats the one in force is left out. Each iterator holds about 6 KB.
    pub fn events(&self, index: usize) -> Events {
        Events::new(self.contents.clone(), &self.users[index], self.numbers[index])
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
