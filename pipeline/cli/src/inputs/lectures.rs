//! Recorded lectures as a command's input.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use adaparl_edge::Shape;
use adaparl_edge::apps::classroom::{Findings, Gap, WINDOW_SECONDS};
use adaparl_lectures::{Lecture, Lectures, Options};
use adaparl_sources::survey;
use anyhow::Result;
use rayon::prelude::*;

use crate::config::Config;
use crate::exit::bad_input;

const OPEN_LOOP: &str =
    "The recorded students never met these actions, so their quiz scores do not show how good a policy is.";

pub fn open(paths: &[PathBuf], config: &Config, shape: &Shape) -> Result<Lectures> {
    let classroom = &config.edge.classroom;
    let options = Options {
        channels: classroom.channels.clone(),
        rate_hz: classroom.rate_hz,
        baseline_seconds: classroom.baseline_seconds,
        stage_seconds: classroom.stage_seconds,
        time_zone: config.time_zone()?,
        date_order: config.run.input.date_order,
        states: shape.states,
        labels: config.run.labels.clone(),
    };
    Ok(Lectures::open(paths, options)?)
}

/// Notes on the files, and on the stages that get no state. It is an error if none gets one.
pub fn notes(lectures: &Lectures, config: &Config, shape: &Shape) -> Result<Vec<String>> {
    let classroom = &config.edge.classroom;
    let surveys = lectures.students.par_iter().map(|student| survey(student, shape, classroom));
    let stages = surveys.collect::<Result<Vec<_>, _>>()?.concat();
    let mut notes = lectures.notes.clone();
    notes.extend(gaps(&stages));
    let usable: Vec<_> = stages.iter().filter(|(_, findings)| findings.state().is_ok()).collect();
    if usable.is_empty() {
        return Err(bad_input(format!("no stage of a lecture has a state\n{}", notes.join("\n"))));
    }

    let seconds = classroom.stage_seconds;
    let is_patchy =
        |findings: &Findings| findings.eeg.is_ok_and(|eeg| eeg.windows < seconds / WINDOW_SECONDS);
    let patchy = usable.iter().filter(|(_, findings)| is_patchy(findings)).count();
    if patchy > 0 {
        notes.push(format!(
            "Stages judged by part of their EEG, the rest being flat, saturated or missing: {patchy}."
        ));
    }
    let rates: BTreeSet<_> = usable.iter().map(|(lecture, _)| lecture.rate_hz().to_string()).collect();
    let rates = Vec::from_iter(rates).join(" and ");
    notes.insert(0, format!("Stages of {seconds} s with a state: {}, from EEG at {rates} Hz.", usable.len()));
    notes.push(OPEN_LOOP.to_owned());
    Ok(notes)
}

/// A note for each reason that stages have no state.
fn gaps(stages: &[(&Lecture, Findings)]) -> impl Iterator<Item = String> {
    let mut gaps = BTreeMap::new();
    for (lecture, findings) in stages {
        if let Err(gap) = findings.state() {
            gaps.entry(gap).or_insert((0, findings.stage, lecture.path().display())).0 += 1;
        }
    }
    gaps.into_iter().map(|(gap, (count, stage, path))| {
        let (all, advice) = (stages.len(), advice(gap));
        format!(
            "The state is partly assumed in {count} of {all} stages: {gap} (first in stage {stage} of \
             {path}). {advice}"
        )
    })
}

fn advice(gap: Gap) -> &'static str {
    match gap {
        Gap::NoBaseline => "Set classroom.baseline_seconds, or add a recording whose stage is `baseline`.",
        Gap::Baseline(_) | Gap::Signal(_) => "Check the electrodes, or name others in classroom.channels.",
        Gap::NoQuestionnaire => {
            "Add a row of answers for the stage, or one with no stage that counts for all."
        }
    }
}
