//! A fleet on Kafka: its workers, which run the stages exactly once, and its operator's procedures.
//!
//! A [`Service`] runs stages. [`Fleet`] looks users up, changes and erases them, and makes backups.
//! Calls block unless they say otherwise, so an async task must not make them.

mod archive;
mod backup;
mod cloud;
mod dead_letters;
mod erasure;
mod history;
mod homes;
mod import;
mod lookup;
mod loss;
mod record;
mod restart;
mod seed;
mod send;
mod service;
mod succession;
mod upkeep;
mod users;
mod worker;

pub use archive::{ArchiveTarget, archive_locations};
pub use backup::{Backup, Restored};
pub use dead_letters::{Letter, Letters, Replayed};
pub use homes::{GuardTopics, SensorTopic};
pub use import::{Done, Import, Outcome, json_readings, outcomes};
pub use loss::accept_loss;
pub use record::lineage::{ImportStart, Lineage, Predecessor};
pub use record::settings::FleetSettings;
pub use record::{FleetRecord, JoiningWorker};
pub use seed::Seeder;
pub use send::ReplayTarget;
pub use service::{Differ, Service};
pub use succession::{OnLoss, Retired};
pub use users::Fleet;
