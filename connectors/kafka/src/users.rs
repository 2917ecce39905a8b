//! One person's state and settings in a fleet.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use adaparl_edge::{Edge, Stage};
use adaparl_schemas::{Event, SensorEvent, Settings, partition_of};
use jiff::Timestamp;
use rdkafka::Message;

use crate::archive::{self, Progress, Stamp};
use crate::scan::Scanner;
use crate::topics::Cluster;
use crate::worker::Plan;
use crate::{Error, KafkaConfig, Topic, Writer};

/// How long to wait for one stage that is running.
const PATIENCE: Duration = Duration::from_secs(60);

/// How far a change has come. It is in the log in any case, and the stages carry it out when they reach it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    /// `infer` or `decide` is not running, or is far behind.
    Log,
    /// The user's stored state has changed.
    State,
    /// An erasure has left the archive too.
    Archive,
}

/// A fleet's view of one user.
pub struct User {
    id: String,
    partition: i32,
    cluster: Arc<Cluster>,
}

impl User {
    /// Finds the user's partition. The fleet need not know the user.
    pub fn locate(config: &KafkaConfig, id: &str) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        let partition = partition_of(id.as_bytes(), cluster.partitions(Topic::SensorEvents)?);
        Ok(Self { id: id.to_owned(), partition, cluster })
    }

    /// All that a stage has committed about the user.
    pub fn state(&self, stage: Stage, edge: &Edge) -> Result<Option<serde_json::Value>, Error> {
        let (plan, key, mut latest) = (Plan::of(stage), self.id.as_bytes(), None);
        self.scanner(plan.name)?.scan(
            plan.changelog,
            self.partition,
            || true,
            |message| {
                if message.key() == Some(key) {
                    latest = message.payload().map(<[u8]>::to_vec);
                }
                Ok(())
            },
        )?;
        let mut task = edge.task(stage);
        task.restore(key, latest.as_deref())?;
        Ok(task.export(&self.id))
    }

    /// Changes the user's settings, and waits for the stages that are running.
    pub fn set(&self, settings: Settings) -> Result<Reached, Error> {
        self.submit(Event::Settings(Box::new(settings)))
    }

    /// Erases the user, and waits for the stages that are running.
    pub fn erase(&self) -> Result<Reached, Error> {
        if self.submit(Event::Erase {})? == Reached::Log {
            return Ok(Reached::Log);
        }
        let mut erasure = None;
        self.scanner("decide")?.scan(
            Topic::Erasures,
            0,
            || true,
            |message| {
                if message.key() == Some(self.id.as_bytes()) {
                    erasure = Some(Stamp::of(message));
                }
                Ok(())
            },
        )?;
        let Some(erasure) = erasure else { return Ok(Reached::State) };
        let is_whole = Cell::new(false);
        let is_done = |_, note: &str| {
            let told = Progress::read(note);
            is_whole.set(told.unerased_files == 0);
            told.has_passed(erasure)
        };
        for topic in [Topic::Actions, Topic::Decisions] {
            if !self.wait(archive::group(topic), topic, is_done)? || !is_whole.get() {
                return Ok(Reached::State);
            }
        }
        Ok(Reached::Archive)
    }

    fn submit(&self, body: Event) -> Result<Reached, Error> {
        let event =
            SensorEvent { user: self.id.as_str().into(), time: Timestamp::now().as_millisecond(), body };
        Writer::connect(&self.cluster.config)?.try_send(&event)?.wait()?;
        for Plan { name, input, .. } in [Stage::Infer, Stage::Decide].map(Plan::of) {
            let (_, end) = self.cluster.span(input, self.partition)?;
            if !self.wait(name, input, |offset, _| offset >= end)? {
                return Ok(Reached::Log);
            }
        }
        Ok(Reached::State)
    }

    /// Whether the group's offset and its note came to satisfy `is_done`.
    fn wait(&self, group: &str, topic: Topic, is_done: impl Fn(i64, &str) -> bool) -> Result<bool, Error> {
        let (scanner, started) = (self.scanner(group)?, Instant::now());
        while started.elapsed() < PATIENCE && !self.cluster.members(group).is_empty() {
            let committed = scanner.committed(topic, self.partition).ok().flatten();
            if committed.is_some_and(|(offset, note)| is_done(offset, &note)) {
                return Ok(true);
            }
            sleep(Duration::from_millis(100));
        }
        Ok(false)
    }

    fn scanner(&self, group: &str) -> Result<Scanner, Error> {
        Scanner::new(Arc::clone(&self.cluster), group)
    }
}
