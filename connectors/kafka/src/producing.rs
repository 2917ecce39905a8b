//! Handing records to a producer, and waiting for them.

use std::ffi::CStr;
use std::thread::sleep;
use std::time::Duration;

use adaparl_rdkafka_batch::{BatchProducer, Outgoing, TopicProducer};
use rdkafka::ClientConfig;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, Producer as _};

use crate::client::{self, Logged};
use crate::{KafkaConfig, Topic};

const PAUSE: Duration = Duration::from_micros(250);

/// librdkafka holds a lock on the topic while it takes a batch, so a batch is kept short.
const RECORDS_PER_CALL: usize = 512;

/// A record's value, as JSON.
pub fn json(record: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("numbers and strings are JSON")
}

/// A record for one partition, with no header and the present as its timestamp.
pub fn keyed<'a>(partition: i32, key: &'a [u8], value: Option<&'a [u8]>) -> Outgoing<'a> {
    Outgoing { partition: Some(partition), key: Some(key), value, ..Outgoing::default() }
}

/// A producer with no thread of its own: its caller waits for the deliveries.
pub struct Producer(BatchProducer<Logged>);

/// A producer's way to one topic. Sending waits for room if the producer's queue is full.
#[derive(Clone, Copy)]
pub struct Sender<'a> {
    producer: &'a Producer,
    topic: TopicProducer<'a>,
}

impl Producer {
    /// A producer with these settings.
    pub fn new(settings: &ClientConfig) -> KafkaResult<Self> {
        Ok(Self(BatchProducer::new(settings.create_with_context(Logged::default())?)))
    }

    pub(crate) fn client(&self) -> &BaseProducer<Logged> {
        self.0.client()
    }

    /// The way to a topic, by its full name.
    pub fn to(&self, topic: &str) -> KafkaResult<Sender<'_>> {
        Ok(Sender { producer: self, topic: self.0.topic(topic)? })
    }

    /// Takes one delivery report or log line off librdkafka's queue.
    pub fn serve(&self) {
        self.client().poll(Duration::ZERO);
    }

    fn pause(&self) {
        self.serve();
        sleep(PAUSE);
    }

    /// Waits until every record is acknowledged. rdkafka's own flush would take 100 ms to notice.
    pub fn drain(&self) -> KafkaResult<()> {
        let failure = || self.client().context().failure();
        while self.client().flush(Duration::ZERO).is_err() && failure().is_none() {
            self.pause();
        }
        failure().map_or(Ok(()), Err)
    }
}

impl Sender<'_> {
    /// Queues a record.
    pub fn send(self, record: Outgoing) -> KafkaResult<()> {
        loop {
            match self.topic.try_send(record) {
                Err(error) if client::code(&error) == Some(Code::QueueFull) => self.producer.pause(),
                outcome => return outcome,
            }
        }
    }

    /// Queues keys with their values for one partition, which is cheaper than one at a time.
    pub fn send_all<'a, V: AsRef<[u8]>>(
        self,
        partition: i32,
        mut records: impl Iterator<Item = (&'a [u8], V)>,
    ) -> KafkaResult<()> {
        let mut waiting = Vec::new();
        loop {
            waiting.extend(records.by_ref().take(RECORDS_PER_CALL - waiting.len()));
            if waiting.is_empty() {
                return Ok(());
            }
            let taken = self.topic.try_send_all(partition, &waiting)?;
            waiting.drain(..taken);
            if !waiting.is_empty() {
                self.producer.pause();
            }
        }
    }
}

/// Writes to a fleet's topics outside any transaction.
pub struct PlainProducer {
    config: KafkaConfig,
    producer: Producer,
}

impl PlainProducer {
    /// A producer for the fleet's topics.
    pub fn new(config: &KafkaConfig) -> KafkaResult<Self> {
        let settings = client::producer(config, &[("delivery.report.only.error", "true")]);
        Ok(Self { config: config.clone(), producer: Producer::new(&settings)? })
    }

    /// Queues a record for one partition of a topic.
    pub fn send(
        &self,
        (topic, partition): (Topic, i32),
        key: Option<&[u8]>,
        value: Option<&[u8]>,
    ) -> KafkaResult<()> {
        let record = Outgoing { partition: Some(partition), key, value, ..Outgoing::default() };
        self.producer.to(&self.config.topic(topic))?.send(record)
    }

    /// The same, with a header.
    pub fn send_with_header(
        &self,
        (topic, partition): (Topic, i32),
        key: Option<&[u8]>,
        value: &[u8],
        (name, text): (&CStr, &str),
    ) -> KafkaResult<()> {
        let header = Some((name, text.as_bytes()));
        let record =
            Outgoing { partition: Some(partition), key, value: Some(value), header, timestamp: None };
        self.producer.to(&self.config.topic(topic))?.send(record)
    }

    /// Waits until every record is acknowledged.
    pub fn flush(&self) -> KafkaResult<()> {
        self.producer.drain()
    }
}

/// Writes one record, and waits for it.
pub fn write_alone(config: &KafkaConfig, place: (Topic, i32), key: &[u8], value: &[u8]) -> KafkaResult<()> {
    let producer = PlainProducer::new(config)?;
    producer.send(place, Some(key), Some(value)).and_then(|()| producer.flush())
}
