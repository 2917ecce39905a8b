//! A few simulated or recorded homes, which lend their learners and their last day to any number of users.

use std::collections::VecDeque;

use adaparl_edge::{AppName, BadSetting, DAY, Edge, Outbox, Stage};
use adaparl_fleet::{FleetRecord, Seeder};
use adaparl_kafka::KafkaConfig;
use adaparl_runtime::Pipeline;
use adaparl_schemas::{Event, Observation, SensorEvent, SmolStr};
use adaparl_sim::{SimConfig, Simulation};
use adaparl_sources::Source;
use rayon::prelude::*;

use crate::homes::Entities;
use crate::{Error, Naming};

/// Their snapshots fill more than lz4's 64 KiB window, so that it never meets a copy.
const LIVES: u64 = 256;

/// Homes that have lived for some days.
pub struct Lives {
    lives: Vec<Life>,
    pub(crate) step_length: i64,
    /// The first step that none of them has had.
    pub next_step: i64,
}

struct Life {
    last_day: Vec<Moment>,
    senses: Vec<u8>,
    learner: Vec<u8>,
}

/// One step, as each stage met it.
pub(crate) struct Moment {
    /// The readings, and then the tick.
    pub events: Vec<SensorEvent>,
    pub observation: Observation,
}

impl Lives {
    /// Simulates enough homes for `users`.
    pub fn simulate(edge: &Edge, users: u64, days: u32, seed: u64) -> Result<Self, Error> {
        Self::simulate_named(edge, users, days, seed, Naming::AsGiven)
    }

    /// Simulates enough homes for `users`, with sensors that are named by `naming`.
    pub fn simulate_named(
        edge: &Edge,
        users: u64,
        days: u32,
        seed: u64,
        naming: Naming,
    ) -> Result<Self, Error> {
        Self::check(edge)?;
        let homes = SimConfig { users: Some(users.min(LIVES) as u32), days, ..SimConfig::default() };
        let simulation = Simulation::new(&homes, edge.config(), edge.shape(), seed, None)?;
        Self::of(&Source::Simulated(simulation), edge, naming)
    }

    fn check(edge: &Edge) -> Result<(), BadSetting> {
        let problem = "must be thermostat here: a benchmark needs an action at every step".to_owned();
        if edge.config().app == AppName::Thermostat { Ok(()) } else { Err(BadSetting::new("app", problem)) }
    }

    /// Runs the first homes of a source to their ends.
    pub fn of(source: &Source, edge: &Edge, naming: Naming) -> Result<Self, Error> {
        Self::check(edge)?;
        let live = |index| Life::live(source, index, edge, naming);
        let homes = source.users().min(LIVES as usize);
        let mut lives: Vec<Life> = (0..homes).into_par_iter().map(live).collect::<Result<_, _>>()?;
        lives.retain(|life| !life.last_day.is_empty());
        if lives.is_empty() {
            return Err(Error::NoSteps);
        }
        let step_length = edge.shape().step_length;
        let end = lives.iter().flat_map(|life| &life.last_day).map(|moment| moment.observation.time).max();
        Ok(Self { lives, step_length, next_step: end.unwrap_or(0) / step_length + 1 })
    }

    /// How many readings a step has, on average.
    pub fn readings_per_step(&self) -> f64 {
        let moments = || self.lives.iter().flat_map(|life| &life.last_day);
        moments().map(|moment| moment.events.len() - 1).sum::<usize>() as f64 / moments().count() as f64
    }

    /// Users who share a life are at different times of its day.
    pub(crate) fn moment(&self, user: u64, step: i64) -> &Moment {
        let (life, copy) = (user as usize % self.lives.len(), user as usize / self.lives.len());
        let day = &self.lives[life].last_day;
        &day[(step as usize + life + 7 * copy) % day.len()]
    }

    /// Gives each of `users` a copy of some life's state, in a changelog that no worker has read yet.
    pub(crate) fn seed(
        &self,
        config: &KafkaConfig,
        stage: Stage,
        users: impl Iterator<Item = SmolStr>,
    ) -> Result<(), Error> {
        // Lives are dealt out within each partition, which keeps copies as far apart as they can be.
        // A fleet that has snapshots and no record would be taken for one of release 0.1.0, and get its defaults.
        let (_, settings) = FleetRecord::read_with_settings(config)?;
        FleetRecord::replace_settings(config, &settings, &settings)?;
        let (mut seeder, life) =
            (Seeder::start(config, stage)?, |rank| &self.lives[rank as usize % self.lives.len()]);
        for user in users {
            seeder.add(user.as_bytes(), |rank| {
                if stage == Stage::Infer { &life(rank).senses } else { &life(rank).learner }
            })?;
        }
        Ok(seeder.finish().map(drop)?)
    }
}

impl Life {
    fn live(
        source: &Source,
        index: usize,
        edge: &Edge,
        naming: Naming,
    ) -> Result<Self, adaparl_runtime::Error> {
        let (mut feed, mut pipeline) = (source.feed(index, edge.shape()), Pipeline::new(edge));
        let (mut events, mut released, mut moments) = (Vec::new(), Vec::new(), VecDeque::new());
        let mut entities = Entities::default();
        while feed.next_step(&mut events)? {
            // Real homes have no labels.
            events.retain(|event| !matches!(event.body, Event::Label { .. }));
            if naming == Naming::HomeAssistant {
                events.iter_mut().for_each(|event| entities.rename(&mut event.body));
            }
            events.iter().try_for_each(|event| pipeline.submit(event, &mut released))?;
            released.drain(..).for_each(|step| feed.apply(step.action.action));
            for observation in pipeline.observations().iter().cloned() {
                moments.push_back(Moment { events: std::mem::take(&mut events), observation });
            }
            if moments.len() as i64 * edge.shape().step_length > DAY {
                moments.pop_front();
            }
        }
        let [senses, learner] = [Stage::Infer, Stage::Decide].map(|stage| {
            let mut saved = Outbox::default();
            pipeline.task(stage).checkpoint(&mut saved);
            saved.iter().find_map(|output| output.value).unwrap_or_default().to_vec()
        });
        Ok(Self { last_day: moments.into(), senses, learner })
    }
}
