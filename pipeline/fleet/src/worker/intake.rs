//! Decodes and checks each input record. It then goes to the task, to another partition, or to the dead letters.

use std::sync::Arc;

use adaparl_edge::{BadRecord, Delivery, Input, Outbox, Stage, Task, UserStatus};
use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Error, KafkaConfig, Message, Ticks, headers};
use adaparl_runtime::Refusal;
use adaparl_runtime::status::Status;
use adaparl_schemas::{
    Event, MAX_NAME_BYTES, Observation, Observed, Record, SensorEvent, SmolStr, partition_of,
};

use super::ticks;
use crate::dead_letters::check_size;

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
    /// The record belongs in the given partition. If it were processed here, its user would exist twice, and an
    /// erasure would reach only one copy.
    Misplaced(i32),
    /// A tick that is `lead` milliseconds ahead of the broker's clock. Obeying it would silence its users until
    /// `time`.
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

    /// Delivers one record to `task`. If `how` is `None` the record is skipped, unless it is a tick for everyone.
    pub fn take(
        &mut self,
        message: &Message,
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
        message: &Message,
        task: &mut dyn Task,
        how: Delivery,
        out: &mut Outbox,
    ) -> Result<Taken, Refusal> {
        let observation: Observation = self.decoder.decode(check_size(message)?).map_err(Refusal::new)?;
        let taken = match observation.body {
            Observed::Erase {} => Taken::Erased { user: observation.user.clone(), time: observation.time },
            _ => Taken::Done,
        };
        task.deliver(message.key().unwrap_or_default(), Input::Observation(observation), how, out)?;
        Ok(taken)
    }

    fn take_event(
        &mut self,
        message: &Message,
        task: &mut dyn Task,
        how: Option<Delivery>,
        out: &mut Outbox,
    ) -> Result<Taken, Refusal> {
        let key = message.key().unwrap_or_default();
        let value = self.decoder.normalize(check_size(message)?).map_err(Refusal::new)?;
        let event = SensorEvent::decode(value).map_err(BadRecord::from)?;
        let is_tick = matches!(event.body, Event::Tick {});
        let is_erasure = matches!(event.body, Event::Erase {});
        if is_tick {
            // The broker's stamp is in the log, so every worker that reads the record judges it alike.
            let lead = message.timestamp().map_or(0, |stamp| event.time.saturating_sub(stamp));
            if self.ticks == Ticks::Live && lead > ticks::MAX_LEAD_MS {
                return Ok(Taken::Early { time: event.time, lead });
            }
            let is_for_everyone = event.user.is_empty();
            if is_for_everyone {
                // A fleet on log ticks skips the ticks that a live worker once wrote.
                if self.ticks == Ticks::Live || key != Ticks::KEY {
                    task.deliver(key, Input::Event(event, value), Delivery::default(), out)?;
                }
                return Ok(Taken::Done);
            }
        }
        let Some(mut how) = how else { return Ok(Taken::Done) };
        let home = partition_of(key, self.partition_count);
        if home != message.partition() && (1..=MAX_NAME_BYTES).contains(&key.len()) {
            return Ok(Taken::Misplaced(home));
        }
        if !is_tick && !is_erasure {
            if task.user_count() >= self.room
                && !matches!(task.user_status(&event.user), UserStatus::Known { .. })
            {
                return Err(no_room(self.room));
            }
            if self.ticks == Ticks::Log && message.header(headers::IMPORTED).is_some() {
                how.moves_time = Some(message.timestamp().unwrap_or(i64::MAX));
            }
            how.is_correction = message.header(headers::CORRECTED).is_some();
        }
        let taken = if is_erasure {
            Taken::Erased { user: event.user.clone(), time: event.time }
        } else {
            Taken::Done
        };
        task.deliver(key, Input::Event(event, value), how, out)?;
        Ok(taken)
    }
}

fn no_room(room: u64) -> Refusal {
    let reason = format!(
        "the user is new, and their partition has its {room} of kafka.max_users: raise it, or erase those whom \
         `adaparl user list --silent-days` finds"
    );
    Refusal { reason, is_harmless: true }
}
