//! Another system's log of actions and true states, for an audit.
//!
//! A layout says what each cell of a row is. The cells are sorted on disk, and come back as each user's series.

mod cells;
mod intake;
mod layout;
mod metrics;
mod number;
mod vendors;

use std::collections::BTreeSet;

use adaparl_schemas::SmolStr;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use self::cells::{Dictionary, Entry};
use self::intake::Intake;
use crate::input::{self, InputFiles};
use crate::limits::MAX_CELLS_PER_USER;
use crate::sort::Sorted;
use crate::{Error, Place, Problem, ReadOptions};

/// What a series is to an audit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SeriesRole {
    /// What the system did. The number is its place among the signals.
    Action(u8),
    /// What the person did.
    State,
    /// Whether one of a home's people is [`HOME`](ActionLog::HOME) or [`AWAY`](ActionLog::AWAY).
    Resident,
    /// What the eavesdropper knows without the actions.
    Given,
    /// None of those, as far as is known.
    Unread,
}

impl SeriesRole {
    fn used_as(self) -> Option<&'static str> {
        match self {
            Self::Action(_) => Some("action"),
            Self::State | Self::Resident => Some("state"),
            Self::Given => Some("given"),
            Self::Unread => None,
        }
    }
}

/// One value of a series.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// A finite number.
    Number(f64),
    /// An index into the log's actions or states. In an unread series, a hash of the text.
    Name(u32),
    /// `unavailable`, `NA` and the like, or nothing at all in its row.
    Missing,
    /// Blank, in a row with an action.
    BlankBesideAction,
    /// Blank, in a row with a state and no action.
    BlankBesideState,
}

/// A column, or one metric of a long table, for one user.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    /// As the files have it.
    pub name: SmolStr,
    /// What it is.
    pub role: SeriesRole,
    /// By time, and at equal times in the files' order.
    pub cells: Vec<(i64, Cell)>,
    /// The end of each cell's interval, where it has one: the cell's index, and the time.
    pub ends: Vec<(usize, i64)>,
}

/// All that the files hold of one user.
#[derive(Debug, Clone)]
pub struct UserLog {
    /// From a column, the path or the file's name.
    pub id: SmolStr,
    /// Their clock.
    pub zone: TimeZone,
    /// By role, and then by name.
    pub series: Vec<Series>,
    /// Whether any row has both an action and a state.
    pub has_whole_rows: bool,
}

/// What was found in the files.
#[derive(Debug, Default)]
pub struct LogFacts {
    /// Each column or metric, and what it is used as.
    pub columns: BTreeSet<(String, Option<&'static str>)>,
    /// The rows of the users who are wanted.
    pub rows: u64,
    /// Each path that was given, and its BLAKE3 hash: for a folder, that of its files' hashes.
    pub hashes: Vec<(String, String)>,
    /// Files in folders that are not read: unfinished ones, documents, and the rest of a Nest Takeout.
    passed_over: Vec<String>,
    /// Sentences on what was settled.
    pub notes: Vec<String>,
}

/// Logs of any format and shape, checked and sorted.
pub struct ActionLog {
    /// With their numbers among the entries, and with no series yet.
    users: Vec<(u32, UserLog)>,
    entries: Sorted<Entry>,
    dictionary: Dictionary,
    facts: LogFacts,
}

impl ActionLog {
    /// The cell of a resident who is at home.
    pub const HOME: Cell = Cell::Name(0);
    /// The cell of one who is anywhere else.
    pub const AWAY: Cell = Cell::Name(1);

    /// Reads the files to their ends. `truth` holds states, which go before any in `logs`.
    ///
    /// A state is spelt as `secret` if it is the same name. `wanted` is asked once for each user.
    pub fn open(
        files: [InputFiles; 2],
        options: &ReadOptions,
        secret: Option<&str>,
        wanted: &mut dyn FnMut(&str) -> bool,
    ) -> Result<Self, Error> {
        let options = &ReadOptions { has_truth: !files[1].is_empty(), ..options.clone() };
        Self::read(files, options, Intake::new(options, secret, wanted)?)
    }

    /// The same, for files that need hold no state.
    pub fn without_states(
        files: InputFiles,
        options: &ReadOptions,
        wanted: &mut dyn FnMut(&str) -> bool,
    ) -> Result<Self, Error> {
        let mut intake = Intake::new(options, None, wanted)?;
        intake.lacks_states = false;
        Self::read([files, InputFiles::default()], options, intake)
    }

    fn read(
        [logs, truth]: [InputFiles; 2],
        options: &ReadOptions,
        mut intake: Intake,
    ) -> Result<Self, Error> {
        let passed_over = [&logs.passed_over[..], &truth.passed_over].concat();
        let [logs, truth] = [logs, truth].map(|files| files.named(options.as_user.as_deref()));
        intake.read(&logs, &truth)?;
        let mut log = intake.finish(logs.first().map_or("the input".as_ref(), |file| &file.path))?;
        log.facts.passed_over.extend(passed_over);
        log.facts.notes.extend(input::passed_over_note(&log.facts.passed_over));
        Ok(log)
    }

    /// What was found in the files.
    pub fn facts(&self) -> &LogFacts {
        &self.facts
    }

    /// The names that actions index.
    pub fn actions(&self) -> &[SmolStr] {
        &self.dictionary.actions.spellings
    }

    /// The names that states index.
    pub fn states(&self) -> &[SmolStr] {
        &self.dictionary.states.spellings
    }

    /// The users who are wanted, one in memory at a time.
    pub fn users(&self) -> impl ExactSizeIterator<Item = Result<UserLog, Error>> {
        (0..self.users.len()).map(|place| self.user(place))
    }

    /// Their ids, in the same order.
    pub fn ids(&self) -> impl Iterator<Item = &SmolStr> {
        self.users.iter().map(|(_, user)| &user.id)
    }

    /// The user at a place in that order.
    pub fn user(&self, place: usize) -> Result<UserLog, Error> {
        let (number, user) = &self.users[place];
        Ok(UserLog { series: self.series(*number)?, ..user.clone() })
    }

    fn series(&self, user: u32) -> Result<Vec<Series>, Error> {
        let mut all = foldhash::HashMap::<u32, Series>::default();
        for (count, entry) in self.entries.of_user(user).enumerate() {
            let (time, entry) = entry?;
            if count == MAX_CELLS_PER_USER {
                let problem = Problem::TooMany { what: "cells for one user", limit: MAX_CELLS_PER_USER };
                return Err(Place::of("the input".as_ref()).refuse(problem));
            }
            let column = self.dictionary.column(entry.column);
            let new = || Series {
                name: column.name.clone(),
                role: column.role,
                cells: Vec::new(),
                ends: Vec::new(),
            };
            let series = all.entry(entry.column).or_insert_with(new);
            series.ends.extend(entry.end.map(|end| (series.cells.len(), end)));
            series.cells.push((time, column.settle(&entry)));
        }
        let mut all: Vec<_> = all.into_values().collect();
        all.sort_by(|one, other| (one.role, &one.name).cmp(&(other.role, &other.name)));
        Ok(all)
    }
}
