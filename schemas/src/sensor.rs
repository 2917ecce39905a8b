//! The sensor log: all that the pipeline takes in.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::datum::{choice, record};
use crate::framing::schema;
use crate::{Boundary, Eeg, EegWindow, Role, Shown, earlier};

/// The longest user id, sensor name or label.
pub const MAX_NAME_BYTES: usize = 256;

/// Starts the id of every user whom `adaparl bench --attach` makes up. No archive or audit takes their rows.
pub const BENCH_MARK: &str = "bench~";

/// The times that a record may carry: the years 1970 to 2999.
pub const TIME_RANGE: Range<i64> = 0..32_503_680_000_000;

/// One entry of the sensor log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SensorEvent {
    /// Empty only in a tick for every user of a partition.
    pub user: SmolStr,
    /// When it happened.
    pub time: i64,
    /// What happened.
    pub body: Event,
}
record!(SensorEvent { user, time, body });
schema!(SensorEvent, "private/sensor-event.avsc", earlier::SENSOR_EVENTS);

/// What a [`SensorEvent`] tells. The order is that of the schema's union.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// A sensor spoke.
    Reading(Reading),
    /// The time has come: the latest step due by then is decided.
    Tick {},
    /// The true state from now on, for scoring only.
    Label {
        /// `None` when it is unknown.
        state: Option<SmolStr>,
    },
    /// The person's settings change.
    Settings(Box<Settings>),
    /// All state kept for the person is removed.
    Erase {},
    /// A chunk of raw EEG, whose first sample was taken at the event's time.
    Eeg(Eeg),
    /// In place of raw EEG, what was measured in it.
    EegFeatures {
        /// One for each two seconds from the event's time on.
        windows: Vec<EegWindow>,
    },
    /// The Simulator Sickness Questionnaire.
    Questionnaire {
        /// One for each of [`SYMPTOMS`](crate::SYMPTOMS), from 0 to 3.
        answers: Vec<i32>,
    },
    /// A quiz on the stage that is ending.
    Quiz {
        /// From 0 to 100.
        score: f64,
    },
    /// A baseline or a lecture starts or ends.
    Mark {
        /// Which of the four.
        boundary: Boundary,
    },
    /// The person's home joins the fleet, leaves it, or gets other settings.
    Enrolment(Box<Enrolment>),
    /// A guard tells what its thermostat shows, in Celsius.
    Shown(Shown),
}
choice!(Event {
    0: Reading(reading),
    1: Tick {},
    2: Label { state },
    3: Settings(settings),
    4: Erase {},
    5: Eeg(eeg),
    6: EegFeatures { windows },
    7: Questionnaire { answers },
    8: Quiz { score },
    9: Mark { boundary },
    10: Enrolment(enrolment),
    11: Shown(shown)
});

/// What one sensor reported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The sensor's name, unique within its home.
    pub sensor: SmolStr,
    /// `None` leaves it to the worker's [`SensorMap`](crate::SensorMap).
    pub role: Option<Role>,
    /// What it reported.
    pub value: Value,
}
record!(Reading { sensor, role, value });

/// The value of a [`Reading`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// On or off; open or closed.
    Switch(bool),
    /// A measurement. Temperatures are in Celsius.
    Number(f64),
    /// A name, such as a state's.
    Name(SmolStr),
}
choice!(Value { 0: Switch(switch), 1: Number(number), 2: Name(name) });

/// What an operator or a vendor says of a home. `None` leaves either part as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Enrolment {
    /// Whether it gets steps from now on, with or without readings.
    pub enrolled: Option<bool>,
    /// All of the home's config keys, each with its value in JSON. The person's own [`Settings`] lie above them.
    pub keys: Option<BTreeMap<SmolStr, SmolStr>>,
}
record!(Enrolment { enrolled, keys });

/// One person's own settings. `None` leaves a setting as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// In place of `policy.name`.
    pub policy: Option<SmolStr>,
    /// In place of `policy.zeta`.
    pub zeta: Option<f64>,
    /// In place of `policy.lambda_percent`.
    pub lambda_percent: Option<f64>,
    /// In place of `policy.p`.
    pub p: Option<f64>,
    /// In place of `policy.budget_bits`.
    pub budget_bits: Option<f64>,
    /// In place of `policy.stand_in`.
    pub stand_in: Option<Vec<SmolStr>>,
    /// In place of `time_zone`.
    pub time_zone: Option<SmolStr>,
    /// In place of other config keys, such as `policy.wake`. Each value is JSON.
    pub keys: BTreeMap<SmolStr, SmolStr>,
}
record!(Settings { policy, zeta, lambda_percent, p, budget_bits, stand_in, time_zone, keys });
