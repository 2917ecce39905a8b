//! Handing records to a producer, and waiting for them.

use std::thread::sleep;
use std::time::Duration;

use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::client::{self, Logged};
use crate::{KafkaConfig, Topic, headers};

const PAUSE: Duration = Duration::from_micros(250);

/// A record's value, as JSON.
pub fn json(record: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("numbers and strings are JSON")
}

/// Queues a record, and waits for room if the producer's queue is full.
pub fn send(producer: &BaseProducer<Logged>, mut record: BaseRecord<[u8], [u8]>) -> KafkaResult<()> {
    while let Err((error, returned)) = producer.send(record) {
        if client::code(&error) != Some(Code::QueueFull) {
            return Err(error);
        }
        record = returned;
        producer.poll(Duration::ZERO);
        sleep(PAUSE);
    }
    Ok(())
}

/// Waits until every record is acknowledged. rdkafka's own flush would take 100 ms to notice.
pub fn drain(producer: &BaseProducer<Logged>) -> KafkaResult<()> {
    while producer.flush(Duration::ZERO).is_err() && producer.context().failure().is_none() {
        producer.poll(Duration::ZERO);
        sleep(PAUSE);
    }
    producer.context().failure().map_or(Ok(()), Err)
}

/// Writes records with a producer of its own, and waits for them.
pub struct PlainProducer {
    config: KafkaConfig,
    producer: BaseProducer<Logged>,
}

impl PlainProducer {
    /// A producer for the fleet's topics.
    pub fn new(config: &KafkaConfig) -> KafkaResult<Self> {
        let settings = client::producer(config, &[("delivery.report.only.error", "true")]);
        Ok(Self { config: config.clone(), producer: settings.create_with_context(Logged::default())? })
    }

    /// Queues a record for one partition of a topic.
    pub fn send(
        &self,
        (topic, partition): (Topic, i32),
        key: Option<&[u8]>,
        value: Option<&[u8]>,
    ) -> KafkaResult<()> {
        let topic = self.config.topic(topic);
        send(
            &self.producer,
            BaseRecord { key, payload: value, ..BaseRecord::to(&topic).partition(partition) },
        )
    }

    /// The same, with a header.
    pub fn send_with_header(
        &self,
        (topic, partition): (Topic, i32),
        key: Option<&[u8]>,
        value: &[u8],
        (header, text): (&str, &str),
    ) -> KafkaResult<()> {
        let topic = self.config.topic(topic);
        let record = BaseRecord { key, ..BaseRecord::to(&topic).partition(partition).payload(value) };
        send(&self.producer, record.headers(headers::one(header, text)))
    }

    /// Waits until every record is acknowledged.
    pub fn flush(&self) -> KafkaResult<()> {
        drain(&self.producer)
    }
}

/// Writes one record, and waits for it.
pub fn write_alone(config: &KafkaConfig, place: (Topic, i32), key: &[u8], value: &[u8]) -> KafkaResult<()> {
    let producer = PlainProducer::new(config)?;
    producer.send(place, Some(key), Some(value)).and_then(|()| producer.flush())
}
