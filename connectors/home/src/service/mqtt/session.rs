//! A service's turns: take messages, store what came of them, and only then let anything out.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use adaparl_runtime::SensorLog;
use adaparl_runtime::state::{Changes, State};
use adaparl_runtime::status::Metric;
use adaparl_schemas::{SensorEvent, SmolStr};
use rumqttc::v5::Client;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Publish, PublishProperties};

use super::Broker;
use super::broker::{MAX_UNACKNOWLEDGED, NAME};
use super::connection::{self, ConnectionEvent};
use super::forwarder::{OutboxForwarder, PendingAck};
use super::subscriptions::Subscriptions;
use crate::config::{Change, Dialect, Home};
use crate::sense::Message;
use crate::service::shares::Share;
use crate::service::{Error, Site, now};

const HOMES: &str = "homes";
const SESSION: &str = "session";
const RECENT: &str = "recent";
/// In `SESSION`: the time of the last erasure that the state has been through.
const ERASED_THROUGH: &str = "erased_through";
/// Each home's retained topics, which must be cleared when the config no longer tells them.
const RETAINED: &str = "retained";
const ERASURES_INTERVAL: Duration = Duration::from_secs(1);
/// After a reconnection, Mosquitto 2.0 has more messages in flight than it was allowed.
const MAX_RECENT: usize = 8 * MAX_UNACKNOWLEDGED as usize;
const MESSAGES_PER_TURN: usize = 256;
/// While subscriptions are waiting, so long a silence shows that the broker has sent what it had retained.
const DRAINED: Duration = Duration::from_millis(5);
/// How long a session that ends waits for the broker to take its last messages.
const LAST_WORDS: Duration = Duration::from_secs(3);
/// A command that the broker cannot pass on within this many seconds is dropped.
const COMMAND_SECONDS: u32 = 60;

/// When the broker is told that a message has arrived.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Acknowledge {
    OnceLogged,
    OnceStored,
}

/// What differs between `ingest` and `guard`.
pub(crate) struct Service {
    pub name: &'static str,
    pub acknowledge: Acknowledge,
    /// What it subscribes to for a home.
    pub filters: fn(&Home) -> Vec<String>,
    pub max_message_bytes: u32,
}

pub(crate) enum Input {
    /// A new connection stands.
    Subscribed,
    Lost,
    /// A home is new to the session, or has other settings.
    Added(Arc<Home>),
    /// It is no longer the session's. Unless it is gone, another session has it.
    Removed(Arc<Home>, IsGone),
    /// Its person was erased at this time. What was kept of it is removed.
    Erased(Arc<Home>, i64),
    Message(Received),
}

pub(crate) struct IsGone(pub bool);

pub(crate) struct Received(Box<Publish>);

impl Received {
    pub fn message(&self) -> Message<'_> {
        let topic = str::from_utf8(&self.0.topic).unwrap_or_default();
        Message { topic, payload: &self.0.payload, retained: self.0.retain }
    }
}

pub(crate) struct Session<'a> {
    site: Site,
    service: &'static Service,
    pub share: Share<'a>,
    /// A partition's session keeps nothing on this machine, since the next one may be on another.
    state: Option<Arc<State>>,
    forwarder: OutboxForwarder,
    events: Receiver<ConnectionEvent>,
    home_changes: Receiver<Change>,
    client: Option<Client>,
    subscriptions: Subscriptions,
    /// Each message that is yet to be acknowledged holds a copy.
    unacknowledged: Arc<()>,
    is_up: bool,
    is_superseded: bool,
    pub presence_topic: String,
    address: String,
    acks: Vec<PendingAck>,
    /// Fingerprints of the latest messages, among which are all that the broker could send again.
    recent: VecDeque<u64>,
    changes: Changes,
    log: Arc<dyn SensorLog>,
    /// The time after which an erasure is news: for every home, and for those that have had one since.
    erased_through: (i64, HashMap<SmolStr, i64>),
    next_erasures: Instant,
}

impl<'a> Session<'a> {
    pub fn open(
        site: &Site,
        broker: &Broker,
        service: &'static Service,
        share: Share<'a>,
        log: Arc<dyn SensorLog>,
    ) -> Result<Self, Error> {
        let (mut state, mut recent, mut erased_through, mut changes) =
            (None, None, now(), Changes::default());
        let (default_id, name) = match share.shard() {
            Some((shards, partition)) => {
                // With no state, any erasure may be one that the last owner missed.
                erased_through = 0;
                (shards.fleet().to_owned(), format!("{}-{partition}", service.name))
            }
            None => {
                let state = state.insert(Arc::new(State::open(share.folder, service.name)?));
                recent = state.get::<VecDeque<u64>>(SESSION, RECENT)?;
                erased_through = state.get(SESSION, ERASED_THROUGH)?.unwrap_or(erased_through);
                changes.put(SESSION, ERASED_THROUGH, &erased_through);
                // A broker keeps one session for each client id, so two deployments must never share one.
                let own_id = state.get_or_insert("client_id", || match recent {
                    // This state began under the bare name, where the broker holds its waiting messages.
                    Some(_) => NAME.to_owned(),
                    None => format!("{NAME}-{:08x}", rand::random::<u32>()),
                })?;
                (own_id, service.name.to_owned())
            }
        };
        let forwarder = OutboxForwarder::start(site, state.as_ref(), Arc::clone(&log))?;
        site.status.add(Metric::MqttDown, 1);
        let is_in_doubt = share.doubt();
        Ok(Self {
            site: site.clone(),
            service,
            share,
            state,
            forwarder,
            presence_topic: broker.presence_topic(&name),
            events: connection::open(
                broker.options(&default_id, &name, service.max_message_bytes),
                (name, broker.address()),
                is_in_doubt,
            ),
            home_changes: site.watch(),
            client: None,
            subscriptions: Subscriptions::default(),
            unacknowledged: Arc::default(),
            is_up: false,
            is_superseded: false,
            address: broker.address(),
            acks: Vec::new(),
            recent: recent.unwrap_or_default(),
            changes,
            log,
            erased_through: (erased_through, HashMap::new()),
            next_erasures: Instant::now(),
        })
    }

    pub fn goes_on(&self) -> bool {
        self.site.is_running() && !self.is_superseded
    }

    /// Its homes.
    pub fn homes(&self) -> Vec<Arc<Home>> {
        self.site.homes().iter().filter(|home| self.share.holds(home)).cloned().collect()
    }

    pub fn home(&self, name: &str) -> Option<Arc<Home>> {
        self.site.homes().get(name).filter(|home| self.share.holds(home)).cloned()
    }

    /// As [`Homes::route`](crate::Homes::route), for its own homes.
    pub fn route<'t>(&self, topic: &'t str) -> Option<(Arc<Home>, Dialect, &'t str)> {
        let homes = self.site.homes();
        homes
            .route(topic)
            .filter(|(home, ..)| self.share.holds(home))
            .map(|(home, dialect, levels)| (Arc::clone(home), dialect, levels))
    }

    /// What was kept for its homes, as JSON. What was kept for homes that are gone is removed.
    pub fn restore(&mut self) -> Result<HashMap<SmolStr, Vec<u8>>, Error> {
        let (Some(state), mut kept) = (self.state.clone(), HashMap::new()) else { return Ok(HashMap::new()) };
        for (name, bytes) in state.entries(HOMES)? {
            match self.home(&name) {
                Some(_) => drop(kept.insert(name.into(), bytes)),
                None => self.forget(&name),
            }
        }
        Ok(kept)
    }

    fn forget(&mut self, home: &str) {
        self.changes.remove(HOMES, home);
        self.changes.scrub();
    }

    fn take_erasures(&mut self, inputs: &mut Vec<Input>) {
        if Instant::now() < self.next_erasures {
            return;
        }
        let (started, homes) = (Instant::now(), self.homes());
        let times = self.log.erasure_times(&Vec::from_iter(homes.iter().map(|home| home.name.as_str())));
        let mut erased =
            Vec::from_iter(homes.into_iter().zip(times).filter_map(|(home, time)| Some((time?, home))));
        erased.retain(|(time, home)| {
            time > self.erased_through.1.get(&home.name).unwrap_or(&self.erased_through.0)
        });
        erased.sort_by_key(|&(time, _)| time);
        for (time, home) in erased {
            self.erased_through.1.insert(home.name.clone(), time);
            self.forget(&home.name);
            self.changes.put(SESSION, ERASED_THROUGH, &time);
            inputs.push(Input::Erased(home, time));
        }
        self.next_erasures = started + ERASURES_INTERVAL.max(200 * started.elapsed());
    }

    fn take_change(&mut self, Change { old, new }: Change) -> Option<Input> {
        let is_gone = IsGone(new.is_none());
        let [old, new] = [old, new].map(|home| home.filter(|home| self.share.holds(home)));
        let [dropped, wanted] =
            [&old, &new].map(|home| home.as_deref().map(self.service.filters).unwrap_or_default());
        // Another home may listen to the same Home Assistant's status.
        for filter in
            dropped.into_iter().filter(|filter| !wanted.contains(filter) && !filter.ends_with("/status"))
        {
            let _ = self.client.as_ref().is_some_and(|client| client.try_unsubscribe(filter).is_ok());
        }
        self.subscriptions.add(wanted);
        new.map(Input::Added)
            .or_else(|| old.inspect(|home| self.forget(&home.name)).map(|home| Input::Removed(home, is_gone)))
    }

    /// Notes the topics that the broker retains for a home.
    pub fn note_retained(&mut self, home: &str, topics: &[String]) {
        self.changes.put(RETAINED, home, &topics);
    }

    /// Has the broker drop what it retains for the homes that are gone, as far as that was noted.
    pub fn clear_retained(&mut self, is_gone: impl Fn(&str) -> bool) -> Result<(), Error> {
        let Some(state) = self.state.clone().filter(|_| self.client.is_some()) else { return Ok(()) };
        for (home, topics) in state.entries(RETAINED)?.into_iter().filter(|(home, _)| is_gone(home)) {
            let topics: Vec<String> = serde_json::from_slice(&topics).map_err(|_| state.damaged(RETAINED))?;
            topics.iter().for_each(|topic| self.retain(topic, String::new()));
            self.changes.remove(RETAINED, &home);
            self.changes.scrub();
        }
        Ok(())
    }

    /// What has come, or comes within `timeout`, without the messages that were taken before.
    pub fn receive(&mut self, timeout: Duration) -> Result<Vec<Input>, Error> {
        self.forwarder.check()?;
        let is_subscribing = self.client.is_some() && !self.subscriptions.are_done();
        let first = self.events.recv_timeout(if is_subscribing { DRAINED } else { timeout }).ok();
        let events = Vec::from_iter(first.into_iter().chain(self.events.try_iter()).take(MESSAGES_PER_TURN));
        let changes = Vec::from_iter(self.home_changes.try_iter());
        let mut inputs = Vec::from_iter(changes.into_iter().filter_map(|change| self.take_change(change)));
        self.take_erasures(&mut inputs);
        let has_retained =
            events.iter().any(|event| matches!(event, ConnectionEvent::Message(message) if message.retain));
        inputs.extend(events.into_iter().filter_map(|event| self.take(event)));
        // A broker that waits for our acknowledgements may be silent with a full queue.
        let is_held_back = Arc::strong_count(&self.unacknowledged) > usize::from(MAX_UNACKNOWLEDGED);
        if let Some(client) = self.client.as_ref().filter(|_| !has_retained && !is_held_back) {
            self.subscriptions.send_next(client);
        }
        Ok(inputs)
    }

    fn take(&mut self, event: ConnectionEvent) -> Option<Input> {
        match event {
            ConnectionEvent::Connecting => None,
            ConnectionEvent::Connected(client) => {
                // Messages of the last connection hold up nothing on this one.
                (self.subscriptions, self.unacknowledged) = Default::default();
                let filters = self.service.filters;
                self.subscriptions.add(self.homes().iter().flat_map(|home| filters(home)));
                self.subscriptions.send_next(self.client.insert(client));
                self.retain(&self.presence_topic, "online".to_owned());
                self.come_up()
            }
            ConnectionEvent::Subscribed => {
                self.subscriptions.answered();
                self.come_up()
            }
            ConnectionEvent::Lost { is_taken_over } => {
                self.site.status.add(Metric::MqttDown, usize::from(std::mem::take(&mut self.is_up)));
                // Any other loss must not end the session: while Kafka is away, nobody would open it again.
                self.is_superseded |= is_taken_over && self.share.doubt()();
                self.client.take().map(|_| Input::Lost)
            }
            ConnectionEvent::Message(message) if self.is_redelivery(&message) => {
                self.site.status.add(Metric::Repeats, 1);
                None
            }
            ConnectionEvent::Message(message) => Some(Input::Message(Received(message))),
        }
    }

    fn come_up(&mut self) -> Option<Input> {
        if self.is_up || !self.subscriptions.are_done() {
            return None;
        }
        self.is_up = true;
        self.site.status.subtract(Metric::MqttDown, 1);
        let partition = self.share.shard().map(|(_, partition)| partition);
        tracing::info!(
            partition,
            "{} is connected to the MQTT broker at {}",
            self.service.name,
            self.address
        );
        Some(Input::Subscribed)
    }

    /// Notes the message for acknowledgement. A broker sends one again under the same packet id, and flags it.
    fn is_redelivery(&mut self, message: &Publish) -> bool {
        if message.qos == QoS::AtMostOnce {
            return false;
        }
        let header = Publish { pkid: message.pkid, qos: message.qos, ..Publish::default() };
        let pending = |client| PendingAck { client, header, _count: Arc::clone(&self.unacknowledged) };
        self.acks.extend(self.client.clone().map(pending));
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
        if self.recent.len() >= MAX_RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(fingerprint);
        false
    }

    /// Keeps a home's state with the next commit.
    pub fn keep(&mut self, home: &str, state: &impl serde::Serialize) {
        if self.state.is_some() {
            self.changes.put(HOMES, home, state);
        }
    }

    /// Ends a turn: stores what was kept together with the events, and sends those on their way.
    pub fn commit(&mut self, events: Vec<SensorEvent>) -> Result<(), Error> {
        let mut batch = self.forwarder.store(events, &mut self.changes);
        // Messages that changed nothing would change nothing again, so they alone need no commit.
        let mut changes = std::mem::take(&mut self.changes);
        if let Some(state) = self.state.as_ref().filter(|_| !changes.is_empty()) {
            changes.put(SESSION, RECENT, &self.recent);
            state.commit(changes)?;
        }
        match self.service.acknowledge {
            Acknowledge::OnceLogged => batch.acks = std::mem::take(&mut self.acks),
            Acknowledge::OnceStored => self.acks.drain(..).for_each(PendingAck::acknowledge),
        }
        self.forwarder.send(batch);
        Ok(())
    }

    /// Ends the connection once the broker has all that was published. The broker then sends no last will.
    pub fn disconnect(&mut self) {
        self.retain(&self.presence_topic, "offline".to_owned());
        let deadline = Instant::now() + LAST_WORDS;
        if self.client.take().is_some_and(|client| client.try_disconnect().is_ok()) {
            let next = || self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
            std::iter::from_fn(next).find(|event| matches!(event, ConnectionEvent::Lost { .. }));
        }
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

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.site.status.subtract(Metric::MqttDown, usize::from(!self.is_up));
    }
}
