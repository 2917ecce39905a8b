//! The transactional outbox: forwards stored events to the sensor log, so that a service does not wait while the log is away.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::thread::{self, JoinHandle};

use adaparl_runtime::SensorLog;
use adaparl_runtime::status::Pulse;
use adaparl_schemas::{Record, SensorEvent};
use rumqttc::v5::Client;
use rumqttc::v5::mqttbytes::v5::Publish;

use crate::service::{Error, Site, TURN};
use adaparl_runtime::state::{Changes, State};

/// Events that the log may not have yet, by their number.
const OUTBOX: &str = "outbox";
/// With this many batches waiting, the service waits too.
const MAX_BATCHES: usize = 1024;
const BATCHES_PER_APPEND: usize = 32;

/// A message, with the connection that it must be acknowledged on.
pub(super) struct PendingAck {
    pub client: Client,
    pub header: Publish,
    /// By which the session counts these.
    pub _count: Arc<()>,
}

impl PendingAck {
    pub fn acknowledge(self) {
        // If that connection is gone, the broker sends the message again on the next.
        let _ = self.client.try_ack(&self.header);
    }
}

#[derive(Default)]
pub(super) struct Batch {
    keys: Vec<String>,
    events: Vec<SensorEvent>,
    /// Acknowledged once the log has these events and all before them.
    pub acks: Vec<PendingAck>,
}

pub(super) struct OutboxForwarder {
    batches: SyncSender<Batch>,
    thread: Option<JoinHandle<Result<(), Error>>>,
    next_number: u64,
    site: Site,
    /// Of the service's loop, which calls on the forwarder in every turn.
    pulse: Arc<Pulse>,
}

impl OutboxForwarder {
    /// Starts with what the last run left. It carries the same times, by which `infer` knows a repeat.
    pub fn start(site: &Site, state: Option<&Arc<State>>, log: Arc<dyn SensorLog>) -> Result<Self, Error> {
        let (mut left, mut next_number) = (Batch::default(), 0);
        if let Some(state) = state {
            for (key, bytes) in state.entries(OUTBOX)? {
                left.events.push(SensorEvent::decode(&bytes).map_err(|_| state.damaged(OUTBOX))?);
                next_number = key.parse::<u64>().map_err(|_| state.damaged(OUTBOX))? + 1;
                left.keys.push(key);
            }
        }
        let (batches, receiver) = sync_channel(MAX_BATCHES);
        let (own_site, state) = (site.clone(), state.cloned());
        let thread = thread::spawn(move || forward(&own_site, state.as_deref(), &*log, &receiver));
        let forwarder = Self {
            batches,
            thread: Some(thread),
            next_number,
            site: site.clone(),
            pulse: site.status.new_pulse(Pulse::PATIENCE),
        };
        forwarder.send(left);
        Ok(forwarder)
    }

    /// Adds the events to `changes`, which must be committed before the batch is sent.
    pub fn store(&mut self, events: Vec<SensorEvent>, changes: &mut Changes) -> Batch {
        let mut store = |event: &SensorEvent| {
            let key = format!("{:020}", self.next_number);
            self.next_number += 1;
            changes.put_bytes(OUTBOX, &key, event.encode());
            key
        };
        Batch { keys: events.iter().map(&mut store).collect(), events, acks: Vec::new() }
    }

    pub fn send(&self, mut batch: Batch) {
        let is_empty = batch.events.is_empty() && batch.acks.is_empty();
        while !is_empty && self.site.is_running() {
            let Err(TrySendError::Full(returned)) = self.batches.try_send(batch) else {
                return;
            };
            batch = returned;
            self.pulse.beat();
            thread::sleep(TURN);
        }
    }

    /// Fails if the forwarder has.
    pub fn check(&mut self) -> Result<(), Error> {
        self.pulse.beat();
        let ended = self.thread.take_if(|thread| thread.is_finished());
        ended.map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

impl Drop for OutboxForwarder {
    fn drop(&mut self) {
        self.site.status.end_pulse(&self.pulse);
    }
}

fn forward(
    site: &Site,
    state: Option<&State>,
    log: &dyn SensorLog,
    batches: &Receiver<Batch>,
) -> Result<(), Error> {
    while let Ok(mut merged) = batches.recv() {
        for batch in batches.try_iter().take(BATCHES_PER_APPEND) {
            merged.keys.extend(batch.keys);
            merged.events.extend(batch.events);
            merged.acks.extend(batch.acks);
        }
        if !merged.events.is_empty() && !site.append_patiently(log, &merged.events) {
            break;
        }
        site.count_readings(merged.events.len());
        merged.acks.into_iter().for_each(PendingAck::acknowledge);
        let mut changes = Changes::default();
        merged.keys.iter().for_each(|key| changes.remove(OUTBOX, key));
        state.map_or(Ok(()), |state| state.commit(changes))?;
    }
    Ok(())
}
