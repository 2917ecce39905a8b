//! Kafka's topics as live homes use them: the log that they append to, and the guard's feed.

use std::sync::OnceLock;

use adaparl_runtime::{GuardFeed, GuardInput, LogError, SensorLog};
use adaparl_schemas::{Control, Decision, SensorEvent};

use crate::reader::Follower;
use crate::{Error, KafkaConfig, Writer};

/// The sensor topic.
pub struct SensorTopic {
    config: KafkaConfig,
    writer: OnceLock<Writer<SensorEvent>>,
}

impl SensorTopic {
    /// Waits for a broker and for the schema registry, and checks that the topic exists.
    pub fn connect(config: &KafkaConfig) -> Result<Self, Error> {
        Ok(Self { config: config.clone(), writer: Writer::connect(config)?.into() })
    }

    /// Leaves that to the first append, for a service that must start while the registry is away.
    pub fn on_first_use(config: &KafkaConfig) -> Self {
        Self { config: config.clone(), writer: OnceLock::new() }
    }

    fn writer(&self) -> Result<&Writer<SensorEvent>, Error> {
        match self.writer.get() {
            Some(writer) => Ok(writer),
            None => Writer::connect(&self.config).map(|writer| self.writer.get_or_init(|| writer)),
        }
    }
}

impl SensorLog for SensorTopic {
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError> {
        let writer = self.writer()?;
        let acks: Vec<_> = events.iter().map(|event| writer.try_send(event)).collect::<Result<_, _>>()?;
        Ok(acks.into_iter().try_for_each(|ack| ack.wait().map(drop))?)
    }
}

/// The readings, decisions and controls from now on. An old control is of no use.
pub struct GuardTopics {
    readings: Follower<SensorEvent>,
    decisions: Follower<Decision>,
    controls: Follower<Control>,
}

impl GuardTopics {
    /// Waits for a broker, and checks that the topics exist.
    pub fn connect(config: &KafkaConfig) -> Result<Self, Error> {
        Ok(Self {
            readings: Follower::connect(config)?,
            decisions: Follower::connect(config)?,
            controls: Follower::connect(config)?,
        })
    }
}

impl GuardFeed for GuardTopics {
    fn poll(&mut self) -> Result<Vec<GuardInput>, LogError> {
        let readings = self.readings.poll()?.into_iter().map(GuardInput::Sensed);
        let decisions = self.decisions.poll()?.into_iter().map(GuardInput::Decided);
        let controls = self.controls.poll()?.into_iter().map(GuardInput::Control);
        Ok(readings.chain(decisions).chain(controls).collect())
    }
}
