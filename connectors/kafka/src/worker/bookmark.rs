//! The changelog record that says what the snapshots before it add up to.
//!
//! A group's offsets expire and a changelog's records can be deleted. With a bookmark in every
//! transaction, the first costs nothing and the second is noticed.

use adaparl_edge::BadSnapshot;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Not UTF-8, so it is no user's key.
pub const KEY: &[u8] = b"\xFFbookmark";

/// Committed with our offsets, which tells them from those that an operator has set.
pub const OFFSET_NOTE: &str = "bookmarked";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "2")]
pub struct Bookmark {
    /// The first input record that the snapshots do not reflect.
    pub next_offset: i64,
    pub users: u64,
    /// How many partitions the users were spread over.
    pub partitions: i32,
    /// The latest timestamp among the input that was read, which tells the topic from a later one of its name.
    pub input_time: Option<i64>,
}

impl Bookmark {
    pub fn read(json: &[u8]) -> Result<Self, BadSnapshot> {
        serde_json::from_slice(json).map_err(|_| BadSnapshot::Damaged)
    }
}

pub fn repartitioned(topic: String, partitions: i32) -> Error {
    let problem = format!(
        "had {partitions} partitions when its users' state was made. With any other number their records \
         and their state part ways: start a new fleet under another kafka.prefix"
    );
    Error::WrongTopic { topic, problem }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_is_read() {
        let stored = include_str!("../../tests/fixtures/format-1/bookmark.json").trim_end();
        let mark = Bookmark { next_offset: 70, users: 3, partitions: 6, input_time: None };
        assert_eq!(serde_json::from_str::<Bookmark>(stored).unwrap(), mark);
    }
}
