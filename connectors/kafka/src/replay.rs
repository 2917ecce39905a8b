//! Recordings and simulations into the sensor topic, every user's steps merged by time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::time::{Duration, Instant};

use adaparl_edge::{BadSetting, Edge};
use adaparl_runtime::{Feed, Pipeline};
use adaparl_schemas::{Control, SensorEvent, SmolStr};
use adaparl_sources::Source;
use jiff::Timestamp;

use crate::{Error, KafkaConfig, Reader, Start, Writer, topics};

/// Readings older than this are a replay, and not a live home's.
const LIVE_SPAN_MS: i64 = 3_600_000;

const CONTROL_PATIENCE: Duration = Duration::from_secs(120);

/// How to replay.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Replay {
    /// Seconds of the log for each second of ours. `None` is as fast as Kafka takes it.
    pub speed: Option<f64>,
    /// Simulated users wait for the cloud's controls. Otherwise they get the actions of a pipeline in this
    /// process, which are the fleet's own if the config and the key are.
    pub through_cloud: bool,
}

/// What a replay has written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sent {
    /// Records of every kind.
    pub events: u64,
    /// The ticks among them.
    pub steps: u64,
}

struct User {
    feed: Box<dyn Feed>,
    /// The step that is to be sent next.
    events: Vec<SensorEvent>,
    /// The step whose control the user waits for.
    awaited: Option<(SmolStr, i64)>,
}

impl Replay {
    /// Sends every user's log, and returns once Kafka has it all.
    pub fn send(
        self,
        config: &KafkaConfig,
        source: &Source,
        edge: &Edge,
        mut progress: impl FnMut(Sent),
    ) -> Result<Sent, Error> {
        let (mut users, mut agenda) = (Vec::new(), BinaryHeap::new());
        for index in 0..source.users() {
            let mut user = User { feed: source.feed(index, edge.shape()), events: Vec::new(), awaited: None };
            if user.feed.next_step(&mut user.events)? {
                agenda.push(Reverse((due(&user.events), index)));
            }
            users.push(user);
        }
        let Some(&Reverse((start, _))) = agenda.peek() else { return Ok(Sent::default()) };
        refuse_beside_live_ticks(config, start)?;
        let writer = Writer::connect(config)?;
        let mut controls = self.through_cloud.then(|| Controls::new(config)).transpose()?;
        let mut pipeline = matches!(source, Source::Simulated(_)).then(|| Pipeline::new(edge));

        let (started, mut sent, mut released) = (Instant::now(), Sent::default(), Vec::new());
        while let Some(Reverse((_, index))) = agenda.pop() {
            let user = &mut users[index];
            if let Some((awaited, controls)) = user.awaited.take().zip(controls.as_mut()) {
                user.feed.apply(controls.wait_for(&awaited)?);
            }
            if user.events.is_empty() && !user.feed.next_step(&mut user.events)? {
                continue;
            }
            let time = due(&user.events);
            if let Some(speed) = self.speed {
                let since_start = Duration::from_secs_f64((time - start) as f64 / 1000.0 / speed);
                std::thread::sleep(since_start.saturating_sub(started.elapsed()));
            }
            for event in user.events.drain(..) {
                writer.send(&event)?;
                sent.events += 1;
                if let Some(pipeline) = &mut pipeline {
                    pipeline.submit(&event, &mut released).map_err(adaparl_runtime::Error::from)?;
                }
            }
            // Not every step has an action, so the local pipeline also says which controls to expect.
            for step in released.drain(..) {
                match controls {
                    Some(_) => user.awaited = Some((step.action.user, step.action.step)),
                    None => user.feed.apply(step.action.action),
                }
            }
            sent.steps += 1;
            progress(sent);
            agenda.push(Reverse((time + edge.shape().step_length, index)));
        }
        writer.flush().map(|()| sent)
    }
}

/// The time of the tick that ends a step's events.
fn due(events: &[SensorEvent]) -> i64 {
    events.last().map_or(0, |tick| tick.time)
}

/// A live tick would move the users to the present, and every older step after it would be dropped.
fn refuse_beside_live_ticks(config: &KafkaConfig, start: i64) -> Result<(), Error> {
    if (Timestamp::now().as_millisecond() - start).abs() > LIVE_SPAN_MS && topics::have_live_ticks(config)? {
        let problem = "is \"live\" in a running worker, whose clock would overtake this replay: \
                       run `serve` with --set kafka.ticks=log";
        return Err(BadSetting { key: "kafka.ticks", problem: problem.to_owned() }.into());
    }
    Ok(())
}

/// Each user's latest control.
struct Controls {
    reader: Reader<Control>,
    latest: HashMap<SmolStr, Control>,
}

impl Controls {
    fn new(config: &KafkaConfig) -> Result<Self, Error> {
        Ok(Self { reader: Reader::alone(config, Start::Latest)?, latest: HashMap::new() })
    }

    fn wait_for(&mut self, (user, step): &(SmolStr, i64)) -> Result<f64, Error> {
        let started = Instant::now();
        while started.elapsed() < CONTROL_PATIENCE {
            if let Some(control) = self.latest.get(user).filter(|control| control.step == *step) {
                return Ok(control.value);
            }
            let is_newest = |new: &Control| self.latest.get(&new.user).is_none_or(|old| old.step < new.step);
            if let Some(control) = self.reader.poll(Duration::from_millis(100))?.filter(is_newest) {
                self.latest.insert(control.user.clone(), control);
            }
        }
        Err(Error::NoControl)
    }
}
