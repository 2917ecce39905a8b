//! The parts of the config that no library crate owns. Each has its own top-level keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use adaparl_compare::CompareConfig;
use adaparl_edge::cloud::CloudConfig;
use adaparl_files::InputConfig;
use adaparl_home::{HomeConfig, HttpConfig, MqttConfig};
use adaparl_kafka::KafkaConfig;
use adaparl_runtime::ArchiveConfig;
use adaparl_sim::SimConfig;
use serde::{Deserialize, Serialize};

/// The keys that say whom a run is about. With the stages' keys they decide every row.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunConfig {
    pub seed: u64,
    pub sim: SimConfig,
    pub input: InputConfig,
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StudyConfig {
    pub compare: CompareConfig,
}

/// The keys of the process itself, whatever its command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessConfig {
    /// A file with the secret key, for when `ADAPARL_KEY` is not set.
    pub key_file: Option<PathBuf>,
    pub monitor: MonitorConfig,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MonitorConfig {
    pub listen: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetConfig {
    pub kafka: KafkaConfig,
    pub archive: ArchiveConfig,
    pub cloud: CloudConfig,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiveConfig {
    pub mqtt: MqttConfig,
    pub http: HttpConfig,
    pub homes: BTreeMap<String, HomeConfig>,
}

impl LiveConfig {
    pub fn names_a_source(&self) -> bool {
        self.mqtt.host.is_some() || !self.homes.is_empty()
    }
}
