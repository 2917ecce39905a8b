//! What replays and audits share above a table: its files, the meaning of its columns, and its users.

pub(crate) mod columns;
mod files;
mod naming;
mod users;

use jiff::tz::TimeZone;

pub use self::files::{Fetch, InputFiles};
pub(crate) use self::files::{InputFile, passed_over_note};
pub(crate) use self::users::{Owner, Users};
use crate::InputConfig;

/// How to read tables, whatever they hold.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// Pairs such as (`action`, `heating_target`): our name for a column, and the file's name or position.
    pub columns: Vec<(String, String)>,
    /// Whether files of states stand beside the logs, so that `columns` may be for either.
    pub has_truth: bool,
    /// The user of every file that names none.
    pub as_user: Option<String>,
    /// The config's `time_zone`, if it is given. Without it, a user's own offsets give their clock.
    pub time_zone: Option<TimeZone>,
    /// The config's `[input]` table.
    pub input: InputConfig,
}

impl ReadOptions {
    /// The clock of users who have none of their own.
    pub fn zone_or_utc(&self) -> TimeZone {
        self.time_zone.clone().unwrap_or(TimeZone::UTC)
    }

    /// The columns that `--column` gives for one of our names.
    pub fn mapped<'a>(&'a self, ours: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        self.columns.iter().filter(move |(name, _)| name == ours).map(|(_, theirs)| theirs.as_str())
    }
}
