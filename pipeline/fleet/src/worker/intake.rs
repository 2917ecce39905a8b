//! From a record on a topic to a task, or to where it belongs instead.

use std::sync::Arc;

use adaparl_edge::{Delivery, Outbox, Stage, Standing, Task};
use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Error, KafkaConfig, Ticks, headers};
use adaparl_runtime::Refusal;
use adaparl_runtime::status::Status;
use adaparl_schemas::{
    Event, MAX_NAME_BYTES, Observation, Observed, Record, SensorEvent, SmolStr, partition_of,
};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::ticks;
use crate::dead_letters::check_size;

/// A tick and an erasure have no fields, so each ends in its union's index. That spares nearly every
/// other record a second decoding.
const TICK_END: u8 = 2;
const ERASE_END: u8 = 8;
const OBSERVED_ERASE_END: u8 = 4;

pub struct Intake {
    stage: Stage,
    ticks: Ticks,
    partition_count: i32,
    /// The most users in one partition.
    room: u64,
    decoder: Decoder,
}

/// What became of a record.
pub enum Taken {
    Done,
    Erased {
        user: SmolStr,
        time: i64,
    },
    /// It belongs in this partition. Left here, its user would exist twice, and an erasure would reach only one.
    Misplaced(i32),
    /// A tick from the future would silence its users until then. This one is `lead` ahead of the broker's clock.
    Early {
        time: i64,
        lead: i64,
    },
    Refused(Refusal),
}

impl Intake {
    pub fn new(config: &KafkaConfig, stage: Stage, partition_count: i32) -> Result<Self, Error> {
        let format = if stage == Stage::Infer { SensorEvent::format() } else { Observation::format() };
        let room = config.max_users.div_ceil(partition_count as u64);
        Ok(Self { stage, ticks: config.ticks, partition_count, room, decoder: Decoder::new(config, format)? })
    }

    pub fn reporting_to(self, status: Arc<Status>) -> Self {
        Self { decoder: self.decoder.reporting_to(status), ..self }
    }

    /// With no `how`, the record is passed over, unless it is a tick for everyone.
    pub fn take(
        &mut self,
        message: &BorrowedMessage,
        task: &mut dyn Task,
        how: Option<Delivery>,
        out: &mut Outbox,
    ) -> Taken {
        match self.stage {
            Stage::Infer => self.take_event(message, task, how, out),
            Stage::Decide => {
                how.map_or(Ok(Taken::Done), |how| self.take_observation(message, task, how, out))
            }
        }
        .unwrap_or_else(Taken::Refused)
    }

    fn take_observation(
        &mut self,
        message: &BorrowedMessage,
        task: &mut dyn Task,
        how: Delivery,
        out: &mut Outbox,
    ) -> Result<Taken, Refusal> {
        let value = self.decoder.normalize(check_size(message)?).map_err(Refusal::new)?;
        task.deliver(message.key().unwrap_or_default(), value, how, out)?;
        let erase = ending_in::<Observation>(OBSERVED_ERASE_END, value)
            .filter(|found| matches!(found.body, Observed::Erase {}));
        Ok(erase.map_or(Taken::Done, |erase| Taken::Erased { user: erase.user, time: erase.time }))
    }

    fn take_event(
        &mut self,
        message: &BorrowedMessage,
        task: &mut dyn Task,
        how: Option<Delivery>,
        out: &mut Outbox,
    ) -> Result<Taken, Refusal> {
        let key = message.key().unwrap_or_default();
        let value = self.decoder.normalize(check_size(message)?).map_err(Refusal::new)?;
        let tick =
            ending_in::<SensorEvent>(TICK_END, value).filter(|found| matches!(found.body, Event::Tick {}));
        if let Some(SensorEvent { user, time, .. }) = &tick {
            // The broker's stamp is in the log, so every worker that reads the record judges it alike.
            let lead = message.timestamp().to_millis().map_or(0, |stamp| time.saturating_sub(stamp));
            match self.ticks {
                Ticks::Live if lead > ticks::MAX_LEAD_MS => return Ok(Taken::Early { time: *time, lead }),
                Ticks::Log if user.is_empty() && key == Ticks::KEY => return Ok(Taken::Done),
                _ if user.is_empty() => return Ok(task.process(key, value, out).map(|()| Taken::Done)?),
                _ => {}
            }
        }
        let Some(how) = how else { return Ok(Taken::Done) };
        let home = partition_of(key, self.partition_count);
        if home != message.partition() && (1..=MAX_NAME_BYTES).contains(&key.len()) {
            return Ok(Taken::Misplaced(home));
        }
        let erase = ending_in::<SensorEvent>(ERASE_END, value).filter(|found| found.body == Event::Erase {});
        let is_new =
            || !matches!(str::from_utf8(key).map(|user| task.standing(user)), Ok(Standing::Known { .. }));
        if task.user_count() >= self.room && tick.is_none() && erase.is_none() && is_new() {
            let reason = format!(
                "the user is new, and their partition has its {} of kafka.max_users: raise it, or erase those whom \
                 `adaparl user list --silent-days` finds",
                self.room
            );
            return Err(Refusal { reason, is_harmless: true });
        }
        let has = |header| headers::find(message, header).is_some();
        let is_timed = self.ticks == Ticks::Log && has(headers::IMPORTED);
        let moves_time = is_timed.then(|| message.timestamp().to_millis().unwrap_or(i64::MAX));
        task.deliver(
            key,
            value,
            Delivery { moves_time, is_correction: has(headers::CORRECTED), ..how },
            out,
        )?;
        Ok(erase.map_or(Taken::Done, |erase| Taken::Erased { user: erase.user, time: erase.time }))
    }
}

fn ending_in<R: Record>(last: u8, value: &[u8]) -> Option<R> {
    value.ends_with(&[last]).then(|| R::decode(value).ok())?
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
