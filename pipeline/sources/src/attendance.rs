//! One student's recorded lectures, as a sensor log.

use std::ops::Range;

use adaparl_edge::apps::classroom::{ClassroomConfig, Findings, Monitor};
use adaparl_edge::{Cadence, DAY, Shape};
use adaparl_lectures::{Answers, Lecture, Student};
use adaparl_runtime::{Error, Feed};
use adaparl_schemas::{Boundary, Eeg, Event, SensorEvent, SmolStr};

const SECOND: i64 = 1000;

/// Where a student's recordings start if they carry no date, one a day: 2026-01-05 at 09:00 UTC.
const UNDATED_START: i64 = 1_767_603_600_000;

/// Each lecture is moved later, by less than a stage, so that it starts on one of the student's steps.
/// Its stages then hold the same samples whatever the student is called.
pub(crate) struct Attendance {
    user: SmolStr,
    cadence: Cadence,
    lectures: std::vec::IntoIter<Lecture>,
    current: Option<Sitting>,
    /// When the latest recording starts and ends.
    latest: Option<Range<i64>>,
}

/// A recording that is being replayed.
struct Sitting {
    lecture: Lecture,
    eeg: Eeg,
    start: i64,
    /// The step at which the baseline ends and the lecture starts.
    first_step: i64,
    stages_done: u32,
}

impl Sitting {
    /// The samples of a span of time, a second to a chunk. A second that lacks any is left out.
    fn chunks(&self, span: Range<i64>) -> impl Iterator<Item = (i64, Event)> {
        let Eeg { rate_hz, ref f3, ref f4 } = self.eeg;
        let index = move |time| (((time - self.start) / SECOND) as f64 * rate_hz).round() as usize;
        span.step_by(SECOND as usize).filter_map(move |time| {
            let samples = index(time)..index(time + SECOND);
            let (f3, f4) = (f3.get(samples.clone())?.to_vec(), f4.get(samples)?.to_vec());
            let is_whole = !f3.iter().chain(&f4).any(|sample| sample.is_nan());
            is_whole.then_some((time, Event::Eeg(Eeg { rate_hz, f3, f4 })))
        })
    }
}

impl Attendance {
    pub fn new(student: &Student, shape: &Shape) -> Self {
        let Student { id, lectures } = student.clone();
        Self {
            cadence: shape.cadence(&id),
            user: id,
            lectures: lectures.into_iter(),
            current: None,
            latest: None,
        }
    }

    fn begin(
        &mut self,
        lecture: Lecture,
        mut emit: impl FnMut((i64, Event)),
    ) -> Result<Sitting, adaparl_files::Error> {
        let undated = self.latest.as_ref().map_or(UNDATED_START, |latest| latest.start + DAY);
        let earliest =
            lecture.start().unwrap_or(undated).max(self.latest.as_ref().map_or(0, |latest| latest.end));
        let baseline = i64::from(lecture.baseline_seconds()) * SECOND;
        let first_step = self.cadence.first_step(earliest + baseline);
        let due = self.cadence.due(first_step);
        self.latest = Some(earliest..self.cadence.due(first_step + i64::from(lecture.stages())));

        let sitting =
            Sitting { eeg: lecture.eeg()?, lecture, start: due - baseline, first_step, stages_done: 0 };
        if baseline > 0 {
            emit((sitting.start, Event::Mark { boundary: Boundary::BaselineStart }));
            sitting.chunks(sitting.start..due).for_each(&mut emit);
            emit((due, Event::Mark { boundary: Boundary::BaselineEnd }));
        }
        if sitting.lecture.stages() > 0 {
            emit((due, Event::Mark { boundary: Boundary::LectureStart }));
            emit((due, Event::Tick {}));
        }
        Ok(sitting)
    }
}

impl Feed for Attendance {
    fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error> {
        let user = self.user.clone();
        let mut emit = |(time, body)| events.push(SensorEvent { user: user.clone(), time, body });
        loop {
            if let Some(sitting) = self.current.as_mut().filter(|it| it.stages_done < it.lecture.stages()) {
                stage(sitting, self.cadence, emit);
                return Ok(true);
            }
            self.current = None;
            // A baseline that no lecture follows is of no use.
            if self.lectures.as_slice().iter().all(|lecture| lecture.stages() == 0) {
                return Ok(false);
            }
            self.current = self
                .lectures
                .next()
                .map(|lecture| self.begin(lecture, &mut emit))
                .transpose()
                .map_err(Error::feed)?;
        }
    }
}

fn stage(sitting: &mut Sitting, cadence: Cadence, mut emit: impl FnMut((i64, Event))) {
    sitting.stages_done += 1;
    let step = sitting.first_step + i64::from(sitting.stages_done);
    let due = cadence.due(step);
    sitting.chunks(cadence.due(step - 1)..due).for_each(&mut emit);
    let Answers { questionnaire, quiz_score, label } = sitting.lecture.answers(sitting.stages_done);
    let is_last = sitting.stages_done == sitting.lecture.stages();
    let closing = [
        Some(Event::Label { state: label.map(SmolStr::new_static) }),
        questionnaire.map(|answers| Event::Questionnaire { answers: answers.into() }),
        quiz_score.map(|score| Event::Quiz { score }),
        is_last.then_some(Event::Mark { boundary: Boundary::LectureEnd }),
        Some(Event::Tick {}),
    ];
    closing.into_iter().flatten().for_each(|body| emit((due, body)));
}

/// What `infer` finds in each stage of a student's recordings, also in those that get no state.
pub fn survey<'a>(
    student: &'a Student,
    shape: &Shape,
    config: &ClassroomConfig,
) -> Result<Vec<(&'a Lecture, Findings)>, Error> {
    let (mut attendance, mut monitor) = (Attendance::new(student, shape), Monitor::new(config));
    let (mut events, mut findings) = (Vec::new(), Vec::new());
    while attendance.next_step(&mut events)? {
        for event in events.drain(..) {
            findings.extend(monitor.take(event)?);
        }
    }
    let lectures = student.lectures.iter().flat_map(|lecture| (0..lecture.stages()).map(move |_| lecture));
    Ok(lectures.zip(findings).collect())
}
