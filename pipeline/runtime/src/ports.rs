//! How live homes meet a driver: readings go into its sensor log, and the guard follows its feed.

use std::sync::mpsc::Receiver;

use adaparl_schemas::{Control, Decision, SensorEvent};

/// What a sensor log or a guard's feed has to say of its own failure.
pub type LogError = Box<dyn std::error::Error + Send + Sync>;

/// Where readings go.
pub trait SensorLog: Send + Sync {
    /// Appends the events in order, and returns once they are durable. After a failure some may be.
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError>;

    /// When each of the users was last erased, if that is known by now. It does not wait.
    fn erasure_times(&self, users: &[&str]) -> Vec<Option<i64>>;
}

/// What the guard learns from the pipeline.
#[derive(Debug, Clone)]
pub enum GuardInput {
    /// An entry of the sensor log: a vote, or a sign that a thermometer is alive.
    Sensed(SensorEvent),
    /// What the learner chose.
    Decided(Decision),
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
