//! The rules for live homes, under a virtual clock.

mod config;
mod device;
mod posted;
mod sense;

use std::collections::BTreeMap;

use adaparl_edge::BadSetting;
use adaparl_edge::{Edge, EdgeConfig, SecretKey};
use adaparl_home::{HomeConfig, Homes, MqttConfig};
use adaparl_schemas::Unit;

const MINUTE: i64 = 60_000;
/// 2027-01-15T08:00:00Z.
const START: i64 = 1_800_000_000_000;

/// The homes of a `[homes]` table.
fn homes(table: &str) -> Result<Homes, BadSetting> {
    homes_in(Unit::C, table)
}

/// The same, where `thermostat.unit` is `unit`.
fn homes_in(unit: Unit, table: &str) -> Result<Homes, BadSetting> {
    let mut edge = EdgeConfig::default();
    edge.thermostat.unit = unit;
    let configs: BTreeMap<String, HomeConfig> = toml::from_str(table).unwrap();
    let mqtt = MqttConfig { host: Some("localhost".into()), ..MqttConfig::default() };
    Homes::new(&configs, &mqtt, &Edge::new(&edge, SecretKey::from_seed(0)).unwrap())
}

/// One home, with zigbee2mqtt under `z`, statestream under `s` and these further keys.
fn flat(keys: &str) -> Homes {
    homes(&format!("[flat]\nzigbee2mqtt = 'z'\nstatestream = 's'\n{keys}")).unwrap()
}

/// A value as it is after a restart.
fn restarted<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_slice(&serde_json::to_vec(value).unwrap()).unwrap()
}
