//! Writing records from outside the stages.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::thread::sleep;
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};
use tokio::sync::oneshot;

use crate::client::{self, Logged};
use crate::codec::Framer;
use crate::topics::Cluster;
use crate::{Carried, Error, KafkaConfig};

/// How long readings wait for others. A broker's work goes by its requests, and a step is minutes long.
pub const READINGS_LINGER: Duration = Duration::from_millis(50);

/// Where a record lies in its topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
}

/// Writes one topic, keeping each user's records in order. Threads may share it.
///
/// A record that no broker has taken after two minutes fails (`message.timeout.ms`).
pub struct Writer<R> {
    producer: ThreadedProducer<Reports>,
    topic: String,
    framer: Framer,
    header: Option<&'static CStr>,
    record: PhantomData<fn(R)>,
}

/// Resolves once every in-sync replica has the record, or it has failed.
pub struct Ack(oneshot::Receiver<KafkaResult<Position>>);

type Waiter = Option<oneshot::Sender<KafkaResult<Position>>>;

impl<R: Carried> Writer<R> {
    /// Waits for a broker, and checks that the topic exists.
    pub fn connect(config: &KafkaConfig) -> Result<Self, Error> {
        Self::lingering(config, Duration::from_millis(5))
    }

    /// The same, with records that wait this long for others to share their request.
    pub fn lingering(config: &KafkaConfig, linger: Duration) -> Result<Self, Error> {
        Cluster::connect(config)?.partitions(R::TOPIC)?;
        let linger = linger.as_millis().to_string();
        let settings = client::producer(
            config,
            &[
                ("message.timeout.ms", "120000"),
                ("queue.buffering.max.kbytes", "65536"),
                ("linger.ms", &linger),
            ],
        );
        Ok(Self {
            producer: settings.create_with_context(Reports::default())?,
            topic: config.topic(R::TOPIC),
            framer: Framer::new(config, R::TOPIC, R::format())?,
            header: None,
            record: PhantomData,
        })
    }

    /// Marks every record with this header.
    pub fn with_header(self, header: &'static CStr) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Queues a record and never blocks, so an async task may call it. With 100,000 records or
    /// 64 MiB unacknowledged, it gives [`Error::Full`].
    pub fn try_send(&self, record: &R) -> Result<Ack, Error> {
        let (sender, receiver) = oneshot::channel();
        self.queue(record, Some(sender)).map(|()| Ack(receiver))
    }

    /// Queues a record, waiting for room. It fails if an earlier one sent this way has failed.
    pub fn send(&self, record: &R) -> Result<(), Error> {
        loop {
            self.check()?;
            match self.queue(record, None) {
                Err(Error::Full) => sleep(Duration::from_millis(5)),
                outcome => return outcome,
            }
        }
    }

    /// Waits until Kafka has all that [`send`](Self::send) queued.
    pub fn flush(&self) -> Result<(), Error> {
        while self.producer.in_flight_count() > 0 {
            self.check()?;
            sleep(Duration::from_millis(1));
        }
        self.check()
    }

    fn check(&self) -> Result<(), Error> {
        self.producer.context().log.failure().map_or(Ok(()), |error| Err(error.into()))
    }

    fn queue(&self, record: &R, waiter: Waiter) -> Result<(), Error> {
        let mut encoded = Vec::with_capacity(128);
        record.encode_into(&mut encoded);
        let framed = self.framer.frame(&encoded);
        let message =
            BaseRecord::with_opaque_to(&self.topic, Box::new(waiter)).key(record.user()).payload(&*framed);
        let marked = |name: &CStr| {
            OwnedHeaders::new().insert(Header { key: &name.to_string_lossy(), value: Some("1") })
        };
        let message = BaseRecord { headers: self.header.map(marked), ..message };
        self.producer.send(message).map_err(|(error, _)| match client::code(&error) {
            Some(Code::QueueFull) => Error::Full,
            _ => error.into(),
        })
    }
}

impl Ack {
    /// Waits for the outcome, outside an async task.
    pub fn wait(self) -> Result<Position, Error> {
        Ok(self.0.blocking_recv().unwrap_or(Err(KafkaError::Canceled))?)
    }
}

#[derive(Default)]
struct Reports {
    log: Logged,
}

impl ClientContext for Reports {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.log.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.log.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = Box<Waiter>;

    fn delivery(&self, report: &DeliveryResult<'_>, waiter: Box<Waiter>) {
        let Some(waiter) = *waiter else { return self.log.delivery(report, ()) };
        let outcome = match report {
            Ok(message) => Ok(Position { partition: message.partition(), offset: message.offset() }),
            Err((error, _)) => Err(error.clone()),
        };
        // The caller may have stopped waiting.
        waiter.send(outcome).ok();
    }
}
