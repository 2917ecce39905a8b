//! The classroom's readings.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::datum::{choice, record};

/// The items of the Simulator Sickness Questionnaire (Kennedy et al., 1993), in its own order.
pub const SYMPTOMS: [&str; 16] = [
    "general_discomfort",
    "fatigue",
    "headache",
    "eye_strain",
    "difficulty_focusing",
    "salivation",
    "sweating",
    "nausea",
    "difficulty_concentrating",
    "fullness_of_head",
    "blurred_vision",
    "dizzy_eyes_open",
    "dizzy_eyes_closed",
    "vertigo",
    "stomach_awareness",
    "burping",
];

/// The answers to each item: none, slight, moderate and severe.
pub const SYMPTOM_LEVELS: RangeInclusive<i32> = 0..=3;

/// A quiz's scores, in percent.
pub const QUIZ_SCORES: RangeInclusive<f64> = 0.0..=100.0;

/// Samples of the two frontal channels, in any one unit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Eeg {
    /// Samples a second, within [`Eeg::RATES_HZ`].
    pub rate_hz: f64,
    /// The left channel.
    #[serde(with = "packed")]
    pub f3: Vec<f32>,
    /// The right channel, with as many samples.
    #[serde(with = "packed")]
    pub f4: Vec<f32>,
}
record!(Eeg { rate_hz, f3, f4 });

impl Eeg {
    /// The rates that a headset may have.
    pub const RATES_HZ: RangeInclusive<f64> = 64.0..=5000.0;
    /// The largest size of a sample: far above any signal in microvolts or in a converter's counts.
    pub const MAX_SAMPLE: f32 = 1e12;
}

/// What two seconds of EEG show.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct EegWindow {
    /// The box-counting dimension: the mean of both channels.
    pub dimension: f64,
    /// The power from 8 to 14 Hz, in the samples' unit squared: the geometric mean of both channels.
    pub alpha_power: f64,
}
record!(EegWindow { dimension, alpha_power });

/// Where a baseline or a lecture starts or ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Boundary {
    BaselineStart,
    BaselineEnd,
    LectureStart,
    LectureEnd,
}
choice!(Boundary { 0: BaselineStart, 1: BaselineEnd, 2: LectureStart, 3: LectureEnd });

/// Samples as their schema has them: one run of bytes.
mod packed {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};
    use serde_bytes::ByteBuf;

    pub fn serialize<S: Serializer>(samples: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        let words: Vec<_> = samples.iter().map(|sample| sample.to_le_bytes()).collect();
        serializer.serialize_bytes(words.as_flattened())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        match ByteBuf::deserialize(deserializer)?.as_chunks() {
            (words, []) => Ok(words.iter().copied().map(f32::from_le_bytes).collect()),
            _ => Err(D::Error::custom("samples must take four bytes each")),
        }
    }
}
