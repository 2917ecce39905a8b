//! One person's state and settings in a fleet.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use adaparl_edge::{Edge, Stage, Standing};
use adaparl_runtime::users::{Deployment, Reached, UserState};
use adaparl_schemas::{Event, SensorEvent, partition_of};
use rdkafka::Message;

use crate::archive::{self, Progress};
use crate::erasure::Note;
use crate::producing::{json, write_alone};
use crate::scan::{Scanner, Stamp};
use crate::topics::Cluster;
use crate::worker::Plan;
use crate::{Error, KafkaConfig, Topic, Writer, lookup};

/// How long to wait for one stage that is running.
const PATIENCE: Duration = Duration::from_secs(60);

/// A fleet, as `adaparl user` sees it.
pub struct Fleet {
    cluster: Arc<Cluster>,
    edge: Edge,
    partition_count: i32,
}

impl Deployment for Fleet {
    type Error = Error;

    fn standing(&self, user: &str) -> Result<Standing, Error> {
        Ok(match lookup::standings(&self.cluster, &self.edge, &[user.into()])?[0] {
            // Observations can come from elsewhere than `infer`.
            Standing::Unknown if self.snapshot(Stage::Decide, user)?.is_some() => {
                Standing::Known { last_step: None }
            }
            standing => standing,
        })
    }

    fn state(&self, user: &str) -> Result<UserState, Error> {
        let export = |stage| {
            let mut task = self.edge.task(stage);
            task.restore(user.as_bytes(), self.snapshot(stage, user)?.as_deref())?;
            Ok::<_, Error>(task.export(user))
        };
        Ok(UserState { infer: export(Stage::Infer)?, decide: export(Stage::Decide)? })
    }

    fn is_erasing(&self, user: &str) -> Result<bool, Error> {
        let (partition, key) = (partition_of(user.as_bytes(), self.partition_count), Note::key(user));
        // `decide` is the last to carry it out.
        let mut note = None;
        self.scanner("decide")?.scan(
            Topic::DecideChangelog,
            partition,
            || true,
            |message| {
                if message.key() == Some(&key) {
                    note = Note::read(message).and_then(|(_, note)| note);
                }
                Ok(())
            },
        )?;
        Ok(matches!(note, Some(Note::Requested { .. })))
    }

    fn submit(&self, event: SensorEvent) -> Result<Reached, Error> {
        if event.body == (Event::Erase {}) {
            let (key, partition) =
                (Note::key(&event.user), partition_of(event.user.as_bytes(), self.partition_count));
            let request = json(&Note::Requested { user: event.user.clone(), time: event.time });
            for changelog in [Topic::InferChangelog, Topic::DecideChangelog] {
                write_alone(&self.cluster.config, (changelog, partition), &key, &request)?;
            }
        }
        let partition = Writer::connect(&self.cluster.config)?.try_send(&event)?.wait()?.partition;
        for Plan { component, input, .. } in [Stage::Infer, Stage::Decide].map(Plan::of) {
            let (_, end) = self.cluster.span(input, partition)?;
            if !self.wait(component.name(), (input, partition), |offset, _| offset >= end)? {
                return Ok(Reached::Log);
            }
        }
        let is_archived = event.body == Event::Erase {} && self.wait_for_archivers(&event.user, partition)?;
        Ok(if is_archived { Reached::Archive } else { Reached::State })
    }
}

impl Fleet {
    /// Waits for a broker. `edge` says how the snapshots are read.
    pub fn connect(config: &KafkaConfig, edge: &Edge) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        Ok(Self { partition_count: cluster.partitions(Topic::SensorEvents)?, cluster, edge: edge.clone() })
    }

    fn snapshot(&self, stage: Stage, user: &str) -> Result<Option<Vec<u8>>, Error> {
        let scanner = self.scanner(Plan::of(stage).component.name())?;
        let partition = partition_of(user.as_bytes(), self.partition_count);
        Ok(lookup::snapshots(&scanner, stage, partition, |key| key == user)?.by_key.remove(user))
    }

    /// Whether both archivers have confirmed the user's latest erasure.
    fn wait_for_archivers(&self, user: &str, partition: i32) -> Result<bool, Error> {
        let mut erasure = None;
        self.scanner("decide")?.scan(
            Topic::Erasures,
            0,
            || true,
            |message| {
                if message.key() == Some(user.as_bytes()) {
                    erasure = Some(Stamp::of(message));
                }
                Ok(())
            },
        )?;
        let Some(erasure) = erasure else { return Ok(false) };
        let is_whole = Cell::new(false);
        let is_done = |_, note: &str| {
            let told = Progress::read(note);
            is_whole.set(told.unerased_files == 0);
            told.has_passed(erasure)
        };
        for topic in [Topic::Actions, Topic::Decisions] {
            if !self.wait(archive::group(topic), (topic, partition), is_done)? || !is_whole.get() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the group's offset and its note came to satisfy `is_done`.
    fn wait(
        &self,
        group: &str,
        (topic, partition): (Topic, i32),
        is_done: impl Fn(i64, &str) -> bool,
    ) -> Result<bool, Error> {
        let (scanner, started) = (self.scanner(group)?, Instant::now());
        while started.elapsed() < PATIENCE && !self.cluster.members(group).is_empty() {
            let committed = scanner.committed(topic, partition).ok().flatten();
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
