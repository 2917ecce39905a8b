//! The room's measurements, and what they say about the last action.

use adaparl_schemas::{Basis, Feedback, Role};
use serde::{Deserialize, Serialize};

use super::State;
use super::comfort::Comfort;
use super::taste::Taste;
use crate::clock::DAY;

/// Many thermometers speak only when the value changes. One is believed for this long, and beyond that
/// for as long as the guard applies our set-points, which it stops for a dead one.
const FRESH: i64 = DAY;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Room {
    /// The temperature, and when it was read.
    air: Option<(f32, i64)>,
    humidity: Option<f32>,
    outdoors: Option<f32>,
    /// What the device does with our set-points now.
    basis: Basis,
    /// The state at the last step.
    state: Option<State>,
    pub(super) taste: Taste,
    since_last_step: Step,
}

#[derive(Default, Serialize, Deserialize)]
struct Step {
    sensation: Option<f32>,
    energy_kwh: Option<f32>,
    overridden: bool,
}

impl Room {
    pub fn measure(&mut self, role: Role, number: f64, now: i64, comfort: &Comfort) {
        // Whoever votes or turns the dial is at home.
        let state = self.state.filter(|&state| state != State::Away).unwrap_or(State::Relaxed);
        let step = &mut self.since_last_step;
        match role {
            Role::Temperature => self.air = Some((number as f32, now)),
            Role::Humidity => self.humidity = Some(number as f32),
            Role::Outdoor => self.outdoors = Some(number as f32),
            Role::Comfort => step.sensation = Some(number as f32),
            Role::Energy => step.energy_kwh = Some((step.energy_kwh.unwrap_or(0.0) + number as f32).min(1e5)),
            Role::Vote => self.taste.vote(state, number),
            Role::Manual => self.taste.prefer(state, number, comfort),
            _ => {}
        }
    }

    pub fn control(&mut self, basis: Basis) {
        self.since_last_step.overridden |= basis == Basis::Overridden;
        self.basis = basis;
    }

    pub fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.air = self.air.map(|(celsius, read)| (celsius, moved(read)));
    }

    fn celsius(&self, now: i64) -> Option<f64> {
        let is_alive = |&(_, read): &(f32, i64)| self.basis == Basis::Measured || (now - read).abs() <= FRESH;
        self.air.filter(is_alive).map(|(celsius, _)| celsius.into())
    }

    /// Closes a step that ends in `state`.
    pub fn step(&mut self, state: State, now: i64, comfort: &Comfort) -> Feedback {
        let next = Step { overridden: self.basis == Basis::Overridden, ..Step::default() };
        let step = std::mem::replace(&mut self.since_last_step, next);
        let last_state = self.state.replace(state);
        let (room_celsius, humidity) = (self.celsius(now), self.humidity.map(f64::from));
        self.taste.fade(comfort.taste_kept);
        let sensation = step.sensation.map(f64::from).filter(|_| state != State::Away);
        if let (Some(sensation), Some(celsius), true) = (sensation, room_celsius, last_state == Some(state)) {
            self.taste.feel(state, sensation, celsius, humidity, comfort);
        }

        let model = |state| comfort.pmv(state, room_celsius? - self.taste.warmth_in(state), humidity);
        let pmv = sensation.or_else(|| model(state));
        // An action is judged for the state that it was chosen in.
        let judged = if last_state == Some(state) { pmv } else { last_state.and_then(model) };
        let basis = if step.overridden { Basis::Overridden } else { self.basis };
        // "Applied" is said anew for each step, so that a guard that has died is not taken to be at work.
        if self.basis == Basis::Measured {
            self.basis = Basis::Modelled;
        }
        Feedback {
            basis,
            reward: judged.filter(|_| basis == Basis::Measured).map(|pmv| comfort.reward(pmv)),
            pmv,
            room_celsius,
            outdoor_celsius: self.outdoors.map(f64::from),
            energy_kwh: step.energy_kwh.map(f64::from),
            warmth: self.taste.warmth(),
            quiz_score: None,
        }
    }
}
