//! One student's lectures through the `infer` task.

use adaparl_schemas::{Boundary, Eeg, EegWindow, Estimate, Observation, Observed, Record};

use super::signal::tests::{noise, sine};
use super::*;
use crate::{AppName, Edge, EdgeConfig, Outbox, SecretKey, Stage, Task};

const USER: &str = "anna";
const STAGE: i64 = 10 * SECOND;

/// A signal, as the sizes of its slow wave, its alpha wave and its noise.
type Mix = [f64; 3];
const CALM: Mix = [30.0, 5.0, 8.0];
const ENGAGED: Mix = [5.0, 2.0, 8.0];
const DROWSY: Mix = [150.0, 15.0, 8.0];
const FLAT: Mix = [0.0; 3];

struct Desk {
    edge: Edge,
    task: Box<dyn Task>,
    now: i64,
    /// Whether the task is replaced by one restored from its snapshot after every event.
    crashes: bool,
    largest_snapshot: usize,
}

impl Desk {
    fn new(config: ClassroomConfig) -> Self {
        let classroom = ClassroomConfig { stage_seconds: 10, ..config };
        let config = EdgeConfig { app: AppName::Classroom, classroom, ..EdgeConfig::default() };
        let edge = Edge::new(&config, SecretKey::from_seed(0)).unwrap();
        let now = edge.shape().cadence(USER).due(1000);
        Self { task: edge.task(Stage::Infer), edge, now, crashes: false, largest_snapshot: 0 }
    }

    fn in_lecture(config: ClassroomConfig, baseline: Mix) -> Self {
        let mut desk = Self::new(config);
        desk.mark(Boundary::BaselineStart);
        desk.record(baseline, 1280, 128);
        desk.mark(Boundary::BaselineEnd);
        desk.mark(Boundary::LectureStart);
        desk
    }

    fn send(&mut self, time: i64, body: Event) -> Result<Option<Estimate>, BadRecord> {
        let (mut out, mut changelog) = (Outbox::default(), Outbox::default());
        self.task.process(
            USER.as_bytes(),
            &SensorEvent { user: USER.into(), time, body }.encode(),
            &mut out,
        )?;
        self.task.checkpoint(&mut changelog);
        if let Some(snapshot) = changelog.iter().next().and_then(|saved| saved.value) {
            self.largest_snapshot = self.largest_snapshot.max(snapshot.len());
            if self.crashes {
                self.task = self.edge.task(Stage::Infer);
                self.task.restore(USER.as_bytes(), Some(snapshot)).unwrap();
            }
        }
        Ok(out.iter().next().map(|output| match Observation::decode(output.value.unwrap()).unwrap().body {
            Observed::Estimate(estimate) => estimate,
            other => panic!("{other:?}"),
        }))
    }

    fn mark(&mut self, boundary: Boundary) {
        self.send(self.now, Event::Mark { boundary }).unwrap();
    }

    /// Sends `length` samples at 128 Hz, `chunk` at a time, and lets a stage's time pass.
    fn record(&mut self, [slow, alpha, rest]: Mix, length: usize, chunk: usize) {
        let waves = sine(2.0, 128.0).zip(sine(10.5, 128.0)).zip(noise(self.now as u64));
        let samples: Vec<_> =
            waves.take(length).map(|((a, b), c)| (4200.0 + slow * a + alpha * b + rest * c) as f32).collect();
        for (index, samples) in samples.chunks(chunk).enumerate() {
            let eeg = Eeg { rate_hz: 128.0, f3: samples.to_vec(), f4: samples.to_vec() };
            self.send(self.now + (index * chunk * 1000 / 128) as i64, Event::Eeg(eeg)).unwrap();
        }
        self.now += STAGE;
    }

    /// A whole stage, in which every symptom is at `level`, and the name of its state.
    fn stage(&mut self, mix: Mix, level: Option<i32>) -> Option<&'static str> {
        self.record(mix, 1280, 128);
        if let Some(level) = level {
            self.answer(level);
        }
        self.tick().map(|estimate| State::NAMES[usize::from(estimate.state.unwrap())])
    }

    fn answer(&mut self, level: i32) {
        self.send(self.now, Event::Questionnaire { answers: vec![level; 16] }).unwrap();
    }

    fn tick(&mut self) -> Option<Estimate> {
        self.send(self.now, Event::Tick {}).unwrap()
    }

    fn findings(&self) -> Findings {
        serde_json::from_value(self.task.export(USER).unwrap()["senses"]["last_stage"].take()).unwrap()
    }
}

fn lecture() -> Desk {
    Desk::in_lecture(ClassroomConfig::default(), CALM)
}

#[test]
fn the_three_measures_make_the_papers_states() {
    let mut desk = lecture();
    let (bored, tired_but_engaged) = ([100.0, 1.0, 4.0], [5.0, 15.0, 30.0]);
    let states = [DROWSY, bored, tired_but_engaged, ENGAGED]
        .map(|mix| [1, 0].map(|level| desk.stage(mix, Some(level)).unwrap()));
    assert_eq!(states.as_flattened(), State::NAMES);
}

#[test]
fn a_stage_that_lacks_a_measure_still_has_a_step_and_says_why() {
    let why = |mut desk: Desk, mix, level| {
        assert_eq!(desk.stage(mix, level), Some("s8"));
        desk.findings().state().unwrap_err()
    };
    assert_eq!(why(lecture(), FLAT, Some(0)), Gap::Signal(Fault::Flat));
    assert_eq!(why(lecture(), ENGAGED, None), Gap::NoQuestionnaire);
    let dead_baseline = Desk::in_lecture(ClassroomConfig::default(), FLAT);
    assert_eq!(why(dead_baseline, ENGAGED, Some(0)), Gap::Baseline(Fault::Flat));
    let mut unprepared = Desk::new(ClassroomConfig::default());
    unprepared.mark(Boundary::LectureStart);
    assert_eq!(why(unprepared, ENGAGED, Some(0)), Gap::NoBaseline);

    let mut silent = lecture();
    silent.record(ENGAGED, 300, 128);
    silent.answer(0);
    assert_eq!(
        (silent.tick().is_some(), silent.findings().state()),
        (true, Err(Gap::Signal(Fault::Missing)))
    );
}

#[test]
fn a_questionnaire_counts_for_as_many_stages_as_the_config_says() {
    let mut desk = Desk::in_lecture(ClassroomConfig { questionnaire_stages: 2, ..Default::default() }, CALM);
    let measured =
        [Some(1), None, None].map(|level| desk.stage(ENGAGED, level).and(desk.findings().ssq_total));
    assert_eq!(measured.map(|total| total.is_some()), [true, true, false]);
}

#[test]
fn a_part_that_is_missing_is_as_last_measured_in_the_lecture() {
    let mut desk = lecture();
    let stages = [(DROWSY, Some(1)), (FLAT, None), (ENGAGED, None), (FLAT, Some(0)), (DROWSY, Some(1))];
    assert_eq!(stages.map(|(mix, level)| desk.stage(mix, level).unwrap()), ["s1", "s1", "s7", "s8", "s1"]);
    desk.mark(Boundary::LectureStart);
    assert_eq!(desk.stage(FLAT, None), Some("s8"));
}

#[test]
fn a_lecture_of_five_stages_has_five_steps_wherever_it_starts() {
    for late in [0, 1, STAGE / 2, STAGE - 1] {
        let mut desk = lecture();
        let (start, mut steps) = (desk.now + late, 0);
        desk.send(start, Event::Mark { boundary: Boundary::LectureStart }).unwrap();
        let mut end = Some(start + 5 * STAGE);
        assert_eq!(desk.tick(), None);
        for _ in 0..8 {
            if let Some(end) = end.take_if(|end| *end <= desk.now + STAGE) {
                desk.send(end, Event::Mark { boundary: Boundary::LectureEnd }).unwrap();
            }
            steps += desk.stage(ENGAGED, Some(0)).iter().count();
        }
        assert_eq!(steps, 5, "{late} ms after a step");
    }
}

#[test]
fn a_quiz_rewards_only_an_action_of_its_own_lecture() {
    let mut desk = lecture();
    let feedback = [Some(80.0), Some(80.0), None, Some(0.0)].map(|quiz| {
        desk.record(ENGAGED, 1280, 128);
        desk.answer(0);
        quiz.map(|score| desk.send(desk.now, Event::Quiz { score }).unwrap());
        let feedback = desk.tick().unwrap().feedback;
        assert_eq!(feedback.quiz_score, quiz);
        feedback.reward
    });
    assert_eq!(feedback, [None, Some(0.6), None, Some(-1.0)]);
}

#[test]
fn chunks_and_crashes_change_nothing_and_the_snapshot_stays_small() {
    let findings = [(1280, false), (128, false), (37, true)].map(|(chunk, crashes)| {
        let mut desk = Desk { crashes, ..lecture() };
        desk.record(DROWSY, 1280, chunk);
        desk.tick();
        assert!(desk.largest_snapshot < 2300, "{} bytes", desk.largest_snapshot);
        desk.findings()
    });
    assert_eq!(findings, [findings[0]; 3]);
    assert_eq!(findings[0].eeg.unwrap().windows, 5);
}

#[test]
fn a_chunk_that_comes_twice_counts_once() {
    let mut desk = lecture();
    desk.record(DROWSY, 1280, 128);
    desk.now -= STAGE;
    desk.record(DROWSY, 1280, 128);
    desk.tick();
    assert_eq!((desk.findings().eeg.unwrap().windows, desk.task.counts().repeats), (5, 10));
}

#[test]
fn impossible_readings_are_refused_and_change_nothing() {
    let eeg = |rate_hz, f3: &[f32], f4: &[f32]| Event::Eeg(Eeg { rate_hz, f3: f3.into(), f4: f4.into() });
    let mut desk = lecture();
    let before = desk.task.export(USER);
    for (body, field) in [
        (Event::Questionnaire { answers: vec![7; 16] }, "answers"),
        (Event::Questionnaire { answers: vec![0; 15] }, "answers"),
        (Event::Quiz { score: 140.0 }, "score"),
        (Event::Quiz { score: f64::NAN }, "score"),
        (eeg(0.0, &[1.0], &[1.0]), "rate_hz"),
        (eeg(128.0, &[1.0], &[]), "f4"),
        (eeg(128.0, &[1.0], &[f32::NAN]), "samples"),
        (Event::EegFeatures { windows: vec![EegWindow { dimension: 1.5, alpha_power: 0.0 }] }, "alpha_power"),
    ] {
        let refusal = desk.send(desk.now, body).unwrap_err().to_string();
        assert!(refusal.starts_with(field), "{refusal}");
    }
    assert_eq!(desk.task.export(USER), before);
}

/// The fixture was saved one second into a lecture's second stage, after a baseline of [`CALM`].
#[test]
fn a_snapshot_of_version_1_carries_on_its_lecture() {
    let mut desk = Desk::new(ClassroomConfig::default());
    let snapshot = std::fs::read("src/apps/classroom/snapshot-v1.bin").unwrap();
    desk.task.restore(USER.as_bytes(), Some(&snapshot)).unwrap();
    desk.now += 2 * STAGE + SECOND;
    desk.record(DROWSY, 9 * 128, 128);
    desk.answer(0);
    assert_eq!(desk.tick().map(|estimate| State::NAMES[usize::from(estimate.state.unwrap())]), Some("s2"));
    assert_eq!((desk.findings().stage, desk.findings().eeg.unwrap().windows), (2, 5));
}
