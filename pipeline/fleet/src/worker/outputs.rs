//! Writes one partition's share of a transaction: its outputs, snapshots, diverted records, erasures and bookmark.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use adaparl_edge::{Stage, Topic as Destination};
use adaparl_kafka::codec::Framer;
use adaparl_kafka::producing::{Producer, json, keyed};
use adaparl_kafka::topics::earliest_stamp;
use adaparl_kafka::{Cluster, Error, Outgoing, Topic, headers};
use adaparl_schemas::{Action, BENCH_MARK, Decision, Observation, Record, partition_of};
use rdkafka::error::KafkaResult;

use super::partition::{Diverted, Partition};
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

    pub fn write(&self, producer: &Producer, partition: &Partition) -> KafkaResult<()> {
        let (config, number) = (&self.cluster.config, partition.number);
        self.routes.iter().try_for_each(|route| self.write_route(producer, partition, route))?;

        let (changelog, mark) = (producer.to(&self.changelog)?, partition.bookmark());
        let saved_at = mark.header();
        for snapshot in partition.outbox.iter().filter(|output| output.topic == Destination::Changelog) {
            let header = Some((headers::INPUT, saved_at.as_bytes()));
            changelog.send(Outgoing { header, ..keyed(number, snapshot.user.as_bytes(), snapshot.value) })?;
        }
        for Diverted { topic, partition, key, value } in &partition.diverted {
            let record = Outgoing { key: key.as_deref(), ..keyed(*partition, &[], Some(value)) };
            producer.to(&config.topic(*topic))?.send(record)?;
        }
        self.write_erasures(producer, partition)?;
        if let Some(new_rules) = &partition.new_rules {
            changelog.send(keyed(number, rules::KEY, Some(new_rules)))?;
        }
        changelog.send(keyed(number, bookmark::KEY, Some(&json(&mark))))
    }

    fn write_route(&self, producer: &Producer, partition: &Partition, route: &Route) -> KafkaResult<()> {
        let topic = producer.to(&route.topic)?;
        let outputs = partition.outbox.iter().filter(|output| output.topic == route.from);
        let framed = outputs.map(|output| (output, route.framer.frame(output.value.unwrap_or_default())));
        if route.from != Destination::Actions {
            return topic
                .send_all(partition.number, framed.map(|(output, value)| (output.user.as_bytes(), value)));
        }
        // An action is stamped with its step's time, since the wall clock would tell when it was computed.
        let earliest = earliest_stamp(self.actions_retention, jiff::Timestamp::now().as_millisecond());
        for (action, value) in framed {
            let number = self.actions_partition(action.user).unwrap_or(partition.number);
            let timestamp = action.time.map(|time| time.max(earliest));
            topic.send(Outgoing { timestamp, ..keyed(number, action.user.as_bytes(), Some(&value)) })?;
        }
        Ok(())
    }

    fn actions_partition(&self, user: &str) -> Option<i32> {
        self.actions_partitions.map(|count| partition_of(user.as_bytes(), count))
    }

    fn write_erasures(&self, producer: &Producer, partition: &Partition) -> KafkaResult<()> {
        let (number, topic) = (partition.number, self.cluster.config.topic(Topic::Erasures));
        let mut known_ends = HashMap::new();
        let mut end = |topic, number| match known_ends.entry((topic, number)) {
            Entry::Occupied(known) => Ok(*known.get()),
            // Every row of the user has been handed to the producer by now.
            Entry::Vacant(unknown) => producer
                .drain()
                .and_then(|()| self.cluster.span(topic, number))
                .map(|(_, end)| *unknown.insert(end)),
        };
        // No archive has a benchmark's rows.
        for (user, &time) in partition.erased.iter().filter(|(user, _)| !user.starts_with(BENCH_MARK)) {
            let key = Note::key(user);
            let changelog = producer.to(&self.changelog)?;
            if self.stage == Stage::Infer {
                changelog.send(keyed(number, &key, None))?;
                continue;
            }
            let actions_partition = self.actions_partition(user);
            let ends = Ends {
                actions_end: end(Topic::Actions, actions_partition.unwrap_or(number))?,
                decisions_end: end(Topic::Decisions, number)?,
            };
            changelog.send(keyed(number, &key, Some(&json(&Note::Done { ends, time: Some(time) }))))?;
            let erasure = json(&Erasure { user: user.clone(), partition: number, actions_partition, ends });
            producer.to(&topic)?.send(keyed(0, user.as_bytes(), Some(&erasure)))?;
        }
        Ok(())
    }
}
