//! Logs into a fleet, every user's steps merged by time, and from where the fleet has got to.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use adaparl_edge::{Cadence, Edge, UserStatus};
use adaparl_schemas::{Action, Event, SensorEvent, SmolStr};

use crate::{Error, Feed, Pipeline, Released};

/// The fleet that is sent to.
pub trait Destination {
    /// Why it cannot go on.
    type Error: From<Error>;

    /// Refuses a log that starts at `time`, or says how far it has come with each user.
    fn prepare(&mut self, time: i64, users: &[SmolStr]) -> Result<Vec<UserStatus>, Self::Error>;

    /// Appends to its sensor log.
    fn append(&mut self, event: &SensorEvent) -> Result<(), Self::Error>;

    /// What reaches a simulated user, of an action that the fleet is to take.
    fn control(&mut self, expected: &Action) -> Result<f64, Self::Error>;
}

/// How to send.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sender {
    /// Seconds of the log for each second of ours. `None` is as fast as the fleet takes it.
    pub speed: Option<f64>,
    /// The readings depend on the actions. A pipeline in this process says which to expect, and those are
    /// the fleet's own if the config and the key are.
    pub is_closed_loop: bool,
    /// A log that starts at most this long after a user's last step carries on from it, as one log would.
    pub max_gap: i64,
}

/// What became of the logs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sent {
    /// Records of every kind that were written.
    pub events: u64,
    /// The ticks among them.
    pub steps: u64,
    /// Steps that were left out, since the fleet is past them.
    pub past: u64,
    /// Steps that were left out, since they lie before their user's erasure.
    pub erased: u64,
}

struct User {
    feed: Box<dyn Feed>,
    cadence: Cadence,
    user_status: UserStatus,
    /// What is to be sent next: a step, or what follows the last one.
    events: Vec<SensorEvent>,
    has_step: bool,
    /// The action that the user's world waits for.
    expected: Option<Action>,
}

impl User {
    fn advance(&mut self) -> Result<(), Error> {
        self.has_step = self.feed.next_step(&mut self.events)?;
        Ok(())
    }

    /// The time up to which the fleet has no use for this user's events.
    fn horizon(&self) -> i64 {
        match self.user_status {
            UserStatus::Known { last_step: Some(step) } => self.cadence.due(step),
            UserStatus::Erased { at } => at,
            _ => i64::MIN,
        }
    }

    /// Puts the ticks that the fleet has not had before the first step.
    fn bridge(&mut self, id: &SmolStr, max_gap: i64) {
        let (UserStatus::Known { last_step: Some(last) }, Some(first)) =
            (self.user_status, self.events.last())
        else {
            return;
        };
        if first.time - self.horizon() <= max_gap {
            let tick =
                |step| SensorEvent { user: id.clone(), time: self.cadence.due(step), body: Event::Tick {} };
            let ticks: Vec<_> = (last + 1..self.cadence.latest_step(first.time)).map(tick).collect();
            self.events.extend(ticks);
            self.events.sort_by_key(|event| event.time);
        }
    }
}

impl Sender {
    /// Sends every user's log, and tells `progress` after each step.
    pub fn send<D: Destination>(
        self,
        feeds: impl Iterator<Item = (SmolStr, Box<dyn Feed>)>,
        edge: &Edge,
        fleet: &mut D,
        mut progress: impl FnMut(Sent),
    ) -> Result<Sent, D::Error> {
        let (mut ids, mut users, mut agenda) = (Vec::new(), Vec::new(), BinaryHeap::new());
        for (index, (id, feed)) in feeds.enumerate() {
            let (cadence, user_status) = (edge.shape().cadence(&id), UserStatus::Unknown);
            let mut user =
                User { feed, cadence, user_status, events: Vec::new(), has_step: false, expected: None };
            user.advance()?;
            agenda.extend(user.events.last().map(|last| Reverse((last.time, index))));
            ids.push(id);
            users.push(user);
        }
        let Some(&Reverse((start, _))) = agenda.peek() else { return Ok(Sent::default()) };
        for (user, user_status) in users.iter_mut().zip(fleet.prepare(start, &ids)?) {
            user.user_status = user_status;
        }

        let mut pipeline = self.is_closed_loop.then(|| Pipeline::new(edge));
        let (mut pace, mut sent, mut released) = (None, Sent::default(), Vec::new());
        while let Some(Reverse((_, index))) = agenda.pop() {
            let user = &mut users[index];
            if let Some(action) = user.expected.take() {
                user.feed.apply(fleet.control(&action)?);
            }
            match user.events.is_empty() {
                true => user.advance()?,
                false => user.bridge(&ids[index], self.max_gap),
            }
            let Some(time) = user.events.last().map(|last| last.time) else { continue };
            let horizon = user.horizon();
            if let Some(speed) = self.speed.filter(|_| time > horizon) {
                let (first, started) = *pace.get_or_insert((time, Instant::now()));
                let since_first = Duration::from_secs_f64((time - first).max(0) as f64 / 1000.0 / speed);
                std::thread::sleep(since_first.saturating_sub(started.elapsed()));
            }

            for event in user.events.drain(..) {
                if let Some(pipeline) = &mut pipeline {
                    pipeline.submit(&event, &mut released).map_err(Error::from)?;
                }
                let is_tick = u64::from(event.body == Event::Tick {});
                match user.user_status {
                    _ if event.time > horizon => {
                        fleet.append(&event)?;
                        (sent.events, sent.steps) = (sent.events + 1, sent.steps + is_tick);
                    }
                    UserStatus::Erased { .. } => sent.erased += is_tick,
                    _ => sent.past += is_tick,
                }
            }
            for Released { action, .. } in released.drain(..) {
                match action.time > horizon {
                    true => user.expected = Some(action),
                    false => user.feed.apply(action.action),
                }
            }
            progress(sent);
            agenda.extend(user.has_step.then_some(Reverse((time + edge.shape().step_length, index))));
        }
        Ok(sent)
    }
}
