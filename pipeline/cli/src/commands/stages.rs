//! `adaparl stages`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use adaparl_edge::apps::classroom::{Comparison, Findings, is_vertigo};
use adaparl_edge::{AppName, Shape};
use adaparl_lectures::Student;
use adaparl_sources::survey;
use anyhow::Result;
use serde::Serialize;

use crate::config::Config;
use crate::inputs::lectures;
use crate::spreadsheet::as_text;

#[derive(clap::Args)]
#[command(after_help = "Example:
  adaparl stages anna.edf answers.csv --set classroom.baseline_seconds=20 --set classroom.stage_seconds=10")]
pub struct Args {
    /// EEG recordings (EDF, EDF+ or CSV), and a CSV of questionnaires and quizzes
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// Prints the two channels' samples as they were read, in place of the stages
    #[arg(long)]
    samples: bool,
}

/// A stage's columns. Those that could not be measured are empty.
#[derive(Serialize)]
struct Row {
    user: String,
    recording: String,
    stage: u32,
    state: Option<&'static str>,
    no_state_because: Option<String>,
    alert: Option<bool>,
    fatigued: Option<bool>,
    vertigo: Option<bool>,
    windows: Option<u32>,
    dimension: Option<f64>,
    baseline_dimension: Option<f64>,
    alpha_power: Option<f64>,
    baseline_alpha_power: Option<f64>,
    t: Option<f64>,
    p: Option<f64>,
    ssq_total: Option<f64>,
    quiz_score: Option<f64>,
}

impl Row {
    fn new(user: String, recording: String, findings: Findings) -> Self {
        let eeg = findings.eeg.ok();
        let number = |column: fn(Comparison) -> f64| eeg.map(column);
        Self {
            user,
            recording,
            stage: findings.stage,
            state: findings.state().ok().map(|state| state.name()),
            no_state_because: findings.state().err().map(|gap| gap.to_string()),
            alert: eeg.map(|eeg| eeg.alert),
            fatigued: eeg.map(|eeg| eeg.fatigued),
            vertigo: findings.ssq_total.map(is_vertigo),
            windows: eeg.map(|eeg| eeg.windows),
            dimension: number(|eeg| eeg.dimension),
            baseline_dimension: number(|eeg| eeg.baseline_dimension),
            alpha_power: number(|eeg| eeg.alpha_power),
            baseline_alpha_power: number(|eeg| eeg.baseline_alpha_power),
            t: number(|eeg| eeg.t),
            p: number(|eeg| eeg.p),
            ssq_total: findings.ssq_total.map(|total| (total * 100.0).round() / 100.0),
            quiz_score: findings.quiz_score,
        }
    }
}

pub fn run(args: Args, config: &Config) -> Result<ExitCode> {
    let mut config = config.clone();
    config.edge.app = AppName::Classroom;
    let edge = config.edge(config.key_or_seeded()?)?;
    let lectures = lectures::open(&args.input, &config, edge.shape())?;
    lectures.notes.iter().for_each(|note| eprintln!("{note}"));

    let mut table = csv::Writer::from_writer(io::stdout().lock());
    if args.samples {
        table.write_record(["recording", "f3", "f4"])?;
    }
    for student in &lectures.students {
        if args.samples {
            write_samples(student, &mut table)?;
        } else {
            write_stages(student, edge.shape(), &config, &mut table)?;
        }
    }
    table.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_stages(
    student: &Student,
    shape: &Shape,
    config: &Config,
    table: &mut csv::Writer<impl Write>,
) -> Result<()> {
    for (lecture, findings) in survey(student, shape, &config.edge.classroom)? {
        table.serialize(Row::new(as_text(&student.id), as_text(lecture.path().display()), findings))?;
    }
    Ok(())
}

fn write_samples(student: &Student, table: &mut csv::Writer<impl Write>) -> Result<()> {
    for lecture in &student.lectures {
        let (recording, eeg) = (as_text(lecture.path().display()), lecture.eeg()?);
        eeg.f3.iter().zip(&eeg.f4).try_for_each(|(f3, f4)| table.serialize((&recording, f3, f4)))?;
    }
    Ok(())
}
