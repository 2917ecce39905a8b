//! Writes live ticks: heartbeat records that carry the wall clock into the sensor log. Time is then part of the
//! input, so a recovery sees the same times as the first run.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use adaparl_kafka::codec::Framer;
use adaparl_kafka::producing::Producer;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Outgoing, Ticks, Topic, client};
use adaparl_runtime::WallClock;
use adaparl_schemas::{Event, Record, SensorEvent, SmolStr};
use rdkafka::ClientConfig;

/// How far a live tick may be ahead of the broker's clock.
pub const MAX_LEAD_MS: i64 = 60_000;

const CLIENT_ID_SUFFIX: &str = "-live";

/// Shows in the group's list of members that this one writes live ticks.
pub fn announce(settings: &mut ClientConfig) {
    let id = format!("{}{CLIENT_ID_SUFFIX}", settings.get("client.id").unwrap_or_default());
    settings.set("client.id", id);
}

/// Whether a worker is writing live ticks now.
pub fn are_live(cluster: &Cluster) -> bool {
    cluster.members("infer").iter().any(|id| id.ends_with(CLIENT_ID_SUFFIX))
}

pub struct Ticker {
    producer: Producer,
    topic: String,
    framer: Framer,
    clock: WallClock,
    interval: Duration,
    next: Instant,
    /// The times of our first and our latest tick.
    written: Option<RangeInclusive<i64>>,
}

impl Ticker {
    pub fn new(config: &KafkaConfig) -> Result<Self, Error> {
        // A tick may be lost or repeated, and one that an outage has made stale should be lost.
        let defaults = [
            ("enable.idempotence", "false"),
            ("message.timeout.ms", "5000"),
            // No limit but that age, so that a worker never waits for room.
            ("queue.buffering.max.messages", "0"),
            ("linger.ms", "0"),
            ("compression.type", "none"),
            ("delivery.report.only.error", "true"),
        ];
        Ok(Self {
            producer: Producer::new(&client::producer(config, &defaults))?,
            topic: config.topic(Topic::SensorEvents),
            framer: Framer::new(config, Topic::SensorEvents, SensorEvent::format())?,
            clock: WallClock::default(),
            interval: Duration::from_millis(config.tick_ms),
            next: Instant::now(),
            written: None,
        })
    }

    /// Writes one tick to each partition if it is time, and says when it will be time again.
    pub fn tick_if_due(&mut self, now: Instant, partitions: impl Iterator<Item = i32>) -> Instant {
        if now < self.next {
            return self.next;
        }
        let time = self.clock.now();
        self.written = Some(self.written.as_ref().map_or(time, |written| *written.start())..=time);
        let tick = SensorEvent { user: SmolStr::default(), time, body: Event::Tick {} }.encode();
        let tick = self.framer.frame(&tick);
        for partition in partitions {
            let record = Outgoing {
                partition: Some(partition),
                key: Some(Ticks::KEY),
                value: Some(&tick),
                ..Outgoing::default()
            };
            if let Err(error) = self.producer.to(&self.topic).and_then(|topic| topic.send(record)) {
                tracing::warn!(partition, "a tick was not written: {error}");
            }
            self.producer.serve();
        }
        self.next = now + self.interval;
        self.next
    }

    pub fn may_have_written(&self, time: i64) -> bool {
        self.written.as_ref().is_some_and(|written| written.contains(&time))
    }
}
