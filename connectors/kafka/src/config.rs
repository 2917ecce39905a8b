//! The config's `[kafka]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use adaparl_edge::{BadSetting, within};
use adaparl_files::{FieldNames, Mapping};
use adaparl_settings::{Document, Keys, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Topic;

/// Where time comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ticks {
    /// Workers write ticks from the wall clock.
    #[default]
    Live,
    /// Only the ticks that a replay writes count.
    Log,
}

impl Ticks {
    /// The key of a live tick, by which a replay's workers know to pass it over.
    pub const KEY: &[u8] = b"wall-clock";
}

/// How the records that the cloud reads and writes are encoded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// As every other topic.
    #[default]
    Avro,
    /// An object with the schema's fields.
    Json,
}

/// The config's `[kafka.import]`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImportConfig {
    /// A topic of JSON readings, by its full name.
    pub topic: Option<String>,
    /// A compacted topic that enrols, changes and removes homes, by its full name.
    pub settings_topic: Option<String>,
    /// Where a fleet that has never read `topic` starts: `earliest`, `latest` or a time.
    pub start: Option<String>,
    /// The path of the readings in a record, if it is not one itself.
    pub each: Option<String>,
    /// Paths with their values. A record that differs is passed over.
    pub only: BTreeMap<String, serde_json::Value>,
    /// What its records call each key.
    pub fields: FieldNames,
}

impl ImportConfig {
    /// Where its records keep their readings.
    pub fn mapping(&self) -> Mapping {
        Mapping { each: self.each.clone(), only: self.only.clone(), fields: self.fields.clone() }
    }

    /// Whether the stage `import` has anything to read.
    pub fn has_work(&self) -> bool {
        self.topic.is_some() || self.settings_topic.is_some()
    }
}

/// The config's `[kafka]`. It has no `Debug`, since it may hold passwords.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaConfig {
    /// `host:port`, with commas between them.
    pub brokers: String,
    /// Starts the name of every topic, group and transactional id.
    pub prefix: String,
    /// Where time comes from.
    pub ticks: Ticks,
    /// From one live tick to the next.
    pub tick_ms: u64,
    /// The longest that an output waits for its transaction.
    pub commit_ms: u64,
    /// A stage writes one snapshot for this many changes of its users.
    pub snapshot_every: u32,
    /// The longest that a change waits for its snapshot.
    pub snapshot_seconds: u32,
    /// Past an equal share of this in their partition, new users are refused.
    pub max_users: u64,
    /// In place of the prefix and `.actions`.
    pub actions_topic: Option<String>,
    /// In place of the prefix and `.controls`.
    pub controls_topic: Option<String>,
    /// Of actions and controls.
    pub actions_format: Encoding,
    /// Readings in JSON, from a topic that is not ours.
    pub import: ImportConfig,
    /// A stage stops its worker if it refuses more records than this within a minute, from most of its users.
    pub max_dead_letters_per_minute: u32,
    /// The partitions of each new topic. Only a backup and a restore change it.
    pub partitions: i32,
    /// The copies of each new topic. `None` is one on each broker, up to three.
    pub replicas: Option<i32>,
    /// How long new topics keep records.
    pub retention_days: u32,
    /// A schema registry's URL. With one, records are written in Confluent's framing.
    pub schema_registry: Option<String>,
    /// `.avsc` files of other schemas that single-object records may have been written with.
    pub writer_schemas: Vec<PathBuf>,
    /// Any librdkafka settings.
    pub client: BTreeMap<String, Value>,
}

impl Default for KafkaConfig {
    fn default() -> Self {
        Self {
            brokers: "localhost:9092".to_owned(),
            prefix: "adaparl".to_owned(),
            ticks: Ticks::default(),
            tick_ms: 500,
            commit_ms: 100,
            snapshot_every: 16,
            snapshot_seconds: 3 * 3600,
            max_users: 2_000_000,
            actions_topic: None,
            controls_topic: None,
            actions_format: Encoding::default(),
            import: ImportConfig::default(),
            max_dead_letters_per_minute: 1000,
            partitions: 6,
            replicas: None,
            retention_days: 7,
            schema_registry: None,
            writer_schemas: Vec::new(),
            client: BTreeMap::new(),
        }
    }
}

impl KafkaConfig {
    /// Checks every setting that can be checked without a broker.
    pub fn check(&self) -> Result<(), BadSetting> {
        let refuse = |key, problem: &str| Err(BadSetting::new(key, problem));
        let is_legal = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        let mut taken: Vec<_> = Topic::ALL.iter().map(|topic| self.named(topic.name())).collect();
        for (key, name, default) in [
            ("kafka.prefix", Some(&self.prefix), ""),
            ("kafka.actions_topic", self.actions_topic.as_ref(), Topic::Actions.name()),
            ("kafka.controls_topic", self.controls_topic.as_ref(), Topic::Controls.name()),
            ("kafka.import.topic", self.import.topic.as_ref(), ""),
            ("kafka.import.settings_topic", self.import.settings_topic.as_ref(), ""),
        ] {
            let Some(name) = name.filter(|name| default.is_empty() || **name != self.named(default)) else {
                continue;
            };
            if !(1..=200).contains(&name.len()) || !name.chars().all(is_legal) || name.starts_with('.') {
                return refuse(key, "must be 1 to 200 letters, digits, `_`, `-` or inner dots");
            }
            // The cloud may read the one and write the other, so neither can be a private topic.
            if taken.contains(name) {
                return refuse(key, "names a topic that the fleet uses for something else");
            }
            taken.extend((key != "kafka.prefix").then(|| name.clone()));
        }
        if self.brokers.trim().is_empty() {
            return refuse("kafka.brokers", "must name a broker, as host:port");
        }
        let is_http = |url: &str| reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http"));
        if !self.registry_url().as_deref().is_none_or(is_http) {
            return refuse("kafka.schema_registry", "must be a URL that starts with http:// or https://");
        }
        within("kafka.tick_ms", self.tick_ms, 1..=60_000)?;
        within("kafka.commit_ms", self.commit_ms, 0..=60_000)?;
        within("kafka.snapshot_every", self.snapshot_every, 1..=1000)?;
        within("kafka.snapshot_seconds", self.snapshot_seconds, 1..=43_200)?;
        within("kafka.max_users", self.max_users, 1..=1_000_000_000)?;
        within("kafka.partitions", self.partitions, 1..=4096)?;
        within("kafka.replicas", self.replicas.unwrap_or(1), 1..=100)?;
        within("kafka.retention_days", self.retention_days, 1..=36_500)?;
        crate::client::check(self)
    }

    /// This process's keys, with a fleet's settings in place of the others.
    pub fn under(&self, settings: &Document) -> Result<Self, BadSetting> {
        let own = Keys::of(&json!({ "kafka": self })).only(|key| Scope::of(key) == Scope::Process);
        let read: Self = own.under(&settings.in_force()).read("kafka")?;
        Ok(Self { client: self.client.clone(), ..read })
    }

    /// A topic's full name.
    pub fn topic(&self, topic: Topic) -> String {
        let chosen = match topic {
            Topic::Actions => &self.actions_topic,
            Topic::Controls => &self.controls_topic,
            Topic::Import => &self.import.topic,
            Topic::ImportedSettings => &self.import.settings_topic,
            _ => &None,
        };
        chosen.clone().unwrap_or_else(|| self.named(topic.name()))
    }

    /// Whether the topic has a name of the cloud's choosing, and so may be older than the fleet, and outlive it.
    pub fn is_the_clouds(&self, topic: Topic) -> bool {
        self.topic(topic) != self.named(topic.name())
    }

    /// The same cluster's fleet under another prefix, with no topics of other names.
    pub fn of_prefix(&self, prefix: &str) -> Self {
        let (actions_topic, controls_topic, import) = Default::default();
        Self { prefix: prefix.to_owned(), actions_topic, controls_topic, import, ..self.clone() }
    }

    /// The registry's URL. A secret is pasted into it as it was issued, with characters that would end the host.
    pub(crate) fn registry_url(&self) -> Option<String> {
        let url = self.schema_registry.as_deref()?;
        let Some((scheme, (login, place))) =
            url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)))
        else {
            return Some(url.to_owned());
        };
        let login = login.replace('/', "%2F").replace('?', "%3F").replace('#', "%23").replace('\\', "%5C");
        Some(format!("{scheme}://{login}@{place}"))
    }

    /// The full name of a topic, group or transactional id.
    pub fn named(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix)
    }

    /// `client` as librdkafka spells it. TOML reads a bare `sasl.username` as a table in a table.
    pub(crate) fn client_settings(&self) -> Vec<(String, String)> {
        fn flatten(key: String, value: &Value) -> Vec<(String, String)> {
            match value {
                Value::Object(table) => {
                    table.iter().flat_map(|(inner, value)| flatten(format!("{key}.{inner}"), value)).collect()
                }
                Value::String(text) => vec![(key, text.clone())],
                other => vec![(key, other.to_string())],
            }
        }
        self.client.iter().flat_map(|(key, value)| flatten(key.clone(), value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_secret_may_hold_a_slash() {
        let schema_registry = Some("https://KEY:ab/c+d?@registry.example/v1".to_owned());
        let config = KafkaConfig { schema_registry, ..KafkaConfig::default() };
        assert_eq!(config.check(), Ok(()));
        let url = reqwest::Url::parse(&config.registry_url().unwrap()).unwrap();
        assert_eq!(
            (url.password(), url.host_str(), url.path()),
            (Some("ab%2Fc+d%3F"), Some("registry.example"), "/v1")
        );
    }

    #[test]
    fn the_clouds_topics_cannot_be_private_ones() {
        let named =
            |name: &str| KafkaConfig { actions_topic: Some(name.into()), ..KafkaConfig::default() }.check();
        assert_eq!([named("adaparl.actions"), named("set-points")], [Ok(()), Ok(())]);
        assert_eq!(named("adaparl.decisions").unwrap_err().key, "kafka.actions_topic");
    }
}
