//! The driver that runs the stages on Kafka, exactly once.
//!
//! [`Writer`] and [`Reader`] are the ways in and out for everything that is not a stage. Calls block
//! unless they say otherwise, so an async task must not make them.

mod client;
mod cloud;
mod codec;
mod config;
mod error;
mod reader;
pub mod topics;
mod writer;

pub use cloud::{CloudConfig, Limits, run_cloud};
pub use config::{KafkaConfig, Ticks};
pub use error::Error;
pub use reader::{Reader, Start};
pub use topics::{Carried, Topic};
pub use writer::{Ack, Position, Writer};
