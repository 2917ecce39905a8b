//! The bookmark: a checkpoint record that every transaction adds to the changelog. It says how far the input was
//! read, how many users there are, and which input a recovery must process again.
//!
//! A consumer group's offsets can expire, and a changelog's records can be deleted. With the bookmark, expired
//! offsets do no harm and deleted records are noticed.

use adaparl_edge::BadSnapshot;
use adaparl_kafka::Error;
use serde::{Deserialize, Serialize};

/// The bookmark's key in the changelog. It is not UTF-8, so no user can have it.
pub const KEY: &[u8] = b"\xFFbookmark";

/// Committed with our offsets, which tells them from those that an operator has set.
const OFFSET_NOTE: &str = "bookmarked";

/// The note of an offset that was committed under this revision of the settings.
pub fn offset_note(revision: u64) -> String {
    format!("{OFFSET_NOTE}:{revision}")
}

/// The revision in an [`offset_note`], which is 0 before 0.3.0. `None` for an offset that is not ours.
pub fn revision_in(note: &str) -> Option<u64> {
    Some(note.strip_prefix(OFFSET_NOTE)?.trim_start_matches(':').parse().unwrap_or(0))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "3")]
pub struct Bookmark {
    /// The first input record whose outputs have not been written.
    pub next_offset: i64,
    pub users: u64,
    /// How many partitions the users were spread over.
    pub partitions: i32,
    /// The latest timestamp among the input that was read, which tells the topic from a later one of its name.
    pub input_time: Option<i64>,
    /// The input that some snapshots do not reflect, which a recovery processes again.
    pub replay: Option<Span>,
    /// Changes when the input is made anew, so that older snapshots' offsets are not taken for its own.
    #[serde(default)]
    pub epoch: i64,
    /// Input before this offset may have been tried under other rules, in a transaction that was aborted.
    #[serde(default)]
    pub retry_until: i64,
}

/// A range of input offsets. It includes `from` and excludes `until`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub from: i64,
    pub until: i64,
}

impl Bookmark {
    /// The record header for the snapshots that are committed with this bookmark.
    pub fn header(&self) -> String {
        format!("{}:{}", self.epoch, self.next_offset)
    }

    /// Parses the epoch and the offset from a snapshot's [header](Self::header).
    pub fn read_header(header: &[u8]) -> Option<(i64, i64)> {
        let (epoch, offset) = str::from_utf8(header).ok()?.split_once(':')?;
        epoch.parse().ok().zip(offset.parse().ok())
    }

    pub fn read(json: &[u8]) -> Result<Self, BadSnapshot> {
        serde_json::from_slice(json).map_err(|_| BadSnapshot::Damaged)
    }
}

pub fn repartitioned(topic: String, partitions: i32) -> Error {
    let problem = format!(
        "had {partitions} partitions when its users' state was made. With any other number their records \
         and their state part ways: use `adaparl backup`, and `adaparl restore` under another kafka.prefix"
    );
    Error::WrongTopic { topic, problem }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_is_read() {
        let stored = include_str!("../../tests/fixtures/format-1/bookmark.json").trim_end();
        let mark = Bookmark { next_offset: 70, users: 3, partitions: 6, ..Bookmark::default() };
        assert_eq!(serde_json::from_str::<Bookmark>(stored).unwrap(), mark);
    }
}
