//! Following a topic of one partition, without ever waiting.

use std::time::Duration;

use rdkafka::Offset;

use crate::{Error, Inbox, KafkaConfig, Message, Topic, client};

/// A reader of a topic of one partition.
pub struct Tail(Inbox);

impl Tail {
    /// Starts at `offset`, or at the oldest record if that is 0.
    pub fn new(config: &KafkaConfig, topic: Topic, offset: i64) -> Result<Self, Error> {
        let settings = [("auto.offset.reset", "earliest"), ("fetch.wait.max.ms", "500")];
        let inbox = Inbox::new(&client::consumer(config, "reader", &settings))?;
        let start = if offset > 0 { Offset::Offset(offset) } else { Offset::Beginning };
        inbox.assign(&config.topic(topic), [(0, start)])?;
        Ok(Self(inbox))
    }

    /// Hands over the records that have come.
    pub fn poll(&self, mut each: impl FnMut(&Message)) {
        loop {
            let poll = self.0.poll(Duration::ZERO);
            if poll.is_empty() {
                return;
            }
            poll.records().flatten().for_each(|message| each(&message));
        }
    }
}
