//! Live homes: MQTT and HTTP in, and the guarded way back to the thermostat.
//!
//! [`sense`] and [`device`] parse what devices say, with no I/O, and `service` carries it. Every time is
//! in Unix milliseconds.

// Without the services, which the fuzz targets leave out, some of what they read is unused.
#![cfg_attr(not(feature = "services"), allow(dead_code, unused_imports))]

pub mod config;
pub mod device;
pub mod sense;
#[cfg(feature = "services")]
pub mod service;

pub use config::{HomeConfig, Homes, HttpConfig, MqttConfig};
