//! The config's `[mqtt]`, `[http]` and `[homes]`, as written. None of them holds a secret.

mod entry;
mod home;
mod homes;
mod topics;

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;

use adaparl_edge::guard::GuardConfig;
use adaparl_schemas::{SensorMap, Unit};
use serde::{Deserialize, Serialize};

pub use self::entry::{Entry, TokenHash};
pub use self::home::{Device, Home, Window};
pub(crate) use self::home::{TokenSource, is_local_temperature};
pub use self::homes::{Change, Homes};
pub use self::topics::Dialect;

/// The config's `[mqtt]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MqttConfig {
    /// The broker, which must speak MQTT 5. Without it there is no MQTT.
    pub host: Option<String>,
    /// By default 1883, or 8883 with TLS.
    pub port: Option<u16>,
    /// The user to log in as.
    pub username: Option<String>,
    /// A file with the password, for when `ADAPARL_MQTT_PASSWORD` is not set.
    pub password_file: Option<PathBuf>,
    /// Whether to use TLS. A `ca_file` implies it.
    pub tls: bool,
    /// The authorities to trust in place of the system's, in PEM.
    pub ca_file: Option<PathBuf>,
    /// A client certificate and its private key, in one PEM file. Needs `ca_file`.
    pub identity_file: Option<PathBuf>,
    /// Whether the password may go to another host without TLS.
    pub allow_plain_password: bool,
    /// Starts the client ids. Without it each service makes one of its own, and keeps it with its state.
    pub client_id: Option<String>,
    /// Starts adaparl's own topics.
    pub base_topic: String,
}

impl Default for MqttConfig {
    fn default() -> Self {
        Self {
            host: None,
            port: None,
            username: None,
            password_file: None,
            tls: false,
            ca_file: None,
            identity_file: None,
            allow_plain_password: false,
            client_id: None,
            base_topic: "adaparl".to_owned(),
        }
    }
}

/// The config's `[http]`. The server runs once a home has a token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    /// The address and port.
    pub listen: SocketAddr,
    /// Each home's lasting rate. Ten seconds' worth may come at once.
    pub requests_per_second: NonZeroU32,
    /// Whether it may listen beyond this machine, where tokens and readings need a proxy's TLS.
    pub allow_plain_tokens: bool,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8470).into(),
            requests_per_second: const { NonZeroU32::new(10).unwrap() },
            allow_plain_tokens: false,
        }
    }
}

/// One table of the config's `[homes]`, whose name is the home's user id.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeConfig {
    /// The base topic of its zigbee2mqtt.
    pub zigbee2mqtt: Option<String>,
    /// The base topic of its Home Assistant's `mqtt_statestream`.
    pub statestream: Option<String>,
    /// Its Home Assistant's discovery prefix. Without one, no entities are announced.
    pub discovery: Option<String>,
    /// A file with the bearer token that may post its readings.
    pub token_file: Option<PathBuf>,
    /// The environment variable with that token.
    pub token_env: Option<String>,
    /// In place of the config's `time_zone`.
    pub time_zone: Option<String>,
    /// The unit of temperatures from Home Assistant and HTTP: by default `thermostat.unit`.
    pub unit: Option<Unit>,
    /// Roles that go before those of the config's `[sensors]`.
    pub sensors: SensorMap,
    /// Its thermostat, and the rules that guard it.
    pub thermostat: GuardConfig,
}
