//! A service's turns: take messages, store what came of them, and only then let anything out.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use adaparl_runtime::SensorLog;
use adaparl_runtime::status::Metric;
use adaparl_schemas::SensorEvent;
use rumqttc::v5::Client;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Publish, PublishProperties};
use serde::de::DeserializeOwned;

use super::Broker;
use super::broker::{MAX_UNACKNOWLEDGED, NAME};
use super::connection::{self, ConnectionEvent};
use super::forwarder::{OutboxForwarder, PendingAck};
use crate::sense::Message;
use crate::service::{Error, Site, now};
use adaparl_runtime::state::{Changes, State};

const HOMES: &str = "homes";
const SESSION: &str = "session";
const RECENT: &str = "recent";
/// In `SESSION`: the time of the last erasure that the state has been through.
const ERASED_THROUGH: &str = "erased_through";
/// Each home's retained topics, which must be cleared when the config no longer tells them.
const RETAINED: &str = "retained";
const ERASURES_INTERVAL: Duration = Duration::from_secs(1);
const MESSAGES_PER_TURN: usize = 256;
/// A command that the broker cannot pass on within this many seconds is dropped.
const COMMAND_SECONDS: u32 = 60;

/// When the broker is told that a message has arrived.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Acknowledge {
    OnceLogged,
    OnceStored,
}

pub(crate) enum Input {
    /// A new connection stands.
    Subscribed,
    Lost,
    Message(Received),
}

pub(crate) struct Received(Box<Publish>);

impl Received {
    pub fn message(&self) -> Message<'_> {
        let topic = str::from_utf8(&self.0.topic).unwrap_or_default();
        Message { topic, payload: &self.0.payload, retained: self.0.retain }
    }
}

pub(crate) struct Session {
    site: Site,
    state: Arc<State>,
    forwarder: OutboxForwarder,
    events: Receiver<ConnectionEvent>,
    client: Option<Client>,
    presence_topic: String,
    acknowledge: Acknowledge,
    acks: Vec<PendingAck>,
    /// Fingerprints of the latest messages, among which are all that the broker could send again.
    recent: VecDeque<u64>,
    changes: Changes,
    log: Arc<dyn SensorLog>,
    /// For each home, the time after which an erasure is news.
    erased_through: Vec<i64>,
    next_erasures: Instant,
}

impl Session {
    pub fn open(
        site: &Site,
        broker: &Broker,
        (service, acknowledge): (&'static str, Acknowledge),
        filters: Vec<String>,
        folder: &Path,
        log: Arc<dyn SensorLog>,
    ) -> Result<Self, Error> {
        let state = Arc::new(State::open(folder, service)?);
        let recent: Option<VecDeque<u64>> = state.get(SESSION, RECENT)?;
        // A broker keeps one session for each client id, so two deployments must never share one.
        let own_id = state.get_or_insert("client_id", || match recent {
            // This state began under the bare name, where the broker holds its waiting messages.
            Some(_) => NAME.to_owned(),
            None => format!("{NAME}-{:08x}", rand::random::<u32>()),
        })?;
        let erased_through = state.get(SESSION, ERASED_THROUGH)?.unwrap_or_else(now);
        let mut changes = Changes::default();
        changes.put(SESSION, ERASED_THROUGH, &erased_through);
        let session = Self {
            recent: recent.unwrap_or_default(),
            forwarder: OutboxForwarder::start(site, &state, Arc::clone(&log))?,
            events: connection::open(&broker.with_default_id(own_id), service, filters, &site.status),
            presence_topic: broker.presence_topic(service),
            site: site.clone(),
            state,
            client: None,
            acknowledge,
            acks: Vec::new(),
            changes,
            log,
            erased_through: vec![erased_through; site.homes.all().len()],
            next_erasures: Instant::now(),
        };
        site.status.set_working(true);
        Ok(session)
    }

    /// What was kept for each home, by its index. What was kept for homes that are gone is removed.
    pub fn restore<T: Default + DeserializeOwned>(&mut self) -> Result<Vec<T>, Error> {
        let mut kept: Vec<T> = self.site.homes.all().iter().map(|_| T::default()).collect();
        for (name, bytes) in self.state.entries(HOMES)? {
            match self.site.homes.index(&name) {
                Some(index) => {
                    kept[index] = serde_json::from_slice(&bytes).map_err(|_| self.state.damaged(HOMES))?
                }
                None => self.forget(&name),
            }
        }
        Ok(kept)
    }

    fn forget(&mut self, home: &str) {
        self.changes.remove(HOMES, home);
        self.changes.scrub();
    }

    /// The homes that have been erased since the last call, each with the time. Their state is removed.
    pub fn erased(&mut self) -> Vec<(usize, i64)> {
        if Instant::now() < self.next_erasures {
            return Vec::new();
        }
        self.next_erasures = Instant::now() + ERASURES_INTERVAL;
        let homes = Arc::clone(&self.site.homes);
        let names: Vec<&str> = homes.all().iter().map(|home| home.name.as_str()).collect();
        let times = self.log.erasure_times(&names).into_iter().enumerate();
        let mut erased: Vec<_> = times.filter_map(|(index, time)| Some((index, time?))).collect();
        erased.retain(|&(index, time)| time > self.erased_through[index]);
        erased.sort_by_key(|&(_, time)| time);
        for &(index, time) in &erased {
            self.erased_through[index] = time;
            self.forget(names[index]);
            self.changes.put(SESSION, ERASED_THROUGH, &time);
        }
        erased
    }

    /// Notes the topics that the broker retains for a home.
    pub fn note_retained(&mut self, home: &str, topics: &[String]) {
        self.changes.put(RETAINED, home, &topics);
    }

    /// Has the broker drop what it retains for the homes that are gone. With no connection it does nothing.
    pub fn clear_retained(&mut self, is_gone: impl Fn(&str) -> bool) -> Result<(), Error> {
        for (home, topics) in self.state.entries(RETAINED)? {
            if self.client.is_some() && is_gone(&home) {
                let topics: Vec<String> =
                    serde_json::from_slice(&topics).map_err(|_| self.state.damaged(RETAINED))?;
                topics.iter().for_each(|topic| self.retain(topic, String::new()));
                self.changes.remove(RETAINED, &home);
                self.changes.scrub();
            }
        }
        Ok(())
    }

    /// What has come, or comes within `timeout`, without the messages that were taken before.
    pub fn receive(&mut self, timeout: Duration) -> Result<Vec<Input>, Error> {
        self.forwarder.check()?;
        let first = self.events.recv_timeout(timeout).ok();
        let events: Vec<_> =
            first.into_iter().chain(self.events.try_iter()).take(MESSAGES_PER_TURN).collect();
        Ok(events.into_iter().filter_map(|event| self.take(event)).collect())
    }

    fn take(&mut self, event: ConnectionEvent) -> Option<Input> {
        match event {
            ConnectionEvent::Connected(client) => {
                self.client = Some(client);
                self.retain(&self.presence_topic, "online".to_owned());
                None
            }
            ConnectionEvent::Subscribed => Some(Input::Subscribed),
            ConnectionEvent::Lost => self.client.take().map(|_| Input::Lost),
            ConnectionEvent::Message(message) if self.is_redelivery(&message) => {
                self.site.status.add(Metric::Repeats, 1);
                None
            }
            ConnectionEvent::Message(message) => Some(Input::Message(Received(message))),
        }
    }

    /// Notes the message for acknowledgement. A broker sends one again under the same packet id, and flags it.
    fn is_redelivery(&mut self, message: &Publish) -> bool {
        if message.qos == QoS::AtMostOnce {
            return false;
        }
        let header = Publish { pkid: message.pkid, qos: message.qos, ..Publish::default() };
        self.acks.extend(self.client.clone().map(|client| PendingAck(client, header)));
        let mut fingerprint = [0; 8];
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(&message.pkid.to_le_bytes())
            .update(&message.topic)
            .update(&[0])
            .update(&message.payload);
        hasher.finalize_xof().fill(&mut fingerprint);
        let fingerprint = u64::from_le_bytes(fingerprint);
        if message.dup && self.recent.contains(&fingerprint) {
            return true;
        }
        if self.recent.len() >= usize::from(MAX_UNACKNOWLEDGED) {
            self.recent.pop_front();
        }
        self.recent.push_back(fingerprint);
        false
    }

    /// Keeps a home's state with the next commit.
    pub fn keep(&mut self, home: &str, state: &impl serde::Serialize) {
        self.changes.put(HOMES, home, state);
    }

    /// Ends a turn: stores what was kept together with the events, and sends those on their way.
    pub fn commit(&mut self, events: Vec<SensorEvent>) -> Result<(), Error> {
        let mut batch = self.forwarder.store(events, &mut self.changes);
        // Messages that changed nothing would change nothing again, so they alone need no commit.
        if !self.changes.is_empty() {
            self.changes.put(SESSION, RECENT, &self.recent);
            self.state.commit(std::mem::take(&mut self.changes))?;
        }
        match self.acknowledge {
            Acknowledge::OnceLogged => batch.acks = std::mem::take(&mut self.acks),
            Acknowledge::OnceStored => self.acks.drain(..).for_each(PendingAck::acknowledge),
        }
        self.forwarder.send(batch);
        Ok(())
    }

    /// Publishes a command, which is never retained and soon expires.
    pub fn command(&self, topic: &str, payload: String) {
        let expiring =
            PublishProperties { message_expiry_interval: Some(COMMAND_SECONDS), ..Default::default() };
        self.publish(topic, payload, false, expiring);
    }

    /// Publishes how things stand.
    pub fn retain(&self, topic: &str, payload: String) {
        self.publish(topic, payload, true, PublishProperties::default());
    }

    fn publish(&self, topic: &str, payload: String, retain: bool, properties: PublishProperties) {
        // With no connection it is dropped: the next one starts afresh.
        if let Some(client) = &self.client {
            let _ = client.try_publish_with_properties(topic, QoS::AtLeastOnce, retain, payload, properties);
        }
    }
}
