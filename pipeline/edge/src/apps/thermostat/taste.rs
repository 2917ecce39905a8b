//! How one person's comfort differs from what the settings or the model say: a shift in temperature for each state.

use adaparl_schemas::Warmth;
use serde::{Deserialize, Serialize};

use super::State;
use super::comfort::Comfort;

/// The largest shift that sensations can teach, in Celsius. They come at every step, and correct themselves.
const LIMIT: f64 = 8.0;

/// The most that one vote or turn of the dial moves a shift, and the most that all of them do.
const REQUEST_CELSIUS: f64 = 0.5;
const REQUEST_LIMIT: f64 = 1.5;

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
    pub fn warmth_in(&self, state: State) -> f64 {
        self.shifts[state as usize].unwrap_or(0.0).into()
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
        let Some(usual) = comfort.celsius_at(state, sensation, humidity) else { return };
        let error = celsius - usual - self.warmth_in(state);
        self.set(state, self.warmth_in(state) + (error / 10.0).clamp(-SENSATION_CELSIUS, SENSATION_CELSIUS));
    }

    /// The person finds it too warm (1) or too cold (-1).
    pub fn vote(&mut self, state: State, vote: f64) {
        self.request(state, -vote * REQUEST_CELSIUS);
    }

    /// The person chose `celsius` by hand. That may be for an airing or a journey, so it is only a hint.
    pub fn prefer(&mut self, state: State, celsius: f64, comfort: &Comfort) {
        // A range lies around what the person asked for, which is not known here.
        if let Some(curve) = comfort.curve(state).filter(|_| comfort.movable_range(state).is_none()) {
            self.request(state, celsius - curve.celsius_at(0.0, None) - self.warmth_in(state));
        }
    }

    fn request(&mut self, state: State, change: f64) {
        let before = self.warmth_in(state);
        let after = before + change.clamp(-REQUEST_CELSIUS, REQUEST_CELSIUS);
        self.set(state, after.clamp(before.min(-REQUEST_LIMIT), before.max(REQUEST_LIMIT)));
    }

    /// Keeps a share of every shift.
    pub fn fade(&mut self, kept: f64) {
        self.shifts.iter_mut().flatten().for_each(|shift| *shift = (f64::from(*shift) * kept) as f32);
    }

    /// Cuts every shift back to what one vote or turn can teach.
    pub fn cut_back(&mut self) {
        let most = REQUEST_CELSIUS as f32;
        self.shifts.iter_mut().flatten().for_each(|shift| *shift = shift.clamp(-most, most));
    }

    fn set(&mut self, state: State, shift: f64) {
        self.shifts[state as usize] = Some(shift.clamp(-LIMIT, LIMIT) as f32);
    }
}
