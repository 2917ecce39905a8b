//! One home's guards, with the messages and records that go in and out of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use adaparl_edge::apps::thermostat::{HolidayConfig, Season, State};
use adaparl_edge::guard::{
    Alert, GuardEvent, GuardOutput, GuardState, Plan, Programmes, Situation, basis_reading, manual_reading,
    shown_event,
};
use adaparl_edge::preferences::{Preference, Preferences};
use adaparl_edge::{BadSetting, Personal, PolicyName};
use adaparl_runtime::GuardInput;
use adaparl_runtime::status::{Component, Metric, Status};
use adaparl_schemas::{Decision, Event, Reading, Role, SensorEvent, Settings, SmolStr, Value};

use super::discovery::{HOLIDAY, RESUME, SETTINGS, STATUS, SUGGESTION};
use super::stored::{Contact, StoredGuards};
use super::summary::{Refused, Summary};
use crate::config::{Device, Dialect, Home};
use crate::device::{BRIDGE_DEVICES, Keys};
use crate::sense::{Message, read_holiday};

/// How long a first control waits for the home's settings, which say what season it is for.
const SETTINGS_PATIENCE: i64 = 60_000;
/// The most trackers of one home that are remembered.
const MAX_TRACKERS: usize = 64;

/// What one pass of the loop has to send. None of it is sent before the changed state is stored.
#[derive(Default)]
pub(super) struct Effects {
    pub events: Vec<SensorEvent>,
    pub commands: Vec<(String, String)>,
    pub retained: Vec<(String, String)>,
}

/// The state of the service that runs a home's guards.
#[derive(Clone, Copy)]
pub(super) struct ServiceStatus {
    pub is_reachable: bool,
    /// Whether the home's settings have been asked for, and have not come yet.
    pub lacks_settings: bool,
    pub is_stopping: bool,
}

pub(super) struct GuardedHome {
    pub home: Arc<Home>,
    pub stored: StoredGuards,
    /// As it was stored, once it may have changed.
    before: Option<Box<StoredGuards>>,
    /// Made from the settings when it is next needed.
    programmes: Option<Programmes>,
    first_control: Option<i64>,
    is_asleep: bool,
    summary: Summary,
    is_shown: bool,
    are_settings_shown: bool,
}

/// Where the home's Home Assistant says that it has stopped or started, if a thermostat or a window is its entity.
pub(super) fn hub_topic(home: &Home) -> Option<String> {
    let prefix = home.discovery.as_deref().unwrap_or("homeassistant");
    let has_entities = home.devices.iter().any(|device| device.is_entity())
        || home.windows.iter().any(|window| window.dialect == Dialect::Statestream);
    has_entities.then(|| format!("{prefix}/status"))
}

pub(super) fn filters(home: &Home) -> Vec<String> {
    if home.is_custom() {
        return Vec::new();
    }
    let has_valves = home.devices.first().is_some_and(|device| !device.is_entity());
    let bridge =
        home.zigbee2mqtt.iter().filter(|_| has_valves).map(|base| format!("{base}/{BRIDGE_DEVICES}"));
    let reports = home.devices.iter().flat_map(|device| device.filters());
    let windows = home.windows.iter().map(|window| window.topic.clone());
    // A registered home with no entities to change them by takes no settings over MQTT.
    let settings = [SUGGESTION.to_owned(), format!("{SETTINGS}/+")];
    let settings = settings.into_iter().filter(|_| !home.is_registered || home.discovery.is_some());
    let own = [RESUME, HOLIDAY]
        .map(str::to_owned)
        .into_iter()
        .chain(settings)
        .map(|levels| home.own_topic(&levels));
    bridge.chain(reports).chain(windows).chain(hub_topic(home)).chain(own).collect()
}

fn programmes(home: &Home, preferences: Option<&Preferences>) -> Programmes {
    let personal = preferences.map(|own| &own.personal).filter(|own| **own != Personal::default());
    let own_zone = personal.and_then(|own| adaparl_edge::time_zone(&own.time_zone()?).ok());
    let zone = own_zone.unwrap_or_else(|| home.zone.clone());
    let own =
        personal.and_then(|own| Programmes::new(&home.edge().resolve(None, own).config, zone.clone()).ok());
    own.unwrap_or_else(|| {
        Programmes::new(home.edge().config(), zone).expect("the stages run with the fleet's")
    })
}

impl GuardedHome {
    pub fn new(home: Arc<Home>, mut stored: StoredGuards) -> Self {
        stored.fit(&home);
        let (before, programmes, first_control, summary) = Default::default();
        let (is_asleep, is_shown, are_settings_shown) = (false, false, false);
        Self {
            home,
            stored,
            before,
            programmes,
            first_control,
            is_asleep,
            summary,
            is_shown,
            are_settings_shown,
        }
    }

    /// Puts the heat back at each thermostat that is turned down and that `next` will not write to, since nobody else would.
    pub fn let_go(&mut self, next: Option<&Home>, effects: &mut Effects, now: i64) {
        let (home, plan) = (Arc::clone(&self.home), Plan { holiday: None, ..self.programmes().plan(now) });
        let situation = Situation {
            plan,
            is_reachable: true,
            is_window_open: false,
            is_someone_home: false,
            is_stopping: true,
        };
        for (index, device) in home.devices.iter().enumerate() {
            let is_same = |other: &Device| other.name == device.name && other.filters() == device.filters();
            if next.is_some_and(|next| next.rules.applies() && next.devices.iter().any(is_same)) {
                continue;
            }
            let mut guard = self.stored.guard(&home, index).clone();
            if let Some(set_points) = guard.advance(&home.rules, &situation, now).write {
                let (keys, is_cooling) =
                    (self.stored.keys_of(&device.name), guard.season() == Season::Cooling);
                effects.commands.extend(device.commands(&home, &keys, is_cooling, set_points));
            }
        }
    }

    /// Goes on under the home's new settings.
    pub fn move_to(&mut self, home: Arc<Home>, effects: &mut Effects, now: i64) {
        self.let_go(Some(&home), effects, now);
        let before = Arc::clone(&self.home);
        self.edit().reorder(&before, &home);
        self.edit().fit(&home);
        (self.home, self.programmes) = (home, None);
    }

    pub fn began_after(&self, time: i64) -> bool {
        self.stored.began > Some(time)
    }

    /// Whether a clean stop has something to undo.
    pub fn is_turned_down(&self) -> bool {
        self.stored.guards().any(|guard| guard.state().is_undone_by_a_stop())
    }

    pub fn end(self, status: &Status) {
        status.subtract(Metric::Alerts, usize::from(self.summary.alert.is_some()));
    }

    fn edit(&mut self) -> &mut StoredGuards {
        self.before.get_or_insert_with(|| Box::new(self.stored.clone()));
        &mut self.stored
    }

    pub fn tell(&mut self, event: GuardEvent, now: i64) -> bool {
        let home = Arc::clone(&self.home);
        self.edit().tell(&home, event, now)
    }

    fn preferences(&mut self) -> &mut Preferences {
        (self.is_shown, self.are_settings_shown, self.programmes) = (false, false, None);
        self.edit().preferences.get_or_insert_default()
    }

    fn programmes(&mut self) -> &Programmes {
        self.programmes.get_or_insert_with(|| programmes(&self.home, self.stored.preferences.as_deref()))
    }

    /// Takes the settings that the stages have, which may have changed while no guard was listening.
    pub fn settle(&mut self, personal: Personal) {
        if self.stored.preferences.as_ref().map_or(&Personal::default(), |known| &known.personal) != &personal
        {
            self.preferences().personal = personal;
        }
    }

    pub fn show_again(&mut self, effects: &mut Effects) {
        (self.is_shown, self.are_settings_shown) = (false, false);
        let devices = self.home.devices.iter().filter(|_| self.home.rules.applies());
        effects
            .commands
            .extend(devices.filter_map(|device| device.query(&self.stored.keys_of(&device.name))));
    }

    pub fn take_message(&mut self, message: Message, effects: &mut Effects, now: i64) {
        let (home, Message { topic, payload, retained }) = (Arc::clone(&self.home), message);
        if let Some(levels) = topic.strip_prefix(&home.own_topic("")) {
            let Some(text) = str::from_utf8(payload).ok().filter(|_| !retained) else { return };
            return self.take_request(levels, text, effects, now);
        }
        if hub_topic(&home).is_some_and(|own| own == topic) && !retained {
            self.take_restart(payload == b"online", now);
        }
        if topic.ends_with(BRIDGE_DEVICES) {
            let is_needed = |(name, keys): &(SmolStr, Keys)| {
                *keys != Keys::USUAL && home.devices.iter().any(|own| own.name == *name)
            };
            let keys = BTreeMap::from_iter(Keys::listed(payload).into_iter().filter(is_needed));
            if keys != self.stored.keys {
                self.edit().keys = keys;
                self.show_again(effects);
            }
        }
        for window in &home.windows {
            let is_doubted = retained && self.stored.windows.get(&window.topic) == Some(&Contact::Doubted);
            match window.is_open(message) {
                Some(true) if !is_doubted => {
                    _ = self.edit().windows.insert(window.topic.clone(), Contact::Open)
                }
                Some(false) => _ = self.edit().windows.remove(&window.topic),
                _ => {}
            }
        }
        for (index, device) in home.devices.iter().enumerate() {
            if let Some(reported) = device.status(&self.stored.keys_of(&device.name), message) {
                self.edit().guard(&home, index).take(&home.rules, GuardEvent::Reported(reported), now);
            }
        }
    }

    /// Home Assistant has stopped, or has started.
    fn take_restart(&mut self, is_online: bool, now: i64) {
        let home = Arc::clone(&self.home);
        if home.devices.iter().any(|device| device.is_entity()) {
            self.tell(GuardEvent::Hub { is_online }, now);
        }
        for window in home.windows.iter().filter(|window| window.dialect == Dialect::Statestream) {
            self.edit().windows.entry(window.topic.clone()).and_modify(|contact| *contact = Contact::Doubted);
        }
    }

    /// Something that the household asks for, on one of our own topics.
    fn take_request(&mut self, levels: &str, text: &str, effects: &mut Effects, now: i64) {
        let home = Arc::clone(&self.home);
        let setting = levels.strip_prefix(SETTINGS).and_then(|rest| rest.strip_prefix('/'));
        let change = match (levels, Preference::ALL.into_iter().find(|own| Some(own.name()) == setting)) {
            (RESUME, _) => {
                self.tell(GuardEvent::Resume, now);
                let is_on_holiday = self.programmes().plan(now).holiday.is_some();
                is_on_holiday.then(|| self.take_holiday(HolidayConfig::OFF, now))
            }
            (HOLIDAY, _) => Some(self.take_holiday(text, now)),
            (SUGGESTION, _) if text == "accept" => {
                let suggested = self.preferences().suggestion(home.edge());
                suggested.map(|(preference, value)| self.set(preference, &value.to_string()))
            }
            (SUGGESTION, _) => return self.preferences().dismiss(),
            (_, preference) => preference.map(|preference| self.set(preference, text)),
        };
        let refusal = if levels == HOLIDAY { Refused::Holiday } else { Refused::Setting };
        self.summary.refused = matches!(change, Some(Err(_))).then_some((refusal, now));
        self.is_shown = false;
        match change {
            Some(Ok(change)) => {
                self.tell(GuardEvent::SettingsChanged, now);
                let body = Event::Settings(Box::new(change));
                effects.events.push(SensorEvent { user: home.name.clone(), time: now, body });
            }
            Some(Err(cause)) => tracing::warn!(home = home.name.as_str(), "{cause}"),
            None => {}
        }
    }

    fn set(&mut self, preference: Preference, text: &str) -> Result<Settings, String> {
        let home = Arc::clone(&self.home);
        // The reason would quote when the person sleeps.
        self.preferences()
            .set(home.edge(), preference, text)
            .map_err(|_| format!("refused a value for {}", preference.name()))
    }

    fn take_holiday(&mut self, text: &str, now: i64) -> Result<Settings, String> {
        let home = Arc::clone(&self.home);
        let keys = read_holiday(text.as_bytes(), &home, self.programmes().zone(), now)
            .map_err(|bad| bad.to_string())?;
        self.preferences().change(home.edge(), &keys).map_err(|bad: BadSetting| bad.to_string())
    }

    pub fn take_input(&mut self, input: &GuardInput, status: &Status, now: i64) {
        let home = Arc::clone(&self.home);
        match input {
            GuardInput::Sensed(SensorEvent { time, body: Event::Reading(reading), .. }) => {
                self.take_reading(reading, *time, now)
            }
            GuardInput::Sensed(SensorEvent {
                body: body @ (Event::Settings(_) | Event::Enrolment(_)),
                ..
            }) => self.preferences().take(home.edge(), body),
            GuardInput::Sensed(_) => {}
            GuardInput::Decided(decision) => self.take_decision(decision, now),
            GuardInput::Control(control) => {
                self.first_control.get_or_insert(now);
                let is_taken =
                    self.tell(GuardEvent::Control { due: control.time, value: control.value }, now);
                status.add(Metric::Records, usize::from(status.component == Component::Guard));
                status.add(Metric::DroppedControls, usize::from(!is_taken));
            }
        }
    }

    fn take_reading(&mut self, Reading { sensor, role, value }: &Reading, time: i64, now: i64) {
        let role = role.or_else(|| self.home.mapped(sensor)).or_else(|| Role::guess(sensor));
        match (role, value) {
            (Some(Role::Temperature), &Value::Number(celsius)) => {
                _ = self.tell(GuardEvent::Room(celsius), now)
            }
            (Some(Role::Vote), &Value::Number(vote)) if vote != 0.0 && vote.abs() <= 1.0 => {
                let is_for_warmer = vote < 0.0;
                let is_new = self.tell(GuardEvent::Vote { is_for_warmer, time }, now);
                is_new.then(|| self.wish(self.stored.first.season(), is_for_warmer, now));
            }
            (Some(Role::Presence), Value::Switch(true) | Value::Number(1.0)) => {
                let has_room =
                    self.home.rules.follows_the_person() && self.stored.at_home.len() < MAX_TRACKERS;
                self.edit().at_home.extend(has_room.then(|| sensor.clone()));
            }
            (Some(Role::Presence), _) => _ = self.edit().at_home.remove(sensor),
            _ => {}
        }
    }

    fn take_decision(&mut self, decision: &Decision, now: i64) {
        let state = decision.state.as_deref().and_then(State::named);
        self.edit().began.get_or_insert(decision.time);
        self.tell(GuardEvent::Decided { due: decision.time, action: decision.action, state }, now);
        let (policy, season) =
            (decision.policy.as_deref().and_then(PolicyName::named), self.stored.first.season());
        let next = self.programmes().next_change(season, decision.time);
        let learnt = Summary {
            leakage_bits: decision.mi_bits.map(|bits| ((bits * 1000.0).round() / 1000.0) as f32),
            policy,
            next: next.filter(|_| policy == Some(PolicyName::Schedule)),
            ..self.summary
        };
        self.is_shown &= std::mem::replace(&mut self.summary, learnt) == learnt;
        self.is_asleep = state == Some(State::Sleeping);
    }

    /// Notes a vote or a turn at a device that works for `season`. Suggestions are for the home's own season.
    fn wish(&mut self, season: Season, is_for_warmer: bool, now: i64) {
        let is_asleep = self.is_asleep;
        if self.programmes().plan(now).season == season {
            self.preferences().wish(is_asleep, is_for_warmer);
        }
    }

    /// Lets time pass. If that or anything since the last call has changed what is kept, it gives that as it was.
    pub fn advance(
        &mut self,
        service: ServiceStatus,
        status: &Status,
        effects: &mut Effects,
        now: i64,
    ) -> Option<Box<StoredGuards>> {
        let (home, plan) = (Arc::clone(&self.home), self.programmes().plan(now));
        let is_waiting =
            service.lacks_settings && self.first_control.is_some_and(|time| now - time < SETTINGS_PATIENCE);
        let mut outputs = Vec::new();
        for index in 0..home.devices.len().max(1) {
            let situation = Situation {
                plan,
                is_reachable: service.is_reachable && (service.is_stopping || !is_waiting),
                is_window_open: self.stored.is_window_open(&home, index),
                is_someone_home: !self.stored.at_home.is_empty(),
                is_stopping: service.is_stopping,
            };
            let guard = self.edit().guard(&home, index);
            let (output, season) = (guard.advance(&home.rules, &situation, now), guard.season());
            if let (Some(set_points), Some(device)) = (output.write, home.devices.get(index)) {
                status.add(Metric::DeviceWrites, 1);
                let keys = self.stored.keys_of(&device.name);
                effects.commands.extend(device.commands(&home, &keys, season == Season::Cooling, set_points));
            }
            if let Some((_, is_warmer)) = output.turned {
                status.add(Metric::Holds, 1);
                self.wish(season, is_warmer, now);
            }
            outputs.push(output);
        }

        // The learner knows one room: the first thermostat's.
        let GuardOutput { turned, basis, shown, .. } = outputs[0];
        let readings =
            turned.map(|(celsius, _)| manual_reading(celsius)).into_iter().chain(basis.map(basis_reading));
        let told = readings.map(Event::Reading).chain(shown.map(shown_event));
        effects.events.extend(told.map(|body| SensorEvent { user: home.name.clone(), time: now, body }));
        if !self.stored.guards().any(|guard| guard.is_unsure()) {
            let shows_an_absence = self.stored.guards().any(|guard| guard.shows_an_absence());
            self.show(self.summary.with(&outputs, &plan, shows_an_absence, now), status, effects);
        }
        self.before.take().filter(|before| **before != self.stored)
    }

    fn show(&mut self, summary: Summary, status: &Status, effects: &mut Effects) {
        self.raise(&summary, status);
        let zone = self.programmes().zone().clone();
        let (home, none) = (&self.home, Preferences::default());
        let preferences = self.stored.preferences.as_deref().unwrap_or(&none);
        if std::mem::replace(&mut self.summary, summary) != summary || !self.is_shown {
            let json = summary.json(home, &zone, self.stored.first.season(), preferences);
            effects.retained.push((home.own_topic(STATUS), json.to_string()));
        }
        if !self.are_settings_shown && home.discovery.is_some() {
            let values = serde_json::Value::from(preferences.values(home.edge()));
            effects.retained.push((home.own_topic(SETTINGS), values.to_string()));
        }
        (self.is_shown, self.are_settings_shown) = (true, true);
    }

    /// Faults are logged. Holds and writes are not, since they tell what people do.
    fn raise(&self, next: &Summary, status: &Status) {
        let (home, falls_back) =
            (self.home.name.as_str(), |summary: &Summary| summary.valve.state == GuardState::Fallback);
        let in_fallback = falls_back(next);
        status.add(Metric::Fallbacks, usize::from(in_fallback && !falls_back(&self.summary)));
        let words = |alert: Alert| match alert.is_private() {
            true => "the home's status asks its household to look into something".to_owned(),
            false => alert.to_string(),
        };
        match (self.summary.alert, next.alert) {
            (before, Some(alert)) if before != Some(alert) => {
                status.add(Metric::Alerts, usize::from(before.is_none()));
                tracing::warn!(home, in_fallback, "{}", words(alert));
            }
            (Some(over), None) => {
                status.subtract(Metric::Alerts, 1);
                tracing::info!(home, "this alert has ended: {}", words(over));
            }
            _ => {}
        }
    }
}
