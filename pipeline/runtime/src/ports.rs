//! How live homes meet a driver: readings go into its sensor log, and the guard follows its feed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use adaparl_edge::Personal;
use adaparl_schemas::{Control, Decision, SensorEvent, SmolStr};

/// What a sensor log or a guard's feed has to say of its own failure.
pub type LogError = Box<dyn std::error::Error + Send + Sync>;

/// Where readings go.
pub trait SensorLog: Send + Sync {
    /// Appends the events in order, and returns once they are durable. After a failure some may be.
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError>;

    /// When each of the users was last erased, if that is known by now. It does not wait.
    fn erasure_times(&self, users: &[&str]) -> Vec<Option<i64>>;

    /// The settings that all events so far give each of the users. It may wait.
    fn personal(&self, users: &[SmolStr]) -> Result<Vec<Personal>, LogError>;
}

/// What the guard learns from the pipeline.
#[derive(Debug, Clone)]
pub enum GuardInput {
    /// An entry of the sensor log: a vote, a change of settings, or a sign that a thermometer is alive.
    Sensed(SensorEvent),

    /// What the learner chose.
    Decided(Box<Decision>),
    /// What the cloud made of it.
    Control(Control),
}

impl GuardInput {
    /// Whom it is about.
    pub fn user(&self) -> &str {
        match self {
            Self::Sensed(event) => &event.user,

            Self::Decided(decision) => &decision.user,
            Self::Control(control) => &control.user,
        }
    }
}

/// Where [`GuardInput`] comes from.
pub trait GuardFeed {
    /// Some of what has come since the last call. It must never wait: every home's fallback runs on the
    /// caller's thread.
    fn poll(&mut self) -> Result<Vec<GuardInput>, LogError>;
}

impl GuardFeed for Receiver<GuardInput> {
    fn poll(&mut self) -> Result<Vec<GuardInput>, LogError> {
        Ok(self.try_iter().collect())
    }
}

/// Takes a key and its value, or `None` if the key was removed.
pub type EachEntry<'a> = &'a mut dyn FnMut(&str, Option<&[u8]>);

/// The homes that are added and removed while everything runs. What an entry holds is not its business.
pub trait HomeRegistry: Send {
    /// The first call hands over every home. Later ones hand over what has changed, and do not wait.
    fn changes(&mut self, each: EachEntry) -> Result<(), LogError>;

    /// Has the next call of [`changes`](Self::changes) hand over every home again.
    fn rewind(&mut self);

    /// Adds, replaces or removes homes, and returns once that is durable.
    fn write(&mut self, entries: &[(SmolStr, Option<Vec<u8>>)]) -> Result<(), LogError>;
}

/// A service's place among its replicas, which share the registered homes by their partitions.
pub trait Replica: Send {
    /// The partitions that are ours now. Those that are no longer must be let go of before the next call.
    fn poll(&mut self) -> Result<BTreeSet<i32>, LogError>;

    /// What its threads share.
    fn shards(&self) -> Arc<dyn Shards>;
}

/// What is the same for all of a service's replicas.
pub trait Shards: Send + Sync {
    /// Tells this fleet from others.
    fn fleet(&self) -> &str;

    /// How many partitions there are.
    fn count(&self) -> i32;

    /// False while it is not known whether another replica has been given our partitions.
    fn is_confirmed(&self) -> bool;

    /// Hands over what the guards of one partition have saved.
    fn load(&self, partition: i32, each: EachEntry) -> Result<(), LogError>;

    /// Saves a home's guard for its next owner. It does not wait.
    fn save(&self, home: &str, guard: Option<&[u8]>);
}
