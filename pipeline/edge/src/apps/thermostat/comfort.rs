//! The comfort model: a body for each state, and what its vote earns.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::{Conditions, RewardShape, State, ThermostatConfig, pmv};
use crate::BadSetting;

/// Votes up to this size count as comfortable (ASHRAE 55).
const BAND: f64 = 0.5;

/// Half of a learnt taste is forgotten in a week.
const TASTE_HALF_LIFE_SECONDS: f64 = 7.0 * 86_400.0;

const COLDEST: f64 = -20.0;
const DEGREES: u8 = 70;

/// How hard someone works, and what they wear.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Body {
    /// The metabolic rate, in met.
    pub met: f64,
    /// Clothing or bedding, in clo.
    pub clo: f64,
}

impl Body {
    /// The body that the model assumes in a state; `None` while away.
    pub fn typical(state: State) -> Option<Self> {
        match state {
            State::Sleeping => Some(Self { met: 0.8, clo: 2.4 }),
            State::Away => None,
            State::Working => Some(Self { met: 1.8, clo: 0.6 }),
            State::Relaxed => Some(Self { met: 1.0, clo: 0.8 }),
        }
    }

    fn pmv(self, celsius: f64, humidity: f64) -> f64 {
        pmv(Conditions {
            air: celsius,
            radiant: celsius,
            // A body at work moves through the air (ISO 7730, annex C).
            air_speed: 0.1 + 0.3 * (self.met - 1.0).max(0.0),
            humidity,
            met: self.met,
            clo: self.clo,
        })
    }
}

/// One body's vote in still air, tabulated by the degree: solving for it at every step would cost
/// more than the decision does.
#[derive(Debug, Clone)]
pub struct ComfortCurve {
    /// In dry and in saturated air. The vote is linear in humidity.
    votes: Vec<[f64; 2]>,
}

impl ComfortCurve {
    /// Tabulates `body` from -20 to 50 °C.
    pub fn new(body: Body) -> Self {
        let at = |degree| [0.0, 100.0].map(|humidity| body.pmv(COLDEST + f64::from(degree), humidity));
        Self { votes: (0..=DEGREES).map(at).collect() }
    }

    /// The vote at `celsius`, and at 50% humidity unless another is given.
    pub fn pmv(&self, celsius: f64, humidity: Option<f64>) -> f64 {
        let between = |from: f64, to: f64, share: f64| from + (to - from) * share;
        let at = |degree: usize| {
            between(self.votes[degree][0], self.votes[degree][1], humidity.unwrap_or(50.0) / 100.0)
        };
        let degree = (celsius - COLDEST).floor().clamp(0.0, f64::from(DEGREES - 1));
        between(at(degree as usize), at(degree as usize + 1), celsius - COLDEST - degree)
    }

    /// The temperature at which the vote is `pmv`.
    pub fn celsius_at(&self, pmv: f64, humidity: Option<f64>) -> f64 {
        // The curve is nearly straight, so Newton's method needs few rounds.
        (0..3).fold(22.0, |celsius, _| {
            let vote = self.pmv(celsius, humidity);
            celsius + (pmv - vote) / (self.pmv(celsius + 1.0, humidity) - vote)
        })
    }
}

/// The typical body's curve in each state.
static CURVES: LazyLock<[Option<ComfortCurve>; 4]> =
    LazyLock::new(|| State::ALL.map(|state| Body::typical(state).map(ComfortCurve::new)));

/// The lowest and the highest temperature at which the typical body is comfortable, in Celsius. `None` while away.
pub(super) fn modelled_range(state: State) -> Option<[f64; 2]> {
    CURVES[state as usize].as_ref().map(|curve| [-BAND, BAND].map(|vote| curve.celsius_at(vote, None)))
}

/// What is comfortable in each state.
pub struct Comfort {
    /// The ranges that the settings give, in Celsius. They go before the model.
    given: [Option<RangeInclusive<f64>>; 4],
    /// Whether a learnt taste leaves each as it is.
    is_fixed: [bool; 4],
    shape: RewardShape,
    /// The share of a learnt taste that is left after a step.
    pub(super) taste_kept: f64,
}

impl Comfort {
    /// Checks the config's ranges.
    pub fn new(config: &ThermostatConfig) -> Result<Self, BadSetting> {
        let taste_kept = libm::exp2(-f64::from(config.step_seconds) / TASTE_HALF_LIFE_SECONDS);
        Ok(Self {
            given: config.ranges()?,
            is_fixed: State::ALL.map(|state| config.has_own_range(state)),
            shape: config.reward,
            taste_kept,
        })
    }

    pub(super) fn curve(&self, state: State) -> Option<&ComfortCurve> {
        CURVES[state as usize].as_ref()
    }

    /// The model's vote; `None` while away.
    pub(super) fn pmv(&self, state: State, celsius: f64, humidity: Option<f64>) -> Option<f64> {
        self.curve(state).map(|curve| curve.pmv(celsius, humidity))
    }

    /// Where `celsius` lies in the state's given range, on a scale of votes that puts its ends at ±0.5.
    pub fn given_vote(&self, state: State, celsius: f64) -> Option<f64> {
        let range = self.given[state as usize].as_ref()?;
        Some(2.0 * BAND * (celsius - range.start().midpoint(*range.end())) / (range.end() - range.start()))
    }

    /// The same for someone who has been found to like it `warmth` warmer.
    pub(super) fn learnt_vote(&self, state: State, celsius: f64, warmth: f64) -> Option<f64> {
        self.given_vote(state, if self.is_fixed[state as usize] { celsius } else { celsius - warmth })
    }

    /// That vote, or else the model's.
    pub fn vote(&self, state: State, celsius: f64, warmth: f64) -> Option<f64> {
        self.learnt_vote(state, celsius, warmth).or_else(|| self.pmv(state, celsius - warmth, None))
    }

    /// The range that a learnt taste moves, unless it moves the model.
    pub(super) fn movable_range(&self, state: State) -> Option<&RangeInclusive<f64>> {
        self.given[state as usize].as_ref().filter(|_| !self.is_fixed[state as usize])
    }

    /// The temperature at which someone with no taste of their own gives this vote; `None` while away.
    pub(super) fn celsius_at(&self, state: State, vote: f64, humidity: Option<f64>) -> Option<f64> {
        match self.movable_range(state) {
            Some(range) => Some(
                range.start().midpoint(*range.end()) + vote * (range.end() - range.start()) / (2.0 * BAND),
            ),
            None => Some(self.curve(state)?.celsius_at(vote, humidity)),
        }
    }

    pub(super) fn reward(&self, pmv: f64) -> f64 {
        match self.shape {
            RewardShape::Band if pmv.abs() <= BAND => 1.0,
            RewardShape::Band => -1.0,
            RewardShape::Graded => (1.0 - pmv.abs() / BAND).max(-1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_models_ranges_allow_for_the_bodys_own_movement() {
        for (state, low, high) in
            [(State::Sleeping, 18.3, 23.0), (State::Working, 19.4, 24.0), (State::Relaxed, 22.8, 26.0)]
        {
            let range = modelled_range(state).unwrap();
            assert!((range[0] - low).abs() < 0.1 && (range[1] - high).abs() < 0.1, "{state:?}: {range:?}");
        }
    }

    #[test]
    fn the_table_agrees_with_the_equation_both_ways() {
        for body in State::ALL.into_iter().filter_map(Body::typical) {
            let curve = ComfortCurve::new(body);
            for tenth in 100..320 {
                let (celsius, humidity) = (f64::from(tenth) / 10.0, f64::from(tenth % 90));
                let vote = body.pmv(celsius, humidity);
                assert!((curve.pmv(celsius, Some(humidity)) - vote).abs() < 0.005, "{body:?} at {celsius}");
                assert!(
                    (curve.celsius_at(vote, Some(humidity)) - celsius).abs() < 0.05,
                    "{body:?} at {celsius}"
                );
            }
        }
    }
}
