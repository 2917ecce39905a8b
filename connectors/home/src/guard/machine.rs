//! One thermostat's guard.

use adaparl_schemas::{Basis, Role};
use serde::{Deserialize, Serialize};

use super::dial::Dial;
use super::{Report, Rules};
use crate::config::Mode;

/// How far the clock of whoever dates the steps may run ahead of ours.
const CLOCK_SKEW: i64 = 60_000;

/// All that stands between the cloud's controls and one thermostat. Temperatures are in Celsius.
///
/// Tell it what has happened, then [`advance`](Self::advance) it. Store it before acting on the answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    /// When it first ran, from which the silence of a home that never spoke is counted.
    since: Option<i64>,
    /// When the room's temperature was last read.
    measured: Option<i64>,
    /// The learner's latest action.
    action: Option<Proposal>,
    /// The cloud's latest control.
    control: Option<Proposal>,
    held_since: Option<i64>,
    dial: Dial,
    /// What the learner was last told and, if that was "applied", about which step.
    told: Option<(Basis, Option<i64>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Proposal {
    due: i64,
    set_point: f64,
}

/// Who has the thermostat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Its owner: nothing is written.
    Shadow,
    /// Nobody: it is switched off, and is left so.
    Off,
    /// Whoever changed it by hand.
    Held,
    /// The fallback set-point, because of an [`Alert`].
    Fallback,
    /// The controls.
    Active,
}

/// What its owner should look into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Alert {
    #[error("the room's thermometer is silent")]
    SensorSilent,
    #[error("no controls are coming")]
    ControlsSilent,
    #[error("the thermostat does not confirm its set-points")]
    DeviceSilent,
}

/// What to do now.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Orders {
    /// A set-point to write, in the device's unit.
    pub write: Option<f64>,
    /// What to tell the learner that its rewards rest on from now on.
    pub tell: Option<Basis>,
    /// Who has the thermostat.
    pub standing: Standing,
    /// What is wrong.
    pub alert: Option<Alert>,
}

impl Guard {
    /// The room's temperature was read at `time`.
    pub fn measured(&mut self, time: i64, now: i64) {
        self.measured = self.measured.max(Some(time.min(now)));
    }

    /// The learner chose `set_point` for the step that was `due`.
    pub fn decided(&mut self, due: i64, set_point: f64) {
        if self.action.is_none_or(|last| due > last.due) {
            self.action = Some(Proposal { due, set_point });
        }
    }

    /// The cloud asks for `set_point`. False if that is stale, a repeat or no temperature.
    pub fn control(&mut self, rules: &Rules, due: i64, set_point: f64, now: i64) -> bool {
        let timely = now - rules.control_life()..=now + CLOCK_SKEW;
        let superseded = self.control.is_some_and(|last| timely.contains(&last.due) && due <= last.due);
        let taken = timely.contains(&due) && !superseded && set_point.abs() < 1000.0;
        if taken {
            self.control = Some(Proposal { due, set_point });
        }
        taken
    }

    /// The thermostat spoke. Gives the set-point if someone chose it by hand, which starts a hold.
    pub fn report(&mut self, rules: &Rules, report: Report, now: i64) -> Option<f64> {
        // In shadow the device follows its own schedule, which says nothing of anyone's comfort.
        let chosen = self.dial.report(rules, report, now).filter(|_| rules.mode == Mode::Apply)?;
        self.held_since = Some(now);
        Role::Manual.range().filter(|range| range.contains(&chosen)).map(|_| chosen)
    }

    /// Ends a hold.
    pub fn resume(&mut self) {
        self.held_since = None;
    }

    /// The set-point that the cloud last asked for, as the device would take it.
    pub fn proposed(&self, rules: &Rules) -> Option<f64> {
        self.control.map(|control| rules.set_point(control.set_point))
    }

    /// Lets time pass. Nothing is written unless the device is `reachable`.
    pub fn advance(&mut self, rules: &Rules, reachable: bool, now: i64) -> Orders {
        let since = *self.since.get_or_insert(now);
        self.held_since = self.held_since.filter(|start| rules.hold.is_none_or(|hold| now - start < hold));
        let silence = self.silence(rules, since, now);
        let standing = match rules.mode {
            Mode::Shadow => Standing::Shadow,
            Mode::Apply if self.dial.is_off() => Standing::Off,
            Mode::Apply if self.held_since.is_some() => Standing::Held,
            Mode::Apply if silence.is_some() => Standing::Fallback,
            Mode::Apply => Standing::Active,
        };
        let control = self.control.filter(|control| now - control.due <= rules.control_life());
        let wanted = match standing {
            Standing::Active => control.map(|control| control.set_point),
            Standing::Fallback => Some(rules.unit.to_celsius(rules.fallback)),
            _ => None,
        };
        let write = wanted
            .map(|celsius| rules.set_point(celsius))
            .filter(|&set_point| reachable && self.dial.write(rules, rules.unit.to_celsius(set_point), now));

        let applied =
            control.filter(|&control| standing == Standing::Active && self.is_applied(rules, control));
        let basis = match standing {
            Standing::Off | Standing::Held | Standing::Fallback => Basis::Overridden,
            _ if applied.is_some() => Basis::Measured,
            _ => Basis::Modelled,
        };
        // Any reading starts a user's steps, so a home that has had none is told nothing.
        let telling = self.action.or(self.control).map(|_| (basis, applied.map(|control| control.due)));
        let tell = (std::mem::replace(&mut self.told, telling) != telling).then_some(basis);
        let unresponsive = rules.mode == Mode::Apply && self.dial.is_unresponsive(now);
        Orders { write, tell, standing, alert: silence.or(unresponsive.then_some(Alert::DeviceSilent)) }
    }

    fn silence(&self, rules: &Rules, since: i64, now: i64) -> Option<Alert> {
        let quiet_for = |last: Option<i64>| now - last.unwrap_or(since).max(since);
        // In shadow a home needs no thermometer, so only one that has spoken is missed.
        let needs_sensor = rules.mode == Mode::Apply || self.measured.is_some();
        if needs_sensor && quiet_for(self.measured) >= rules.sensor_timeout {
            return Some(Alert::SensorSilent);
        }
        (quiet_for(self.control.map(|control| control.due)) >= rules.control_timeout)
            .then_some(Alert::ControlsSilent)
    }

    /// Whether the device has confirmed the learner's own action, for most of its step.
    fn is_applied(&self, rules: &Rules, control: Proposal) -> bool {
        let in_time =
            self.dial.written_at().is_none_or(|time| time - control.due <= rules.control_life() / 3);
        in_time
            && self
                .action
                .is_some_and(|action| action.due == control.due && self.dial.shows(rules, action.set_point))
    }
}
