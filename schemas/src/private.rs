//! The records that the stages write for the trusted side.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::datum::{choice, datum, record};
use crate::framing::schema;
use crate::{Datum, Enrolment, Measures, Settings, earlier};

/// What `infer` tells `decide`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Whom it is about.
    pub user: SmolStr,
    /// For an estimate, when the step was due.
    pub time: i64,
    /// What was observed.
    pub body: Observed,
}
record!(Observation { user, time, body });
schema!(Observation, "private/observation.avsc", earlier::OBSERVATIONS);

/// What an [`Observation`] tells. The order is that of the schema's union.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Observed {
    /// A step is due.
    Estimate(Estimate),
    /// Passed on from the sensor log, so that both stages meet it at the same step.
    Settings(Box<Settings>),
    /// Passed on from the sensor log.
    Erase {},
    /// Passed on from the sensor log.
    Enrolment(Box<Enrolment>),
}
choice!(Observed { 0: Estimate(estimate), 1: Settings(settings), 2: Erase {}, 3: Enrolment(enrolment) });

/// The person at a step that is due.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// An index into the application's states. `None` if it is unknown.
    #[serde(with = "state_as_int")]
    pub state: Option<u8>,
    /// The true state, where known.
    pub label: Option<SmolStr>,
    /// How the last action went.
    pub feedback: Feedback,
    /// The thermostat, where a guard sees one.
    pub device: Option<Shown>,
    /// For `routine`: whether the person is in bed, by the present week's readings alone.
    pub is_in_bed: Option<bool>,
}
/// An estimate's state is an int, and this one if it is unknown.
const UNKNOWN: i32 = -1;

mod state_as_int {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(state: &Option<u8>, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_i32(state.map_or(super::UNKNOWN, i32::from))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u8>, D::Error> {
        let index = Some(i32::deserialize(input)?).filter(|&index| index != super::UNKNOWN);
        index.map(u8::try_from).transpose().map_err(serde::de::Error::custom)
    }
}

datum!(
    Estimate,
    |Self { state, label, feedback, device, is_in_bed }, out| {
        state.map_or(UNKNOWN, i32::from).write(out);
        label.write(out);
        feedback.write(out);
        device.write(out);
        is_in_bed.write(out);
    },
    |bytes| Some(Self {
        state: match i32::read(bytes)? {
            UNKNOWN => None,
            index => Some(index.try_into().ok()?),
        },
        label: Datum::read(bytes)?,
        feedback: Datum::read(bytes)?,
        device: Datum::read(bytes)?,
        is_in_bed: Datum::read(bytes)?,
    })
);

/// What a thermostat last showed of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    /// `heat`, `cool`, `range`, `off` or `other`.
    pub mode: SmolStr,
    /// In an estimate, it is in the unit of actions. Of a range, its low end.
    pub set_point: Option<f64>,
}
record!(Shown { mode, set_point });

/// How the last action went.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    /// Whether it was applied.
    pub basis: Basis,
    /// The measured reward, from -1 to 1.
    pub reward: Option<f64>,
    /// The predicted mean vote now.
    pub pmv: Option<f64>,
    /// The room's temperature now.
    pub room_celsius: Option<f64>,
    /// The temperature outside, where a sensor gives it.
    pub outdoor_celsius: Option<f64>,
    /// Energy used since the last step.
    pub energy_kwh: Option<f64>,
    /// What has been learnt of the person's taste.
    pub warmth: Warmth,
    /// The classroom's quiz, from 0 to 100.
    pub quiz_score: Option<f64>,
}
record!(Feedback { basis, reward, pmv, room_celsius, outdoor_celsius, energy_kwh, warmth, quiz_score });

impl Feedback {
    /// Whether every number in it is one that a learner can compute with.
    pub fn is_finite(&self) -> bool {
        let Self { basis: _, reward, pmv, room_celsius, outdoor_celsius, energy_kwh, warmth, quiz_score } =
            *self;
        let warmth = f64::from(warmth.sleeping.abs() + warmth.working.abs() + warmth.relaxed.abs());
        let numbers = [reward, pmv, room_celsius, outdoor_celsius, energy_kwh, Some(warmth), quiz_score];
        numbers.iter().flatten().all(|number| number.abs() < 1e6)
    }
}

/// What a reward can rest on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The action was applied, and its effect measured.
    Measured,
    /// The world ignores our actions, as a recording does, so a model gives their reward.
    #[default]
    Modelled,
    /// The action was set aside, as by a manual hold, and teaches nothing.
    Overridden,
}
choice!(Basis { 0: Measured, 1: Modelled, 2: Overridden });

/// How much warmer than the comfort model a person likes each state, in Celsius.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Warmth {
    /// In bed.
    pub sleeping: f32,
    /// At housework.
    pub working: f32,
    /// At rest.
    pub relaxed: f32,
}
record!(Warmth { sleeping, working, relaxed });

/// An action with the private facts behind it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// As in the [`Action`](crate::Action).
    pub user: SmolStr,
    /// As in the action.
    pub step: i64,
    /// As in the action.
    pub time: i64,
    /// As in the action.
    pub action: f64,
    /// The inferred state. `None` if it is unknown.
    pub state: Option<SmolStr>,
    /// The true state, where known.
    pub label: Option<SmolStr>,
    /// What the previous action earned, before any privacy penalty.
    pub reward: Option<f64>,
    /// The learner's own count of the mutual information of states and actions.
    pub mi_bits: Option<f64>,
    /// The bound above which the reward is penalised, for policies that have one.
    pub lambda_bits: Option<f64>,
    /// How well the person is served.
    #[serde(flatten)]
    pub measures: Measures,
    /// Reward, comfort and energy come from a model at the action, not from measurement.
    pub modelled: bool,
    /// The policy that chose the action. Version 1 has none.
    pub policy: Option<SmolStr>,
    /// Which of the policy's rules gave the action. Version 1 has none.
    pub reason: Option<SmolStr>,
    /// The user's own time zone, if they have one.
    pub time_zone: Option<SmolStr>,
    /// The set-point that the thermostat showed at the time, after the guard and any hand on its dial.
    pub device_set_point: Option<f64>,
    /// The mode that it showed.
    pub device_mode: Option<SmolStr>,
    /// The measured temperature of its room.
    pub room_celsius: Option<f64>,
}
record!(Decision {
    user,
    step,
    time,
    action,
    state,
    label,
    reward,
    mi_bits,
    lambda_bits,
    measures,
    modelled,
    policy,
    reason,
    time_zone,
    device_set_point,
    device_mode,
    room_celsius
});
schema!(Decision, "private/decision.avsc", earlier::DECISIONS);

/// All that one stage keeps for one user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The format of `body`.
    pub version: i32,
    /// The application that wrote it.
    pub app: SmolStr,
    /// The rows of its tables.
    pub states: i32,
    /// The columns of its tables.
    pub actions: i32,
    /// The length of the steps that it counts.
    pub step_seconds: i32,
    /// The stage's state in the postcard wire format.
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
}
record!(Snapshot { version, app, states, actions, step_seconds, body });
schema!(Snapshot, "private/snapshot.avsc");

/// A record that a stage refused, kept whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeadLetter {
    /// Where the record lay.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
    /// Why it was refused.
    pub reason: String,
    /// Its key.
    #[serde(with = "serde_bytes")]
    pub key: Option<Vec<u8>>,
    /// Its value.
    #[serde(with = "serde_bytes")]
    pub value: Option<Vec<u8>>,
}
record!(DeadLetter { topic, partition, offset, reason, key, value });
schema!(DeadLetter, "private/dead-letter.avsc");

impl Decision {
    /// Its public part: all that the cloud gets.
    pub fn action(&self) -> crate::Action {
        crate::Action { user: self.user.clone(), step: self.step, time: self.time, action: self.action }
    }
}
