//! What `infer` keeps about one student.

use std::mem::take;

use adaparl_schemas::Boundary;
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::summary::Summary;
use super::windower::Windower;
use super::{ClassroomConfig, Findings, Gap, State};
use crate::apps::Sensed;
use crate::store::Stored;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Senses {
    phase: Phase,
    /// The latest mark with its time, to know it when it is delivered again.
    last_mark: Option<(Boundary, i64)>,
    baseline: Option<Summary>,
    /// The baseline or the stage that is under way.
    period: Period,
    /// The latest questionnaire's total, and the stage in which it came.
    questionnaire: Option<(f64, u32)>,
    /// Kept so that the student can be shown why a stage got its state.
    last_stage: Option<Findings>,
    /// Each part as it was last measured in this lecture. A stage without an action would tell the cloud
    /// that a headset was off or a questionnaire skipped, so this stands in for what is missing.
    pub state: State,
}

#[derive(Deserialize)]
pub(crate) struct SensesV1 {
    phase: Phase,
    last_mark: Option<(Boundary, i64)>,
    baseline: Option<Summary>,
    period: Period,
    questionnaire: Option<(f64, u32)>,
    last_stage: Option<Findings>,
}

impl Stored for Senses {
    type V1 = SensesV1;
    type V2 = Self;

    fn from_v2(old: Self) -> Self {
        old
    }

    fn from_v1(old: SensesV1) -> Self {
        let SensesV1 { phase, last_mark, baseline, period, questionnaire, last_stage } = old;
        let of_this_lecture = last_stage.filter(|_| matches!(phase, Phase::Lecture { stage: 2.., .. }));
        let state = of_this_lecture.map(|findings| findings.over(State::default())).unwrap_or_default();
        Self { phase, last_mark, baseline, period, questionnaire, last_stage, state }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    #[default]
    Idle,
    Baseline,
    Lecture {
        start: i64,
        end: Option<i64>,
        stage: u32,
    },
}

#[derive(Default, Serialize, Deserialize)]
struct Period {
    last_chunk: Option<i64>,
    windower: Windower,
    summary: Summary,
    quiz_score: Option<f64>,
}

impl Senses {
    pub(super) fn take(&mut self, input: Input, dated: i64) -> Sensed {
        let period = &mut self.period;
        match (input, self.phase) {
            (Input::Mark(boundary), _) => return self.cross(boundary, dated),
            (_, Phase::Idle) => {}
            (Input::Eeg(_) | Input::Windows(_), _) if period.last_chunk >= Some(dated) => {
                return Sensed::Repeat;
            }
            (Input::Eeg(chunk), _) => {
                period.last_chunk = Some(dated);
                period.windower.take(&chunk, dated, &mut period.summary);
            }
            (Input::Windows(windows), _) => {
                period.last_chunk = Some(dated);
                windows.into_iter().for_each(|window| period.summary.add(Ok(window)));
            }
            (_, Phase::Baseline) => {}
            (Input::SsqTotal(total), Phase::Lecture { stage, .. }) => {
                self.questionnaire = Some((total, stage))
            }
            (Input::Quiz(score), _) => period.quiz_score = Some(score),
        }
        Sensed::New
    }

    fn cross(&mut self, boundary: Boundary, dated: i64) -> Sensed {
        if self.last_mark.replace((boundary, dated)) == Some((boundary, dated)) {
            return Sensed::Repeat;
        }
        // Any mark ends a baseline, so that one lost mark does not lose the lecture.
        if let Phase::Baseline = self.phase {
            self.baseline = Some(self.period.summary);
            self.enter(Phase::Idle);
        }
        match (boundary, &mut self.phase) {
            (Boundary::BaselineStart, _) => self.enter(Phase::Baseline),
            (Boundary::LectureStart, _) => {
                self.state = State::default();
                self.enter(Phase::Lecture { start: dated, end: None, stage: 1 });
            }
            (Boundary::LectureEnd, Phase::Lecture { end, .. }) => *end = Some(dated),
            _ => {}
        }
        Sensed::New
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.period, self.questionnaire) = (phase, Period::default(), None);
    }

    /// Ends the stage under way, if `now` lies after a lecture's start and not after its end.
    pub(super) fn step(&mut self, now: i64, config: &ClassroomConfig) -> Option<Findings> {
        let Phase::Lecture { start, end, stage } = self.phase else { return None };
        let during = start < now && end.is_none_or(|end| now <= end);
        let findings = during.then(|| self.close(stage, config));
        self.last_stage = findings.or(self.last_stage);
        self.state = findings.map_or(self.state, |findings| findings.over(self.state));
        match end {
            Some(_) => self.enter(Phase::Idle),
            None => self.phase = Phase::Lecture { start, end, stage: stage.saturating_add(during.into()) },
        }
        findings
    }

    fn close(&mut self, stage: u32, config: &ClassroomConfig) -> Findings {
        let Period { summary, quiz_score, .. } = take(&mut self.period);
        let eeg = self.baseline.ok_or(Gap::NoBaseline).and_then(|baseline| {
            let baseline = baseline.usable().map_err(Gap::Baseline)?;
            Ok(summary.usable().map_err(Gap::Signal)?.against(baseline, config.fatigue_p))
        });
        let fresh = |&(_, given): &(f64, u32)| stage.saturating_sub(given) < config.questionnaire_stages;
        Findings {
            stage,
            eeg,
            ssq_total: self.questionnaire.filter(fresh).map(|(total, _)| total),
            quiz_score,
        }
    }
}
