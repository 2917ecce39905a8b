//! People's state, settings and erasure, under any driver.

use adaparl_edge::{Activity, Personal, UserStatus};
use adaparl_schemas::{Event, SensorEvent, SmolStr};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How far a change has come. It is stored in any case, and the stages carry it out when they reach it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    /// `infer` or `decide` is not running, or is far behind.
    Log,
    /// The user's stored state has changed.
    State,
    /// After an erasure, no row of theirs is still on its way to the archive.
    Archive,
}

/// All that the stages keep about one person, for that person to see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserState {
    /// The snapshot of `infer`.
    pub infer: Option<Value>,
    /// The snapshot of `decide`.
    pub decide: Option<Value>,
}

impl UserState {
    /// Whether neither stage has stored anything.
    pub fn is_empty(&self) -> bool {
        self.infer.is_none() && self.decide.is_none()
    }
}

/// A fleet or a live run, whether or not it is running.
pub trait Deployment {
    /// Why it could not be asked.
    type Error;

    /// What it will know of each of `users` once it has read all of its input.
    fn user_statuses(&self, users: &[SmolStr]) -> Result<Vec<UserStatus>, Self::Error>;

    /// The settings that each of `users` will have by then.
    fn personal(&self, users: &[SmolStr]) -> Result<Vec<Personal>, Self::Error>;

    /// What it has stored about `user`.
    fn state(&self, user: &str) -> Result<UserState, Self::Error>;

    /// Every user, in no order.
    fn activity(&self) -> Result<Vec<Activity>, Self::Error>;

    /// Whether an erasure of `user` has been asked for, and has yet to reach a stage.
    fn is_erasing(&self, user: &str) -> Result<bool, Self::Error>;

    /// Appends to its sensor log, and waits for the stages that are running. Gives how far the slowest came.
    fn submit(&self, events: Vec<SensorEvent>) -> Result<Reached, Self::Error>;

    /// Submits a change of settings, an enrolment or an erasure for each user, dated now.
    fn change(&self, changes: impl IntoIterator<Item = (SmolStr, Event)>) -> Result<Reached, Self::Error> {
        let time = Timestamp::now().as_millisecond();
        self.submit(changes.into_iter().map(|(user, body)| SensorEvent { user, time, body }).collect())
    }
}
