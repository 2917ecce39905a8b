//! Live homes: MQTT and HTTP in, and the guarded way back to the thermostat.
//!
//! [`sense`] and [`guard`] hold the rules, with no I/O, and `service` carries them out. Every time is
//! in Unix milliseconds.

pub mod config;
pub mod guard;
pub mod sense;
#[cfg(feature = "services")]
pub mod service;

pub use config::{BadConfig, HomeConfig, Homes, HttpConfig, MqttConfig};
