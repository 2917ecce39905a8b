//! Runs every home's [`Guard`](adaparl_edge::guard::Guard)s between the pipeline and the broker.

mod discovery;
mod home;
mod lookups;
mod stored;
mod summary;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use adaparl_edge::Personal;
use adaparl_edge::guard::GuardEvent;
use adaparl_runtime::{GuardFeed, GuardInput, Replica, SensorLog};
use adaparl_schemas::{Event, SensorEvent, SmolStr};

use self::home::{Effects, GuardedHome, ServiceStatus};
use self::lookups::Lookups;
use self::stored::StoredGuards;
use super::mqtt::{Acknowledge, Input, Service, Session};
use super::shares::{Share, supervise};
use super::{Broker, Error, Site, TURN, now};
use crate::config::Home;
use crate::sense::Message;
use adaparl_edge::BadSetting;

/// zigbee2mqtt's list of devices takes some 10 KB for each.
const GUARD: Service = Service {
    name: "guard",
    acknowledge: Acknowledge::OnceStored,
    filters: home::filters,
    max_message_bytes: 16 << 20,
};

/// After connecting, thermostats get this long to tell of changes that we missed.
const LISTEN_FIRST: Duration = Duration::from_secs(1);
/// How often time passes for the homes of which there is no news, and how much longer for each of many.
const SWEEP: Duration = Duration::from_secs(1);
const SWEEP_PER_HOME: Duration = Duration::from_micros(100);
/// How long a replica that stops waits for another to take its homes, before it undoes what it has turned down.
const HAND_OVER: Duration = Duration::from_secs(6);
/// So that a fleet's announcements do not pile up in memory.
const ANNOUNCED_PER_TURN: usize = 50;

/// Guards every home's thermostats until the site is stopped.
pub fn run_guard(
    site: &Site,
    (folder, replica): (&Path, Option<Box<dyn Replica>>),
    log: Arc<dyn SensorLog>,
    mut feed: impl GuardFeed,
) -> Result<(), Error> {
    let no_broker = || BadSetting::new("mqtt.host", "must be set: thermostats are reached over MQTT");
    let broker = site.broker.as_ref().ok_or_else(no_broker)?;
    let work = |own: &Site, share: Share, mail| {
        let mut guards = Guards::open(own, broker, share, Arc::clone(&log))?;
        guards.run(&mail)?;
        // A session also ends when its partition goes to another replica, which carries on.
        if site.is_running() { Ok(()) } else { guards.stop() }
    };
    supervise(site, folder, replica, work, |post| {
        let inputs = feed.poll().map_err(Error::Feed)?;
        let has_more = !inputs.is_empty();
        inputs.into_iter().for_each(|input| post(&SmolStr::new(input.user()), input));
        Ok(has_more)
    })
}

/// The guards of one session's homes. A home that has nothing to show gets them with its first step.
struct Guards<'a> {
    site: &'a Site,
    session: Session<'a>,
    homes: HashMap<SmolStr, Box<GuardedHome>>,
    /// When each was erased. Nothing is kept, shown or written for it until it has a later step.
    erased: HashMap<SmolStr, i64>,
    unannounced: VecDeque<Arc<Home>>,
    touched: BTreeSet<SmolStr>,
    connected: Option<Instant>,
    is_stopping: bool,
    effects: Effects,
    lookups: Lookups,
}

impl<'a> Guards<'a> {
    fn open(
        site: &'a Site,
        broker: &Broker,
        share: Share<'a>,
        log: Arc<dyn SensorLog>,
    ) -> Result<Self, Error> {
        let mut lookups = Lookups::new(Arc::clone(&log));
        let mut session = Session::open(site, broker, &GUARD, share, log)?;
        session.homes().iter().for_each(|home| lookups.want(&home.name));
        let mut stored = session.restore()?;
        if let Some((shards, partition)) = session.share.shard() {
            let mut take = |name: &str, json: Option<&[u8]>| match json {
                Some(json) => drop(stored.insert(name.into(), json.to_vec())),
                None => drop(stored.remove(name)),
            };
            // Holds lie there, so nothing is written until they are known.
            while site.is_running()
                && let Err(cause) = shards.load(partition, &mut take)
            {
                tracing::warn!(partition, "the guard is waiting for what its last owner saved: {cause}");
                std::thread::sleep(SWEEP);
            }
            stored
                .keys()
                .filter(|name| site.homes().get(name).is_none())
                .for_each(|name| shards.save(name, None));
        }
        let guarded = |(name, json): (SmolStr, Vec<u8>)| {
            let home = session.home(&name)?;
            let stored = StoredGuards::restore(&home, &json, now());
            Some((name, Box::new(GuardedHome::new(home, stored))))
        };
        let (homes, (erased, unannounced, touched, effects)) =
            (stored.into_iter().filter_map(guarded).collect(), Default::default());
        Ok(Self {
            site,
            session,
            homes,
            erased,
            unannounced,
            touched,
            connected: None,
            is_stopping: false,
            effects,
            lookups,
        })
    }

    fn run(&mut self, mail: &Receiver<GuardInput>) -> Result<(), Error> {
        let (mut swept, mut announced) = (Instant::now(), Instant::now() - TURN);
        while self.session.goes_on() {
            for input in self.session.receive(TURN / 2)? {
                self.take(input)?;
            }
            mail.try_iter().for_each(|input| self.take_input(input));
            for (name, personal) in self.lookups.poll() {
                if personal != Personal::default() || self.homes.contains_key(&name) {
                    self.guarded(&name)
                        .into_iter()
                        .zip([personal])
                        .for_each(|((guarded, _), personal)| guarded.settle(personal));
                }
            }
            if self.connected.is_some() && !self.unannounced.is_empty() && announced.elapsed() >= TURN {
                announced = Instant::now();
                let next =
                    Vec::from_iter(self.unannounced.drain(..ANNOUNCED_PER_TURN.min(self.unannounced.len())));
                next.iter().for_each(|home| self.announce(&home.name));
            }
            let is_sweeping = swept.elapsed() >= SWEEP + SWEEP_PER_HOME * self.homes.len() as u32;
            if is_sweeping {
                swept = Instant::now();
            }
            self.advance(is_sweeping)?;
        }
        Ok(())
    }

    /// Undoes window pauses and set-backs, which nobody would end, unless another replica takes the homes.
    fn stop(&mut self) -> Result<(), Error> {
        if !self.homes.values().any(|guarded| guarded.is_turned_down()) {
            return Ok(());
        }
        let (started, may_hand_over) = (Instant::now(), self.session.share.shard().is_some());
        while may_hand_over && self.connected.is_some() && started.elapsed() < HAND_OVER {
            self.session.receive(TURN)?.into_iter().try_for_each(|input| self.take(input))?;
        }
        if self.connected.is_some() {
            self.is_stopping = true;
            self.advance(true)?;
            self.session.disconnect();
        }
        Ok(())
    }

    fn guarded(&mut self, name: &str) -> Option<(&mut GuardedHome, &mut Effects)> {
        let home =
            self.session.home(name).filter(|home| !self.erased.contains_key(name) && !home.is_custom())?;
        self.touched.insert(home.name.clone());
        let guarded = self
            .homes
            .entry(home.name.clone())
            .or_insert_with(|| Box::new(GuardedHome::new(home, StoredGuards::default())));
        Some((guarded, &mut self.effects))
    }

    fn take(&mut self, input: Input) -> Result<(), Error> {
        let site = self.site;
        match input {
            Input::Subscribed => {
                self.connected = Some(Instant::now());
                self.unannounced.clear();
                self.session.homes().into_iter().for_each(|home| self.queue(home));
                self.session.clear_retained(|name| {
                    self.erased.contains_key(name) || site.homes().get(name).is_none()
                })?;
            }
            Input::Lost => {
                self.connected = None;
                self.homes.values_mut().for_each(|guarded| _ = guarded.tell(GuardEvent::Disconnected, now()));
            }
            Input::Added(home) => {
                self.homes
                    .get_mut(&home.name)
                    .into_iter()
                    .for_each(|guarded| guarded.move_to(Arc::clone(&home), &mut self.effects, now()));
                self.lookups.want(&home.name);
                self.queue(home);
            }
            Input::Removed(home, is_gone) => self.withdraw(&home, is_gone.0)?,
            // The erasure of an earlier life must not take the present one's hold.
            Input::Erased(home, time)
                if self.homes.get(&home.name).is_some_and(|guarded| guarded.began_after(time)) => {}
            Input::Erased(home, time) => {
                self.erased.insert(home.name.clone(), time);
                self.withdraw(&home, true)?;
            }
            Input::Message(received) => self.take_message(received.message()),
        }
        Ok(())
    }

    fn queue(&mut self, home: Arc<Home>) {
        if !home.is_registered
            || home.discovery.is_some()
            || !home.devices.is_empty()
            || self.homes.contains_key(&home.name)
        {
            self.unannounced.push_back(home);
        }
    }

    /// Forgets a home and, if nobody else guards it, has the broker forget it too.
    fn withdraw(&mut self, home: &Home, is_gone: bool) -> Result<(), Error> {
        if let Some(mut guarded) = self.homes.remove(&home.name) {
            if is_gone {
                guarded.let_go(None, &mut self.effects, now());
            }
            guarded.end(&self.site.status);
        }
        if let Some((shards, _)) = self.session.share.shard() {
            shards.save(&home.name, None);
            discovery::retained_topics(home)
                .iter()
                .filter(|_| is_gone)
                .for_each(|topic| self.session.retain(topic, String::new()));
        }
        self.session.clear_retained(|name| is_gone && name == home.name)
    }

    fn take_message(&mut self, message: Message) {
        let names = match self.session.route(message.topic) {
            Some((home, ..)) => vec![home.name.clone()],
            None => {
                let hears = |guarded: &&GuardedHome| {
                    home::hub_topic(&guarded.home).is_some_and(|topic| topic == message.topic)
                };
                self.homes
                    .values()
                    .map(|guarded| &**guarded)
                    .filter(hears)
                    .map(|guarded| guarded.home.name.clone())
                    .collect()
            }
        };
        for name in names {
            self.guarded(&name)
                .into_iter()
                .for_each(|(guarded, effects)| guarded.take_message(message, effects, now()));
        }
    }

    fn take_input(&mut self, input: GuardInput) {
        let (name, status) = (SmolStr::new(input.user()), &self.site.status);
        if matches!(&input, GuardInput::Decided(step) if self.erased.get(&name).is_some_and(|&time| time < step.time))
        {
            self.erased.remove(&name);
            self.announce(&name);
        }
        match (&input, self.session.home(&name).filter(|home| home.is_custom())) {
            (GuardInput::Sensed(event), _) => self.note_change(event),
            // A custom application's limits are its own to keep, so its controls are only passed on.
            (GuardInput::Control(control), Some(home)) => {
                let name = home.edge().shape().action_name(control.value);
                let action = serde_json::json!({ "step": control.step, "time": control.time, "action": control.value, "name": name });
                self.effects.commands.push((home.own_topic("action"), action.to_string()));
            }
            _ => {}
        }
        self.guarded(&name).into_iter().for_each(|(guarded, _)| guarded.take_input(&input, status, now()));
    }

    fn note_change(&mut self, event: &SensorEvent) {
        if matches!(event.body, Event::Settings(_) | Event::Enrolment(_)) {
            self.lookups.note_change(&event.user);
        }
    }

    /// Says again all that a broker may have lost, and asks for what we may have missed.
    fn announce(&mut self, name: &str) {
        let Some((guarded, effects)) = self.guarded(name) else { return };
        guarded.show_again(effects);
        let home = Arc::clone(&guarded.home);
        for (topic, payload) in discovery::announcements(&home, &self.session.presence_topic) {
            self.session.retain(&topic, payload);
        }
        self.session.note_retained(name, &discovery::retained_topics(&home));
    }

    fn advance(&mut self, is_sweeping: bool) -> Result<(), Error> {
        let is_reachable =
            self.connected.is_some_and(|since| self.is_stopping || since.elapsed() >= LISTEN_FIRST);
        let (touched, is_stopping) = (std::mem::take(&mut self.touched), self.is_stopping);
        let mut advance = |guarded: &mut GuardedHome| {
            let service = ServiceStatus {
                is_reachable,
                lacks_settings: self.lookups.is_pending(&guarded.home.name),
                is_stopping,
            };
            let Some(before) = guarded.advance(service, &self.site.status, &mut self.effects, now()) else {
                return;
            };
            self.session.keep(&guarded.home.name, &guarded.stored);
            if let Some((shards, _)) = self.session.share.shard() {
                let lasting = guarded.stored.lasting();
                if lasting != before.lasting() {
                    shards.save(&guarded.home.name, serde_json::to_vec(&lasting).ok().as_deref());
                }
            }
        };
        match is_sweeping {
            true => self.homes.values_mut().for_each(|guarded| advance(guarded)),
            false => touched
                .iter()
                .for_each(|name| self.homes.get_mut(name).into_iter().for_each(|guarded| advance(guarded))),
        }
        let Effects { events, commands, retained } = std::mem::take(&mut self.effects);
        events.iter().for_each(|event| self.note_change(event));
        self.session.commit(events)?;
        commands.into_iter().for_each(|(topic, payload)| self.session.command(&topic, payload));
        retained.into_iter().for_each(|(topic, payload)| self.session.retain(&topic, payload));
        Ok(())
    }
}

impl Drop for Guards<'_> {
    fn drop(&mut self) {
        self.homes.drain().for_each(|(_, guarded)| guarded.end(&self.site.status));
    }
}
