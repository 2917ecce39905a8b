//! Looking users up in a fleet's changelogs, and in the input that its workers have yet to read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use adaparl_edge::{Edge, Outbox, Stage, Standing, erasure_key};
use adaparl_schemas::{Record, SensorEvent, SmolStr, partition_of};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use crate::codec::Decoder;
use crate::scan::Scanner;
use crate::topics::Cluster;
use crate::worker::Plan;
use crate::worker::bookmark::{self, Bookmark};
use crate::{Error, Topic};

/// The latest snapshots of some keys in one partition.
pub struct Snapshots {
    pub by_key: HashMap<SmolStr, Vec<u8>>,
    /// The first input record that they do not reflect.
    next_offset: i64,
}

pub fn snapshots(
    scanner: &Scanner,
    stage: Stage,
    partition: i32,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Snapshots, Error> {
    let mut found = Snapshots { by_key: HashMap::new(), next_offset: 0 };
    scan(scanner, (Plan::of(stage).changelog, partition, 0), |message| {
        let key = message.key().unwrap_or_default();
        match (str::from_utf8(key).ok().filter(|key| is_wanted(key)), message.payload()) {
            (Some(key), Some(snapshot)) => drop(found.by_key.insert(key.into(), snapshot.to_vec())),
            (Some(key), None) => drop(found.by_key.remove(key)),
            (None, Some(json)) if key == bookmark::KEY => {
                found.next_offset = Bookmark::read(json)?.next_offset
            }
            (None, _) => {}
        }
        Ok(())
    })?;
    Ok(found)
}

/// What `infer` will know of each of `users` once it has read all of its input.
pub fn standings(cluster: &Arc<Cluster>, edge: &Edge, users: &[SmolStr]) -> Result<Vec<Standing>, Error> {
    let (scanner, count) =
        (Scanner::new(Arc::clone(cluster), "infer")?, cluster.partitions(Topic::SensorEvents)?);
    let mut decoder = Decoder::new(&cluster.config, SensorEvent::format())?;
    let mut by_partition = BTreeMap::<_, Vec<_>>::new();
    for (index, user) in users.iter().enumerate() {
        by_partition.entry(partition_of(user.as_bytes(), count)).or_default().push(index);
    }

    let mut standings = vec![Standing::Unknown; users.len()];
    for (partition, indices) in by_partition {
        let own = indices.iter().map(|&index| &users[index]);
        let keys: HashSet<_> = own.flat_map(|user| [user.clone(), erasure_key(user)]).collect();
        let Snapshots { by_key, next_offset } =
            snapshots(&scanner, Stage::Infer, partition, |key| keys.contains(key))?;

        // The caller's config may not be the fleet's. What it cannot read still shows that a user exists.
        let (mut task, mut out, mut seen) = (edge.task(Stage::Infer), Outbox::default(), HashSet::new());
        for (key, snapshot) in by_key {
            task.restore(key.as_bytes(), Some(&snapshot)).ok();
            seen.insert(key);
        }
        scan(&scanner, (Topic::SensorEvents, partition, next_offset), |message| {
            if let Some(user) = message.key().and_then(|key| keys.get(str::from_utf8(key).ok()?)) {
                seen.insert(user.clone());
                if let Ok(event) = decoder.normalize(message.payload()) {
                    task.process(user.as_bytes(), event, &mut out).ok();
                    out.clear();
                }
            }
            Ok(())
        })?;
        for index in indices {
            standings[index] = match task.standing(&users[index]) {
                Standing::Unknown if seen.contains(&users[index]) => Standing::Known { last_step: None },
                standing => standing,
            };
        }
    }
    Ok(standings)
}

/// Asks for no fetch where there is nothing to read, as in every partition of a new fleet.
fn scan(
    scanner: &Scanner,
    (topic, partition, offset): (Topic, i32, i64),
    each: impl FnMut(&BorrowedMessage) -> Result<(), Error>,
) -> Result<(), Error> {
    let (_, end) = scanner.cluster.span(topic, partition)?;
    if offset < end { scanner.scan_from(topic, partition, offset, || true, each) } else { Ok(()) }
}
