//! The driver that runs the stages on Kafka, exactly once.
//!
//! A [`Service`] runs stages. [`Writer`] and [`Reader`] are the ways in and out for everything else.
//! Calls block unless they say otherwise, so an async task must not make them.

mod archive;
mod backup;
mod client;
mod cloud;
mod codec;
mod config;
mod dead_letters;
mod erasure;
mod error;
mod headers;
mod history;
mod homes;
mod import;
mod lag;
mod lookup;
mod loss;
mod member;
mod offsets;
mod producing;
mod reader;
mod record;
mod registry;
mod restart;
mod scan;
mod seed;
mod send;
mod service;
mod succession;
mod tail;
pub mod topics;
mod transaction;
mod upkeep;
mod users;
mod worker;
mod writer;

pub use archive::{ArchiveTarget, archive_locations};
pub use backup::{Backup, Restored};
pub use config::{Encoding, ImportConfig, KafkaConfig, Ticks};
pub use dead_letters::{Letter, Letters, Replayed};
pub use error::Error;
pub use homes::{GuardTopics, SensorTopic};
pub use import::{Done, Import, Outcome, json_readings, outcomes};
pub use lag::watch_topic;
pub use loss::accept_loss;
pub use reader::{Reader, Start};
pub use record::lineage::{ImportStart, Lineage, Predecessor};
pub use record::settings::FleetSettings;
pub use record::{Applicant, FleetRecord};
pub use registry::{GroupReplica, HomesTopic};
pub use seed::Seeder;
pub use send::ReplayTarget;
pub use service::{Differ, Service};
pub use succession::{OnLoss, Retired};
pub use topics::{Carried, Topic};
pub use users::Fleet;
pub use writer::{Ack, Position, READINGS_LINGER, Writer};
