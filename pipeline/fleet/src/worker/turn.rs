//! A worker's turn: it takes records, and commits what came of them.

use std::time::{Duration, Instant};

use adaparl_edge::{Delivery, Topic as Destination};
use adaparl_kafka::{Error, Ticks, Topic, client, offsets};
use adaparl_runtime::Refusal;
use adaparl_runtime::status::{Metric, Status};
use adaparl_schemas::BENCH_MARK;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Message, TopicPartitionList};

use super::intake::Taken;
use super::partition::{Detour, Partition, now_ms};
use super::{Worker, bookmark};

/// Records that are taken between two looks at the clock.
const RECORDS_PER_TURN: usize = 128;

impl Worker {
    /// Whether more input may be waiting.
    pub(super) fn take_some(&mut self, now: Instant, patience: Duration) -> Result<bool, Error> {
        for taken in 0..RECORDS_PER_TURN {
            let Some(message) = self.member.poll(if taken == 0 { patience } else { Duration::ZERO })? else {
                return Ok(false);
            };
            let wanted =
                |partition: &&mut Partition| partition.is_flowing && message.offset() >= partition.next;
            let Some(partition) = self.running.get_mut(&message.partition()).filter(wanted) else { continue };
            let key = message.key();
            // An erasure names the offsets where its transaction ends, so its user's next life must wait for another.
            let is_erased = |key| str::from_utf8(key).is_ok_and(|user| partition.erased.contains_key(user));
            if !partition.erased.is_empty() && key.is_some_and(is_erased) {
                self.member.pause(partition.number);
                partition.is_flowing = false;
                self.batch.seal(now);
                break;
            }

            let before = partition.outputs();
            let aborted = |step| partition.aborted.action(key.unwrap_or_default(), step);
            let how = Some(Delivery {
                sent: (!partition.aborted.is_empty()).then_some(&aborted),
                needs_enrolment: partition.regime.needs_enrolment,
                ..Delivery::default()
            });
            let refusal = match self.intake.take(
                &message,
                partition.task.as_mut(),
                how,
                &mut partition.outbox,
            ) {
                Taken::Done => None,
                Taken::Erased { user, time } => {
                    partition.erased.insert(user, time);
                    self.batch.add(now, 1);
                    None
                }
                Taken::Misplaced(home) => {
                    if !std::mem::replace(&mut self.has_forwarded, true) {
                        tracing::warn!(
                            "moving records to their users' partitions: their producer should use the murmur2 partitioner"
                        );
                    }
                    let (key, value) =
                        (key.map(<[u8]>::to_vec), message.payload().unwrap_or_default().to_vec());
                    partition.detours.push(Detour {
                        topic: Topic::SensorEvents,
                        partition: home,
                        key,
                        value,
                    });
                    None
                }
                Taken::Early { time, lead } => {
                    let (seconds, ticker) = (lead / 1000, self.ticker.as_ref());
                    if key == Some(Ticks::KEY) && ticker.is_some_and(|ticker| ticker.may_have_written(time)) {
                        return Err(Error::ClockAhead(seconds));
                    }
                    let reason = format!(
                        "the tick is {seconds} s ahead of the broker's clock, and kafka.ticks is \"live\""
                    );
                    Some(Refusal { reason, is_harmless: true })
                }
                Taken::Refused(refusal) => Some(refusal),
            };
            partition.next = message.offset() + 1;
            partition.input_time = partition.input_time.max(message.timestamp().to_millis());
            self.status.add(Metric::Records, 1);
            if let Some(refusal) = refusal {
                let value = self.dead_letters.letter(&message, &refusal);
                partition.detours.push(Detour { topic: Topic::DeadLetters, partition: 0, key: None, value });
                if self.dead_letters.check_rate().is_err() {
                    self.batch.seal(now);
                    break;
                }
            }
            // The first record may have been waited for.
            self.batch.add(if taken == 0 { Instant::now() } else { now }, partition.outputs() - before);
        }
        Ok(true)
    }

    pub(super) fn commit(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        match self.try_commit(started) {
            Ok(()) => self.batch.committed(started, Instant::now()),
            Err(error) if client::is_permanent(&error) => return Err(error.into()),
            Err(error) => {
                tracing::warn!("{} could not commit, and will try again: {error}", self.status.name());
                self.status.add(Metric::CommitFailures, 1);
                self.is_verified = false;
                self.batch.failed(Instant::now());
                self.steer();
            }
        }
        Ok(())
    }

    fn try_commit(&mut self, started: Instant) -> Result<(), KafkaError> {
        // This settles our own last transaction, which the group's offsets would wait for.
        self.transactions.connect()?;
        if !self.is_verified {
            self.verify()?;
        }
        let mut changed =
            Vec::from_iter(self.running.values_mut().filter(|partition| partition.has_changed()));
        if changed.is_empty() {
            return Ok(());
        }
        let generation = self.generation.as_ref().ok_or(KafkaError::Rebalance(Code::AssignmentLost))?;
        let mut list = TopicPartitionList::new();
        for partition in &mut changed {
            partition.prepare();
            offsets::add(
                &mut list,
                &self.member.topic,
                partition.number,
                partition.next,
                &bookmark::offset_note(partition.regime.rules.revision),
            )?;
        }
        let write =
            |producer: &_| changed.iter().try_for_each(|partition| self.outputs.write(producer, partition));
        self.transactions.commit(write, list, (&self.member, generation))?;
        for partition in changed {
            time_actions(partition, self.has_live_ticks.then_some(&self.status));
            partition.mark_committed();
        }
        self.status.commits.add(started);
        Ok(())
    }

    /// Forgets each partition whose offset has moved without our knowing.
    fn verify(&mut self) -> Result<(), KafkaError> {
        let owned = self.member.list(self.running.keys().copied());
        for (number, committed) in offsets::committed(&self.member.consumer, owned)? {
            let offset = committed.map(|(offset, _)| offset);
            if self.running.get(&number).is_some_and(|partition| partition.committed != offset) {
                self.forget(number);
            }
        }
        self.is_verified = true;
        Ok(())
    }
}

/// A replayed step's due time is not the wall clock's, so only `live` ones have a latency.
fn time_actions(partition: &mut Partition, live: Option<&Status>) {
    let mut actions =
        partition.outbox.iter().filter(|output| output.topic == Destination::Actions).peekable();
    if actions.peek().is_some() {
        partition.last_action = Instant::now();
    }
    if let Some(status) = live {
        let (now, real) = (now_ms(), actions.filter(|action| !action.user.starts_with(BENCH_MARK)));
        real.flat_map(|action| action.time)
            .for_each(|due| status.actions.seconds.observe((now - due) as f64 / 1000.0));
    }
}
