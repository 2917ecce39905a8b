//! One home's guards, with the messages and records that go in and out of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use adaparl_edge::Personal;
use adaparl_edge::apps::thermostat::State;
use adaparl_edge::guard::{
    Alert, Guard, GuardOutput, GuardState, basis_reading, manual_reading, shown_reading,
};
use adaparl_edge::preferences::{Preference, Preferences};
use adaparl_runtime::GuardInput;
use adaparl_runtime::status::{Component, Metric, Status};
use adaparl_schemas::{Event, Reading, Role, SensorEvent, SmolStr};
use serde::{Deserialize, Serialize};

use super::discovery::{RESUME, SETTINGS, STATUS, SUGGESTION};
use super::summary::{Hidden, Summary};
use crate::config::Home;
use crate::device::{BRIDGE_DEVICES, Keys};
use crate::sense::Message;

/// What a turn comes to. Nothing of it may leave before what has changed is stored.
#[derive(Default)]
pub(super) struct Effects {
    pub events: Vec<SensorEvent>,
    pub commands: Vec<(String, String)>,
    pub retained: Vec<(String, String)>,
}

/// What is stored of a home. Version 1 had the first guard alone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Kept {
    #[serde(flatten)]
    first: Guard,
    /// The guards of further thermostats, by their names.
    others: BTreeMap<SmolStr, Guard>,
    /// The topics of the windows that are open.
    open_windows: Vec<String>,
    preferences: Option<Box<Preferences>>,
    /// The time of the first step that it has seen.
    began: Option<i64>,
}

impl Kept {
    /// See [`Guard::lasting`].
    pub fn lasting(&self) -> Self {
        let others = self.others.iter().map(|(name, guard)| (name.clone(), guard.lasting())).collect();
        Self { first: self.first.lasting(), others, ..self.clone() }
    }

    fn guard(&mut self, home: &Home, index: usize) -> &mut Guard {
        if index == 0 {
            &mut self.first
        } else {
            self.others.entry(home.devices[index].name.clone()).or_default()
        }
    }

    fn guards(&mut self) -> impl Iterator<Item = &mut Guard> {
        std::iter::once(&mut self.first).chain(self.others.values_mut())
    }
}

pub(super) struct GuardedHome {
    pub home: Arc<Home>,
    pub kept: Kept,
    /// As it was stored, once it may have changed.
    before: Option<Box<Kept>>,
    /// Those that zigbee2mqtt gives for the home's devices, where they are not the usual ones.
    keys: Vec<(SmolStr, Keys)>,
    is_asleep: bool,
    summary: Summary,
    is_shown: bool,
    are_settings_shown: bool,
    in_fallback: bool,
}

/// Where the home's Home Assistant says that it has stopped or started, if a thermostat is its entity.
pub(super) fn hub_topic(home: &Home) -> Option<String> {
    let prefix = home.discovery.as_deref().unwrap_or("homeassistant");
    home.devices.first().filter(|device| device.is_entity()).map(|_| format!("{prefix}/status"))
}

pub(super) fn filters(home: &Home) -> Vec<String> {
    let has_valves = home.devices.first().is_some_and(|device| !device.is_entity());
    let bridge =
        home.zigbee2mqtt.iter().filter(|_| has_valves).map(|base| format!("{base}/{BRIDGE_DEVICES}"));
    let reports = home.devices.iter().flat_map(|device| device.filters());
    let windows = home.windows.iter().map(|window| window.topic.clone());
    let own = [RESUME, SUGGESTION, &format!("{SETTINGS}/+")].map(|levels| home.own_topic(levels));
    // A registered home with no entities to change them by takes no settings over MQTT.
    let own = own.into_iter().take(if home.is_registered && home.discovery.is_none() { 1 } else { 3 });
    bridge.chain(reports).chain(windows).chain(hub_topic(home)).chain(own).collect()
}

impl GuardedHome {
    pub fn new(home: Arc<Home>, mut kept: Kept) -> Self {
        kept.guards().for_each(Guard::restarted);
        let (before, keys, summary) = Default::default();
        let mut guarded = Self {
            home: Arc::clone(&home),
            kept,
            before,
            keys,
            is_asleep: false,
            summary,
            is_shown: false,
            are_settings_shown: false,
            in_fallback: false,
        };
        guarded.move_to(home);
        guarded
    }

    /// Goes on under the home's new settings.
    pub fn move_to(&mut self, home: Arc<Home>) {
        let kept = self.edit();
        kept.others.retain(|name, _| home.devices.iter().skip(1).any(|device| device.name == *name));
        (1..home.devices.len()).for_each(|index| _ = kept.guard(&home, index));
        kept.open_windows.retain(|topic| home.windows.iter().any(|window| window.topic == *topic));
        self.home = home;
    }

    pub fn began_after(&self, time: i64) -> bool {
        self.kept.began > Some(time)
    }

    pub fn end(self, status: &Status) {
        status.subtract(Metric::Alerts, usize::from(self.summary.alert.is_some()));
    }

    fn edit(&mut self) -> &mut Kept {
        self.before.get_or_insert_with(|| Box::new(self.kept.clone()));
        &mut self.kept
    }

    fn preferences(&mut self) -> &mut Preferences {
        (self.is_shown, self.are_settings_shown) = (false, false);
        self.edit().preferences.get_or_insert_default()
    }

    /// Takes the settings that the stages have, which may have changed while no guard was listening.
    pub fn settle(&mut self, personal: Personal) {
        if self.kept.preferences.as_ref().map_or(&Personal::default(), |known| &known.personal) != &personal {
            self.preferences().personal = personal;
        }
    }

    fn keys_of(&self, device: &str) -> Keys {
        self.keys.iter().find(|(name, _)| name == device).map_or(Keys::USUAL, |(_, keys)| keys.clone())
    }

    pub fn show_again(&mut self, effects: &mut Effects) {
        (self.is_shown, self.are_settings_shown) = (false, false);
        let devices = self.home.devices.iter().filter(|_| self.home.rules.applies());
        effects.commands.extend(devices.filter_map(|device| device.query(&self.keys_of(&device.name))));
    }

    pub fn take_message(&mut self, message: Message, effects: &mut Effects, now: i64) {
        let (home, Message { topic, payload, retained }) = (Arc::clone(&self.home), message);
        if let Some(levels) = topic.strip_prefix(&home.own_topic("")) {
            return self.take_request(
                levels,
                str::from_utf8(payload).ok().filter(|_| !retained),
                effects,
                now,
            );
        }
        if hub_topic(&home).is_some_and(|own| own == topic) && !retained {
            self.edit().guards().for_each(|guard| guard.hub(payload == b"online", now));
        }
        if topic.ends_with(BRIDGE_DEVICES) {
            let is_needed = |(name, keys): &(SmolStr, Keys)| {
                *keys != Keys::USUAL && home.devices.iter().any(|own| own.name == *name)
            };
            let keys = Vec::from_iter(Keys::listed(payload).into_iter().filter(is_needed));
            if std::mem::replace(&mut self.keys, keys) != self.keys {
                self.show_again(effects);
            }
        }
        for (window, is_open) in
            home.windows.iter().filter_map(|window| Some((window, window.is_open(message)?)))
        {
            let open = &mut self.edit().open_windows;
            open.retain(|topic| *topic != window.topic);
            open.extend(is_open.then(|| window.topic.clone()));
        }
        for (index, device) in home.devices.iter().enumerate() {
            if let Some(reported) = device.status(&self.keys_of(&device.name), message) {
                self.edit().guard(&home, index).reported(&home.rules, reported, now);
            }
        }
    }

    /// Something that the household asks for, on one of our own topics.
    fn take_request(&mut self, levels: &str, text: Option<&str>, effects: &mut Effects, now: i64) {
        let (Some(text), home) = (text, Arc::clone(&self.home)) else { return };
        let named = |name| Preference::ALL.into_iter().find(|preference| preference.name() == name);
        let wish = match (levels, text) {
            (RESUME, _) => return self.edit().guards().for_each(Guard::resume),
            (SUGGESTION, "accept") => {
                self.preferences().suggestion(home.edge()).map(|(own, value)| (own, value.to_string()))
            }
            (SUGGESTION, _) => return self.preferences().dismiss(),
            _ => levels
                .strip_prefix(SETTINGS)
                .and_then(|rest| named(rest.strip_prefix('/')?))
                .map(|own| (own, text.to_owned())),
        };
        let Some((preference, text)) = wish else { return };
        match self.preferences().set(home.edge(), preference, &text) {
            Ok(change) => {
                self.edit().guards().for_each(Guard::hurry);
                effects.events.push(SensorEvent {
                    user: home.name.clone(),
                    time: now,
                    body: Event::Settings(Box::new(change)),
                });
            }
            // The reason would quote when the person sleeps.
            Err(_) => tracing::warn!(home = home.name.as_str(), "refused a value for {}", preference.name()),
        }
    }

    pub fn take_input(&mut self, input: &GuardInput, status: &Status, now: i64) {
        let home = Arc::clone(&self.home);
        match input {
            GuardInput::Sensed(SensorEvent {
                time,
                body: Event::Reading(Reading { sensor, role, value }),
                ..
            }) => {
                let Some(role) = role.or_else(|| home.mapped(sensor)).or_else(|| Role::guess(sensor)) else {
                    return;
                };
                let votes =
                    self.edit().guards().map(|guard| guard.sensed(&home.rules, role, value, *time, now));
                if let Some(is_for_warmer) = votes.fold(None, Option::or) {
                    self.wish(is_for_warmer);
                }
            }
            GuardInput::Sensed(SensorEvent {
                body: body @ (Event::Settings(_) | Event::Enrolment(_)),
                ..
            }) => self.preferences().take(home.edge(), body),
            GuardInput::Sensed(_) => {}
            GuardInput::Decided(decision) => {
                let (kept, state) = (self.edit(), decision.state.as_deref().and_then(State::named));
                kept.began.get_or_insert(decision.time);
                kept.guards()
                    .for_each(|guard| guard.decided(&home.rules, decision.time, decision.action, state));
                let none = Personal::default();
                let own = self.kept.preferences.as_ref().map_or(&none, |preferences| &preferences.personal);
                let learnt = Summary {
                    leakage_bits: decision.mi_bits.map(|bits| ((bits * 1000.0).round() / 1000.0) as f32),
                    hidden: Hidden::under(decision.policy.as_deref(), &home.rules),
                    next: home.edge().next_change(&home.name, own, decision.time),
                    ..self.summary
                };
                self.is_shown &= std::mem::replace(&mut self.summary, learnt) == learnt;
                self.is_asleep = state == Some(State::Sleeping);
            }
            GuardInput::Control(control) => {
                let answers = self
                    .edit()
                    .guards()
                    .map(|guard| guard.control(&home.rules, control.time, control.value, now));
                let is_taken = answers.filter(|is_taken| *is_taken).count() > 0;
                status.add(Metric::Records, usize::from(status.component == Component::Guard));
                status.add(Metric::DroppedControls, usize::from(!is_taken));
            }
        }
    }

    fn wish(&mut self, is_for_warmer: bool) {
        let is_asleep = self.is_asleep;
        self.preferences().wish(is_asleep, is_for_warmer);
    }

    /// Lets time pass. If that or anything since the last call has changed what is kept, it gives that as it was.
    pub fn advance(
        &mut self,
        reachable: bool,
        status: &Status,
        effects: &mut Effects,
        now: i64,
    ) -> Option<Box<Kept>> {
        let (home, is_airing) = (Arc::clone(&self.home), !self.kept.open_windows.is_empty());
        let mut foremost = None::<GuardOutput>;
        for index in 0..home.devices.len().max(1) {
            let guard = self.edit().guard(&home, index);
            guard.window(is_airing, now);
            let (output, is_cooling) = (guard.advance(&home.rules, reachable, now), guard.is_cooling());
            if let (Some(low), Some(device)) = (output.write, home.devices.get(index)) {
                status.add(Metric::DeviceWrites, 1);
                effects.commands.extend(device.commands(
                    &home,
                    &self.keys_of(&device.name),
                    is_cooling,
                    (low, output.write_high),
                ));
            }
            if let Some((_, is_warmer)) = output.turned {
                status.add(Metric::Holds, 1);
                self.wish(is_warmer);
            }
            // The learner knows one room: the first thermostat's.
            let told = [
                output.turned.map(|(celsius, _)| manual_reading(celsius)),
                output.basis.map(basis_reading),
                output.shown.map(shown_reading),
            ];
            effects.events.extend(
                told.into_iter().flatten().filter(|_| index == 0).map(|reading| home.event(now, reading)),
            );
            let first = foremost.get_or_insert(output);
            let alert = first.alert.or(output.alert);
            *first = GuardOutput { alert, ..if first.state == GuardState::Active { output } else { *first } };
        }
        if !self.kept.guards().any(|guard| guard.is_unsure()) {
            self.show(foremost.expect("there is always a first guard"), status, effects);
        }
        self.before.take().filter(|before| **before != self.kept)
    }

    fn show(
        &mut self,
        GuardOutput { state, alert, pause, until, .. }: GuardOutput,
        status: &Status,
        effects: &mut Effects,
    ) {
        self.raise(alert, state == GuardState::Fallback, status);
        let (home, first, none) = (&self.home, &self.kept.first, Preferences::default());
        let summary = Summary {
            set_point: first.proposed(&home.rules),
            state: Some(state),
            alert,
            pause,
            until,
            ..self.summary
        };
        let preferences = self.kept.preferences.as_deref().unwrap_or(&none);
        if std::mem::replace(&mut self.summary, summary) != summary || !self.is_shown {
            effects
                .retained
                .push((home.own_topic(STATUS), summary.json(home, first, preferences).to_string()));
        }
        if !self.are_settings_shown && home.discovery.is_some() {
            effects.retained.push((
                home.own_topic(SETTINGS),
                serde_json::Value::from(preferences.values(home.edge())).to_string(),
            ));
        }
        (self.is_shown, self.are_settings_shown) = (true, true);
    }

    /// Faults are logged. Holds and writes are not, since they tell what people do.
    fn raise(&mut self, alert: Option<Alert>, in_fallback: bool, status: &Status) {
        let home = self.home.name.as_str();
        status.add(Metric::Fallbacks, usize::from(in_fallback && !self.in_fallback));
        self.in_fallback = in_fallback;
        match (self.summary.alert, alert) {
            (before, Some(alert)) if before != Some(alert) => {
                status.add(Metric::Alerts, usize::from(before.is_none()));
                tracing::warn!(home, in_fallback, "{alert}");
            }
            (Some(over), None) => {
                status.subtract(Metric::Alerts, 1);
                tracing::info!(home, "it is no longer so that {over}");
            }
            _ => {}
        }
    }
}
