//! All that is secret: inference, learning and the task that runs them.
//!
//! A stage is a synchronous function of one user's state, one record and a keyed random stream.
//! Nothing here does I/O or reads a clock, so a driver that feeds a [`Task`] the same records gets
//! the same bytes back, whether it runs in one process or on Kafka.

pub mod apps;
mod cache;
mod canary;
mod clock;
pub mod cloud;
mod config;
mod counts;
mod error;
pub mod guard;
mod key;
mod learn;
mod outbox;
mod packed;
mod personal;
pub mod preferences;
mod resolve;
mod stages;
mod store;
mod task;
mod zone;

pub use apps::{ActionName, Shape};
pub use canary::CanaryConfig;
pub use clock::{Cadence, DAY, LocalTime, TimeOfDay};
pub use config::{AppName, EdgeConfig, within};
pub use counts::{Counts, MiBands};
pub use error::{BadRecord, BadSetting, BadSnapshot};
pub use key::SecretKey;
pub use learn::{
    LearnerConfig, Learnt, Parameter, PolicyConfig, PolicyName, Promise, TypedProgramme, local_epsilon,
};
pub use outbox::{Outbox, Output, Topic};
pub use personal::{Personal, change_of, personal_keys, texts_of, zone_keys};
pub use resolve::Resolution;
pub use stages::{erasure_key, is_erasure_key};
pub use store::Unsaved;
pub use task::{Activity, Delivery, Edge, Input, Stage, Task, UserStatus};
pub use zone::{Zone, time_zone};
