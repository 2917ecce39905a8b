//! One transaction: outputs, snapshots and input offsets, all or none.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use adaparl_edge::{Stage, Topic as Destination};
use adaparl_schemas::{Action, Decision, Observation, Record};
use rdkafka::consumer::{CommitMode, Consumer, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, TopicPartitionList};

use super::Plan;
use super::bookmark::{self, Bookmark};
use super::partition::Partition;
use crate::client::{self, Logged, REQUEST};
use crate::codec::Framer;
use crate::erasure::{Ends, Erasure, Note};
use crate::member::Member;
use crate::producing::{drain, json, send};
use crate::topics::{Cluster, earliest_stamp};
use crate::{Error, Topic, offsets};

pub struct Transactions {
    stage: Stage,
    settings: ClientConfig,
    /// `None` after a failure.
    producer: Option<Arc<BaseProducer<Logged>>>,
    routes: Vec<Route>,
    changelog: String,
    actions_retention: Option<i64>,
    cluster: Arc<Cluster>,
    partition_count: i32,
    /// False only where a debug build's tests show that the fault test can fail.
    is_atomic: bool,
}

/// Where one kind of a task's outputs goes, other than its snapshots.
struct Route {
    from: Destination,
    topic: String,
    framer: Framer,
}

impl Transactions {
    pub fn new(cluster: Arc<Cluster>, plan: Plan, partition_count: i32) -> Result<Self, Error> {
        let config = &cluster.config;
        let route = |from, topic, format| {
            Framer::new(config, topic, format).map(|framer| Route {
                from,
                topic: config.topic(topic),
                framer,
            })
        };
        let routes = match plan.stage {
            Stage::Infer => {
                vec![route(Destination::Observations, Topic::Observations, Observation::format())?]
            }
            Stage::Decide => vec![
                route(Destination::Actions, Topic::Actions, Action::format())?,
                route(Destination::Decisions, Topic::Decisions, Decision::format())?,
            ],
        };
        // Long enough for a partition's records to go in one request: librdkafka spins while a second is due.
        let linger = (config.commit_ms / 10).clamp(1, 20).to_string();
        let defaults = [
            ("transaction.timeout.ms", "20000"),
            ("linger.ms", &linger),
            ("delivery.report.only.error", "true"),
        ];
        let mut settings = client::producer(config, &defaults);
        let is_atomic =
            !(cfg!(debug_assertions) && std::env::var_os("ADAPARL_TEST_NO_TRANSACTIONS").is_some());
        if is_atomic {
            settings.set(
                "transactional.id",
                config.named(&format!("{}.{:016x}", plan.component.name(), rand::random::<u64>())),
            );
        }
        let changelog = config.topic(plan.changelog);
        let actions_retention =
            if plan.stage == Stage::Decide { cluster.retention(Topic::Actions)? } else { None };
        let mut transactions = Self {
            stage: plan.stage,
            settings,
            producer: None,
            routes,
            changelog,
            actions_retention,
            cluster,
            partition_count,
            is_atomic,
        };
        match transactions.connect() {
            Err(error) if client::is_permanent(&error) => Err(error.into()),
            _ => Ok(transactions),
        }
    }

    /// Makes a producer if there is none. Under the same id it ends its predecessor's transaction, and
    /// its new epoch fences any of that one's requests that are still on their way.
    pub fn connect(&mut self) -> KafkaResult<()> {
        self.producer.take_if(|producer| take_cut_off(producer));
        if self.producer.is_none() {
            let producer: BaseProducer<Logged> = self.settings.create_with_context(Logged::default())?;
            if self.is_atomic {
                producer.init_transactions(REQUEST)?;
            }
            self.keep(Arc::new(producer));
        }
        Ok(())
    }

    /// Holds on to a producer that has just shown that it works, whatever connections failed on the way.
    fn keep(&mut self, producer: Arc<BaseProducer<Logged>>) {
        take_cut_off(&producer);
        self.producer = Some(producer);
    }

    /// After an error the outcome is unknown, and the partitions still hold all that they held.
    pub fn commit(
        &mut self,
        partitions: &mut [&mut Partition],
        member: &Member,
        generation: &Arc<ConsumerGroupMetadata>,
    ) -> KafkaResult<()> {
        self.connect()?;
        let producer = self.producer.take().expect("connect has made one");
        let mut offsets = TopicPartitionList::new();
        for partition in partitions.iter_mut() {
            partition.task.checkpoint(&mut partition.outbox);
            offsets::add(
                &mut offsets,
                &member.topic,
                partition.number,
                partition.next,
                bookmark::OFFSET_NOTE,
            )?;
        }
        let write = || partitions.iter().try_for_each(|partition| self.write(&producer, partition));
        let outcome = if self.is_atomic {
            producer.begin_transaction().and_then(|()| {
                write()?;
                send_offsets(&producer, offsets, generation)?;
                drain(&producer)?;
                producer.commit_transaction(REQUEST)
            })
        } else {
            write()
                .and_then(|()| drain(&producer))
                .and_then(|()| member.consumer.commit(&offsets, CommitMode::Sync))
        };
        if let Err(error) = outcome {
            let context = Arc::clone(producer.context());
            drop(producer);
            // At once, since readers wait for as long as the transaction is open. A failure comes again later.
            self.connect().ok();
            return Err(context.failure().filter(client::is_permanent).unwrap_or(error));
        }
        self.keep(producer);
        partitions.iter_mut().for_each(|partition| partition.mark_committed());
        Ok(())
    }

    fn write(&self, producer: &BaseProducer<Logged>, partition: &Partition) -> KafkaResult<()> {
        let (config, number, mut buffer) = (&self.cluster.config, partition.number, Vec::new());
        let earliest = earliest_stamp(self.actions_retention, jiff::Timestamp::now().as_millisecond());
        for output in partition.outbox.iter() {
            let mut record = BaseRecord::to(&self.changelog).partition(number).key(output.user.as_bytes());
            record.payload = output.value;
            if let Some(route) = self.routes.iter().find(|route| route.from == output.topic) {
                record.topic = &route.topic;
                record.payload = output.value.map(|value| route.framer.frame(value, &mut buffer));
                // The wall clock would tell when a decision was computed.
                record.timestamp =
                    output.time.filter(|_| route.from == Destination::Actions).map(|time| time.max(earliest));
            }
            send(producer, record)?;
        }
        for detour in &partition.detours {
            let topic = config.topic(detour.topic);
            let mut record = BaseRecord::to(&topic).partition(detour.partition).payload(&detour.value[..]);
            record.key = detour.key.as_deref();
            send(producer, record)?;
        }
        if let Some(user) = &partition.erased {
            self.write_erasure(producer, user, number)?;
        }
        let mark = Bookmark {
            next_offset: partition.next,
            users: partition.task.counts().users,
            partitions: self.partition_count,
            input_time: partition.input_time,
        };
        send(
            producer,
            BaseRecord::to(&self.changelog).partition(number).key(bookmark::KEY).payload(&json(&mark)),
        )
    }

    fn write_erasure(&self, producer: &BaseProducer<Logged>, user: &str, partition: i32) -> KafkaResult<()> {
        let key = Note::key(user);
        let note = BaseRecord::to(&self.changelog).partition(partition).key(&key[..]);
        if self.stage == Stage::Infer {
            return send(producer, note);
        }
        drain(producer)?;
        let end = |topic| self.cluster.span(topic, partition).map(|(_, end)| end);
        let ends = Ends { actions_end: end(Topic::Actions)?, decisions_end: end(Topic::Decisions)? };
        send(producer, note.payload(&json(&Note::Done(ends))))?;
        let (topic, erasure) =
            (self.cluster.config.topic(Topic::Erasures), Erasure { user: user.into(), partition, ends });
        send(producer, BaseRecord::to(&topic).partition(0).key(user.as_bytes()).payload(&json(&erasure)))
    }
}

/// After a broker's restart, an old producer can wait for ever for its group's coordinator.
fn take_cut_off(producer: &BaseProducer<Logged>) -> bool {
    // Between transactions its queue holds only events.
    for _ in 0..producer.in_flight_count() {
        producer.poll(Duration::ZERO);
    }
    producer.context().take_cut_off()
}

/// librdkafka does not time that wait out, and a member that hangs holds up its whole group. So the call
/// gets a thread that we can abandon. The next producer fences this one.
fn send_offsets(
    producer: &Arc<BaseProducer<Logged>>,
    offsets: TopicPartitionList,
    generation: &Arc<ConsumerGroupMetadata>,
) -> KafkaResult<()> {
    let (producer, generation, (sender, outcome)) =
        (Arc::clone(producer), Arc::clone(generation), mpsc::channel());
    thread::spawn(move || {
        sender.send(producer.send_offsets_to_transaction(&offsets, &generation, REQUEST)).is_ok()
    });
    outcome.recv_timeout(REQUEST).unwrap_or(Err(KafkaError::ConsumerCommit(Code::OperationTimedOut)))
}
