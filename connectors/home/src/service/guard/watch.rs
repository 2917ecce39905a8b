//! One home's guard, with the messages and records that go in and out of it.

use std::sync::atomic::Ordering;

use adaparl_edge::apps::thermostat::Unit;
use adaparl_schemas::{Basis, Event, Reading, Role, SensorEvent, Value};

use super::discovery::{RESUME, STATUS, Summary};
use crate::config::Home;
use crate::guard::{Alert, Guard, Orders, Standing};
use crate::sense::Message;
use crate::service::status::add;
use crate::service::{News, Status};

/// What a turn comes to. Nothing of it may leave before `changed` is stored.
#[derive(Default)]
pub(super) struct Effects<'a> {
    pub changed: Vec<(&'a str, Guard)>,
    pub events: Vec<SensorEvent>,
    pub commands: Vec<(&'a str, String)>,
    pub summaries: Vec<(String, String)>,
}

pub(super) struct Watch<'a> {
    pub home: &'a Home,
    guard: Guard,
    stored: Guard,
    leakage_bits: Option<f64>,
    alert: Option<Alert>,
    in_fallback: bool,
    shown: Option<Summary>,
}

impl<'a> Watch<'a> {
    pub fn new(home: &'a Home, guard: Guard) -> Self {
        Self {
            home,
            stored: guard.clone(),
            guard,
            leakage_bits: None,
            alert: None,
            in_fallback: false,
            shown: None,
        }
    }

    pub fn forget_shown(&mut self) {
        self.shown = None;
    }

    pub fn hear(&mut self, message: Message, status: &Status, effects: &mut Effects, now: i64) {
        let Home { own_topic, device, rules, .. } = self.home;
        if message.topic == format!("{own_topic}/{RESUME}") && !message.retained {
            self.guard.resume();
        }
        let report = device.as_ref().and_then(|device| device.report(rules, message));
        if let Some(celsius) = report.and_then(|report| self.guard.report(rules, report, now)) {
            add(&status.holds, 1);
            effects.events.push(self.reading("adaparl.manual", Role::Manual, Value::Number(celsius), now));
        }
    }

    pub fn learn(&mut self, news: News, unit: Unit, status: &Status, now: i64) {
        match news {
            News::Sensed(SensorEvent {
                time, body: Event::Reading(Reading { sensor, role, value }), ..
            }) => {
                let role = role.or_else(|| self.home.mapped(&sensor)).or_else(|| Role::guess(&sensor));
                let in_range =
                    |celsius| Role::Temperature.range().is_some_and(|range| range.contains(&celsius));
                if role == Some(Role::Temperature)
                    && matches!(value, Value::Number(celsius) if in_range(celsius))
                {
                    self.guard.measured(time, now);
                }
            }
            News::Sensed(_) => {}
            News::Decided(decision) => {
                self.guard.decided(decision.time, unit.to_celsius(decision.action));
                self.leakage_bits = decision.mi_bits.map(|bits| (bits * 1000.0).round() / 1000.0);
            }
            News::Control(control) => {
                let taken =
                    self.guard.control(&self.home.rules, control.time, unit.to_celsius(control.value), now);
                add(&status.controls, 1);
                add(&status.dropped_controls, usize::from(!taken));
            }
        }
    }

    pub fn advance(&mut self, reachable: bool, status: &Status, effects: &mut Effects<'a>, now: i64) {
        let Home { name, own_topic, device, rules, .. } = self.home;
        let Orders { write, tell, standing, alert } = self.guard.advance(rules, reachable, now);
        if let (Some(set_point), Some(device)) = (write, device) {
            add(&status.writes, 1);
            effects.commands.push(device.command(set_point));
        }
        if let Some(basis) = tell {
            let word = match basis {
                Basis::Measured => "applied",
                Basis::Modelled => "shadow",
                Basis::Overridden => "overridden",
            };
            effects.events.push(self.reading(
                "adaparl.control",
                Role::Control,
                Value::Name(word.into()),
                now,
            ));
        }
        if self.guard != self.stored {
            self.stored = self.guard.clone();
            effects.changed.push((name, self.guard.clone()));
        }
        self.raise(alert, standing == Standing::Fallback, status);
        let summary = Summary {
            set_point: self.guard.proposed(rules),
            leakage_bits: self.leakage_bits,
            guard: standing,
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
        add(&status.fallbacks, usize::from(in_fallback && !self.in_fallback));
        self.in_fallback = in_fallback;
        match (std::mem::replace(&mut self.alert, alert), alert) {
            (before, Some(alert)) if before != Some(alert) => {
                add(&status.alerts, usize::from(before.is_none()));
                tracing::warn!(home, in_fallback, "{alert}");
            }
            (Some(over), None) => {
                status.alerts.fetch_sub(1, Ordering::Relaxed);
                tracing::info!(home, "it is no longer so that {over}");
            }
            _ => {}
        }
    }

    fn reading(&self, sensor: &str, role: Role, value: Value, now: i64) -> SensorEvent {
        self.home.event(now, Reading { sensor: sensor.into(), role: Some(role), value })
    }
}
