//! Looking users up as they are now: in a fleet's changelogs, and in the input since their snapshots.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use adaparl_edge::{Delivery, Edge, Outbox, Personal, Stage, Task, UserStatus, erasure_key};
use adaparl_kafka::{Cluster, Error, Message, Scanner, Topic};
use adaparl_schemas::{SmolStr, partition_of};

use crate::erasure::Ledger;
use crate::worker::Plan;
use crate::worker::changelog::Changelog;
use crate::worker::intake::{Intake, Taken};
use crate::worker::recovery::recover;
use crate::worker::snapshots::SnapshotSchedule;

/// Some users of one partition, as of the stage's last commit.
pub struct Current {
    pub task: Box<dyn Task>,
    /// The first input record that they do not reflect.
    pub next_offset: i64,
    /// The erasures that the partition's changelog notes.
    pub erasures: Ledger,
    plan: Plan,
    number: i32,
}

impl Current {
    /// `edge` need not have the fleet's key.
    pub fn read(
        scanner: &Scanner,
        edge: &Edge,
        (stage, number): (Stage, i32),
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let (plan, mut snapshots) = (Plan::of(stage), HashMap::new());
        let keep = |key: &[u8], snapshot: Option<&[u8]>| {
            let user = str::from_utf8(key).ok().filter(|user| is_wanted(user));
            snapshots.extend(user.map(|user| (SmolStr::new(user), snapshot.map(<[u8]>::to_vec))));
            Ok(user.is_some())
        };
        let mut log = Changelog::read(scanner, (plan, number), || true, keep)?;

        let mut task = edge.task(stage);
        for (user, snapshot) in snapshots {
            task.restore(user.as_bytes(), snapshot.as_deref())?;
        }
        recover(
            scanner,
            &mut log,
            (edge, task.as_mut()),
            &mut SnapshotSchedule::new(&scanner.cluster.config),
            || true,
        )?;
        Ok(Self {
            task,
            next_offset: log.mark.map_or(0, |mark| mark.next_offset),
            erasures: log.erasures,
            plan,
            number,
        })
    }

    /// Gives the task the wanted users' input that the stage has yet to read, and hands on what became of each record.
    pub fn read_ahead(
        &mut self,
        scanner: &Scanner,
        is_wanted: impl Fn(&str) -> bool,
        out: &mut Outbox,
        mut each: impl FnMut(&Message, Taken),
    ) -> Result<(), Error> {
        let (config, count) = (&scanner.cluster.config, scanner.cluster.partitions(self.plan.input)?);
        let mut intake = Intake::new(config, self.plan.stage, count)?;
        let (start, needs_enrolment) = (self.next_offset, config.import.settings_topic.is_some());
        scanner.scan_from(
            self.plan.input,
            self.number,
            start,
            || true,
            |message| {
                let user = message.key().and_then(|key| str::from_utf8(key).ok());
                let how = user
                    .is_some_and(&is_wanted)
                    .then_some(Delivery { needs_enrolment, ..Delivery::default() });
                self.next_offset = message.offset() + 1;
                each(message, intake.take(message, self.task.as_mut(), how, out));
                Ok(())
            },
        )?;
        scanner.rest()
    }
}

/// The users' places in the list, by their partitions.
pub fn by_partition(users: &[SmolStr], count: i32) -> BTreeMap<i32, Vec<usize>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (index, user) in users.iter().enumerate() {
        places.entry(partition_of(user.as_bytes(), count)).or_default().push(index);
    }
    places
}

/// What a stage will know of each of `users` once it has read all of its input.
pub fn user_statuses(
    cluster: &Arc<Cluster>,
    edge: &Edge,
    stage: Stage,
    users: &[SmolStr],
) -> Result<Vec<UserStatus>, Error> {
    let scanner = Scanner::new(Arc::clone(cluster), Plan::of(stage).component.name())?;
    let mut user_statuses = vec![UserStatus::Unknown; users.len()];
    for (partition, indices) in by_partition(users, cluster.partitions(Topic::SensorEvents)?) {
        let own = indices.iter().map(|&index| &users[index]);
        let keys: HashSet<_> = own.flat_map(|user| [user.clone(), erasure_key(user)]).collect();
        let (is_wanted, mut seen) = (|key: &str| keys.contains(key), HashSet::new());
        let mut current = Current::read(&scanner, edge, (stage, partition), is_wanted)?;
        // A record that is refused still shows that Kafka holds something of its user.
        current.read_ahead(&scanner, is_wanted, &mut Outbox::muted(), |message, _| {
            seen.extend(message.key().and_then(|key| keys.get(str::from_utf8(key).ok()?)));
        })?;
        for index in indices {
            user_statuses[index] = match current.task.user_status(&users[index]) {
                UserStatus::Unknown if seen.contains(&users[index]) => UserStatus::Known { last_step: None },
                user_status => user_status,
            };
        }
    }
    Ok(user_statuses)
}

/// The settings that `users` will have once both stages have read all of their input.
pub fn personal(cluster: &Arc<Cluster>, edge: &Edge, users: &[SmolStr]) -> Result<Vec<Personal>, Error> {
    let (scanner, mut all) =
        (Scanner::new(Arc::clone(cluster), "reader")?, vec![Personal::default(); users.len()]);
    for (partition, indices) in by_partition(users, cluster.partitions(Topic::SensorEvents)?) {
        let keys: HashSet<_> =
            indices.iter().flat_map(|&index| [users[index].clone(), erasure_key(&users[index])]).collect();
        let (is_wanted, mut pending) = (|key: &str| keys.contains(key), Outbox::default());
        // `infer` is read first, so that what it hands on in between is seen twice, and not missed.
        Current::read(&scanner, edge, (Stage::Infer, partition), is_wanted)?.read_ahead(
            &scanner,
            is_wanted,
            &mut pending,
            |_, _| {},
        )?;
        let mut decide = Current::read(&scanner, edge, (Stage::Decide, partition), is_wanted)?;
        decide.read_ahead(&scanner, is_wanted, &mut Outbox::muted(), |_, _| {})?;
        for observation in pending.iter() {
            // One that is refused changes nothing, here as there.
            decide
                .task
                .process(
                    observation.user.as_bytes(),
                    observation.value.unwrap_or_default(),
                    &mut Outbox::muted(),
                )
                .ok();
        }
        indices
            .into_iter()
            .for_each(|index| all[index] = decide.task.personal(&users[index]).unwrap_or_default());
    }
    Ok(all)
}
