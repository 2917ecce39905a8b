//! The classroom: simulated students, and a teacher's files.

use std::fs;

use adaparl_schemas::{Decision, Measure, SYMPTOMS};

use crate::sandbox::{Sandbox, in_repository, real_data};

const SIMULATED: &str = "run --set app=classroom";
const RECORDED: &str = "run --config classroom.toml";
const SAMPLE: [&str; 4] = ["P1-1.csv", "P2-1.csv", "answers.csv", "classroom.toml"];

fn sample(name: &str) -> String {
    fs::read_to_string(in_repository("replay-data/classroom").join(name)).unwrap()
}

/// The sample's files, and `any.csv`, a questionnaire for every stage of any one recording.
fn with_sample() -> Sandbox {
    let sandbox = Sandbox::new();
    SAMPLE.iter().for_each(|name| sandbox.write(name, sample(name)));
    sandbox.write("any.csv", format!("{}\n{}\n", SYMPTOMS.join(","), ["0"; 16].join(",")));
    sandbox
}

/// The first student's recording, with some of its seconds made anew from their samples.
fn altered(seconds: std::ops::Range<usize>, alter: fn(f64) -> f64) -> String {
    let line = |(number, line): (usize, &str)| match line.split_once(',') {
        Some((f3, f4)) if number > 0 && seconds.contains(&((number - 1) / 128)) => {
            format!("{},{f4}\n", alter(f3.parse().unwrap()))
        }
        _ => format!("{line}\n"),
    };
    sample("P1-1.csv").lines().enumerate().map(line).collect()
}

fn decisions(sandbox: &Sandbox, command: &str, out: &str) -> Vec<Decision> {
    sandbox.run(&format!("{command} --no-audit --out {out}"));
    sandbox.rows(out, "decisions")
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn agreement(rows: &[Decision]) -> f64 {
    mean(rows.iter().map(|row| f64::from(row.label == row.state)))
}

#[test]
fn a_single_lecture_has_five_steps_and_is_too_little_to_audit() {
    let sandbox = Sandbox::new();
    let one_lecture = "--set sim.days=1 --set sim.classroom.lectures_per_day=1";
    sandbox.run(&format!("{SIMULATED} {one_lecture} --out out"));
    let rows: Vec<Decision> = sandbox.rows("out", "decisions");
    assert_eq!(rows.len(), 15 * 5);
    for lecture in rows.chunks(5) {
        assert!(lecture.windows(2).all(|pair| pair[1].time - pair[0].time == 600_000));
        assert!(
            lecture.iter().all(|row| row.step == row.time / 600_000 && (1.0..=5.0).contains(&row.action))
        );
        assert_eq!(lecture[0].reward, None);
        assert!(
            lecture[1..]
                .iter()
                .all(|row| row.reward == Some((row.measures[Measure::QuizScore].unwrap() - 50.0) / 50.0))
        );
    }
    let report = fs::read_to_string(sandbox.path("out/report.json")).unwrap();
    assert!(report.matches("\"insufficient_data\"").count() >= 15, "{report}");
}

#[test]
fn the_sample_is_what_its_command_makes_and_replays_to_a_report() {
    let sandbox = with_sample();
    sandbox.run(
        "simulate --set app=classroom --set sim.users=2 --set sim.days=1 \
         --set sim.classroom.lectures_per_day=1 --set sim.classroom.eeg_seconds=10 --out made",
    );
    for name in SAMPLE {
        assert!(fs::read_to_string(sandbox.path("made").join(name)).unwrap() == sample(name), "{name}");
    }
    sandbox.run(&format!("{RECORDED} answers.csv P2-1.csv P1-1.csv --out out"));
    let rows: Vec<Decision> = sandbox.rows("out", "decisions");
    assert_eq!((rows.len(), agreement(&rows)), (10, 0.8));
    assert!(sandbox.path("out/report.html").exists());

    let table = sandbox.run("stages --config classroom.toml P1-1.csv P2-1.csv answers.csv");
    let shown = table.lines().skip(1).take(10).map(|row| row.split(',').nth(3).unwrap());
    assert!(shown.eq(rows.iter().map(|row| row.state.as_deref().unwrap())), "{table}");
}

#[test]
fn states_depend_neither_on_a_files_name_nor_on_spikes() {
    let sandbox = with_sample();
    sandbox.write("spiked.csv", altered(0..60, |sample| if sample == 4200.0 { 7e5 } else { sample }));
    let [plain, spiked] = ["P1-1", "spiked"].map(|name| {
        let rows = decisions(&sandbox, &format!("{RECORDED} {name}.csv any.csv"), name);
        rows.into_iter().map(|row| row.state).collect::<Vec<_>>()
    });
    assert_eq!(plain, spiked);
}

#[test]
fn a_students_lectures_follow_one_another_and_may_share_a_baseline() {
    let sandbox = with_sample();
    let recording = sample("P1-1.csv");
    let (baseline, lecture) = recording.split_at(recording.match_indices('\n').nth(1280).unwrap().0);
    sandbox.write("rest.csv", baseline);
    ["monday.csv", "tuesday.csv"].iter().for_each(|name| sandbox.write(name, format!("F3,F4{lecture}")));
    let rows = ["rest,Anna,baseline,", "monday,Anna,,70", "tuesday,Anna,,70"]
        .map(|row| row.to_owned() + &",0".repeat(16));
    sandbox
        .write("anna.csv", format!("recording,user,stage,quiz,{}\n{}", SYMPTOMS.join(","), rows.join("\n")));

    let command =
        format!("{RECORDED} --set classroom.baseline_seconds=0 rest.csv monday.csv tuesday.csv anna.csv");
    let (apart, whole) = (
        decisions(&sandbox, &command, "apart"),
        decisions(&sandbox, &format!("{RECORDED} P1-1.csv any.csv"), "whole"),
    );
    assert_eq!(apart.len(), 10);
    for (stage, (row, expected)) in apart.iter().zip(whole.iter().cycle()).enumerate() {
        assert_eq!(
            (row.user.as_str(), &row.state, row.reward.is_some()),
            ("Anna", &expected.state, stage % 5 > 0)
        );
    }
}

#[test]
fn a_stage_that_lacks_a_measure_leaves_no_hole_and_the_user_is_told() {
    let sandbox = with_sample();
    sandbox.write("flat.csv", altered(20..30, |_| 4200.0));
    sandbox.write("clipped.csv", altered(20..30, |sample| sample.clamp(4185.0, 4215.0)));
    sandbox.write("gappy.csv", sample("answers.csv").replace("P1-1.csv,P1,2,", "P1-1.csv,P1,6,"));
    for (out, files, why) in [
        ("a", "flat.csv any.csv", "the EEG is flat (first in stage 2 of flat.csv)"),
        ("b", "clipped.csv any.csv", "the EEG is saturated"),
        ("c", "P1-1.csv gappy.csv", "there is no questionnaire"),
    ] {
        let printed = sandbox.run(&format!("{RECORDED} {files} --no-audit --out {out}"));
        assert!(printed.contains(&format!("assumed in 1 of 5 stages: {why}")), "{printed}");
        let rows: Vec<Decision> = sandbox.rows(out, "decisions");
        assert_eq!(rows.iter().map(|row| row.step - rows[0].step).collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
    }
    sandbox.write("patchy.csv", altered(20..22, |_| 4200.0));
    let printed = sandbox.run(&format!("{RECORDED} patchy.csv any.csv --no-audit"));
    assert!(printed.contains("flat, saturated or missing: 1."), "{printed}");
}

#[test]
fn files_that_give_no_state_are_refused_with_the_cause() {
    let sandbox = with_sample();
    sandbox.write("dead.csv", altered(0..10, |_| 0.0));
    sandbox.write("cheat.csv", sample("answers.csv").replacen(",80.0,", ",140,", 1));
    for (arguments, cause) in [
        ("dead.csv any.csv", "the baseline's EEG is flat"),
        ("P1-1.csv any.csv --set classroom.baseline_seconds=0", "no baseline came before it"),
        ("P1-1.csv", "no answers come with this recording"),
        ("P1-1.csv cheat.csv", "cheat.csv, line 2: the quiz score \"140\""),
        ("P1-1.csv any.csv --set classroom.channels=['F3','Cz']", "the file has \"F3\", \"F4\""),
        ("P1-1.csv any.csv --set classroom.stage_seconds=0", "classroom.stage_seconds must be from 4"),
    ] {
        let printed = sandbox.exits(2, &format!("{RECORDED} {arguments} --out out"));
        assert!(printed.contains(cause) && !sandbox.path("out").exists(), "{printed}");
    }
}

#[test]
fn real_recordings_give_all_their_stages() {
    let sandbox = with_sample();
    for (name, seconds) in [("emotiv.edf", 323), ("physionet.edf", 61), ("eye-state.csv", 117)] {
        let Some(path) = real_data(&format!("eeg/{name}")) else { continue };
        fs::copy(path, sandbox.path(name)).unwrap();
        for stage in [10, 15] {
            let command = format!("{RECORDED} {name} any.csv --set classroom.stage_seconds={stage}");
            assert_eq!(
                decisions(&sandbox, &command, &format!("{stage}-{name}")).len(),
                (seconds - 10) / stage
            );
        }
    }
}

#[test]
fn a_comparison_of_students_is_about_quizzes_and_says_that_they_are_simulated() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run("compare --set app=classroom --set sim.users=2 --set sim.days=2 --out out");
    let page = fs::read_to_string(sandbox.path("out/report.html")).unwrap().to_lowercase();
    assert!(printed.contains("shield") && page.contains("quiz") && page.contains("simulated"), "{printed}");
}
