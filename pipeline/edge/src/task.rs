//! What a driver runs: one task per stage and partition.

use std::any::Any;
use std::sync::Arc;

use adaparl_schemas::{Event, Observation, Record, SensorEvent, SmolStr};
use adaparl_settings::Document;
use serde::{Deserialize, Serialize};

use crate::apps::classroom::Classroom;
use crate::apps::thermostat::Thermostat;
use crate::apps::{App, Shape};
use crate::stages::{Context, Decide, Infer, erasure_snapshot};
use crate::{
    AppName, BadRecord, BadSetting, BadSnapshot, Counts, EdgeConfig, Outbox, Personal, PolicyName,
    Resolution, SecretKey, Unsaved,
};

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
pub enum UserStatus {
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

/// When a user was last heard of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// Who.
    pub user: SmolStr,
    /// When their last step was due.
    pub last_step: Option<i64>,
    /// When one of their sensors last spoke, where the application keeps that.
    pub last_reading: Option<i64>,
    /// Whether they get steps with or without readings.
    pub is_enrolled: bool,
}

/// One record of a stage's input.
pub enum Input<'a> {
    /// For `infer`, with its encoding, by whose hash a repeated reading is known.
    Event(SensorEvent, &'a [u8]),
    /// For `decide`.
    Observation(Observation),
}

impl<'a> Input<'a> {
    /// Reads a record of `stage`'s input, in single-object encoding.
    #[inline]
    pub fn decode(stage: Stage, value: &'a [u8]) -> Result<Self, BadRecord> {
        Ok(match stage {
            Stage::Infer => Self::Event(SensorEvent::decode(value)?, value),
            Stage::Decide => Self::Observation(Observation::decode(value)?),
        })
    }
}

/// What a driver knows about a record, beyond its bytes.
#[derive(Clone, Copy, Default)]
pub struct Delivery<'a> {
    /// No ticks come with it, so every step of its user that was due before its time is decided first.
    /// This is when it arrived, by the broker's clock.
    pub moves_time: Option<i64>,
    /// It was refused once and has been mended. Its age makes it no repeat, and shows no wrong clock.
    pub is_correction: bool,
    /// If it is a reading, it is refused unless its user is enrolled.
    pub needs_enrolment: bool,
    /// In a replay, the action that was released for a step. The learner takes it in place of its own choice.
    pub sent: Option<&'a dyn Fn(i64) -> Option<f64>>,
}

/// One stage over one partition's users.
///
/// A driver commits a task's outputs, its snapshots and its input's position together. After any failure it
/// drops the task, restores a new one, and gives that the input which the snapshots lack.
pub trait Task: Send {
    /// Which stage it is.
    fn stage(&self) -> Stage;

    /// Takes one record of its stage's input. A refused record changes nothing.
    fn deliver(&mut self, key: &[u8], input: Input, how: Delivery, out: &mut Outbox)
    -> Result<(), BadRecord>;

    /// Takes an ordinary record, in single-object encoding.
    fn process(&mut self, key: &[u8], value: &[u8], out: &mut Outbox) -> Result<(), BadRecord> {
        self.deliver(key, Input::decode(self.stage(), value)?, Delivery::default(), out)
    }

    /// Writes a changelog record for the `oldest` users in the [queue](Unsaved::queue), and for every user
    /// who came, went or changed their settings.
    fn save(&mut self, oldest: usize, out: &mut Outbox);

    /// Writes one for every user who has changed.
    fn checkpoint(&mut self, out: &mut Outbox) {
        self.save(usize::MAX, out);
    }

    /// Writes one for every user.
    fn save_everyone(&mut self, out: &mut Outbox);

    /// How far the snapshots are behind.
    fn unsaved(&self) -> Unsaved;

    /// Takes one changelog record.
    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot>;

    /// Goes on under the settings of `edge`, which must be of the same [`Shape`].
    fn reconfigure(&mut self, edge: &Edge);

    /// In `decide`, a user's settings and their home's, if there are any.
    fn personal(&self, _user: &str) -> Option<Personal> {
        None
    }

    /// Ends the steps of users who are no longer served, and keeps their state.
    fn suspend(&mut self, _is_removed: &dyn Fn(&str) -> bool) {}

    /// Gives a suspended user steps again, as a restore does.
    fn resume(&mut self, _user: &SmolStr) {}

    /// Every user of `infer`.
    fn activity(&self) -> Vec<Activity> {
        Vec::new()
    }

    /// How many users it holds.
    fn user_count(&self) -> u64;

    /// What it knows of one user.
    fn user_status(&self, user: &str) -> UserStatus;

    /// All that is kept about one user, for that user to see.
    fn export(&self, user: &str) -> Option<serde_json::Value>;

    /// Totals, for metrics.
    fn counts(&self) -> Counts;
}

/// A checked config with its key: the maker of tasks. Cheap to clone.
#[derive(Clone)]
pub struct Edge {
    tasks: Arc<dyn Tasks>,
    config: Arc<EdgeConfig>,
    key: SecretKey,
}

/// Hides which application runs.
trait Tasks: Any + Send + Sync {
    fn task(self: Arc<Self>, stage: Stage) -> Box<dyn Task>;
    fn shape(&self) -> &Shape;
    fn resolve(&self, canary: Option<PolicyName>, personal: &Personal) -> Resolution;
    fn changed(&self, before: &Personal, event: &Event) -> Result<(Personal, Vec<BadSetting>), BadSetting>;
    fn allowed_actions(&self) -> usize;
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

    fn resolve(&self, canary: Option<PolicyName>, personal: &Personal) -> Resolution {
        Context::resolve(self, canary, personal).1
    }

    fn changed(&self, before: &Personal, event: &Event) -> Result<(Personal, Vec<BadSetting>), BadSetting> {
        Context::changed(self, before, event)
    }

    fn allowed_actions(&self) -> usize {
        Context::allowed_actions(self)
    }
}

impl Edge {
    /// Checks every setting.
    pub fn new(config: &EdgeConfig, key: SecretKey) -> Result<Self, BadSetting> {
        let tasks: Arc<dyn Tasks> = match config.app {
            AppName::Thermostat => Arc::new(Context::<Thermostat>::new(config, key.clone())?),
            AppName::Classroom => Arc::new(Context::<Classroom>::new(config, key.clone())?),
            AppName::Custom => Arc::new(Context::<crate::apps::custom::Custom>::new(config, key.clone())?),
        };
        Ok(Self { tasks, config: Arc::new(config.clone()), key })
    }

    /// The same, for a deployment's settings.
    pub fn of(settings: &Document, key: SecretKey) -> Result<Self, BadSetting> {
        Self::new(&settings.in_force().read("")?, key)
    }

    /// The same key, with a deployment's settings.
    pub fn under(&self, settings: &Document) -> Result<Self, BadSetting> {
        Self::of(settings, self.key.clone())
    }

    /// The settings that it was made from.
    pub fn config(&self) -> &EdgeConfig {
        &self.config
    }

    /// See [`SecretKey::fingerprint`].
    pub fn key_fingerprint(&self) -> String {
        self.key.fingerprint()
    }

    /// The record for `infer`'s changelog by which it drops what is dated up to `time`, of the user with this hash.
    pub fn erasure_snapshot(&self, hash: &str, time: i64) -> (SmolStr, Vec<u8>) {
        erasure_snapshot(self.shape(), hash, time)
    }

    /// A task with no users yet.
    pub fn task(&self, stage: Stage) -> Box<dyn Task> {
        Arc::clone(&self.tasks).task(stage)
    }

    /// The application's states, actions and step.
    pub fn shape(&self) -> &Shape {
        self.tasks.shape()
    }

    /// How many of the actions a policy may send, to a user with no settings of their own.
    pub fn allowed_actions(&self) -> usize {
        self.tasks.allowed_actions()
    }

    /// What these settings come to. With a `user`, the canary counts too.
    pub fn resolve(&self, user: Option<&str>, personal: &Personal) -> Resolution {
        self.tasks.resolve(user.and_then(|user| self.config.canary.policy_of(user)), personal)
    }

    /// What the stages would make of `before` and an entry of the sensor log, or why they would refuse it.
    pub fn changed(&self, before: &Personal, event: &Event) -> Result<Personal, BadSetting> {
        self.tasks.changed(before, event).map(|(after, _)| after)
    }

    /// The same, for someone who can be told: a change that would move another of their settings is refused too.
    pub fn changed_as_asked(&self, before: &Personal, event: &Event) -> Result<Personal, BadSetting> {
        let (after, moved) = self.tasks.changed(before, event)?;
        moved.into_iter().next().map_or(Ok(after), Err)
    }

    pub(crate) fn context<A: App>(&self) -> Arc<Context<A>> {
        let tasks: Arc<dyn Any + Send + Sync> = self.tasks.clone();
        tasks.downcast().expect("the application changes only while nothing runs")
    }
}
