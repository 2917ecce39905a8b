//! A classroom reading, checked.

use adaparl_schemas::{Boundary, Eeg, EegWindow, Event, QUIZ_SCORES, SYMPTOM_LEVELS};

use super::ssq_total;
use crate::BadRecord;

pub(crate) enum Input {
    Eeg(Eeg),
    Windows(Vec<EegWindow>),
    SsqTotal(f64),
    Quiz(f64),
    Mark(Boundary),
}

impl Input {
    pub(super) fn check(event: Event) -> Result<Self, BadRecord> {
        match event {
            Event::Eeg(eeg) => check_eeg(&eeg).map(|()| Self::Eeg(eeg)),
            Event::EegFeatures { windows } => {
                windows.iter().try_for_each(check_window).map(|()| Self::Windows(windows))
            }
            Event::Questionnaire { answers } => {
                let answers = answers.try_into().ok();
                let answers =
                    answers.filter(|all: &[_; 16]| all.iter().all(|one| SYMPTOM_LEVELS.contains(one)));
                let answers = answers.ok_or_else(|| BadRecord::field("answers", "16 numbers from 0 to 3"))?;
                Ok(Self::SsqTotal(ssq_total(&answers)))
            }
            Event::Quiz { score } => {
                BadRecord::unless(QUIZ_SCORES.contains(&score), "score", "from 0 to 100")?;
                Ok(Self::Quiz(score))
            }
            Event::Mark { boundary } => Ok(Self::Mark(boundary)),
            _ => Err(BadRecord::field("body", "a reading that a classroom can use")),
        }
    }
}

fn check_eeg(Eeg { rate_hz, f3, f4 }: &Eeg) -> Result<(), BadRecord> {
    let (slowest, fastest) = Eeg::RATES_HZ.into_inner();
    BadRecord::unless(
        Eeg::RATES_HZ.contains(rate_hz),
        "rate_hz",
        format_args!("from {slowest} to {fastest}"),
    )?;
    BadRecord::unless(f3.len() == f4.len(), "f4", "as long as f3")?;
    // With no early way out, the loop is vectorised.
    let sane = f3.iter().chain(f4).fold(true, |sane, sample| sane & (sample.abs() <= Eeg::MAX_SAMPLE));
    BadRecord::unless(sane, "samples", format_args!("numbers within ±{:e}", Eeg::MAX_SAMPLE))
}

fn check_window(&EegWindow { dimension, alpha_power }: &EegWindow) -> Result<(), BadRecord> {
    BadRecord::unless((0.0..=3.0).contains(&dimension), "dimension", "from 0 to 3")?;
    BadRecord::unless(alpha_power > 0.0 && alpha_power.is_finite(), "alpha_power", "finite and above 0")
}
