//! What `infer` keeps about one user: their sensors' state, their enrolment, and how far their steps have come.

use std::ops::RangeInclusive;

use adaparl_schemas::SmolStr;
use serde::{Deserialize, Serialize};

use super::arrivals::Arrivals;
use super::history::StepHistory;
use super::leaps::Leaps;
use crate::apps::{App, Sensed};
use crate::store::Stored;
use crate::{Cadence, Counts, Zone};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Timeline<S> {
    pub progress: Progress,
    pub label: Option<SmolStr>,
    pub time_zone: Option<Zone>,
    pub senses: S,
    history: StepHistory,
    arrivals: Arrivals,
    pub leaps: Leaps,
    pub enrolment: Enrolled,
    /// The home's time zone, which the user's own `time_zone` overrides.
    pub home_zone: Option<Zone>,
    /// A cache of the user's cadence, which takes a hash to compute.
    #[serde(skip)]
    pub cadence: Option<Cadence>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Progress {
    /// Only labels or settings have come, and those start no steps.
    #[default]
    Unheard,
    /// A sensor has spoken or the home was enrolled, and no tick has come since.
    Heard,
    /// The latest step is over, and was due at `due`.
    Stepped { step: i64, due: i64 },
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Enrolled {
    /// The first reading starts the steps.
    #[default]
    Never,
    Yes,
    /// No step is decided until the home is enrolled again, or a reading is dated after this time.
    Ended {
        until: i64,
    },
}

impl<S: Stored + Default> Stored for Timeline<S> {
    type V1 = (Progress, Option<SmolStr>, Option<Zone>, S::V1);

    type V2 = (Progress, Option<SmolStr>, Option<Zone>, S::V2, StepHistory, Arrivals);

    fn from_v1((progress, label, time_zone, senses): Self::V1) -> Self {
        let arrivals = Arrivals::with_unknown_past();
        Self { progress, label, time_zone, senses: S::from_v1(senses), arrivals, ..Self::default() }
    }

    fn from_v2((progress, label, time_zone, senses, history, arrivals): Self::V2) -> Self {
        Self { progress, label, time_zone, senses: S::from_v2(senses), history, arrivals, ..Self::default() }
    }
}

impl<S> Timeline<S> {
    pub fn gets_steps(&self) -> bool {
        self.progress != Progress::Unheard && !matches!(self.enrolment, Enrolled::Ended { .. })
    }

    /// Has the steps start with the next that falls due, unless they are going.
    pub fn start(&mut self, enrolment: Enrolled) {
        if !self.gets_steps() {
            self.progress = Progress::Heard;
        }
        self.enrolment = enrolment;
    }

    pub fn zone(&self) -> Option<&Zone> {
        self.time_zone.as_ref().or(self.home_zone.as_ref())
    }

    pub fn last_step(&self) -> Option<i64> {
        match self.progress {
            Progress::Stepped { step, .. } => Some(step),
            _ => None,
        }
    }

    /// The step that comes next, once a sensor has spoken.
    pub fn next_step(&self, cadence: Cadence) -> Option<i64> {
        self.last_step().map(|step| step + 1).or_else(|| Some(cadence.first_step(self.arrivals.latest()?)))
    }

    /// How far the user's time has come, once a sensor has spoken.
    pub fn present(&self) -> Option<i64> {
        match self.progress {
            Progress::Stepped { due, .. } => self.arrivals.latest().max(Some(due)),
            _ => self.arrivals.latest(),
        }
    }

    fn current_step(&self, step_length: i64) -> Option<RangeInclusive<i64>> {
        match self.progress {
            Progress::Stepped { due, .. } => Some(due..=due + step_length),
            _ => None,
        }
    }

    /// Whether a tick for `step` would decide it.
    pub fn is_open(&self, step: i64, step_length: i64) -> bool {
        self.gets_steps() && self.history.is_open(step, self.last_step(), step_length)
    }

    /// Takes a checked reading, whose `record` carries the time `dated`.
    pub fn sense<A>(
        &mut self,
        app: &A,
        input: A::Input,
        (record, dated): (&[u8], i64),
        is_correction: bool,
        counts: &mut Counts,
    ) where
        A: App<Senses = S>,
    {
        let step = self.current_step(app.shape().step_length);
        let reading = self.arrivals.place(record, dated, is_correction, step.as_ref());
        match app.sense(&mut self.senses, input, reading.arrival) {
            Sensed::Repeat => counts.repeats += 1,
            Sensed::New => {
                counts.late_readings += u64::from(step.as_ref().is_some_and(|step| dated < *step.start()));
                self.arrivals.accept(reading, step.as_ref());
            }
        }
        match self.enrolment {
            Enrolled::Ended { until } if dated <= until => {}
            Enrolled::Yes => {}
            _ => self.start(Enrolled::Never),
        }
    }

    /// Moves to the open step that is due by `now`.
    pub fn advance<A: App<Senses = S>>(&mut self, app: &A, cadence: Cadence, now: i64) {
        let (step, step_length) = (cadence.latest_step(now), app.shape().step_length);
        let before = self.current_step(step_length).map(|step| *step.start());
        if let Some(redating) = self.arrivals.tick(before, now, step_length) {
            app.redate(&mut self.senses, &|time| redating.apply(time));
        }
        self.history.close(step, self.last_step(), step_length);
        (self.progress, self.cadence) = (Progress::Stepped { step, due: cadence.due(step) }, Some(cadence));
    }
}
