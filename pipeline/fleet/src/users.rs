//! People's state and settings in a fleet.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use adaparl_edge::{Activity, Edge, Personal, Stage, UserStatus};
use adaparl_kafka::producing::{PlainProducer, json};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Message, Scanner, Stamp, Topic, Writer};
use adaparl_runtime::users::{Deployment, Reached, UserState};
use adaparl_schemas::{Event, SensorEvent, SmolStr, partition_of};

use crate::archive::{self, Progress};
use crate::erasure::Note;
use crate::lookup::Current;
use crate::worker::Plan;
use crate::worker::bookmark::revision_in;
use crate::worker::stored::Stored;
use crate::{import, lookup};

/// How long to wait for one stage that is running.
const PATIENCE: Duration = Duration::from_secs(60);

/// A fleet, as `adaparl user` sees it.
pub struct Fleet {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) edge: Edge,
    pub(crate) partition_count: i32,
}

impl Deployment for Fleet {
    type Error = Error;

    fn user_statuses(&self, users: &[SmolStr]) -> Result<Vec<UserStatus>, Error> {
        let mut user_statuses = lookup::user_statuses(&self.cluster, &self.edge, Stage::Infer, users)?;
        // Observations can come from elsewhere than `infer`.
        let unknown =
            Vec::from_iter((0..users.len()).filter(|&index| user_statuses[index] == UserStatus::Unknown));
        let ids = Vec::from_iter(unknown.iter().map(|&index| users[index].clone()));
        for (index, user_status) in
            unknown.into_iter().zip(lookup::user_statuses(&self.cluster, &self.edge, Stage::Decide, &ids)?)
        {
            user_statuses[index] = user_status;
        }
        Ok(user_statuses)
    }

    fn personal(&self, users: &[SmolStr]) -> Result<Vec<Personal>, Error> {
        lookup::personal(&self.cluster, &self.edge, users)
    }

    fn state(&self, user: &str) -> Result<UserState, Error> {
        let (scanner, partition) =
            (self.scanner("reader")?, partition_of(user.as_bytes(), self.partition_count));
        let export = |stage| {
            Current::read(&scanner, &self.edge, (stage, partition), |key| key == user)
                .map(|now| now.task.export(user))
        };
        Ok(UserState { infer: export(Stage::Infer)?, decide: export(Stage::Decide)? })
    }

    fn activity(&self) -> Result<Vec<Activity>, Error> {
        let (scanner, mut all) = (self.scanner("reader")?, Vec::new());
        for partition in 0..self.partition_count {
            all.extend(
                Current::read(&scanner, &self.edge, (Stage::Infer, partition), |_| true)?.task.activity(),
            );
        }
        Ok(all)
    }

    fn is_erasing(&self, user: &str) -> Result<bool, Error> {
        Ok(matches!(self.erasure_note(user)?, Some(Note::Requested { .. })))
    }

    fn submit(&self, events: Vec<SensorEvent>) -> Result<Reached, Error> {
        self.request(&events)?;
        let partition = |user: &str| partition_of(user.as_bytes(), self.partition_count);
        let erasures = events.iter().filter(|event| event.body == Event::Erase {});
        let partitions = HashSet::from_iter(events.iter().map(|event| partition(&event.user)));
        if !self.wait_for_stages(&[Stage::Infer, Stage::Decide], &partitions)? {
            return Ok(Reached::Log);
        }
        let erased = HashSet::from_iter(erasures.map(|event| event.user.as_str()));
        Ok(if !erased.is_empty() && self.wait_for_archivers(&erased)? {
            Reached::Archive
        } else {
            Reached::State
        })
    }
}

impl Fleet {
    /// Waits for a broker. `edge` says how the snapshots are read.
    pub fn connect(config: &KafkaConfig, edge: &Edge) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        Ok(Self { partition_count: cluster.partitions(Topic::SensorEvents)?, cluster, edge: edge.clone() })
    }

    /// Writes the events to the sensor log, and notes the erasures among them where no retention reaches.
    pub(crate) fn request(&self, events: &[SensorEvent]) -> Result<(), Error> {
        let config = &self.cluster.config;
        let (notes, has_outcomes) =
            (PlainProducer::new(config)?, self.cluster.end_if_any(Topic::Outcomes)? > 0);
        for SensorEvent { user, time, .. } in events.iter().filter(|event| event.body == Event::Erase {}) {
            let (key, request) =
                (Note::key(user), json(&Note::Requested { user: user.clone(), time: *time }));
            let partition = partition_of(user.as_bytes(), self.partition_count);
            for changelog in [Topic::InferChangelog, Topic::DecideChangelog] {
                notes.send((changelog, partition), Some(&key), Some(&request))?;
            }
            if has_outcomes {
                notes.send((Topic::Outcomes, 0), Some(user.as_bytes()), None)?;
            }
        }
        notes.flush()?;
        let writer = Writer::connect(config)?;
        events.iter().try_for_each(|event| writer.send(event))?;
        writer.flush()
    }

    /// How far the user's latest erasure has come in `decide`, which is the last to carry it out.
    pub(crate) fn erasure_note(&self, user: &str) -> Result<Option<Note>, Error> {
        let (partition, key) = (partition_of(user.as_bytes(), self.partition_count), Note::key(user));
        let mut note = None;
        let each = |message: &Message| {
            if message.key() == Some(&key) {
                note = Note::read(message).and_then(|(_, note)| note);
            }
            Ok(())
        };
        self.scanner("decide")?.scan(Topic::DecideChangelog, partition, || true, each)?;
        Ok(note)
    }

    /// How many workers decide.
    pub fn workers(&self) -> usize {
        self.cluster.members("decide").len()
    }

    /// The first of the services that would not follow a change of the unit, the step or a topic, if any is running.
    pub fn running_service(&self) -> Option<&'static str> {
        ["infer", "decide", import::GROUP, "guard"]
            .into_iter()
            .find(|group| !self.cluster.becomes_idle(group))
    }

    /// Waits until the stages that are running have committed under this revision of the settings, or a later one.
    /// Gives those that have not.
    pub fn wait_for_settings(&self, revision: u64) -> Result<Vec<&'static str>, Error> {
        let import = &self.cluster.config.import;
        let imported = import
            .topic
            .as_ref()
            .map(|_| Topic::Import)
            .or(import.settings_topic.as_ref().map(|_| Topic::ImportedSettings));
        let stages =
            [Stage::Infer, Stage::Decide].map(Plan::of).map(|plan| (plan.component.name(), plan.input));
        let mut late = Vec::new();
        for (group, input) in stages.into_iter().chain(imported.map(|topic| (import::GROUP, topic))) {
            let goals = (0..self.cluster.partitions(input)?).map(|number| (number, ())).collect();
            let (started, is_met) =
                (Instant::now(), |(): &(), _, note: &str| revision_in(note) >= Some(revision));
            // `import` leaves its group for a moment to take new settings, which ends a wait early.
            while !self.wait((group, input), &goals, is_met)? && !self.cluster.members(group).is_empty() {
                if started.elapsed() >= PATIENCE {
                    late.push(group);
                    break;
                }
            }
        }
        Ok(late)
    }

    /// Refuses if the users' snapshots could not be read under this fleet's settings.
    pub fn check_snapshots(&self) -> Result<(), Error> {
        let scanner = self.scanner("reader")?;
        for plan in [Stage::Infer, Stage::Decide].map(Plan::of) {
            (0..self.partition_count).try_for_each(|number| {
                Stored::read(&scanner, &self.edge, (plan, number), || true).map(drop)
            })?;
        }
        Ok(())
    }

    /// Whether these stages came to the end of all that was written for them before the call.
    pub fn catch_up(&self, stages: &[Stage]) -> Result<bool, Error> {
        self.wait_for_stages(stages, &(0..self.partition_count).collect())
    }

    fn wait_for_stages(&self, stages: &[Stage], partitions: &HashSet<i32>) -> Result<bool, Error> {
        for Plan { component, input, .. } in stages.iter().copied().map(Plan::of) {
            let ends = partitions.iter().map(|&number| Ok((number, self.cluster.span(input, number)?.1)));
            let mut ends = ends.collect::<Result<BTreeMap<_, _>, Error>>()?;
            ends.retain(|_, end| *end > 0);
            if !self.wait((component.name(), input), &ends, |end, offset, _| offset >= *end)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether both archivers have confirmed the users' latest erasures.
    fn wait_for_archivers(&self, users: &HashSet<&str>) -> Result<bool, Error> {
        let mut erasures = BTreeMap::new();
        self.scanner("decide")?.scan(
            Topic::Erasures,
            0,
            || true,
            |message| {
                let key = message.key().unwrap_or_default();
                if str::from_utf8(key).is_ok_and(|user| users.contains(user)) {
                    erasures.insert(partition_of(key, self.partition_count), Stamp::of(message));
                }
                Ok(())
            },
        )?;
        let is_whole = Cell::new(!erasures.is_empty());
        let is_done = |erasure: &Stamp, _, note: &str| {
            let told = Progress::read(note);
            let has_passed = told.has_passed(*erasure);
            is_whole.set(is_whole.get() && !(has_passed && told.unerased_files > 0));
            has_passed
        };
        for group in archive::GROUPS {
            if !self.wait((group, Topic::Decisions), &erasures, is_done)? {
                return Ok(false);
            }
        }
        Ok(is_whole.get())
    }

    /// Whether in each partition the group's offset and its note came to meet that partition's goal.
    fn wait<G>(
        &self,
        (group, topic): (&str, Topic),
        goals: &BTreeMap<i32, G>,
        is_met: impl Fn(&G, i64, &str) -> bool,
    ) -> Result<bool, Error> {
        let (scanner, started) = (self.scanner(group)?, Instant::now());
        for (&partition, goal) in goals {
            loop {
                if started.elapsed() >= PATIENCE || self.cluster.members(group).is_empty() {
                    return Ok(false);
                }
                let committed = scanner.committed(topic, partition).ok().flatten();
                if committed.is_some_and(|(offset, note)| is_met(goal, offset, &note)) {
                    break;
                }
                sleep(Duration::from_millis(100));
            }
        }
        Ok(true)
    }

    pub(crate) fn scanner(&self, group: &str) -> Result<Scanner, Error> {
        Scanner::new(Arc::clone(&self.cluster), group)
    }
}
