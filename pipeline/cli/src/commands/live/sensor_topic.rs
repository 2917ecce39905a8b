//! Kafka's sensor topic, as the log that live homes append to.

use std::sync::Arc;

use adaparl_home::service::{LogError, SensorLog};
use adaparl_kafka::{Error, KafkaConfig, Writer};
use adaparl_schemas::SensorEvent;

struct SensorTopic(Writer<SensorEvent>);

pub fn connect(config: &KafkaConfig) -> Result<Arc<dyn SensorLog>, Error> {
    Ok(Arc::new(SensorTopic(Writer::connect(config)?)))
}

impl SensorLog for SensorTopic {
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError> {
        let acks: Vec<_> = events.iter().map(|event| self.0.try_send(event)).collect::<Result<_, _>>()?;
        Ok(acks.into_iter().try_for_each(|ack| ack.wait().map(drop))?)
    }
}
