//! An occupant's days, as a stream of true states and switchings that no action can change.

use std::collections::VecDeque;

use adaparl_edge::apps::thermostat::State;
use jiff::civil::{Date, Weekday};
use rand_chacha::ChaCha8Rng;

use super::Setup;
use super::occupant::{Change, Occupant};
use super::sensors::{Switching, sense};
use crate::streams::stream;

/// Sensors fire a little before an activity begins, so life is laid out this far ahead.
const FORESIGHT: i64 = 60_000;

#[derive(Debug, Clone, Copy)]
pub(super) enum Happening {
    Begins(State),
    Switches(Switching),
}

pub(super) struct Life {
    occupant: Occupant,
    habits: ChaCha8Rng,
    noise: ChaCha8Rng,
    /// The next day to lay out, and its number.
    date: Date,
    day: u32,
    /// The last activity laid out, whose end is not known yet, and its start.
    open: (State, i64),
    ahead: VecDeque<(i64, Happening)>,
}

impl Life {
    pub fn new(setup: &Setup, user: usize) -> Self {
        let mut habits = stream(setup.seed, user, "habits");
        let regularity = setup.config.occupants[user % setup.config.occupants.len()];
        Self {
            occupant: Occupant::new(regularity, &mut habits),
            habits,
            noise: stream(setup.seed, user, "sensors"),
            date: setup.first_day,
            day: 0,
            open: (State::Sleeping, setup.start),
            ahead: VecDeque::from([(setup.start, Happening::Begins(State::Sleeping))]),
        }
    }

    /// The next thing that happens by `time`.
    pub fn next_by(&mut self, time: i64, setup: &Setup) -> Option<(i64, Happening)> {
        while self.open.1 <= time + FORESIGHT {
            self.lay_out_day(setup);
        }
        if self.ahead.front()?.0 <= time { self.ahead.pop_front() } else { None }
    }

    fn lay_out_day(&mut self, setup: &Setup) {
        let config = &setup.config;
        if config.change_day == Some(self.day) {
            self.occupant = Occupant::changed(config.change_to, &mut self.habits);
        }
        let weekend = matches!(self.date.weekday(), Weekday::Saturday | Weekday::Sunday);
        let mut changes = self.occupant.day(weekend, &mut self.habits);
        match config.holiday_day.and_then(|first| self.day.checked_sub(first)) {
            Some(0) => changes = vec![changes[0], Change { hour: changes[0].hour + 1.5, state: State::Away }],
            Some(day) if day < config.holiday_days => changes.clear(),
            Some(day) if day == config.holiday_days => changes.retain(|change| change.hour > 15.0),
            _ => {}
        }
        let noon = setup.local(self.date, 12);
        for Change { hour, state } in changes {
            self.begin(state, noon + ((hour - 12.0) * 3600.0) as i64 * 1000);
        }
        self.ahead.make_contiguous().sort_by_key(|&(time, _)| time);
        self.date = self.date.tomorrow().unwrap_or(self.date);
        self.day += 1;
    }

    fn begin(&mut self, state: State, time: i64) {
        let (last, since) = self.open;
        if state != last && time > since {
            let switchings = sense(last, since..time, &mut self.noise);
            self.ahead.extend(
                switchings.into_iter().map(|switching| (switching.time, Happening::Switches(switching))),
            );
            self.ahead.push_back((time, Happening::Begins(state)));
            self.open = (state, time);
        }
    }
}
