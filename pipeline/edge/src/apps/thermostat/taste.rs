//! How one person's comfort differs from the model's: a shift in temperature for each state.

use adaparl_schemas::Warmth;
use serde::{Deserialize, Serialize};

use super::State;
use super::comfort::Comfort;

/// The largest shift, in Celsius.
const LIMIT: f64 = 8.0;

/// The least that one vote moves it.
const VOTE_CELSIUS: f64 = 1.0;

/// What someone feels who troubles to vote.
const VOTE_PMV: f64 = 0.75;

/// The most that one sensation moves it. Some are felt in another state than the inferred one, so
/// this tracks their median.
const SENSATION_CELSIUS: f64 = 0.03;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Taste {
    /// By state; `None` until that state has had a lesson.
    shifts: [Option<f32>; 4],
}

pub(super) fn warmth_in(state: State, warmth: Warmth) -> f64 {
    match state {
        State::Sleeping => warmth.sleeping.into(),
        State::Away => 0.0,
        State::Working => warmth.working.into(),
        State::Relaxed => warmth.relaxed.into(),
    }
}

impl Taste {
    /// A state with no lesson yet follows the others.
    pub fn warmth_in(&self, state: State) -> f64 {
        let taught = || self.shifts.iter().flatten();
        let others = || taught().sum::<f32>() / taught().count().max(1) as f32;
        self.shifts[state as usize].unwrap_or_else(others).into()
    }

    pub fn warmth(&self) -> Warmth {
        let [sleeping, _, working, relaxed] = State::ALL.map(|state| self.warmth_in(state) as f32);
        Warmth { sleeping, working, relaxed }
    }

    /// The person felt `sensation` in a room at `celsius`.
    pub fn feel(
        &mut self,
        state: State,
        sensation: f64,
        celsius: f64,
        humidity: Option<f64>,
        comfort: &Comfort,
    ) {
        let Some(curve) = comfort.curve(state) else { return };
        let error = celsius - curve.celsius_at(sensation, humidity) - self.warmth_in(state);
        self.set(state, self.warmth_in(state) + (error / 10.0).clamp(-SENSATION_CELSIUS, SENSATION_CELSIUS));
    }

    /// The person finds it too warm (1) or too cold (-1). The room, if known, ends up outside their band.
    pub fn vote(&mut self, state: State, vote: f64, room: Option<f64>, comfort: &Comfort) {
        let Some(curve) = comfort.curve(state).filter(|_| vote != 0.0) else { return };
        let nudged = self.warmth_in(state) - vote * VOTE_CELSIUS;
        let needed = room.map_or(nudged, |celsius| celsius - curve.celsius_at(vote * VOTE_PMV, None));
        self.set(state, if vote > 0.0 { nudged.min(needed) } else { nudged.max(needed) });
    }

    /// The person chose `celsius` by hand, so that is where they feel neutral.
    pub fn prefer(&mut self, state: State, celsius: f64, comfort: &Comfort) {
        if let Some(curve) = comfort.curve(state) {
            self.set(state, celsius - curve.celsius_at(0.0, None));
        }
    }

    fn set(&mut self, state: State, shift: f64) {
        self.shifts[state as usize] = Some(shift.clamp(-LIMIT, LIMIT) as f32);
    }
}
