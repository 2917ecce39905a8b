//! How far `import` has read each partition of a topic that is not ours.
//!
//! The group's offsets cannot be trusted with that: Kafka expires those of a topic that the group does not
//! subscribe to, and a restored fleet has none. So each transaction also writes a bookmark to a compacted topic.

use std::collections::BTreeMap;

use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde::{Deserialize, Serialize};

use crate::scan::{Scanner, Stamp};
use crate::worker::bookmark::OFFSET_NOTE;
use crate::{Error, Topic};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "3")]
pub struct Bookmark {
    pub next_offset: i64,
    /// The last record that was read, which tells the topic from a later one of its name.
    pub last: Option<Stamp>,
}

/// Every bookmark, by its topic and partition.
#[derive(Default)]
pub struct Bookmarks {
    pub by_key: BTreeMap<String, Bookmark>,
    /// The topic that was imported last.
    latest_topic: String,
}

pub fn key(topic: &str, partition: i32) -> String {
    format!("{topic}/{partition}")
}

/// The header of a sensor event that came from this record.
pub fn origin(partition: i32, offset: i64) -> String {
    format!("{partition}:{offset}")
}

impl Bookmarks {
    /// `scanner` must be of the group `import`. An offset that an operator or an earlier release has given the group
    /// goes before the bookmark.
    pub fn read(scanner: &Scanner) -> Result<Self, Error> {
        let (cluster, mut marks) = (&scanner.cluster, Self::default());
        let imported = match cluster.config.import.topic {
            Some(_) => cluster.partitions_if_any(Topic::Import)?,
            None => None,
        };
        // First the offsets, which wait for the last importer's transaction.
        let committed = (0..imported.unwrap_or(0)).map(|number| scanner.committed(Topic::Import, number));
        let committed = committed.collect::<Result<Vec<_>, _>>()?;
        if cluster.partitions_if_any(Topic::ImportChangelog)?.is_some() {
            let each = |message: &BorrowedMessage| {
                let key = String::from_utf8_lossy(message.key().unwrap_or_default());
                if let Ok(mark) = serde_json::from_slice(message.payload().unwrap_or_default()) {
                    marks.insert(&key, mark);
                }
                Ok(())
            };
            scanner.scan(Topic::ImportChangelog, 0, || true, each)?;
        }
        for (number, committed) in (0..).zip(committed) {
            if let Some((next_offset, _)) = committed.filter(|(_, note)| note != OFFSET_NOTE) {
                marks.insert(
                    &key(&cluster.config.topic(Topic::Import), number),
                    Bookmark { next_offset, last: None },
                );
            }
        }
        scanner.rest().map(|()| marks)
    }

    fn insert(&mut self, key: &str, mark: Bookmark) {
        key.rsplit_once('/').unwrap_or_default().0.clone_into(&mut self.latest_topic);
        self.by_key.insert(key.to_owned(), mark);
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        self.by_key.keys().any(|key| key.rsplit_once('/').is_some_and(|(own, _)| own == topic))
    }

    /// Whether they lie past the record that a sensor event's [`origin`] names.
    pub fn have_passed(&self, origin: &[u8]) -> bool {
        let place = || {
            let (partition, offset) = str::from_utf8(origin).ok()?.split_once(':')?;
            Some((
                self.by_key.get(&key(&self.latest_topic, partition.parse().ok()?))?,
                offset.parse::<i64>().ok()?,
            ))
        };
        place().is_some_and(|(mark, offset)| offset < mark.next_offset)
    }
}

impl Bookmark {
    /// Where to go on, given what has become of the partition since.
    pub fn checked(self, scanner: &Scanner, partition: i32) -> Result<Self, Error> {
        let (first, end) = scanner.cluster.span(Topic::Import, partition)?;
        let is_another = |last: Stamp| {
            let found = scanner.find(Topic::Import, partition, last.offset, |_| true)?;
            // Retention or compaction may have taken the record itself.
            Ok::<_, Error>(found.is_some_and(|found| found.offset == last.offset && found != last))
        };
        let problem = if self.next_offset > end || self.last.map(is_another).transpose()? == Some(true) {
            "was made anew"
        } else if self.next_offset < first {
            "has lost records that were not imported"
        } else {
            return Ok(self);
        };
        let topic = scanner.cluster.config.topic(Topic::Import);
        tracing::error!("partition {partition} of {topic} {problem}: going on from its oldest record");
        Ok(Self { next_offset: first, last: None })
    }
}
