//! What one stream holds, and what it is known to lack.
//!
//! A change takes effect when the manifest with the next serial number is created, which only one
//! writer can do. A file belongs to the stream for as long as the newest manifest lists it.

mod adopt;
mod storage;

use std::collections::HashSet;

use adaparl_schemas::partition_of;
use serde::{Deserialize, Serialize};

pub(crate) use self::adopt::Hashes;
use crate::file::DAMAGED;
use crate::source::Source;
use crate::{Error, WindowFile, layout};

/// The share of a fleet's users that a stream holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    /// Its number, from 0.
    pub number: i32,
    /// How many partitions the fleet has.
    pub count: i32,
}

/// How far a stream has come in its topic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Where to go on reading.
    pub next_offset: i64,
    /// The offset after the last row. Transactions' markers may lie between the two.
    pub rows_end: i64,
    /// That row's timestamp in the topic, which tells the topic from a later one of its name.
    pub last_timestamp: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub serial: u64,
    pub partition: Option<Partition>,
    pub position: Position,
    /// Its offsets are those of the action topic, as before version 3. All others are those of the decisions.
    #[serde(default)]
    pub is_in_action_topic: bool,
    /// The latest time of any row, erased or not.
    pub last_time: Option<i64>,
    /// Retention has removed the rows before this time.
    pub kept_from: Option<i64>,
    pub gaps: Vec<Gap>,
    pub erasures: Vec<Erasure>,
    /// Files that have left the stream, and may not be deleted yet.
    pub replaced: Vec<String>,
    pub files: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: String,
    pub rows: u64,
    /// `None` where a file was unreadable when it was first listed.
    pub first_time: Option<i64>,
    pub last_time: Option<i64>,
    pub blake3: Option<String>,
    /// When its last rows were archived, by the writer's clock. 0 for a file that was found.
    pub written_at: i64,
    /// It holds no row that an erasure with this serial, or an earlier one, is about.
    pub erased_through: u64,
    /// When a writer last failed to read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreadable_at: Option<i64>,
}

/// Rows that are lost. They lie between two times, where `None` is no bound.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub from: Option<i64>,
    pub to: Option<i64>,
    pub cause: String,
}

/// An erasure that some file, or some row still to come from the topic, has not been through.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Erasure {
    pub user_hash: String,
    pub before_offset: Option<i64>,
    pub serial: u64,
}

/// What stands for an erased user, so that their id is kept nowhere.
pub fn user_hash(user: &str) -> String {
    blake3::hash(user.as_bytes()).to_hex()[..32].to_owned()
}

impl Manifest {
    pub fn may_hold(&self, user: &str) -> bool {
        self.partition
            .is_none_or(|Partition { number, count }| partition_of(user.as_bytes(), count) == number)
    }

    /// Sorts the names in the stream's folder that are not listed into leftovers, which never will be,
    /// and strangers, which no writer of ours explains. Files for the next commit are neither.
    pub fn unlisted(&self, names: &[String]) -> (Vec<String>, Vec<String>) {
        let listed: HashSet<&String> = self.files.iter().map(|entry| &entry.name).collect();
        let replaced: HashSet<&String> = self.replaced.iter().collect();
        let unlisted = names.iter().filter(|name| !listed.contains(name));
        unlisted.filter(|name| layout::serial_of(name) != Some(self.serial + 1)).cloned().partition(|name| {
            layout::is_unfinished(name)
                || replaced.contains(name)
                || layout::serial_of(name).is_some_and(|serial| serial <= self.serial)
                || layout::offset_of(name).is_some_and(|offset| offset < self.position.next_offset)
        })
    }
}

impl Entry {
    /// Opens the file's bytes, unless they are damaged. One that another tool has rewritten opens unverified.
    pub fn open(&self, place: String, source: Source) -> Result<WindowFile, Error> {
        let Some(expected) = &self.blake3 else {
            let file = WindowFile::load(place, source)?;
            return file.check().map(|()| file);
        };
        let is_intact = source.hash(u64::MAX, &place)? == *expected;
        match WindowFile::load(place.clone(), source) {
            Ok(mut file) if is_intact || file.is_rewritten() => {
                file.is_verified = is_intact;
                Ok(file)
            }
            Err(error) if is_intact => Err(error),
            _ => Err(Error::content(&place, DAMAGED)),
        }
    }

    pub fn day(&self) -> Option<i64> {
        self.first_time.map(layout::day_of)
    }
}
