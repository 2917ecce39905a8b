//! Holding existing topics to the settings that the fleet needs.

use std::collections::BTreeMap;

use rdkafka::admin::{AlterConfig, ConfigSource, ResourceSpecifier};
use rdkafka::error::KafkaError;

use super::cluster::block_on;
use super::{Cluster, DAY_MS, REPLAYED_SEGMENT_MS};
use crate::{Error, Ticks, Topic};

const RETENTION: &str = "retention.ms";
const SEGMENT: &str = "segment.ms";
const TIMESTAMPS: &str = "message.timestamp.type";

/// The topics that a replay after a crash reads.
const REPLAYED: [Topic; 3] = [Topic::SensorEvents, Topic::Observations, Topic::Decisions];

/// What is known to be wanted. A default is no reason to change a topic.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wanted {
    /// `kafka.retention_days`, if it was given.
    pub retention_days: Option<u32>,
    /// Whether the fleet is known to have live ticks.
    pub is_live: bool,
}

/// A topic's settings.
pub(super) struct Described {
    all: BTreeMap<String, String>,
    /// The keys that were set on the topic itself, and are not the cluster's.
    own: Vec<String>,
}

impl Described {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all.get(key).map(String::as_str)
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.get(key)?.parse().ok()
    }
}

impl Cluster {
    pub(super) fn describe(&self, topics: &[Topic]) -> Result<Vec<Described>, Error> {
        let names = Vec::from_iter(topics.iter().map(|&topic| self.config.topic(topic)));
        let resources = Vec::from_iter(names.iter().map(|name| ResourceSpecifier::Topic(name)));
        let (admin, options) = self.admin()?;
        let mut described = Vec::new();
        for resource in block_on(admin.describe_configs(&resources, &options))? {
            let entries = resource.map_err(KafkaError::AdminOp)?.entries;
            let own = entries.iter().filter(|entry| entry.source == ConfigSource::DynamicTopic);
            let own = own.map(|entry| entry.name.clone()).collect();
            let all = entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect();
            described.push(Described { all, own });
        }
        Ok(described)
    }

    /// Brings the topics' settings into line with what is `wanted`, and says what it changed or found wrong.
    pub fn reconcile(&self, wanted: Wanted) -> Result<Vec<String>, Error> {
        let described = self.describe(Topic::ALL)?;
        let before = described[0].number(RETENTION).unwrap_or(-1);
        let (mut findings, retention) =
            (Vec::new(), wanted.retention_days.map(|days| i64::from(days) * DAY_MS));
        for (&topic, found) in Topic::ALL.iter().zip(described) {
            let settings = |retention| BTreeMap::from_iter(topic.settings(retention, self.config.ticks));
            let (old, new) = (settings(before), settings(retention.unwrap_or(before)));
            // The cloud's own topic is ours to change only while it has what we gave it.
            let is_ours = !self.config.is_the_clouds(topic)
                || found.get(RETENTION) == old.get(RETENTION).map(|it| &**it);
            let mut keys = Vec::new();
            keys.extend((!self.config.is_the_clouds(topic)).then_some(TIMESTAMPS));
            keys.extend((is_ours && retention.is_some()).then_some(RETENTION));
            let mut changes = Vec::from_iter(new.clone().into_iter().filter(|(key, _)| keys.contains(key)));
            if wanted.is_live {
                changes.extend(self.for_live_ticks(topic, &found, retention.unwrap_or(before)));
            }
            findings.extend(self.alter(topic, &found, changes)?);
            if retention.is_none() {
                self.check_retention(topic, &found)?;
            }
            findings.extend(self.doubts(topic, &found, &new));
        }
        Ok(findings)
    }

    /// Gives a retention to the topics that were made to keep replayed actions for ever.
    pub fn end_keeping_replays(&self) -> Result<(), Error> {
        let topics = [Topic::SensorEvents, Topic::Actions, Topic::Erasures];
        let described = self.describe(&topics)?;
        let retention = described[0].number(RETENTION).unwrap_or(-1);
        for (topic, found) in topics.into_iter().zip(described) {
            let changed = self.alter(topic, &found, self.for_live_ticks(topic, &found, retention))?;
            changed.inspect(|sentence| tracing::info!("{sentence}"));
        }
        Ok(())
    }

    fn for_live_ticks(&self, topic: Topic, found: &Described, retention: i64) -> Vec<(&'static str, String)> {
        let has_long_segments = found.number(SEGMENT) == Some(REPLAYED_SEGMENT_MS);
        let keeps_replays = matches!(topic, Topic::Actions | Topic::Erasures)
            && found.number(RETENTION) == Some(-1)
            && (has_long_segments || !self.config.is_the_clouds(topic));
        let is_needed =
            |key: &str| keeps_replays && (key == RETENTION || key == SEGMENT && has_long_segments);
        topic.settings(retention, Ticks::Live).into_iter().filter(|(key, _)| is_needed(key)).collect()
    }

    /// A crash would stop a fleet whose input is gone before its users' snapshots are taken.
    fn check_retention(&self, topic: Topic, found: &Described) -> Result<(), Error> {
        let least = 2000 * i64::from(self.config.snapshot_seconds);
        match found.number(RETENTION) {
            Some(span) if REPLAYED.contains(&topic) && (0..least).contains(&span) => Err(self.wrong(
                topic,
                format!(
                    "has {RETENTION}={span}, under twice kafka.snapshot_seconds, so a crash could lose state: run \
                     `adaparl topics --set kafka.retention_days=7`"
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Settings that an operator or a cluster may have chosen on purpose, and that weaken a promise.
    fn doubts(&self, topic: Topic, found: &Described, ours: &BTreeMap<&str, String>) -> Vec<String> {
        let (name, mut doubts) = (self.config.topic(topic), Vec::new());
        if let Some(bytes @ 0..) = found.number("retention.bytes").filter(|_| REPLAYED.contains(&topic)) {
            doubts.push(format!(
                "{name} has retention.bytes={bytes}, which can delete input that a crash needs."
            ));
        }
        for key in [SEGMENT, "max.compaction.lag.ms", "delete.retention.ms"] {
            if let Some((theirs, ours)) =
                found.number(key).zip(ours.get(key).and_then(|text| text.parse().ok()))
                && theirs > ours
                && theirs != REPLAYED_SEGMENT_MS
            {
                doubts.push(format!("{name} has {key}={theirs}, not {ours}, so erased records stay longer."));
            }
        }
        doubts
    }

    /// Makes those of the `changes` that differ from what was `found`, and says which they were.
    fn alter(
        &self,
        topic: Topic,
        found: &Described,
        changes: Vec<(&str, String)>,
    ) -> Result<Option<String>, Error> {
        let mut changes = BTreeMap::from_iter(changes);
        changes.retain(|key, value| found.get(key) != Some(value));
        if changes.is_empty() {
            return Ok(None);
        }
        // The client has no incremental request, and this one resets whatever it does not name.
        let name = self.config.topic(topic);
        let kept = found.own.iter().filter_map(|key| Some((key.as_str(), found.get(key)?)));
        let all = kept.chain(changes.iter().map(|(key, value)| (*key, value.as_str())));
        let request = all.fold(AlterConfig::new(ResourceSpecifier::Topic(&name)), |request, (key, value)| {
            request.set(key, value)
        });
        let shown = Vec::from_iter(changes.iter().map(|(key, value)| format!("{key}={value}"))).join(", ");
        let (admin, options) = self.admin()?;
        match block_on(admin.alter_configs([&request], &options))?.pop() {
            Some(Err((_, code))) => Err(self.wrong(
                topic,
                format!(
                    "needs {shown}, which cannot be set ({code}): run `adaparl topics` with this config as a principal \
                     that has AlterConfigs, or set it with the cluster's own tools"
                ),
            )),
            _ => Ok(Some(format!("{name} now has {shown}."))),
        }
    }
}
