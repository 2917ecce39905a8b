//! What the filter has made of a home, for its owner to read.

use adaparl_schemas::{Role, SmolStr};

use super::switch::{NOTABLE_FALSE_RATE, STUCK, Switch};
use super::{Model, Occupancy};
use crate::clock::DAY;

/// A sensor that has not changed for this long is worth a look.
const SILENT: i64 = 7 * DAY;

/// A home that is quieter than this cannot tell its states well.
const NOTABLE_QUIETNESS: f32 = 0.06;

/// What is wrong with a switch.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Health {
    #[error("no fault found")]
    Sound,
    #[error("fires about {0:.1} times an hour while everyone is out, so its signs count for less")]
    FiresWhileEmpty(f32),
    #[error("stays on with nobody there, so only its changes count")]
    Stuck,
    #[error("has stayed at home through an absence, so it is not believed")]
    NeverLeaves,
    #[error("has not changed for {0} days")]
    Silent(i64),
}

/// What a home's sensors cannot tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum BlindSpot {
    #[error(
        "the sensors are often silent for hours while someone is at home, so they cannot tell rest from sleep or from an absence. \
         A motion sensor in the living room would help most"
    )]
    Quiet,
    #[error("no sensor has the role entrance or presence, so an absence is guessed from silence alone")]
    NoDoor,
}

/// Why the estimate is what it is.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    /// Whether the state is unknown, whatever the probabilities.
    pub is_unknown: bool,
    /// The probability of each state.
    pub probabilities: [f32; 4],
    /// The last sensor that went on, and when.
    pub last_sign: Option<(SmolStr, i64)>,
    /// The switches that are believed to be kept on by someone, and the trackers that are believed.
    pub believed: Vec<(SmolStr, bool)>,
    /// What the home's sensors cannot tell.
    pub blind_spots: Vec<BlindSpot>,
    /// Every switch.
    pub health: Vec<(SmolStr, Health)>,
}

impl Switch {
    fn health(&self, model: &Model, now: i64) -> Health {
        let (age, false_rate) = (now - self.since, self.false_rate(model));
        match self.is_tracker() {
            true if self.on && self.credit == 0.0 => Health::NeverLeaves,
            false if self.was_stuck || (self.on && self.releases && age >= STUCK) => Health::Stuck,
            false if false_rate >= NOTABLE_FALSE_RATE => Health::FiresWhileEmpty(false_rate),
            // One that only sends pulses never changes.
            _ if age >= SILENT && self.releases => Health::Silent(age / DAY),
            _ => Health::Sound,
        }
    }

    fn is_believed(&self, model: &Model, now: i64) -> bool {
        self.place().map_or(self.credit, |place| self.held(model, place, now)) > 0.5
    }
}

impl Occupancy {
    fn blind_spots(&self, model: &Model) -> Vec<BlindSpot> {
        let sees_rest = self.switches.iter().any(|switch| switch.role == Role::Seat);
        let is_quiet =
            !sees_rest && self.habits.is_settled() && self.habits.quietness(model) > NOTABLE_QUIETNESS;
        let sees_nothing =
            self.switches.iter().all(|switch| matches!(switch.role, Role::Entrance | Role::Presence));
        let has_door =
            self.switches.iter().any(|switch| matches!(switch.role, Role::Entrance | Role::Presence));
        let spots = [
            (is_quiet || sees_nothing).then_some(BlindSpot::Quiet),
            (!has_door).then_some(BlindSpot::NoDoor),
        ];
        // A wearable tells the state itself.
        spots.into_iter().flatten().filter(|_| self.reported.is_none()).collect()
    }

    /// `name` gives each sensor's name by its number.
    pub fn diagnose(&self, model: &Model, name: impl Fn(u8) -> SmolStr) -> Diagnosis {
        let now = self.time.unwrap_or_default();
        let believed = self.switches.iter().filter(|switch| switch.is_believed(model, now));
        Diagnosis {
            is_unknown: self.is_unexplained(now),
            probabilities: self.probabilities(model),
            blind_spots: self.blind_spots(model),
            last_sign: self.last.map(|sign| (name(sign.sensor), sign.time)),
            believed: believed.map(|switch| (name(switch.sensor), switch.on)).collect(),
            health: self
                .switches
                .iter()
                .map(|switch| (name(switch.sensor), switch.health(model, now)))
                .collect(),
        }
    }
}
