//! The evidence of sleep that `routine` learns from: a second occupancy filter, which forgets everything as each week starts.
//!
//! The main filter remembers, so one week's readings change later states. Here they cannot, which makes the
//! guarantee of differential privacy one about readings.

use serde::{Deserialize, Serialize};

use super::State;
use super::occupancy::{Model, Occupancy, likeliest};
use crate::LocalTime;
use crate::clock::week_of;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Weekly {
    week: i64,
    occupancy: Occupancy,
}

impl Weekly {
    /// The filter for a reading at `now`. `None` for a late one, whose week is over.
    pub fn filter(&mut self, now: i64) -> Option<&mut Occupancy> {
        if week_of(now) > self.week {
            *self = Self { week: week_of(now), ..Self::default() };
        }
        (week_of(now) == self.week).then_some(&mut self.occupancy)
    }

    /// `None` until a sensor has spoken this week, and while the person is away, when neither temperature serves them.
    pub fn is_in_bed(&mut self, now: i64, clock: LocalTime) -> Option<bool> {
        if week_of(now) != self.week {
            *self = Self { week: week_of(now), ..Self::default() };
        }
        let state = likeliest(self.occupancy.estimate(Model::fitted(), now, clock.hour()));
        (self.occupancy.has_evidence() && state != State::Away).then_some(state == State::Sleeping)
    }

    pub fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.occupancy.redate(moved);
    }
}
