//! One person's state, settings and erasure, under any driver.

use adaparl_edge::Standing;
use adaparl_schemas::{Event, SensorEvent, Settings};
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

/// A fleet or a live run, whether or not it is running. A driver gives all but `set` and `erase`.
pub trait Deployment {
    /// Why it could not be asked.
    type Error;

    /// What it will know of `user` once it has read all of its input.
    fn standing(&self, user: &str) -> Result<Standing, Self::Error>;

    /// What it has stored about `user`.
    fn state(&self, user: &str) -> Result<UserState, Self::Error>;

    /// Whether an erasure of `user` has been asked for, and has yet to reach a stage.
    fn is_erasing(&self, user: &str) -> Result<bool, Self::Error>;

    /// Appends to its sensor log, and waits for the stages that are running.
    fn submit(&self, event: SensorEvent) -> Result<Reached, Self::Error>;

    /// Changes a person's settings. `None` if it does not know them, unless they are meant to be new.
    fn set(&self, user: &str, settings: Settings, is_new: bool) -> Result<Option<Reached>, Self::Error> {
        let is_meant = is_new || matches!(self.standing(user)?, Standing::Known { .. });
        is_meant.then(|| self.submit(now(user, Event::Settings(Box::new(settings))))).transpose()
    }

    /// Erases a person's state. `None` if neither it nor an archive knows them. Erasing again is no mistake.
    fn erase(&self, user: &str, is_archived: impl FnOnce() -> bool) -> Result<Option<Reached>, Self::Error> {
        let is_known = self.standing(user)? != Standing::Unknown || is_archived();
        is_known.then(|| self.submit(now(user, Event::Erase {}))).transpose()
    }
}

fn now(user: &str, body: Event) -> SensorEvent {
    SensorEvent { user: user.into(), time: Timestamp::now().as_millisecond(), body }
}
