//! The driver that runs the stages on Kafka, exactly once.
//!
//! A [`Service`] runs stages. [`Writer`] and [`Reader`] are the ways in and out for everything else.
//! Calls block unless they say otherwise, so an async task must not make them.

mod archive;
mod client;
mod cloud;
mod codec;
mod config;
mod dead_letters;
mod erasure;
mod error;
mod homes;
mod lag;
mod lookup;
mod loss;
mod member;
mod offsets;
mod producing;
mod reader;
mod scan;
mod seed;
mod send;
mod service;
pub mod topics;
mod users;
mod worker;
mod writer;

pub use archive::{ArchiveTarget, archive_locations};
pub use config::{KafkaConfig, Ticks};
pub use error::Error;
pub use homes::{GuardTopics, SensorTopic};
pub use lag::watch_topic;
pub use loss::accept_loss;
pub use reader::{Reader, Start};
pub use seed::seed;
pub use send::{ReplayTarget, have_live_ticks};
pub use service::Service;
pub use topics::{Carried, Topic};
pub use users::Fleet;
pub use writer::{Ack, Position, Writer};
