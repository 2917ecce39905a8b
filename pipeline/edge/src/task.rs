//! What a driver runs: one task per stage and partition.

use std::sync::Arc;

use adaparl_schemas::Settings;
use serde::{Deserialize, Serialize};

use crate::apps::classroom::Classroom;
use crate::apps::thermostat::Thermostat;
use crate::apps::{App, Shape};
use crate::stages::{Context, Decide, Infer};
use crate::{AppName, BadRecord, BadSetting, BadSnapshot, Counts, EdgeConfig, Outbox, SecretKey};

/// A stage that keeps state per user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Sensor events in, observations out.
    Infer,
    /// Observations in, actions and decisions out.
    Decide,
}

/// What a stage knows of a user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// Nothing.
    Unknown,
    /// It keeps state for them.
    Known {
        /// `None` until their first tick.
        last_step: Option<i64>,
    },
    /// They were erased, and `infer` drops what is dated no later than that.
    Erased {
        /// When.
        at: i64,
    },
}

/// One stage over one partition's users.
///
/// A driver commits a task's outputs, its checkpoint and its input's position together. After any
/// failure it drops the task and restores a new one.
pub trait Task: Send {
    /// Takes one input record, in single-object encoding. A refused record changes nothing.
    fn process(&mut self, key: &[u8], value: &[u8], out: &mut Outbox) -> Result<(), BadRecord>;

    /// Writes a changelog record for every user who changed since the last checkpoint.
    fn checkpoint(&mut self, out: &mut Outbox);

    /// Takes one changelog record.
    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot>;

    /// Ends the steps of users who are no longer served, and keeps their state. A restore resumes them.
    fn suspend(&mut self, _is_removed: &dyn Fn(&str) -> bool) {}

    /// What it knows of one user.
    fn standing(&self, user: &str) -> Standing;

    /// All that is kept about one user, for that user to see.
    fn export(&self, user: &str) -> Option<serde_json::Value>;

    /// Totals, for metrics.
    fn counts(&self) -> Counts;
}

/// A checked config with its key: the maker of tasks. Cheap to clone.
#[derive(Clone)]
pub struct Edge(Arc<dyn Tasks>);

/// Hides which application runs.
trait Tasks: Send + Sync {
    fn task(self: Arc<Self>, stage: Stage) -> Box<dyn Task>;
    fn shape(&self) -> &Shape;
    fn check(&self, settings: &Settings) -> Result<(), BadSetting>;
}

impl<A: App> Tasks for Context<A> {
    fn task(self: Arc<Self>, stage: Stage) -> Box<dyn Task> {
        match stage {
            Stage::Infer => Box::new(Infer::new(self)),
            Stage::Decide => Box::new(Decide::new(self)),
        }
    }

    fn shape(&self) -> &Shape {
        self.app.shape()
    }

    fn check(&self, settings: &Settings) -> Result<(), BadSetting> {
        Context::check(self, settings)
    }
}

impl Edge {
    /// Checks every setting.
    pub fn new(config: &EdgeConfig, key: SecretKey) -> Result<Self, BadSetting> {
        Ok(Self(match config.app {
            AppName::Thermostat => Arc::new(Context::<Thermostat>::new(config, key)?),
            AppName::Classroom => Arc::new(Context::<Classroom>::new(config, key)?),
        }))
    }

    /// A task with no users yet.
    pub fn task(&self, stage: Stage) -> Box<dyn Task> {
        Arc::clone(&self.0).task(stage)
    }

    /// The application's states, actions and step.
    pub fn shape(&self) -> &Shape {
        self.0.shape()
    }

    /// Whether the stages would take these settings for a user.
    pub fn check(&self, settings: &Settings) -> Result<(), BadSetting> {
        self.0.check(settings)
    }
}
