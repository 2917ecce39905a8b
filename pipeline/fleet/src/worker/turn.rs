//! One turn of the worker's poll loop: it processes records, and commits their outputs and offsets in one
//! transaction.

use std::time::{Duration, Instant};

use adaparl_edge::{Delivery, Topic as Destination};
use adaparl_kafka::{Error, Ticks, client, offsets};
use adaparl_runtime::Refusal;
use adaparl_runtime::status::{Metric, Status};
use adaparl_schemas::BENCH_MARK;
use rdkafka::TopicPartitionList;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::intake::Taken;
use super::partition::{Diverted, Partition, now_ms};
use super::ticks::Ticker;
use super::{Worker, bookmark};

const MISPLACED: &str =
    "moving records to their users' partitions: their producer should use the murmur2 partitioner";

impl Worker {
    /// Gives one poll's records to their partitions' tasks. Returns whether there were any, so that more may be waiting.
    pub(super) fn take_some(&mut self, patience: Duration) -> Result<bool, Error> {
        let poll = self.member.poll(patience)?;
        let now = Instant::now();
        let mut taken = 0;
        let mut has_too_many_refusals = false;
        for message in poll.records() {
            let message = message?;
            let Some(partition) = self.running.get_mut(&message.partition()) else { continue };
            if !partition.is_flowing || message.offset() < partition.next {
                continue;
            }
            let key = message.key();
            // An erasure names the offsets where its transaction ends, so later records of that user wait for the
            // next one.
            if has_too_many_refusals || partition.has_just_erased(key) {
                self.member.pause(partition.number);
                partition.is_flowing = false;
                self.batch.seal(now);
                continue;
            }

            let before = partition.outputs();
            let aborted = |step| partition.aborted.action(key.unwrap_or_default(), step);
            let how = Delivery {
                sent: (!partition.aborted.is_empty()).then_some(&aborted),
                needs_enrolment: partition.stage_settings.needs_enrolment,
                ..Delivery::default()
            };
            let refusal =
                match self.intake.take(&message, partition.task.as_mut(), Some(how), &mut partition.outbox) {
                    Taken::Done => None,
                    Taken::Erased { user, time } => {
                        partition.erased.insert(user, time);
                        self.batch.add(now, 1);
                        None
                    }
                    Taken::Misplaced(home) => {
                        self.misplaced_warning.call_once(|| tracing::warn!("{MISPLACED}"));
                        partition.diverted.push(Diverted::to_its_partition(&message, home));
                        None
                    }
                    Taken::Early { time, lead } => {
                        Some(refuse_early_tick(self.ticker.as_ref(), key, time, lead)?)
                    }
                    Taken::Refused(refusal) => Some(refusal),
                };
            partition.next = message.offset() + 1;
            partition.input_time = partition.input_time.max(message.timestamp());
            taken += 1;
            if let Some(refusal) = refusal {
                partition.diverted.push(Diverted::dead_letter(self.dead_letters.letter(&message, &refusal)));
                if self.dead_letters.check_rate().is_err() {
                    has_too_many_refusals = true;
                    self.batch.seal(now);
                }
            }
            self.batch.add(now, partition.outputs() - before);
        }
        self.status.add(Metric::Records, taken);
        Ok(!poll.is_empty())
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
                &bookmark::offset_note(partition.stage_settings.rules.revision),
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

    /// Drops each partition whose committed offset is not the one that this worker expects.
    fn verify(&mut self) -> Result<(), KafkaError> {
        let owned = self.member.list(self.running.keys().copied());
        for (number, committed) in offsets::committed(self.member.consumer(), owned)? {
            let offset = committed.map(|(offset, _)| offset);
            if self.running.get(&number).is_some_and(|partition| partition.committed != offset) {
                self.forget(number);
            }
        }
        self.is_verified = true;
        Ok(())
    }
}

/// Why a tick is refused that is `lead` milliseconds ahead of the broker's clock. If it is this worker's own, the error
/// stops the worker.
fn refuse_early_tick(
    ticker: Option<&Ticker>,
    key: Option<&[u8]>,
    time: i64,
    lead: i64,
) -> Result<Refusal, Error> {
    let seconds = lead / 1000;
    if key == Some(Ticks::KEY) && ticker.is_some_and(|ticker| ticker.may_have_written(time)) {
        return Err(Error::ClockAhead(seconds));
    }
    let reason = format!("the tick is {seconds} s ahead of the broker's clock, and kafka.ticks is \"live\"");
    Ok(Refusal { reason, is_harmless: true })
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
