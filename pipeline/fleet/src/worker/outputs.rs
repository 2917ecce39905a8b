//! What one partition adds to a transaction.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use adaparl_edge::{Stage, Topic as Destination};
use adaparl_kafka::client::Logged;
use adaparl_kafka::codec::Framer;
use adaparl_kafka::producing::{drain, json, send};
use adaparl_kafka::topics::earliest_stamp;
use adaparl_kafka::{Cluster, Error, Topic, headers};
use adaparl_schemas::{Action, BENCH_MARK, Decision, Observation, Record, partition_of};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseProducer, BaseRecord};

use super::partition::Partition;
use super::{Plan, bookmark, rules};
use crate::erasure::{Ends, Erasure, Note};

pub struct Outputs {
    stage: Stage,
    routes: Vec<Route>,
    changelog: String,
    actions_retention: Option<i64>,
    /// How many partitions the action topic has, where it is the cloud's own and has another number.
    actions_partitions: Option<i32>,
    cluster: Arc<Cluster>,
}

/// Where one kind of a task's outputs goes, other than its snapshots.
struct Route {
    from: Destination,
    topic: String,
    framer: Framer,
}

impl Outputs {
    pub fn new(cluster: Arc<Cluster>, plan: Plan) -> Result<Self, Error> {
        let config = &cluster.config;
        let route = |from, topic, format| {
            Framer::new(config, topic, format).map(|framer| Route {
                from,
                topic: config.topic(topic),
                framer,
            })
        };
        let (routes, actions_retention) = match plan.stage {
            Stage::Infer => {
                (vec![route(Destination::Observations, Topic::Observations, Observation::format())?], None)
            }
            Stage::Decide => {
                let actions = route(Destination::Actions, Topic::Actions, Action::format())?;
                let decisions = route(Destination::Decisions, Topic::Decisions, Decision::format())?;
                (vec![actions, decisions], cluster.retention(Topic::Actions)?)
            }
        };
        let actions_partitions = match plan.stage {
            Stage::Infer => None,
            Stage::Decide => Some(cluster.partitions(Topic::Actions)?),
        };
        let own_partitions = cluster.partitions(plan.input)?;
        Ok(Self {
            actions_partitions: actions_partitions.filter(|&count| count != own_partitions),
            stage: plan.stage,
            routes,
            changelog: config.topic(plan.changelog),
            actions_retention,
            cluster,
        })
    }

    pub fn write(&self, producer: &BaseProducer<Logged>, partition: &Partition) -> KafkaResult<()> {
        let (config, number, mut buffer) = (&self.cluster.config, partition.number, Vec::new());
        let earliest = earliest_stamp(self.actions_retention, jiff::Timestamp::now().as_millisecond());
        let mark = partition.bookmark();
        let saved_at = mark.header();
        let logged = |key| BaseRecord::to(&self.changelog).partition(number).key(key);
        for output in partition.outbox.iter() {
            let mut record = BaseRecord { payload: output.value, ..logged(output.user.as_bytes()) };
            match self.routes.iter().find(|route| route.from == output.topic) {
                Some(route) => {
                    record.topic = &route.topic;
                    record.payload = output.value.map(|value| route.framer.frame(value, &mut buffer));
                    if route.from == Destination::Actions {
                        // The wall clock would tell when a decision was computed.
                        record.timestamp = output.time.map(|time| time.max(earliest));
                        record.partition = self.actions_partition(output.user).or(record.partition);
                    }
                }
                None => record.headers = Some(headers::one(headers::INPUT, &saved_at)),
            }
            send(producer, record)?;
        }
        for detour in &partition.detours {
            let topic = config.topic(detour.topic);
            let record = BaseRecord::to(&topic).partition(detour.partition).payload(&detour.value[..]);
            send(producer, BaseRecord { key: detour.key.as_deref(), ..record })?;
        }
        self.write_erasures(producer, partition)?;
        if let Some(new_rules) = &partition.new_rules {
            send(producer, logged(rules::KEY).payload(new_rules))?;
        }
        send(producer, logged(bookmark::KEY).payload(&json(&mark)))
    }

    fn actions_partition(&self, user: &str) -> Option<i32> {
        self.actions_partitions.map(|count| partition_of(user.as_bytes(), count))
    }

    fn write_erasures(&self, producer: &BaseProducer<Logged>, partition: &Partition) -> KafkaResult<()> {
        let (number, topic) = (partition.number, self.cluster.config.topic(Topic::Erasures));
        let mut known_ends = HashMap::new();
        let mut end = |topic, number| match known_ends.entry((topic, number)) {
            Entry::Occupied(known) => Ok(*known.get()),
            // Every row of the user has been handed to the producer by now.
            Entry::Vacant(unknown) => drain(producer)
                .and_then(|()| self.cluster.span(topic, number))
                .map(|(_, end)| *unknown.insert(end)),
        };
        // No archive has a benchmark's rows.
        for (user, &time) in partition.erased.iter().filter(|(user, _)| !user.starts_with(BENCH_MARK)) {
            let key = Note::key(user);
            let note = BaseRecord::to(&self.changelog).partition(number).key(&key[..]);
            if self.stage == Stage::Infer {
                send(producer, note)?;
                continue;
            }
            let actions_partition = self.actions_partition(user);
            let ends = Ends {
                actions_end: end(Topic::Actions, actions_partition.unwrap_or(number))?,
                decisions_end: end(Topic::Decisions, number)?,
            };
            send(producer, note.payload(&json(&Note::Done { ends, time: Some(time) })))?;
            let erasure = json(&Erasure { user: user.clone(), partition: number, actions_partition, ends });
            send(producer, BaseRecord::to(&topic).partition(0).key(user.as_bytes()).payload(&erasure))?;
        }
        Ok(())
    }
}
