//! What every driver shares, and the two drivers that need no Kafka: a replay, and a live run.
//!
//! What a tick or a reading means is decided in `adaparl-edge`, from the log alone. Here are the rules that
//! need a clock, a disk or a person's command.

mod archive_config;
mod error;
pub mod live;
mod pipeline;
mod ports;
mod refusals;
mod replay;
pub mod send;
mod settings;
pub mod state;
pub mod status;
pub mod users;
mod wall_clock;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use archive_config::{Always, ArchiveConfig, Keep};
pub use error::Error;
pub use pipeline::{Pipeline, Released};
pub use ports::{EachEntry, GuardFeed, GuardInput, HomeRegistry, LogError, Replica, SensorLog, Shards};
pub use refusals::{Refusal, Refusals};
pub use replay::{Feed, RecordedFeed, replay};
pub use settings::{Follower, SettingsInForce};
pub use wall_clock::WallClock;

/// A panic in any thread ends the process, so the others may as well go on until then.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
