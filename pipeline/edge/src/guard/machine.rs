//! One thermostat's guard.

use std::ops::RangeInclusive;

use adaparl_schemas::{Basis, Role, Value};
use serde::{Deserialize, Serialize};

use super::dial::Dial;
use super::local::{Presence, Votes};
use super::{Alert, DeviceStatus, GuardOutput, GuardState, Mode, Rules};
use crate::apps::thermostat::State;

/// How far the clock of whoever dates the steps may run ahead of ours.
const CLOCK_SKEW: i64 = 60_000;
/// Every set-point that `[thermostat]` allows. None of them lies here when it is read in the other unit.
const PLAUSIBLE: RangeInclusive<f64> = 4.0..=35.0;
/// An older vote is history that someone is posting, and no wish for now.
const VOTE_LIFE: i64 = 15 * 60_000;

/// All that stands between the cloud's controls and one thermostat. It keeps temperatures in Celsius.
///
/// Tell it what has happened, then [`advance`](Self::advance) it. Store it before acting on the answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guard {
    /// Since when it has been listening: no silence is counted from before.
    since: Option<i64>,
    /// When the room's temperature last came.
    measured: Option<i64>,
    /// The learner's latest action.
    action: Option<Proposal>,
    /// The cloud's latest control.
    control: Option<Proposal>,
    /// Whether a later one was refused as implausible.
    refused_control: bool,
    held_since: Option<i64>,
    dial: Dial,
    votes: Option<Votes>,
    /// The last vote's own time, by which a redelivery is known.
    voted: Option<i64>,
    presence: Presence,
    /// Whether someone is waiting for the next write, which then does not wait for the dwell.
    urgent: bool,
    in_fallback: bool,
    /// What the learner was last told and, if that was "applied", about which step.
    told: Option<(Basis, Option<i64>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Proposal {
    due: i64,
    set_point: f64,
}

impl Guard {
    /// It was restored. What it missed while it was down is nobody's silence, but a fallback goes on.
    pub fn restarted(&mut self) {
        self.since = self.since.filter(|_| self.in_fallback);
    }

    /// A sensor of this role gave `value`, dated `time`. Only the room's temperature and votes matter.
    pub fn sensed(&mut self, rules: &Rules, role: Role, value: &Value, time: i64, now: i64) {
        let &Value::Number(number) = value else { return };
        match role {
            _ if !role.range().is_some_and(|range| range.contains(&number)) => {}
            // It counts when it arrives, so a thermometer with a slow clock is not taken for dead.
            Role::Temperature => self.measured = Some(now),
            Role::Vote if number != 0.0 && time >= now - VOTE_LIFE && self.voted != Some(time) => {
                self.voted = Some(time);
                self.vote(rules, number, now);
            }
            _ => {}
        }
    }

    fn vote(&mut self, rules: &Rules, vote: f64, now: i64) {
        if rules.mode == Mode::Shadow || self.dial.is_off() || self.dial.doubt(rules).is_some() {
            return;
        }
        let unwritten = self.votes.filter(|_| self.urgent).map(|votes| rules.nearest(votes.target));
        let proposed = self.control.map(|control| rules.nearest(control.set_point));
        let Some(current) = unwritten.or(self.dial.expected()).or(proposed) else { return };
        self.votes = Some(Votes::add(self.votes, rules, vote, current, now));
        self.urgent = true;
    }

    /// The learner chose `action` for the step that was `due`, in which the person was in `state`.
    pub fn decided(&mut self, rules: &Rules, due: i64, action: f64, state: Option<State>) {
        // A step far in the future must not shut out the real ones after it.
        if self.action.is_some_and(|last| (0..=rules.control_life()).contains(&last.due.saturating_sub(due)))
        {
            return;
        }
        let set_point = rules.action_unit.to_celsius(action);
        self.action = Some(Proposal { due, set_point });
        if rules.setback.is_some() || rules.boost.is_some() {
            let before = self.presence.adjust(rules, set_point, due);
            self.presence = self.presence.after(state, due);
            self.urgent |= self.presence.adjust(rules, set_point, due) > before;
        }
    }

    /// The cloud asks for `value`, in the unit of actions. False if that is stale, a repeat or implausible.
    pub fn control(&mut self, rules: &Rules, due: i64, value: f64, now: i64) -> bool {
        let timely = now - rules.control_life()..=now + CLOCK_SKEW;
        let superseded = self.control.is_some_and(|last| timely.contains(&last.due) && due <= last.due);
        if !timely.contains(&due) || superseded {
            return false;
        }
        let set_point = rules.action_unit.to_celsius(value);
        // The cloud's limits can make an action in the wrong unit look plausible.
        self.refused_control = !PLAUSIBLE.contains(&set_point) || self.has_implausible_action();
        if !self.refused_control {
            self.control = Some(Proposal { due, set_point });
        }
        !self.refused_control
    }

    fn has_implausible_action(&self) -> bool {
        self.action.is_some_and(|action| !PLAUSIBLE.contains(&action.set_point))
    }

    /// The thermostat spoke. Gives the set-point in Celsius if someone chose it by hand, which starts a hold.
    pub fn reported(&mut self, rules: &Rules, status: DeviceStatus, now: i64) -> Option<f64> {
        // In shadow the device follows its own schedule, which says nothing of anyone's comfort.
        let chosen = self.dial.report(rules, status, now).filter(|_| rules.mode == Mode::Apply)?;
        (self.held_since, self.votes) = (Some(now), None);
        Role::Manual.range().filter(|range| range.contains(&chosen)).map(|_| chosen)
    }

    /// Ends a hold, and what votes have asked for.
    pub fn resume(&mut self) {
        (self.held_since, self.votes) = (None, None);
    }

    /// The set-point that the cloud last asked for, as the device would take it.
    pub fn proposed(&self, rules: &Rules) -> Option<f64> {
        self.control.map(|control| rules.set_point(control.set_point))
    }

    /// Lets time pass. Nothing is written unless the device is `reachable`.
    pub fn advance(&mut self, rules: &Rules, reachable: bool, now: i64) -> GuardOutput {
        self.rewind(now);
        let since = *self.since.get_or_insert(now);
        let stands = |start: i64| rules.hold.is_none_or(|hold| now - start < hold);
        self.held_since = self.held_since.filter(|&start| stands(start));
        self.votes = self.votes.filter(|votes| stands(votes.arrived));
        let (silence, doubt) = (self.silence(rules, since, now), self.dial.doubt(rules));
        let state = match rules.mode {
            Mode::Shadow => GuardState::Shadow,
            Mode::Apply if doubt.is_some() => GuardState::Standby,
            Mode::Apply if self.dial.is_off() => GuardState::Off,
            Mode::Apply if self.held_since.is_some() => GuardState::Held,
            Mode::Apply if silence.is_some() => GuardState::Fallback,
            Mode::Apply => GuardState::Active,
        };
        self.in_fallback = state == GuardState::Fallback;
        let control = self.control.filter(|control| now - control.due <= rules.control_life());
        let control = control.filter(|_| !self.has_implausible_action());
        let (wanted, urgent) = (self.wanted(rules, state, control, now), self.urgent);
        self.urgent &= !reachable;
        let write = wanted
            .filter(|&celsius| reachable && self.dial.write(rules, rules.nearest(celsius), urgent, now));

        let applied =
            control.filter(|&control| state == GuardState::Active && self.is_applied(rules, control));
        let basis = match state {
            GuardState::Shadow | GuardState::Active if applied.is_some() => Basis::Measured,
            GuardState::Shadow | GuardState::Active => Basis::Modelled,
            _ => Basis::Overridden,
        };
        // Any reading starts a user's steps, so a home that has had none is told nothing.
        let telling = self.action.or(self.control).map(|_| (basis, applied.map(|control| control.due)));
        let basis = (std::mem::replace(&mut self.told, telling) != telling).then_some(basis);

        let of_device = |alert: Option<Alert>| alert.filter(|_| rules.mode == Mode::Apply);
        let alert = of_device(doubt)
            .or((self.refused_control || self.has_implausible_action()).then_some(Alert::ImplausibleControl))
            .or(silence)
            .or(of_device(self.dial.is_unresponsive(now).then_some(Alert::DeviceSilent)));
        GuardOutput { write: write.map(|celsius| rules.set_point(celsius)), basis, state, alert }
    }

    /// After a clock that ran ahead, no timer waits for its time to come again, and no control of then stands.
    fn rewind(&mut self, now: i64) {
        let arrived = self.votes.as_mut().map(|votes| &mut votes.arrived);
        let times = [self.since.as_mut(), self.measured.as_mut(), self.held_since.as_mut(), arrived];
        times.into_iter().flatten().for_each(|time| *time = now.min(*time));
        self.dial.rewind(now);
        self.control = self.control.filter(|control| control.due <= now + CLOCK_SKEW);
    }

    fn wanted(&self, rules: &Rules, state: GuardState, control: Option<Proposal>, now: i64) -> Option<f64> {
        let planned = match state {
            GuardState::Shadow | GuardState::Standby | GuardState::Off => return None,
            GuardState::Held => None,
            GuardState::Fallback => Some(rules.unit.to_celsius(rules.fallback)),
            GuardState::Active => {
                let is_known = self.action.is_some_and(|action| now - action.due <= rules.control_life());
                let presence = if is_known { self.presence } else { Presence::AsleepOrUnknown };
                control.map(|control| presence.adjust(rules, control.set_point, now))
            }
        };
        match (planned, self.votes) {
            (Some(planned), Some(votes)) => Some(votes.bound(planned)),
            (None, Some(votes)) => self.urgent.then_some(votes.target),
            (planned, None) => planned,
        }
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
