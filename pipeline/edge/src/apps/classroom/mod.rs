//! The classroom: how alert, tired and dizzy a student is decides how the lecture goes on.

mod config;
mod findings;
mod input;
mod senses;
mod signal;
mod ssq;
mod summary;
#[cfg(test)]
mod tests;
mod windower;

use adaparl_schemas::{Basis, Event, Feedback, Measure, Measures, SensorEvent};

pub use self::config::ClassroomConfig;
pub use self::findings::{Comparison, Findings, Gap, State};
use self::input::Input;
use self::senses::Senses;
pub use self::signal::{Fault, WINDOW_SECONDS, measure};
pub use self::ssq::{is_vertigo, ssq_total};
use super::{App, Arrival, Sensed, Shape};
use crate::clock::SECOND;
use crate::learn::Choice;
use crate::{BadRecord, BadSetting, EdgeConfig, LocalTime};

/// What can be done about a lecture. The number is what the cloud gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Adaptation {
    /// Give a break.
    Break = 1,
    /// Go from the screen to VR.
    EnableVr,
    /// Go from VR to the screen.
    DisableVr,
    /// Present other content.
    ChangeContent,
    /// Go on as before.
    NoChange,
}

impl Adaptation {
    /// Every action, by index.
    pub const ALL: [Self; 5] =
        [Self::Break, Self::EnableVr, Self::DisableVr, Self::ChangeContent, Self::NoChange];

    /// The released action.
    pub fn number(self) -> f64 {
        f64::from(self as u8)
    }
}

pub(crate) struct Classroom {
    shape: Shape,
    config: ClassroomConfig,
}

impl App for Classroom {
    type Input = Input;
    type Senses = Senses;
    type Model = ();

    fn new(edge: &EdgeConfig) -> Result<Self, BadSetting> {
        let config = &edge.classroom;
        config.check()?;
        let shape = Shape {
            app: "classroom",
            states: &State::NAMES,
            actions: Adaptation::ALL.map(Adaptation::number).to_vec(),
            step_length: i64::from(config.stage_seconds) * SECOND,
            action_names: adaparl_schemas::Vocabulary::CLASSROOM.action_names,
            default_alpha: crate::learn::PAPERS_ALPHA,
            default_lambda_percent: 85.0,
            default_stand_in: &[],
            assumed_state: 0,
        };
        Ok(Self { shape, config: config.clone() })
    }

    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn check(&self, event: Event) -> Result<Option<Input>, BadRecord> {
        Input::check(event).map(Some)
    }

    fn sense(&self, senses: &mut Senses, input: Input, arrival: Arrival) -> Sensed {
        senses.take(input, arrival.dated)
    }

    fn estimate(&self, senses: &mut Senses, now: i64, _: LocalTime) -> Option<(Option<u8>, Feedback)> {
        let findings = senses.step(now, &self.config)?;
        // A lecture's first quiz follows no action of ours.
        let reward = findings.quiz_score.filter(|_| findings.stage > 1).map(|score| (score - 50.0) / 50.0);
        let feedback = Feedback {
            basis: Basis::Measured,
            reward,
            quiz_score: findings.quiz_score,
            ..Feedback::default()
        };
        Some((Some(senses.state.index()), feedback))
    }

    fn reward(&self, _: Choice, feedback: &Feedback) -> Option<f64> {
        feedback.reward
    }

    fn measures(&self, _: Choice, feedback: &Feedback) -> Measures {
        Measures::default().with(Measure::QuizScore, feedback.quiz_score)
    }
}

/// Follows one student as `infer` does, and shows what it finds, also in stages that lack a measure.
pub struct Monitor {
    config: ClassroomConfig,
    senses: Senses,
}

impl Monitor {
    /// A monitor that knows nothing yet.
    pub fn new(config: &ClassroomConfig) -> Self {
        Self { config: config.clone(), senses: Senses::default() }
    }

    /// Takes the next event of a log whose ticks lie on the student's cadence. A tick may end a stage.
    pub fn take(&mut self, event: SensorEvent) -> Result<Option<Findings>, BadRecord> {
        match event.body {
            Event::Tick {} => return Ok(self.senses.step(event.time, &self.config)),
            Event::Label { .. } => {}
            reading => drop(self.senses.take(Input::check(reading)?, event.time)),
        }
        Ok(None)
    }
}
