//! From a record on a topic to a task, or to where it belongs instead.

use std::sync::Arc;

use adaparl_edge::{BadRecord, Stage};
use adaparl_runtime::Refusal;
use adaparl_runtime::status::Status;
use adaparl_schemas::{Event, MAX_NAME_BYTES, Observation, Observed, Record, SensorEvent, partition_of};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::partition::{Detour, Partition};
use super::ticks::{self, Ticker};
use crate::codec::Decoder;
use crate::dead_letters::{DeadLetters, MAX_VALUE_BYTES};
use crate::{Error, KafkaConfig, Ticks, Topic};

/// A tick and an erasure have no fields, so each ends in its union's index. That spares nearly every
/// other record a second decoding.
const TICK_END: u8 = 2;
const ERASE_END: u8 = 8;
const OBSERVED_ERASE_END: u8 = 4;

pub struct Intake {
    stage: Stage,
    ticks: Ticks,
    partition_count: i32,
    decoder: Decoder,
    pub dead_letters: DeadLetters,
    has_forwarded: bool,
}

enum Failure {
    Refused(Refusal),
    Fatal(Error),
}

impl From<BadRecord> for Failure {
    fn from(bad: BadRecord) -> Self {
        Self::Refused(bad.into())
    }
}

impl Intake {
    pub fn new(
        config: &KafkaConfig,
        stage: Stage,
        partition_count: i32,
        status: Arc<Status>,
    ) -> Result<Self, Error> {
        let format = if stage == Stage::Infer { SensorEvent::format() } else { Observation::format() };
        let decoder = Decoder::new(config, format)?.reporting_to(Arc::clone(&status));
        let dead_letters = DeadLetters::new(config, status)?;
        Ok(Self { stage, ticks: config.ticks, partition_count, decoder, dead_letters, has_forwarded: false })
    }

    pub fn take(
        &mut self,
        message: &BorrowedMessage,
        partition: &mut Partition,
        ticker: Option<&Ticker>,
    ) -> Result<(), Error> {
        match self.hand_over(message, partition, ticker) {
            Ok(()) => {}
            Err(Failure::Fatal(error)) => return Err(error),
            Err(Failure::Refused(refusal)) => {
                let value = self.dead_letters.letter(message, &refusal);
                partition.detours.push(Detour { topic: Topic::DeadLetters, partition: 0, key: None, value });
            }
        }
        partition.next = message.offset() + 1;
        partition.input_time = partition.input_time.max(message.timestamp().to_millis());
        Ok(())
    }

    fn hand_over(
        &mut self,
        message: &BorrowedMessage,
        partition: &mut Partition,
        ticker: Option<&Ticker>,
    ) -> Result<(), Failure> {
        let (key, original) = (message.key().unwrap_or_default(), message.payload());
        if message.payload_len() > MAX_VALUE_BYTES {
            return Err(Failure::Refused(Refusal::new(format!(
                "the value is over {} KiB",
                MAX_VALUE_BYTES >> 10
            ))));
        }
        let value =
            self.decoder.normalize(original).map_err(|reason| Failure::Refused(Refusal::new(reason)))?;
        if self.stage == Stage::Decide {
            partition.task.process(key, value, &mut partition.outbox)?;
            let erase = ending_in::<Observation>(OBSERVED_ERASE_END, value)
                .filter(|found| matches!(found.body, Observed::Erase {}));
            partition.erased = erase.map(|erase| erase.user);
            return Ok(());
        }

        let tick =
            ending_in::<SensorEvent>(TICK_END, value).filter(|found| matches!(found.body, Event::Tick {}));
        let is_for_everyone = tick.as_ref().is_some_and(|tick| tick.user.is_empty());
        match (tick, self.ticks) {
            (Some(tick), Ticks::Live) => check_lead(tick.time, message, ticker)?,
            (Some(_), Ticks::Log) if is_for_everyone && key == ticks::KEY => return Ok(()),
            _ => {}
        }
        let home = partition_of(key, self.partition_count);
        if home == partition.number || is_for_everyone || !(1..=MAX_NAME_BYTES).contains(&key.len()) {
            partition.task.process(key, value, &mut partition.outbox)?;
            let erase =
                ending_in::<SensorEvent>(ERASE_END, value).filter(|found| found.body == Event::Erase {});
            partition.erased = erase.map(|erase| erase.user);
            return Ok(());
        }
        // Left here, the user would exist twice, and an erasure would reach only one of the two.
        if !std::mem::replace(&mut self.has_forwarded, true) {
            tracing::warn!(
                "moving records to their users' partitions: their producer should use the murmur2 partitioner"
            );
        }
        let (key, value) = (Some(key.to_vec()), original.unwrap_or_default().to_vec());
        partition.detours.push(Detour { topic: Topic::SensorEvents, partition: home, key, value });
        Ok(())
    }
}

fn ending_in<R: Record>(last: u8, value: &[u8]) -> Option<R> {
    value.ends_with(&[last]).then(|| R::decode(value).ok())?
}

/// A tick from the future would silence its users until then. The broker's stamp is in the log, so
/// every worker that reads the record judges it alike.
fn check_lead(time: i64, message: &BorrowedMessage, ticker: Option<&Ticker>) -> Result<(), Failure> {
    let lead = message.timestamp().to_millis().map_or(0, |stamp| time.saturating_sub(stamp));
    if lead <= ticks::MAX_LEAD_MS {
        return Ok(());
    }
    if message.key() == Some(ticks::KEY) && ticker.is_some_and(|ticker| ticker.may_have_written(time)) {
        return Err(Failure::Fatal(Error::ClockAhead(lead / 1000)));
    }
    let reason =
        format!("the tick is {} s ahead of the broker's clock, and kafka.ticks is \"live\"", lead / 1000);
    Err(Failure::Refused(Refusal { reason, is_harmless: true }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_and_erasures_end_in_their_bytes() {
        let tick = SensorEvent { user: "a".into(), time: 5, body: Event::Tick {} };
        assert_eq!(ending_in(TICK_END, &tick.encode()), Some(tick));
        let erase = Observation { user: "a".into(), time: 5, body: Observed::Erase {} };
        assert_eq!(ending_in(OBSERVED_ERASE_END, &erase.encode()), Some(erase));
        let erase = SensorEvent { user: "a".into(), time: 5, body: Event::Erase {} };
        assert_eq!(ending_in(ERASE_END, &erase.encode()), Some(erase));
    }
}
