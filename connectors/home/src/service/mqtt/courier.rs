//! Carries stored events to the sensor log, so that a service does not wait while the log is away.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::thread::{self, JoinHandle};

use adaparl_monitor::Pulse;
use adaparl_schemas::{Record, SensorEvent};
use rumqttc::v5::Client;
use rumqttc::v5::mqttbytes::v5::Publish;

use crate::service::state::{Changes, State};
use crate::service::status::add;
use crate::service::{Error, SensorLog, Site, TURN};

/// Events that the log may not have yet, by their number.
const OUTBOX: &str = "outbox";
/// With this many parcels waiting, the service waits too.
const MAX_PARCELS: usize = 1024;
const PARCELS_PER_TRIP: usize = 32;

/// A message, with the connection that it must be acknowledged on.
pub(super) struct Receipt(pub Client, pub Publish);

impl Receipt {
    pub fn acknowledge(self) {
        // If that connection is gone, the broker sends the message again on the next.
        let _ = self.0.try_ack(&self.1);
    }
}

#[derive(Default)]
pub(super) struct Parcel {
    keys: Vec<String>,
    events: Vec<SensorEvent>,
    /// Acknowledged once the log has these events and all before them.
    pub receipts: Vec<Receipt>,
}

pub(super) struct Courier {
    parcels: SyncSender<Parcel>,
    thread: Option<JoinHandle<Result<(), Error>>>,
    next_number: u64,
    site: Site,
    /// Of the service's loop, which calls on the courier in every turn.
    pulse: Arc<Pulse>,
}

impl Courier {
    /// Starts with what the last run left. It carries the same times, by which `infer` knows a repeat.
    pub fn start(site: &Site, state: &Arc<State>, log: Arc<dyn SensorLog>) -> Result<Self, Error> {
        let (mut left, mut next_number) = (Parcel::default(), 0);
        for (key, bytes) in state.entries(OUTBOX)? {
            left.events.push(SensorEvent::decode(&bytes).map_err(|_| state.damaged(OUTBOX))?);
            next_number = key.parse::<u64>().map_err(|_| state.damaged(OUTBOX))? + 1;
            left.keys.push(key);
        }
        let (parcels, receiver) = sync_channel(MAX_PARCELS);
        let (own_site, state) = (site.clone(), Arc::clone(state));
        let thread = thread::spawn(move || carry(&own_site, &state, &*log, &receiver));
        let courier = Self {
            parcels,
            thread: Some(thread),
            next_number,
            site: site.clone(),
            pulse: site.status.new_pulse(),
        };
        courier.send(left);
        Ok(courier)
    }

    /// Adds the events to `changes`, which must be committed before the parcel is sent.
    pub fn pack(&mut self, events: Vec<SensorEvent>, changes: &mut Changes) -> Parcel {
        let mut store = |event: &SensorEvent| {
            let key = format!("{:020}", self.next_number);
            self.next_number += 1;
            changes.put_bytes(OUTBOX, &key, event.encode());
            key
        };
        Parcel { keys: events.iter().map(&mut store).collect(), events, receipts: Vec::new() }
    }

    pub fn send(&self, mut parcel: Parcel) {
        let is_empty = parcel.events.is_empty() && parcel.receipts.is_empty();
        while !is_empty && self.site.is_running() {
            let Err(TrySendError::Full(returned)) = self.parcels.try_send(parcel) else {
                return;
            };
            parcel = returned;
            self.pulse.beat();
            thread::sleep(TURN);
        }
    }

    /// Fails if the courier has.
    pub fn check(&mut self) -> Result<(), Error> {
        self.pulse.beat();
        let ended = self.thread.take_if(|thread| thread.is_finished());
        ended.map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

fn carry(site: &Site, state: &State, log: &dyn SensorLog, parcels: &Receiver<Parcel>) -> Result<(), Error> {
    while let Ok(mut load) = parcels.recv() {
        for parcel in parcels.try_iter().take(PARCELS_PER_TRIP) {
            load.keys.extend(parcel.keys);
            load.events.extend(parcel.events);
            load.receipts.extend(parcel.receipts);
        }
        if !load.events.is_empty() && !site.append_patiently(log, &load.events) {
            break;
        }
        add(&site.status.readings, load.events.len());
        load.receipts.into_iter().for_each(Receipt::acknowledge);
        let mut changes = Changes::default();
        load.keys.iter().for_each(|key| changes.remove(OUTBOX, key));
        state.commit(changes)?;
    }
    Ok(())
}
