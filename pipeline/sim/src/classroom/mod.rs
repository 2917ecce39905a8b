//! Simulated students in closed loop: each action changes how the next stage of their lecture goes.

mod config;
mod headset;
mod student;

use std::ops::Range;
use std::sync::Arc;

use adaparl_edge::apps::classroom::Adaptation;
use adaparl_edge::{BadSetting, Cadence, EdgeConfig, Shape, time_zone};
use adaparl_schemas::{Boundary, Event, SensorEvent, SmolStr};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use smol_str::format_smolstr;

pub use self::config::{ClassConfig, Signal};
use self::headset::Headset;
use self::student::{Condition, Student};
use crate::streams::stream;
use crate::{Population, SimConfig, World};

const FIRST_LECTURE_HOUR: i8 = 9;

/// What all students of a simulation share.
struct Setup {
    config: ClassConfig,
    seed: u64,
    first_day: Date,
    days: u32,
    zone: TimeZone,
    step_length: i64,
    eeg_seconds: u32,
}

pub(crate) struct Class {
    setup: Arc<Setup>,
    users: usize,
}

impl Class {
    pub fn new(config: &SimConfig, edge: &EdgeConfig, shape: &Shape, seed: u64) -> Result<Self, BadSetting> {
        let users = config.check(15)?;
        config.classroom.check(edge.classroom.stage_seconds)?;
        let setup = Setup {
            config: config.classroom.clone(),
            seed,
            first_day: config.start,
            days: config.days,
            zone: time_zone(&edge.time_zone)?,
            step_length: shape.step_length,
            eeg_seconds: config.classroom.eeg_seconds.min(edge.classroom.stage_seconds),
        };
        Ok(Self { setup: Arc::new(setup), users })
    }
}

impl Population for Class {
    fn users(&self) -> usize {
        self.users
    }

    /// The paper's participants are P1 to P15.
    fn user(&self, index: usize) -> SmolStr {
        format_smolstr!("P{}", index + 1)
    }

    fn world(&self, index: usize) -> Box<dyn World> {
        let (setup, user) = (Arc::clone(&self.setup), self.user(index));
        Box::new(Desk {
            cadence: Cadence::new(&user, setup.step_length),
            user,
            lectures: 0..setup.days * setup.config.lectures_per_day,
            stages: 0..0,
            adaptation: Adaptation::NoChange,
            student: Student::new(stream(setup.seed, index, "student")),
            headset: Headset::new(stream(setup.seed, index, "headset")),
            setup,
        })
    }
}

struct Desk {
    setup: Arc<Setup>,
    user: SmolStr,
    cadence: Cadence,
    /// Those still to come, counted over all days.
    lectures: Range<u32>,
    /// The steps at which this lecture's remaining stages begin.
    stages: Range<i64>,
    adaptation: Adaptation,
    student: Student,
    headset: Headset,
}

impl Desk {
    fn at(&self, time: i64, body: Event) -> SensorEvent {
        SensorEvent { user: self.user.clone(), time, body }
    }

    fn record(&mut self, condition: Condition, from: i64, events: &mut Vec<SensorEvent>) {
        let readings = self.headset.readings(condition, self.setup.eeg_seconds, self.setup.config.signal);
        events.extend(
            readings.into_iter().map(|(second, body)| self.at(from + 1000 * i64::from(second), body)),
        );
    }

    /// Takes a baseline, and starts the lecture on one of the student's steps, so that every stage is whole.
    fn begin(&mut self, lecture: u32, events: &mut Vec<SensorEvent>) {
        let Setup { config, first_day, zone, .. } = &*self.setup;
        let (day, period) = (lecture / config.lectures_per_day, lecture % config.lectures_per_day);
        let morning = zone.to_timestamp((*first_day + i64::from(day).days()).at(FIRST_LECTURE_HOUR, 0, 0, 0));
        let morning = morning.expect("the config keeps dates far from the ends of time").as_millisecond();
        let first = self.cadence.first_step(morning) + i64::from(period * config.steps_per_lecture());
        self.stages = first..first + i64::from(config.stages);
        self.adaptation = Adaptation::NoChange;
        self.student.begin_lecture(f64::from(period) / f64::from(config.lectures_per_day));

        let (baseline, start) = (self.cadence.due(first - 1), self.cadence.due(first));
        events.push(self.at(baseline, Event::Mark { boundary: Boundary::BaselineStart }));
        self.record(Condition::AT_REST, baseline, events);
        let marks = [Boundary::BaselineEnd, Boundary::LectureStart].map(|boundary| Event::Mark { boundary });
        events.extend(marks.into_iter().chain([Event::Tick {}]).map(|body| self.at(start, body)));
    }
}

impl World for Desk {
    fn live_step(&mut self, events: &mut Vec<SensorEvent>) -> bool {
        if self.stages.is_empty()
            && let Some(lecture) = self.lectures.next()
        {
            self.begin(lecture, events);
        }
        let Some(step) = self.stages.next() else { return false };
        self.student.attend(std::mem::replace(&mut self.adaptation, Adaptation::NoChange));
        let condition = self.student.condition;
        self.record(condition, self.cadence.due(step), events);

        let answers = [
            Event::Label { state: Some(SmolStr::new_static(condition.state().name())) },
            Event::Questionnaire { answers: self.student.questionnaire() },
            Event::Quiz { score: self.student.quiz() },
        ];
        let end = self.stages.is_empty().then_some(Event::Mark { boundary: Boundary::LectureEnd });
        let due = self.cadence.due(step + 1);
        events.extend(answers.into_iter().chain(end).chain([Event::Tick {}]).map(|body| self.at(due, body)));
        true
    }

    fn apply(&mut self, action: f64) {
        let known = Adaptation::ALL.into_iter().find(|adaptation| adaptation.number() == action);
        self.adaptation = known.unwrap_or(Adaptation::NoChange);
    }
}
