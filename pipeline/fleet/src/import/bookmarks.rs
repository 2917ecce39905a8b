//! How far `import` has read each partition of a topic that is not ours.
//!
//! The group's offsets cannot be trusted with that: Kafka expires those of a topic that the group does not
//! subscribe to, and a restored fleet has none. So each transaction also writes a bookmark to a compacted topic.

use std::collections::BTreeMap;

use adaparl_kafka::{Error, KafkaConfig, Message, Scanner, Stamp, Topic};
use serde::{Deserialize, Serialize};

use crate::worker::bookmark::revision_in;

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
    /// The topic of readings that was imported last, and that of settings.
    latest_topics: [String; 2],
}

/// Starts the keys and the origins for a topic of settings. No topic's name has a colon.
const SETTINGS_PREFIX: &str = "settings:";

fn prefix(topic: Topic) -> &'static str {
    if topic == Topic::ImportedSettings { SETTINGS_PREFIX } else { "" }
}

fn name(config: &KafkaConfig, topic: Topic) -> String {
    format!("{}{}", prefix(topic), config.topic(topic))
}

pub fn key(config: &KafkaConfig, topic: Topic, partition: i32) -> String {
    format!("{}/{partition}", name(config, topic))
}

/// The header of a sensor event that came from this record.
pub fn origin(topic: Topic, partition: i32, offset: i64) -> String {
    format!("{}{partition}:{offset}", prefix(topic))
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
            let each = |message: &Message| {
                let key = String::from_utf8_lossy(message.key().unwrap_or_default());
                if let Ok(mark) = serde_json::from_slice(message.payload().unwrap_or_default()) {
                    marks.insert(&key, mark);
                }
                Ok(())
            };
            scanner.scan(Topic::ImportChangelog, 0, || true, each)?;
        }
        for (number, committed) in (0..).zip(committed) {
            if let Some((next_offset, _)) = committed.filter(|(_, note)| revision_in(note).is_none()) {
                marks.insert(
                    &key(&cluster.config, Topic::Import, number),
                    Bookmark { next_offset, last: None },
                );
            }
        }
        scanner.rest().map(|()| marks)
    }

    fn insert(&mut self, key: &str, mark: Bookmark) {
        let latest = &mut self.latest_topics[usize::from(key.starts_with(SETTINGS_PREFIX))];
        key.rsplit_once('/').unwrap_or_default().0.clone_into(latest);
        self.by_key.insert(key.to_owned(), mark);
    }

    /// Where to go on in a partition. A topic of settings that comes back after another is read whole again, since
    /// the other's records have replaced its own.
    pub fn get(&self, config: &KafkaConfig, topic: Topic, partition: i32) -> Option<&Bookmark> {
        let is_replaced = topic == Topic::ImportedSettings && self.latest_topics[1] != name(config, topic);
        self.by_key.get(&key(config, topic, partition)).filter(|_| !is_replaced)
    }

    pub fn has_topic(&self, config: &KafkaConfig, topic: Topic) -> bool {
        let topic = name(config, topic);
        self.by_key.keys().any(|key| key.rsplit_once('/').is_some_and(|(own, _)| own == topic))
    }

    /// Whether they lie past the record that a sensor event's [`origin`] names.
    pub fn have_passed(&self, origin: &[u8]) -> bool {
        let place = || {
            let origin = str::from_utf8(origin).ok()?;
            let topic = &self.latest_topics[usize::from(origin.starts_with(SETTINGS_PREFIX))];
            let (partition, offset) = origin.trim_start_matches(SETTINGS_PREFIX).split_once(':')?;
            Some((self.by_key.get(&format!("{topic}/{partition}"))?, offset.parse::<i64>().ok()?))
        };
        place().is_some_and(|(mark, offset)| offset < mark.next_offset)
    }
}

impl Bookmark {
    /// Where to go on, given what has become of the partition since.
    pub fn checked(self, scanner: &Scanner, topic: Topic, partition: i32) -> Result<Self, Error> {
        let (first, end) = scanner.cluster.span(topic, partition)?;
        let is_another = |last: Stamp| {
            let found = scanner.find(topic, partition, last.offset, |_| true)?;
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
        let topic = scanner.cluster.config.topic(topic);
        tracing::error!("partition {partition} of {topic} {problem}: going on from its oldest record");
        Ok(Self { next_offset: first, last: None })
    }
}
