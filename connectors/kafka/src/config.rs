//! The config's `[kafka]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use adaparl_edge::{BadSetting, within};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// How long a busy worker gathers records for one transaction.
    pub commit_ms: u64,
    /// A stage stops its worker if it refuses more records than this within a minute, from most of its users.
    pub max_dead_letters_per_minute: u32,
    /// The partitions of each new topic. It cannot change later.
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
        let refuse = |key, problem: &str| Err(BadSetting { key, problem: problem.to_owned() });
        let is_legal = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        if !(1..=200).contains(&self.prefix.len())
            || !self.prefix.chars().all(is_legal)
            || self.prefix.starts_with('.')
        {
            return refuse("kafka.prefix", "must be 1 to 200 letters, digits, `_`, `-` or inner dots");
        }
        if self.brokers.trim().is_empty() {
            return refuse("kafka.brokers", "must name a broker, as host:port");
        }
        let is_http = |url: &str| reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http"));
        if !self.schema_registry.as_deref().is_none_or(is_http) {
            return refuse("kafka.schema_registry", "must be a URL that starts with http:// or https://");
        }
        within("kafka.tick_ms", self.tick_ms, 1..=60_000)?;
        within("kafka.commit_ms", self.commit_ms, 0..=60_000)?;
        within("kafka.partitions", self.partitions, 1..=4096)?;
        within("kafka.replicas", self.replicas.unwrap_or(1), 1..=100)?;
        within("kafka.retention_days", self.retention_days, 1..=36_500)?;
        crate::client::check(self)
    }

    /// A topic's full name.
    pub fn topic(&self, topic: Topic) -> String {
        self.named(topic.name())
    }

    /// The full name of a topic, group or transactional id.
    pub(crate) fn named(&self, name: &str) -> String {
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
