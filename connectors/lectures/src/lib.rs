//! Readers for recorded lectures: EEG as EDF, EDF+ or CSV, and questionnaires and quizzes as CSV.
//!
//! [`Lectures::open`] checks every file and keeps no samples. Each [`Lecture`] reads its own again
//! when its turn comes, so memory holds one recording at a time.

mod answers;
mod channels;
mod edf;
mod eeg_table;
mod file;
mod lecture;
mod problem;
mod recording;
mod roster;
mod title;

use std::collections::BTreeMap;

use adaparl_files::DateOrder;
use jiff::tz::TimeZone;

pub use answers::Answers;
pub use lecture::Lecture;
pub use roster::{Lectures, Student};

/// The most samples in one channel of a recording: 72 hours at 128 Hz, or four and a half at 2,048 Hz.
pub const MAX_SAMPLES: usize = 1 << 25;

/// How to read [`Lectures`].
#[derive(Debug, Clone)]
pub struct Options {
    /// The config's `classroom.channels`.
    pub channels: [String; 2],
    /// The config's `classroom.rate_hz`.
    pub rate_hz: Option<f64>,
    /// The config's `classroom.baseline_seconds`.
    pub baseline_seconds: u32,
    /// The config's `classroom.stage_seconds`, which is above 0.
    pub stage_seconds: u32,
    /// The zone of times that carry no offset.
    pub time_zone: TimeZone,
    /// The config's `input.date_order`.
    pub date_order: DateOrder,
    /// The names of the states.
    pub states: &'static [&'static str],
    /// The config's `[labels]`.
    pub labels: BTreeMap<String, String>,
}
