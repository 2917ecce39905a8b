//! Simulated students, as the files that a teacher would have.

use std::fs;
use std::path::Path;

use adaparl_edge::{BadSetting, Edge};
use adaparl_schemas::{Boundary, Event, SYMPTOMS, SensorEvent};
use adaparl_sim::Signal;
use anyhow::Result;

use crate::config::Config;
use crate::inputs::Inputs;
use crate::out_dir;

/// Writes a recording for each lecture, one sheet of answers, and the config that replays them.
///
/// No action reaches the students, so every lecture goes on as it began.
pub fn write(out: Option<&Path>, config: &Config, edge: &Edge) -> Result<()> {
    let class = &config.run.sim.classroom;
    if class.signal != Signal::Raw {
        let problem = "must be raw for recordings to be written".to_owned();
        return config.locate(Err(BadSetting::new("sim.classroom.signal", problem)));
    }
    let source = Inputs::simulated(config, edge.shape())?.source;
    let folder = out_dir::create(out)?;
    let mut sheet = csv::Writer::from_path(folder.join("answers.csv"))?;
    sheet.write_record(["recording", "user", "stage", "quiz", "label"].iter().chain(&SYMPTOMS))?;

    // The names sort in the order of the lectures.
    let digits = (config.run.sim.days * class.lectures_per_day).to_string().len();
    let (mut events, mut rate_hz) = (Vec::new(), 0.0);
    for index in 0..source.users() {
        let mut feed = source.feed(index, edge.shape());
        let (mut lecture, mut stage, mut name, mut recording) = (0, 0, String::new(), None);
        while feed.next_step(&mut events)? {
            let (mut quiz, mut label, mut symptoms) = (0.0, None, Vec::new());
            for SensorEvent { user, body, .. } in events.drain(..) {
                match (body, &mut recording) {
                    (Event::Mark { boundary: Boundary::BaselineStart }, recording) => {
                        (lecture, stage) = (lecture + 1, 0);
                        name = format!("{user}-{lecture:0digits$}.csv");
                        let file = recording.insert(csv::Writer::from_path(folder.join(&name))?);
                        file.write_record(&config.edge.classroom.channels)?;
                    }
                    (Event::Eeg(eeg), Some(file)) => {
                        rate_hz = eeg.rate_hz;
                        for (f3, f4) in eeg.f3.iter().zip(&eeg.f4) {
                            file.write_record([f3, f4].map(|sample| format!("{sample:.1}")))?;
                        }
                        file.flush()?;
                    }
                    (Event::Questionnaire { answers }, _) => symptoms = answers,
                    (Event::Quiz { score }, _) => quiz = score,
                    (Event::Label { state }, _) => label = state,
                    _ => {}
                }
            }
            stage += 1;
            sheet.serialize((&name, source.user(index), stage, quiz, label, symptoms))?;
        }
    }
    sheet.flush()?;

    // A recording holds only what the headset sent of each stage.
    let seconds = class.eeg_seconds.min(config.edge.classroom.stage_seconds);
    let settings = toml::toml! {
        app = "classroom"
        [classroom]
        baseline_seconds = seconds
        stage_seconds = seconds
        rate_hz = rate_hz
        channels = (config.edge.classroom.channels.to_vec())
    };
    fs::write(folder.join("classroom.toml"), toml::to_string(&settings)?)?;
    println!("Replay them with: adaparl run --config {0}/classroom.toml {0}/*.csv", folder.display());
    Ok(())
}
