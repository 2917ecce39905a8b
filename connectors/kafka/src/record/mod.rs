//! The record of a fleet: the settings that its processes must agree on.
//!
//! Its topic keeps every proposal. One counts if its revision follows the last that did, so of two workers
//! that start at once, one wins and the other checks itself against that. Any other message is passed over.

mod admission;
pub mod lineage;

use std::sync::Arc;
use std::time::Duration;

use adaparl_edge::{AppName, Edge, Stage};
use adaparl_runtime::status::{Metric, Status};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::admission::{Applicant, amend};
use self::lineage::{ImportStart, Lineage};
use crate::producing::{json, write_alone};
use crate::scan::Scanner;
use crate::tail::Tail;
use crate::topics::Cluster;
use crate::{Error, KafkaConfig, Topic};

const VERSION: u32 = 3;
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// As the name of a setting, the secret key's fingerprint.
const KEY: &str = "key";

/// What a fleet runs under. It holds no secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "3")]
pub struct FleetRecord {
    revision: u64,
    /// The keys that give stored state and released actions their meaning, with their defaults worked out.
    pub fixed: Map<String, Value>,
    /// The stages' keys, dotted, and the key's fingerprint. A worker that is given others rolls them out.
    settings: Map<String, Value>,
    /// Where the archive is.
    pub archive: Option<String>,
    /// Where it was before.
    #[serde(default)]
    pub earlier_archives: Vec<String>,
    #[serde(default)]
    pub(crate) phase: Phase,
    /// The fleets that it was restored from.
    #[serde(default)]
    pub lineage: Lineage,
    /// Where `import` goes on, after a restore from a backup that does not say.
    #[serde(default)]
    pub import_from: Option<ImportStart>,
    /// The key of the first record, which is random. It tells the fleet from another of the same prefix.
    #[serde(skip)]
    pub(crate) id: Option<String>,
}

/// Where a fleet is in its life.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    /// `restore` has begun, and has not finished.
    Restoring,
    #[default]
    Active,
    /// Another fleet has taken its users over. Of its topics, only the record stays.
    Retired { prefix: String, id: Option<String> },
}

impl FleetRecord {
    /// What a process with these settings would record. `time_zone` is left out unless it `has_zone`.
    pub fn of(config: &KafkaConfig, edge: &Edge, has_zone: bool) -> Self {
        let (own, shape) = (edge.config(), edge.shape());
        let mut fixed = vec![("app", json!(own.app))];
        fixed.extend(match (own.app, &shape.actions[..]) {
            (AppName::Thermostat, [min, second, ..]) => vec![
                ("thermostat.unit", json!(own.thermostat.unit)),
                ("thermostat.min", json!(min)),
                ("thermostat.step", json!(((second - min) * 1000.0).round() / 1000.0)),
                ("thermostat.max", json!(shape.actions.last())),
                ("thermostat.step_seconds", json!(own.thermostat.step_seconds)),
            ],
            _ => vec![("classroom.stage_seconds", json!(own.classroom.stage_seconds))],
        });
        fixed.extend([
            ("kafka.ticks", json!(config.ticks)),
            ("kafka.actions_format", json!(config.actions_format)),
            ("kafka.actions_topic", json!(config.actions_topic)),
            ("kafka.controls_topic", json!(config.controls_topic)),
        ]);
        let fixed: Map<_, _> = fixed.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();

        let mut settings = Map::new();
        flatten("", json!(own), &mut settings);
        settings.retain(|key, _| !fixed.contains_key(key) && (has_zone || key != "time_zone"));
        settings.insert(KEY.to_owned(), edge.key_fingerprint().into());
        Self { fixed, settings, ..Self::default() }
    }

    /// The fleet's record, if a worker has written one.
    pub fn read(config: &KafkaConfig) -> Result<Option<Self>, Error> {
        Self::read_from(&Arc::new(Cluster::connect(config)?))
    }

    /// The same. It refuses a fleet that is not active.
    pub(crate) fn read_from(cluster: &Arc<Cluster>) -> Result<Option<Self>, Error> {
        let record = Self::read_in_any_phase(cluster)?;
        let problem = match record.as_ref().map(|record| &record.phase) {
            None | Some(Phase::Active) => return Ok(record),
            Some(Phase::Restoring) => {
                "is that of a restore which has not finished: run `adaparl restore` again".into()
            }
            Some(Phase::Retired { prefix, .. }) => {
                format!("is that of a retired fleet, whose users are now under kafka.prefix={prefix}")
            }
        };
        Err(cluster.wrong(Topic::Fleet, problem))
    }

    pub(crate) fn read_in_any_phase(cluster: &Arc<Cluster>) -> Result<Option<Self>, Error> {
        let mut record = None;
        if cluster.partitions_if_any(Topic::Fleet)?.is_some() {
            let take = |message: &BorrowedMessage| Self::take(&mut record, message);
            Scanner::new(Arc::clone(cluster), "reader")?.scan(Topic::Fleet, 0, || true, take)?;
        }
        Ok(record)
    }

    /// Takes the topic's next message. A stray one is passed over, and a later release's revision is refused.
    fn take(record: &mut Option<Self>, message: &BorrowedMessage) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Head {
            version: String,
            revision: u64,
        }
        let json = message.payload().unwrap_or_default();
        let is_next = |head: &Head| record.as_ref().is_none_or(|record| head.revision == record.revision + 1);
        let Some(Head { version, .. }) = serde_json::from_slice(json).ok().filter(is_next) else {
            return Ok(());
        };
        if version.parse().is_ok_and(|version: u32| version > VERSION) {
            let problem =
                format!("holds a record of format {version}, which this release cannot read: upgrade");
            return Err(Error::WrongTopic { topic: message.topic().to_owned(), problem });
        }
        if let Ok(proposal) = serde_json::from_slice::<Self>(json) {
            let own_key = || message.key().map(|key| String::from_utf8_lossy(key).into_owned());
            *record = Some(Self { id: record.take().map_or_else(own_key, |first| first.id), ..proposal });
        }
        Ok(())
    }

    /// Proposes it as the revision after `last`. Only reading again tells whether it counts.
    pub(crate) fn propose(&self, config: &KafkaConfig, last: Option<&Self>) -> Result<(), Error> {
        let proposal = Self { revision: last.map_or(1, |last| last.revision + 1), ..self.clone() };
        // No two share a key, so compaction keeps them all.
        let key = format!("{:016x}", rand::random::<u64>());
        Ok(write_alone(config, (Topic::Fleet, 0), key.as_bytes(), &json(&proposal))?)
    }

    /// Changes the record, in any phase, and gives it as it then is. `change` is called again if another process
    /// got in between, and must leave a record that it has changed as it is.
    pub(crate) fn update(
        cluster: &Arc<Cluster>,
        mut change: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        loop {
            let last = Self::read_in_any_phase(cluster)?;
            let mut next = last.clone().unwrap_or_default();
            change(&mut next)?;
            if Some(&next) == last.as_ref() {
                return Ok(next);
            }
            next.propose(&cluster.config, last.as_ref())?;
        }
    }

    pub(crate) fn restoring() -> Self {
        Self { phase: Phase::Restoring, ..Self::default() }
    }

    /// The record of a restored fleet with the same settings.
    pub(crate) fn as_new_fleets(&self, lineage: Lineage, import_from: Option<ImportStart>) -> Self {
        Self {
            fixed: self.fixed.clone(),
            settings: self.settings.clone(),
            lineage,
            import_from,
            ..Self::default()
        }
    }

    /// This one's contents, in the place of `current` in the topic.
    pub(crate) fn in_place_of(&self, current: &Self) -> Self {
        Self { revision: current.revision, id: current.id.clone(), ..self.clone() }
    }

    /// Every place where the fleet itself has archived, the present one first.
    pub fn archives(&self) -> impl Iterator<Item = &String> {
        self.archive.iter().chain(self.earlier_archives.iter().rev())
    }

    /// How to reach the fleet under `prefix` that has this record, on the cluster of `config`.
    pub(crate) fn config_of(&self, config: &KafkaConfig, prefix: &str) -> KafkaConfig {
        let name = |key| Some(self.fixed.get(key)?.as_str()?.to_owned());
        let (actions_topic, controls_topic) = (name("kafka.actions_topic"), name("kafka.controls_topic"));
        KafkaConfig { actions_topic, controls_topic, ..config.of_prefix(prefix) }
    }

    /// Its config keys, dotted, with their values.
    pub fn keys(&self) -> impl Iterator<Item = (&str, &Value)> {
        let all = self.fixed.iter().chain(&self.settings).map(|(key, value)| (key.as_str(), value));
        all.filter(|(key, value)| *key != KEY && !value.is_null())
    }

    /// Refuses `ours` if it differs in a fixed key that `matters` to its process.
    pub fn check(&self, ours: &Self, matters: impl Fn(&str) -> bool) -> Result<(), Error> {
        let shown = |value: Option<&Value>| {
            value.filter(|value| !value.is_null()).map_or("not set".into(), Value::to_string)
        };
        match self.fixed.iter().find(|(key, value)| matters(key) && ours.fixed.get(*key) != Some(value)) {
            Some((key, value)) => Err(Error::Disagrees {
                key: key.clone(),
                ours: shown(ours.fixed.get(key)),
                fleets: shown(Some(value)),
            }),
            None => Ok(()),
        }
    }

    /// The settings that bear on `stage`, and in which the two differ.
    fn differences(&self, other: &Self, stage: Stage) -> Vec<String> {
        let bears = |key: &str| match key.split('.').next() {
            Some("policy" | "canary" | "learner" | KEY) => stage == Stage::Decide,
            Some("sensors") => stage == Stage::Infer,
            _ => true,
        };
        let keys =
            self.settings.keys().chain(other.settings.keys().filter(|key| !self.settings.contains_key(*key)));
        keys.filter(|key| bears(key) && self.settings.get(*key) != other.settings.get(*key))
            .cloned()
            .collect()
    }

    /// Keeps a stage's metric up to date with how it differs from the record, for as long as its status lives.
    pub(crate) fn watch(self, config: &KafkaConfig, stage: Stage, status: &Arc<Status>) -> Result<(), Error> {
        let (tail, status, mut record) = (Tail::new(config, Topic::Fleet, 0)?, Arc::downgrade(status), None);
        std::thread::spawn(move || {
            let mut told = Vec::new();
            while let Some(status) = status.upgrade() {
                tail.poll(|message| _ = Self::take(&mut record, message));
                let keys = record.as_ref().map(|record| record.differences(&self, stage)).unwrap_or_default();
                status.set(Metric::SettingsDiffer, keys.len() as u64);
                if keys != told && !keys.is_empty() {
                    tracing::warn!(
                        "{} has other settings than the fleet's latest: {}",
                        status.name(),
                        keys.join(", ")
                    );
                }
                told = keys;
                drop(status);
                std::thread::sleep(WATCH_INTERVAL);
            }
        });
        Ok(())
    }
}

/// `[sensors]` is one value, since its own keys hold dots.
fn flatten(key: &str, value: Value, keys: &mut Map<String, Value>) {
    match value {
        Value::Object(table) if key != "sensors" => {
            for (name, value) in table {
                flatten(format!("{key}.{name}").trim_start_matches('.'), value, keys);
            }
        }
        Value::Null => {}
        value => drop(keys.insert(key.to_owned(), value)),
    }
}
