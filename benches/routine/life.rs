//! A life's days, and a year that is drawn from them.

use std::collections::BTreeMap;
use std::path::Path;

use adaparl_edge::{DAY, Edge, EdgeConfig, Outbox, SecretKey, Stage, TimeOfDay, Topic};
use adaparl_files::{Recording, ReplayOptions};
use adaparl_schemas::{Event, Observation, Observed, Reading, Record, SensorEvent, SensorMap, Value};
use adaparl_sim::{SimConfig, Simulation};
use adaparl_sources::Source;
use anyhow::{Context, Result};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

pub const USER: &str = "home";
const HOUR: i64 = DAY / 24;
/// Days are cut at 16:00, when few people sleep.
const CUT: i64 = 16 * HOUR;
/// A Monday, at that time.
pub const START: i64 = 1_767_571_200_000 + CUT;

#[derive(Clone, Copy)]
pub enum Change {
    None,
    Later {
        hours: i64,
        from_week: i64,
    },
    /// The person sleeps as ever, and no sensor shows it.
    SleepUnseen,
}

impl Change {
    pub fn hours(self) -> i64 {
        if let Self::Later { hours, .. } = self { hours } else { 0 }
    }
}

pub struct Life {
    pub name: String,
    /// Each starts with the label that is in force. Times count from the day's start.
    days: Vec<Vec<(i64, Event)>>,
}

impl Life {
    pub fn simulated(config: &EdgeConfig) -> Result<Vec<Self>> {
        let edge = Edge::new(config, SecretKey::from_seed(0))?;
        let source =
            Source::Simulated(Simulation::new(&SimConfig::default(), config, edge.shape(), 0, None)?);
        (0..source.users())
            .map(|user| Self::of(format!("simulated {}", source.user(user)), &source, user, &edge))
            .collect()
    }

    pub fn recorded(path: &Path, config: &EdgeConfig) -> Result<Self> {
        #[derive(Deserialize)]
        struct Own {
            sensors: SensorMap,
        }
        let Own { sensors } = toml::from_str(&std::fs::read_to_string(path.with_extension("toml"))?)?;
        let edge = Edge::new(config, SecretKey::from_seed(0))?;
        let options = ReplayOptions { sensors, ..ReplayOptions::new(edge.shape().states) };
        let name = path.file_stem().context("no file")?.to_string_lossy().into_owned();
        Self::of(name, &Source::Recorded(Recording::open(&[path.into()], &options)?), 0, &edge)
    }

    fn of(name: String, source: &Source, user: usize, edge: &Edge) -> Result<Self> {
        let (mut feed, mut events) = (source.feed(user, edge.shape()), Vec::new());
        while feed.next_step(&mut events)? {}
        let (mut days, mut label) = (BTreeMap::<i64, Vec<_>>::new(), Event::Label { state: None });
        for SensorEvent { time, body, .. } in events {
            let day = days.entry((time - CUT).div_euclid(DAY)).or_insert_with(|| vec![(0, label.clone())]);
            if let Event::Label { .. } = body {
                label = body.clone();
            }
            if matches!(body, Event::Label { .. } | Event::Reading(Reading { value: Value::Switch(_), .. })) {
                day.push(((time - CUT).rem_euclid(DAY), body));
            }
        }
        // These two are not whole.
        days.pop_first();
        days.pop_last();
        Ok(Self { name, days: days.into_values().collect() })
    }

    /// The times between which half of the nights at home are labelled as sleep, to the half hour, and so many hours later.
    pub fn usual_times(&self, later: i64) -> [TimeOfDay; 2] {
        let state = |day: &[(i64, Event)], time| {
            let label = |(_, event): &(_, Event)| {
                if let Event::Label { state } = event { Some(state.clone()) } else { None }
            };
            day[..day.partition_point(|&(own, _)| own <= time)].iter().rev().find_map(label).flatten()
        };
        let asleep = |slot: i64| {
            let is_asleep =
                |day: &&Vec<_>| state(day, slot * HOUR / 2 + HOUR / 4).as_deref() == Some("sleeping");
            self.days.iter().filter(is_asleep).count() as i64
        };
        let most = (0..48).map(asleep).max().unwrap_or(0);
        let slots = Vec::from_iter((0..48).map(|slot| 2 * asleep(slot) - most));
        let nights = (0..48).flat_map(|bed| (bed + 1..=48).map(move |wake| (bed, wake)));
        let (bed, wake) = nights
            .max_by_key(|&(bed, wake)| (slots[bed..wake].iter().sum::<i64>(), bed, -(wake as i64)))
            .unwrap_or_default();
        [wake, bed].map(|slot| {
            let slot = (slot as i64 + 32 + 2 * later) % 48;
            format!("{}:{:02}", slot / 2, slot % 2 * 30).try_into().expect("a time of day")
        })
    }

    /// What `infer` makes of a year of its days.
    pub fn year(&self, config: &EdgeConfig, change: Change) -> Result<Vec<Vec<u8>>> {
        let edge = Edge::new(config, SecretKey::from_seed(0))?;
        let (mut infer, mut out, mut random) =
            (edge.task(Stage::Infer), Outbox::default(), ChaCha8Rng::seed_from_u64(1));
        let cadence = edge.shape().cadence(USER);
        let mut step = cadence.first_step(START);
        let mut send = |time, body| {
            infer.process(USER.as_bytes(), &SensorEvent { user: USER.into(), time, body }.encode(), &mut out)
        };
        for day in 0..364 {
            let later = match change {
                Change::Later { hours, from_week } if day >= 7 * from_week => hours * HOUR,
                _ => 0,
            };
            for (offset, body) in self.days.choose(&mut random).context("no whole day")? {
                let time = START + day * DAY + later + offset;
                while cadence.due(step) < time {
                    send(cadence.due(step), Event::Tick {})?;
                    step += 1;
                }
                send(time, body.clone())?;
            }
        }
        let observation = |bytes: &[u8]| {
            let mut observation = Observation::decode(bytes)?;
            if let (Change::SleepUnseen, Observed::Estimate(estimate)) = (change, &mut observation.body) {
                estimate.is_in_bed = Some(false);
            }
            Ok(observation.encode())
        };
        out.iter()
            .filter(|it| it.topic == Topic::Observations)
            .filter_map(|it| it.value)
            .map(observation)
            .collect()
    }
}
