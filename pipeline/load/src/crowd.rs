//! The benchmark's users, and the records of their steps.

use adaparl_edge::{Cadence, Stage};
use adaparl_kafka::{KafkaConfig, Writer};
use adaparl_schemas::{Action, Event, Observation, Observed, SensorEvent, SmolStr, TIME_RANGE};

use crate::homes::own_times;
use crate::{Error, Lives, Mix};

/// Users who repeat the last day of a few homes.
pub struct Crowd {
    /// Where their state and their readings come from.
    pub lives: Lives,
    /// In which order they take their steps.
    pub mix: Mix,
    /// Starts every user's id.
    pub name: String,
    /// The step of everyone's first turn.
    pub first_step: i64,
}

/// Where the load enters the pipeline.
pub enum Entry {
    /// A step is its readings and its tick.
    Infer(Writer<SensorEvent>),
    /// A step is one observation.
    Decide(Writer<Observation>),
}

impl Entry {
    /// Connects to the topic that `stage` reads.
    pub fn connect(config: &KafkaConfig, stage: Stage) -> Result<Self, Error> {
        Ok(match stage {
            Stage::Infer => Self::Infer(Writer::connect(config)?),
            Stage::Decide => Self::Decide(Writer::connect(config)?),
        })
    }

    /// Waits until Kafka has every step.
    pub fn flush(&self) -> Result<(), Error> {
        Ok(match self {
            Self::Infer(writer) => writer.flush(),
            Self::Decide(writer) => writer.flush(),
        }?)
    }
}

impl Crowd {
    pub(crate) fn id(&self, user: u64) -> SmolStr {
        format!("{}-{user:07}", self.name).into()
    }

    /// Fills a stage's empty changelog, so that every user starts with the state of a life.
    pub fn seed(&self, config: &KafkaConfig, stage: Stage) -> Result<(), Error> {
        self.lives.seed(config, stage, (0..self.mix.users()).map(|user| self.id(user)))
    }

    /// Gives every user their own times of waking and bed, before their first step.
    pub fn set_own_times(&self, entry: &Entry) -> Result<(), Error> {
        if !self.fits_the_calendar(0) {
            return Err(Error::PastTheCalendar);
        }
        let time = self.first_step * self.lives.step_length;
        for number in 0..self.mix.users() {
            let user = self.id(number);
            let settings = Box::new(own_times(number));
            match entry {
                Entry::Infer(writer) => {
                    writer.send(&SensorEvent { user, time, body: Event::Settings(settings) })
                }
                Entry::Decide(writer) => {
                    writer.send(&Observation { user, time, body: Observed::Settings(settings) })
                }
            }?;
        }
        entry.flush()
    }

    /// Erases every user, as far as the stages behind `entry` know them.
    pub fn erase(&self, entry: &Entry) -> Result<(), Error> {
        let time = jiff::Timestamp::now().as_millisecond();
        for user in (0..self.mix.users()).map(|user| self.id(user)) {
            match entry {
                Entry::Infer(writer) => writer.send(&SensorEvent { user, time, body: Event::Erase {} }),
                Entry::Decide(writer) => writer.send(&Observation { user, time, body: Observed::Erase {} }),
            }?;
        }
        entry.flush()
    }

    /// The first step that nobody has had in the first `places`.
    pub fn step_after(&self, places: u64) -> i64 {
        self.first_step.saturating_add(self.mix.turns_in(places) as i64)
    }

    /// Whether the steps of the first `places` all have times that a record may carry.
    pub fn fits_the_calendar(&self, places: u64) -> bool {
        TIME_RANGE.contains(&self.step_after(places).saturating_mul(self.lives.step_length))
    }

    /// Queues the records of the step at `place`.
    pub fn send(&self, place: u64, entry: &Entry) -> Result<(), Error> {
        let (user, turn) = self.mix.turn_at(place);
        let (id, step) = (self.id(user), self.first_step + turn as i64);
        let (moment, time) =
            (self.lives.moment(user, step), Cadence::new(&id, self.lives.step_length).due(step));
        Ok(match entry {
            Entry::Decide(writer) => {
                writer.send(&Observation { user: id, time, body: moment.observation.body.clone() })
            }
            Entry::Infer(writer) => moment.events.iter().try_for_each(|event| {
                let time = time - (moment.observation.time - event.time);
                writer.send(&SensorEvent { user: id.clone(), time, body: event.body.clone() })
            }),
        }?)
    }

    /// The place of the step that an action answers, if it is one of these users'.
    pub(crate) fn place_of(&self, action: &Action) -> Option<u64> {
        let turn = u32::try_from(action.step.checked_sub(self.first_step)?).ok()?;
        Some(self.mix.place_of(self.user_of(action)?, turn.into()))
    }

    pub(crate) fn user_of(&self, action: &Action) -> Option<u64> {
        action
            .user
            .strip_prefix(&self.name)?
            .strip_prefix('-')?
            .parse()
            .ok()
            .filter(|&user| user < self.mix.users())
    }
}
