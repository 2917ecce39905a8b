//! What can be wrong with a lecture's files.

use std::io;
use std::path::Path;

use adaparl_files::{Error, Place, Quoted};
use adaparl_schemas::{Eeg, SYMPTOMS};

use crate::MAX_SAMPLES;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("this is not a plain file; name each file, as in lectures/*, and save a pipe's output first")]
    NotAFile,
    #[error("the file is named twice")]
    NamedTwice,
    #[error("the file holds more data records than the {0} of its header; correct that, or set it to -1")]
    MoreRecords(u64),
    #[error("its title says {title} Hz and its times {times} Hz; give the right one in classroom.rate_hz")]
    TwoRates { title: f64, times: f64 },
    #[error("it has {0:.1} samples a second, too few for EEG, which needs {least}; record the raw signal at its full rate", least = Eeg::RATES_HZ.start())]
    TooFewSamples(f64),
    #[error("many rows have more cells than the header; quote a cell that holds the separator")]
    ExtraCells,
    #[error("the EDF header is cut short")]
    ShortHeader,
    #[error("the EDF header's {field} cannot be {text:?}")]
    Header { field: &'static str, text: String },
    #[error("data record {0} of this discontinuous EDF+ file does not start at a time after the one before")]
    Onset(u64),
    #[error(
        "no channel {name:?}; the file has {}. Name two of them in classroom.channels, as in --set \
         'classroom.channels=[\"AF3\",\"AF4\"]'",
        listed(.found)
    )]
    NoChannel { name: String, found: Vec<String> },
    #[error("{} could each be {name:?}; give the whole name in classroom.channels", listed(.found))]
    AmbiguousChannel { name: String, found: Vec<String> },
    #[error("the two channels have different rates")]
    UnequalRates,
    #[error("a rate of {0} Hz is not from {least} to {most}", least = Eeg::RATES_HZ.start(), most = Eeg::RATES_HZ.end())]
    Rate(f64),
    #[error("{0}, so add the headset's samples a second, as in --set classroom.rate_hz=128")]
    NoRate(&'static str),
    #[error("the time goes back; sort the rows, or give classroom.rate_hz to take them as they come")]
    TimeGoesBack,
    #[error("the sample {} is not a number within ±{:e}", Quoted(.0), Eeg::MAX_SAMPLE)]
    Sample(String),
    #[error("the recording, with its gaps, is longer than the limit of {MAX_SAMPLES} samples; split it")]
    TooLong,
    #[error(
        "its {seconds} s do not hold a baseline of {baseline} s and a stage of {stage} s. Shorten them, \
         as in --set classroom.baseline_seconds=20 --set classroom.stage_seconds=10"
    )]
    TooShort { seconds: u32, baseline: u32, stage: u32 },

    #[error("no EEG comes with these answers; name the EDF or CSV recordings too")]
    NoRecording,
    #[error(
        "no answers come with this recording. Name a CSV file too, with a row for each stage, symptoms \
         from 0 to 3 and quizzes from 0 to 100, under this header:\nrecording,stage,quiz,{}",
        SYMPTOMS.join(",")
    )]
    NoAnswers,
    #[error("the stage {} is not a number from 1, `baseline`, or empty for all stages", Quoted(.0))]
    Stage(String),
    #[error("{item} is {}, but must be 0, 1, 2 or 3 (none, slight, moderate, severe)", Quoted(.text))]
    Symptom { item: &'static str, text: String },
    #[error("{0} has no answer; give all 16, or none")]
    Unanswered(&'static str),
    #[error("the quiz score {} is not from 0 to 100", Quoted(.0))]
    Quiz(String),
    #[error("the label {} is none of s1 to s8 or \"unknown\"; map it under [labels]", Quoted(.0))]
    Label(String),
    #[error("the stage has a {0} already; say which stage and which recording each row is about")]
    Repeated(&'static str),
    #[error("there are several recordings; add a column `recording` with the file that the row is about")]
    WhichRecording,
    #[error("{} fits several recordings; put the folder before it, in a column `recording`", Quoted(.0))]
    AmbiguousRecording(String),
    #[error("the recording is {}'s in an earlier row; name each student's own file", Quoted(.0))]
    TwoStudents(String),
}

impl Problem {
    pub fn at(self, place: Place) -> Error {
        place.refuse(adaparl_files::Problem::Other(self.to_string()))
    }

    pub fn of(self, path: &Path) -> Error {
        self.at(Place::of(path))
    }
}

/// The machine's failure to read a file that it could open.
pub(crate) fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Read { place: Place::of(path), cause }
}

/// Enough of `names` to show every channel of a large cap.
fn listed(names: &[String]) -> String {
    const SHOWN: usize = 130;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| Quoted(name).to_string()).collect();
    shown.join(", ") + if names.len() > SHOWN { " and more" } else { "" }
}
