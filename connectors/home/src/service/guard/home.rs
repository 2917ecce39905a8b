//! One home's guard, with the messages and records that go in and out of it.

use adaparl_edge::apps::thermostat::State;
use adaparl_edge::guard::{Alert, Guard, GuardOutput, GuardState, basis_reading, manual_reading};
use adaparl_runtime::GuardInput;
use adaparl_runtime::status::{Component, Metric, Status};
use adaparl_schemas::{Event, Reading, Role, SensorEvent};

use super::discovery::{RESUME, STATUS, Summary};
use crate::config::Home;
use crate::sense::Message;

/// What a turn comes to. Nothing of it may leave before `changed` is stored.
#[derive(Default)]
pub(super) struct Effects<'a> {
    pub changed: Vec<(&'a str, Guard)>,
    pub events: Vec<SensorEvent>,
    pub commands: Vec<(&'a str, String)>,
    pub summaries: Vec<(String, String)>,
}

pub(super) struct GuardedHome<'a> {
    pub home: &'a Home,
    guard: Guard,
    stored: Guard,
    leakage_bits: Option<f64>,
    alert: Option<Alert>,
    in_fallback: bool,
    shown: Option<Summary>,
    /// When its person was erased. Nothing is kept, shown or written until they have a new step.
    erased: Option<i64>,
}

impl<'a> GuardedHome<'a> {
    pub fn new(home: &'a Home, mut guard: Guard) -> Self {
        guard.restarted();
        Self {
            home,
            stored: guard.clone(),
            guard,
            leakage_bits: None,
            alert: None,
            in_fallback: false,
            shown: None,
            erased: None,
        }
    }

    pub fn erase(&mut self, time: i64, status: &Status) {
        status.subtract(Metric::Alerts, usize::from(self.alert.is_some()));
        *self = Self { erased: Some(time), ..Self::new(self.home, Guard::default()) };
    }

    pub fn is_erased(&self) -> bool {
        self.erased.is_some()
    }

    /// Ends an erased home's silence if this is a later step of it, and says whether it did.
    pub fn starts_anew(&mut self, input: &GuardInput) -> bool {
        let GuardInput::Decided(decision) = input else { return false };
        self.erased.take_if(|time| *time < decision.time).is_some()
    }

    pub fn forget_shown(&mut self) {
        self.shown = None;
    }

    pub fn take_message(&mut self, message: Message, status: &Status, effects: &mut Effects, now: i64) {
        if self.is_erased() {
            return;
        }
        let Home { own_topic, device, rules, .. } = self.home;
        if message.topic == format!("{own_topic}/{RESUME}") && !message.retained {
            self.guard.resume();
        }
        let reported = device.as_ref().and_then(|device| device.status(message));
        if let Some(celsius) = reported.and_then(|reported| self.guard.reported(rules, reported, now)) {
            status.add(Metric::Holds, 1);
            effects.events.push(self.home.event(now, manual_reading(celsius)));
        }
    }

    pub fn take_input(&mut self, input: GuardInput, status: &Status, now: i64) {
        if self.is_erased() {
            return;
        }
        let rules = &self.home.rules;
        match input {
            GuardInput::Sensed(SensorEvent {
                time,
                body: Event::Reading(Reading { sensor, role, value }),
                ..
            }) => {
                let role = role.or_else(|| self.home.mapped(&sensor)).or_else(|| Role::guess(&sensor));
                if let Some(role) = role {
                    self.guard.sensed(rules, role, &value, time, now);
                }
            }
            GuardInput::Sensed(_) => {}
            GuardInput::Decided(decision) => {
                self.guard.decided(rules, decision.time, decision.action, State::named(&decision.state));
                self.leakage_bits = decision.mi_bits.map(|bits| (bits * 1000.0).round() / 1000.0);
            }
            GuardInput::Control(control) => {
                let taken = self.guard.control(rules, control.time, control.value, now);
                status.add(Metric::Records, usize::from(status.component == Component::Guard));
                status.add(Metric::DroppedControls, usize::from(!taken));
            }
        }
    }

    pub fn advance(&mut self, reachable: bool, status: &Status, effects: &mut Effects<'a>, now: i64) {
        if self.is_erased() {
            return;
        }
        let Home { name, own_topic, device, rules, .. } = self.home;
        let GuardOutput { write, basis, state, alert } = self.guard.advance(rules, reachable, now);
        if let (Some(set_point), Some(device)) = (write, device) {
            status.add(Metric::DeviceWrites, 1);
            effects.commands.push(device.command(set_point));
        }
        effects.events.extend(basis.map(|basis| self.home.event(now, basis_reading(basis))));
        if self.guard != self.stored {
            self.stored = self.guard.clone();
            effects.changed.push((name, self.guard.clone()));
        }
        self.raise(alert, state == GuardState::Fallback, status);
        let summary = Summary {
            set_point: self.guard.proposed(rules),
            leakage_bits: self.leakage_bits,
            guard: state,
            alert: alert.map(|alert| alert.to_string()),
        };
        if self.shown.as_ref() != Some(&summary) {
            effects.summaries.push((format!("{own_topic}/{STATUS}"), serde_json::json!(summary).to_string()));
            self.shown = Some(summary);
        }
    }

    /// Faults are logged. Holds and writes are not, since they tell what people do.
    fn raise(&mut self, alert: Option<Alert>, in_fallback: bool, status: &Status) {
        let home = self.home.name.as_str();
        status.add(Metric::Fallbacks, usize::from(in_fallback && !self.in_fallback));
        self.in_fallback = in_fallback;
        match (std::mem::replace(&mut self.alert, alert), alert) {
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
