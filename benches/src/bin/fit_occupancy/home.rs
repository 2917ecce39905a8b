//! A labelled home, and how well a model follows it.

use std::collections::HashMap;
use std::ops::Range;

use adaparl_edge::apps::thermostat::State;
use adaparl_edge::apps::thermostat::occupancy::{Model, Occupancy, likeliest};
use adaparl_schemas::Role;
use serde::Deserialize;

pub const DAY: i64 = 86_400_000;
const STEP: i64 = 360_000;
/// Where in each six minutes the estimate is made: off the whole minutes at which made-up events lie.
const OFFSET: i64 = 97_000;

/// To call a home empty that is not may leave someone cold, so it costs this much more than another mistake.
const LEFT_COLD: f64 = 0.5;

/// As `dev/occupancy/homes.py` writes it.
#[derive(Deserialize)]
pub struct Written {
    name: String,
    weight: f64,
    switches: Vec<(i64, String, Role, bool)>,
    labels: Vec<(i64, Vec<State>)>,
}

pub struct Home {
    pub name: String,
    pub weight: f64,
    events: Vec<(i64, Event)>,
}

enum Event {
    Switch(u8, Role, bool),
    /// The states that are right from now on.
    Label(Vec<State>),
}

/// Sums over the labelled steps.
#[derive(Default)]
pub struct Score {
    pub steps: f64,
    pub right: f64,
    /// A smooth count of the wrong ones, which has a gradient.
    pub loss: f64,
    pub away: f64,
    pub said_away: f64,
    pub found_away: f64,
}

impl From<Written> for Home {
    fn from(Written { name, weight, switches, labels }: Written) -> Self {
        let mut numbers = HashMap::new();
        let switches = switches.into_iter().map(|(time, sensor, role, on)| {
            let next = numbers.len() as u8;
            (time, Event::Switch(*numbers.entry(sensor).or_insert(next), role, on))
        });
        let labels = labels.into_iter().map(|(time, states)| (time, Event::Label(states)));
        let mut events: Vec<_> = labels.chain(switches).collect();
        events.sort_by_key(|&(time, _)| time);
        Self { name, weight, events }
    }
}

impl Home {
    pub fn span(&self) -> Range<i64> {
        self.events[0].0..self.events[self.events.len() - 1].0 + 1
    }

    /// Runs a new filter through the events within `span`.
    pub fn score(&self, model: &Model, span: Range<i64>) -> Score {
        let [first, end] =
            [span.start, span.end].map(|bound| self.events.partition_point(|&(time, _)| time < bound));
        let (mut filter, mut score, mut truth) = (Occupancy::default(), Score::default(), &[][..]);
        let mut due = (span.start - OFFSET) / STEP * STEP + STEP + OFFSET;
        for (time, event) in &self.events[first..end] {
            while due < *time {
                score.add(filter.estimate(model, due, (due % DAY) as f64 / DAY as f64 * 24.0), truth);
                due += STEP;
            }
            match event {
                &Event::Switch(sensor, role, on) => filter.switch(model, sensor, role, on, *time),
                Event::Label(states) => truth = states,
            }
        }
        score
    }
}

impl Score {
    fn add(&mut self, probabilities: [f32; 4], truth: &[State]) {
        if truth.is_empty() {
            return;
        }
        let (said, sharpened) =
            (likeliest(probabilities), probabilities.map(|share| f64::from(share * share)));
        let (is_away, says_away) = (truth == [State::Away], said == State::Away);
        self.steps += 1.0;
        self.right += f64::from(truth.contains(&said));
        let share = |states: &[State]| {
            states.iter().map(|&state| sharpened[state as usize]).sum::<f64>() / sharpened.iter().sum::<f64>()
        };
        let leaves_cold = if truth.contains(&State::Away) { 0.0 } else { share(&[State::Away]) };
        self.loss += 1.0 - share(truth) + LEFT_COLD * leaves_cold;
        self.away += f64::from(is_away);
        self.said_away += f64::from(says_away);
        self.found_away += f64::from(is_away && says_away);
    }
}
