//! The transition function of the guard's state machine. It takes events, and then goes to the state of highest
//! priority whose condition holds.

use adaparl_schemas::{Basis, Role};
use serde::{Deserialize, Serialize};

use super::controls::Controls;
use super::dial::{Dial, Report};
use super::hand::Hand;
use super::presence::Presence;
use super::votes::Votes;
use super::watch::{Thermometer, Watch};
use super::window::Window;
use super::{Alert, DeviceStatus, GuardEvent, GuardOutput, GuardState, Holiday, Preset, Rules, Situation};
use crate::apps::thermostat::{DeviceMode, Season};
use crate::clock::{DAY, MINUTE};

/// A vote that is older than this is ignored: it is history that someone is uploading.
const VOTE_LIFE: i64 = 15 * MINUTE;
/// A preset that lasts longer raises an alert, since a turn of the dial can start one unnoticed.
const LONGEST_PRESET: i64 = DAY;

/// All that stands between the cloud's controls and one thermostat. It keeps temperatures in Celsius.
///
/// Have it [`take`](Self::take) what has happened, then [`advance`](Self::advance) it. Store it before acting on the answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub(super) state: GuardState,
    pub(super) dial: Dial,
    pub(super) controls: Controls,
    pub(super) watch: Watch,
    pub(super) hand: Hand,
    pub(super) window: Window,
    pub(super) presence: Presence,
    pub(super) votes: Option<Votes>,
    /// The last vote's own time, by which a redelivery is known.
    pub(super) voted: Option<i64>,
    /// Whether someone is waiting for the next write, which then does not wait for the dwell.
    pub(super) is_urgent: bool,
    /// Whether the device may still show the set-point of a pause, a hold, a vote, a holiday or a set-back.
    pub(super) has_departed: bool,
    pub(super) told: Told,
    /// The end of the holiday that it last knew of.
    #[serde(default)]
    pub(super) holiday: Option<i64>,
}

/// What the learner was last told.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    /// The basis of the rewards and, if the action was applied, the time when its step was due.
    basis: Option<(Basis, Option<i64>)>,
    shown: Option<(DeviceMode, Option<f32>)>,
}

impl Guard {
    /// Takes an event. False if it was dropped: a stale, repeated or implausible control, or an old or repeated vote.
    pub fn take(&mut self, rules: &Rules, event: GuardEvent, now: i64) -> bool {
        match event {
            GuardEvent::Restarted => {
                // Time spent down does not count as silence of the sensor or the cloud, but a fallback goes on.
                if self.state != GuardState::Fallback {
                    self.watch.since = None;
                }
                self.dial.was_offline = true;
            }
            GuardEvent::StateLost => self.watch.state_lost = Some(now),
            GuardEvent::Disconnected => self.dial.was_offline = true,
            GuardEvent::Room(celsius) => self.measure(rules, Thermometer::Room, celsius, now),
            GuardEvent::Vote { time, .. } if time < now - VOTE_LIFE || self.voted == Some(time) => {
                return false;
            }
            GuardEvent::Vote { is_for_warmer, time } => {
                self.voted = Some(time);
                self.vote(rules, is_for_warmer, now);
            }
            GuardEvent::Decided { due, action, state } => {
                if self.controls.take_action(rules, due, action) && rules.follows_the_person() {
                    let before = self.presence;
                    self.presence = before.after(state, due);
                    self.is_urgent |=
                        rules.boost.is_some() && before != Presence::Up && self.presence == Presence::Up;
                }
            }
            GuardEvent::Control { due, value } => match self.controls.take_control(rules, due, value, now) {
                Some(was_awaited) => self.is_urgent |= was_awaited,
                None => return false,
            },
            GuardEvent::Reported(status) => self.take_report(rules, status, now),
            GuardEvent::Hub { is_online } => self.dial.hub(is_online, now),
            GuardEvent::Resume => {
                self.end_overrides();
                self.watch.state_lost = None;
                self.window.dismiss();
                self.presence.contradict();
            }
            GuardEvent::SettingsChanged => self.controls.is_awaited = true,
        }
        true
    }

    /// Ends any hold and any votes, and lets the next write skip the dwell.
    fn end_overrides(&mut self) {
        self.hand = Hand::default();
        self.votes = None;
        self.is_urgent = true;
    }

    fn measure(&mut self, rules: &Rules, thermometer: Thermometer, celsius: f64, now: i64) {
        if Role::Temperature.range().is_some_and(|range| range.contains(&celsius)) {
            self.watch.measure(rules, thermometer, celsius, now);
        }
    }

    /// Whether the device's set-point is one that the guard would write, or a hand would choose.
    fn may_set_device(&self, rules: &Rules) -> bool {
        let dial = &self.dial;
        let minds_a_window = dial.has_open_window && !self.window.is_over();
        let is_left_alone = dial.is_off() || dial.preset.chosen.is_some() || minds_a_window;
        rules.applies() && dial.doubt(rules, self.controls.season()).is_none() && !is_left_alone
    }

    fn vote(&mut self, rules: &Rules, is_for_warmer: bool, now: i64) {
        let season = self.dial.season();
        if let GuardState::Airing { .. } = self.state {
            // Whoever asks for more while a window is said to be open ends the pause. There is no less to ask for.
            if is_for_warmer != (season == Season::Heating) {
                return;
            }
            self.window.dismiss();
            self.presence.contradict();
            // The programme is then a step the right way, unless the device never took the pause.
            if self.dial.reported().is_none_or(|shown| rules.same(shown.main, rules.cheapest(season))) {
                return;
            }
        }
        // A write may be lost, so a vote starts from whichever lies further its way.
        let unwritten = if self.is_urgent { self.votes.map(|votes| votes.target) } else { None };
        let direction = if is_for_warmer { 1.0 } else { -1.0 };
        let candidates = [self.dial.reported(), unwritten.or(self.dial.expected())].into_iter().flatten();
        let current = candidates.max_by(|a, b| (direction * a.main).total_cmp(&(direction * b.main)));
        if let Some(current) = current
            && self.may_set_device(rules)
        {
            self.votes = Some(Votes::add(self.votes, (rules, season), is_for_warmer, current, now));
            self.is_urgent = true;
            self.presence.contradict();
        }
    }

    /// A set-point that someone chose by hand starts a hold.
    fn take_report(&mut self, rules: &Rules, status: DeviceStatus, now: i64) {
        let mode = self.dial.mode;
        let could_set_device = self.may_set_device(rules);
        match self.dial.report(rules, status, now) {
            Report::Moved { to, is_warmer } if could_set_device && self.may_set_device(rules) => {
                self.hand.turned(to, is_warmer, self.dial.reported(), now);
                self.votes = None;
            }
            Report::Changed => {
                self.hand.explain(now);
                if self.dial.mode != mode {
                    (self.hand.hold, self.votes) = (None, None);
                }
                self.is_urgent = true;
            }
            // The dial has come back from "off". That starts no hold, but one that stands is for this set-point.
            Report::Moved { .. } if self.may_set_device(rules) => {
                self.hand.hold.iter_mut().for_each(|hold| hold.at = self.dial.reported());
            }
            Report::Moved { .. } | Report::Nothing => {}
        }
        // A valve with no thermometer says 0, and in the wrong unit any room would look cold.
        let is_plausible = self.dial.doubt(rules, self.controls.season()) != Some(Alert::ImplausibleDevice);
        if let Some(degrees) = status.room.filter(|&degrees| degrees != 0.0 && is_plausible) {
            self.measure(rules, Thermometer::Device, rules.unit.to_celsius(degrees), now);
        }
    }

    /// Lets time pass, and goes to the state that the situation calls for.
    pub fn advance(&mut self, rules: &Rules, situation: &Situation, now: i64) -> GuardOutput {
        self.watch.advance(now);
        self.dial.advance(rules, situation.is_reachable, now);
        self.is_urgent |= self.controls.advance(situation.plan.season, now);
        self.window = self.window.after(rules, situation.is_window_open, self.dial.has_open_window, now);
        self.votes = self.votes.map(|votes| Votes { arrived: votes.arrived.min(now), ..votes });
        self.votes.take_if(|votes| rules.hold.is_some_and(|length| now - votes.arrived >= length));
        // A new holiday is the household's latest instruction, so it ends any hold and any votes.
        let holiday = situation
            .plan
            .holiday
            .map(|holiday| holiday.until)
            .filter(|&until| Holiday::can_last(until, now));
        if holiday.is_some() && holiday != self.holiday {
            self.end_overrides();
        }
        self.holiday = holiday;
        let turn = self.hand.advance(rules, now);
        if turn.is_some() {
            self.presence.contradict();
        }
        if situation.is_someone_home && matches!(self.presence, Presence::AwaySince(_)) {
            self.presence = Presence::AsleepOrUnknown;
        }

        let doubt = if rules.applies() { self.dial.doubt(rules, self.controls.season()) } else { None };
        let silence = self.watch.silence(rules, self.controls.control.map(|control| control.due), now);
        let before = self.state;
        let candidate_states =
            self.candidate_states(rules, situation, doubt.is_some(), silence.is_some(), now);
        self.state = candidate_states
            .into_iter()
            .flatten()
            .find(|&next| before.may_become(next, now))
            .unwrap_or_default();
        self.is_urgent |= before.hurries_to(self.state);

        let has_to_undo = before.is_undone_by_a_stop() || before.lowers() && holiday.is_none();
        let may_write = situation.is_reachable && (has_to_undo || !situation.is_stopping);
        let write = if may_write { self.write(rules, &situation.plan, now) } else { None };
        let is_heating = matches!(self.state.name(), "active" | "held" | "holiday" | "fallback")
            && self.dial.season() == Season::Heating;
        let heated_to = if is_heating { self.dial.main.reported } else { None };
        self.watch.compare(heated_to, now);

        let (basis, shown) = self.news(rules, now);
        let is_taste = |celsius: &f64| Role::Manual.range().is_some_and(|range| range.contains(celsius));
        let in_its_unit = |celsius| rules.in_its_unit(celsius);
        GuardOutput {
            write: write.map(|set_points| set_points.map(in_its_unit)),
            turned: turn.and_then(|turn| Some((turn.to.filter(is_taste)?, turn.is_warmer))),
            shown,
            basis,
            state: self.state,
            cause: doubt.or(silence),
            alert: self.alert(rules, situation, doubt, silence, now),
            votes: self.votes.map(|votes| rules.hold.map(|length| votes.arrived + length)),
            told: self.dial.expected().map(|set_points| set_points.map(in_its_unit)),
            proposed: self.proposed(rules, &situation.plan).map(in_its_unit),
        }
    }

    /// The states whose conditions hold, in order of priority.
    fn candidate_states(
        &self,
        rules: &Rules,
        situation: &Situation,
        is_in_doubt: bool,
        is_silent: bool,
        now: i64,
    ) -> [Option<GuardState>; 9] {
        let held_since = self.hand.hold.map(|hold| hold.since);
        let airing = if situation.is_stopping { None } else { self.window.pause(held_since, now) };
        let is_followed = self.controls.has_fresh_action(rules, now) && !situation.is_stopping;
        let set_back = if is_followed { self.presence.set_back(rules, now) } else { None };
        let holiday = situation.plan.holiday.filter(|holiday| Holiday::can_last(holiday.until, now));
        let on_holiday =
            |Holiday { until, ahead, .. }| match now < until - ahead[self.dial.season() as usize].1 {
                true => GuardState::Holiday { until },
                false => GuardState::Returning { until },
            };
        [
            (!rules.applies()).then_some(GuardState::Shadow),
            is_in_doubt.then_some(GuardState::Standby),
            self.dial.is_off().then_some(GuardState::Off),
            self.dial.preset.chosen.map(|_| GuardState::Preset),
            airing.map(|until| GuardState::Airing { until }),
            held_since.map(|since| GuardState::Held { until: rules.hold.map(|length| since + length) }),
            holiday.map(on_holiday),
            is_silent.then_some(GuardState::Fallback),
            set_back.map(|until| GuardState::SetBack { until }),
        ]
    }

    fn alert(
        &self,
        rules: &Rules,
        situation: &Situation,
        doubt: Option<Alert>,
        silence: Option<Alert>,
        now: i64,
    ) -> Option<Alert> {
        let is_on = rules.applies() && self.dial.mode != Some(DeviceMode::Off);
        let is_long = |since: i64| now - since >= LONGEST_PRESET;
        let is_endless = |holiday: Holiday| !Holiday::can_last(holiday.until, now);
        let foremost_first = [
            self.watch.is_cold().then_some(Alert::Cold),
            doubt,
            self.controls.are_implausible().then_some(Alert::ImplausibleControl),
            silence,
            (rules.applies() && self.dial.main.is_unresponsive(now)).then_some(Alert::DeviceSilent),
            self.watch.is_not_warming(now).then_some(Alert::NotWarming),
            (is_on && self.window == Window::Overdue).then_some(Alert::WindowOpen),
            (is_on && self.dial.preset.chosen.is_some_and(is_long)).then_some(Alert::LongPreset),
            situation.plan.holiday.is_some_and(is_endless).then_some(Alert::EndlessHoliday),
            self.watch.state_lost.map(|_| Alert::StateLost),
        ];
        foremost_first.into_iter().flatten().next()
    }

    /// What the learner has yet to be told: what its rewards rest on, and what the device shows.
    fn news(&mut self, rules: &Rules, now: i64) -> (Option<Basis>, Option<(DeviceMode, Option<f64>)>) {
        let applied = self.applied_step(rules, now);
        let basis = match (self.state, applied) {
            (GuardState::Active, Some(_)) => Basis::Measured,
            (GuardState::Shadow | GuardState::Active | GuardState::SetBack { .. }, _) => Basis::Modelled,
            _ => Basis::Overridden,
        };
        // Any reading starts a user's steps, so a home that has had none is told nothing.
        if self.controls.action.or(self.controls.control).is_none() {
            self.told = Told::default();
            return (None, None);
        }
        let reported = self.dial.main.reported;
        let mode = self.dial.mode.or(reported.map(|_| DeviceMode::Heating));
        let telling = Told {
            basis: Some((basis, if basis == Basis::Measured { applied } else { None })),
            shown: mode.map(|mode| (mode, reported.map(|celsius| celsius as f32))),
        };
        let told = std::mem::replace(&mut self.told, telling);
        let new_basis = (told.basis != telling.basis).then_some(basis);
        let newly_shown = if told.shown == telling.shown { None } else { mode.map(|mode| (mode, reported)) };
        (new_basis, newly_shown)
    }

    /// When the present step was due, if the device has confirmed the learner's own action for most of it.
    fn applied_step(&self, rules: &Rules, now: i64) -> Option<i64> {
        let (control, action) = self.controls.fresh(rules, now).zip(self.controls.action)?;
        let is_in_time =
            self.dial.main.written_at().is_none_or(|time| time - control.due <= rules.control_life() / 3);
        (is_in_time && action.due == control.due && self.dial.main.shows(rules, action.set_point))
            .then_some(control.due)
    }

    /// The part of the guard that another replica needs. The rest changes with every step, and the next step brings
    /// it again.
    pub fn lasting(&self) -> Self {
        let mut lasting = Self { told: Told::default(), ..self.clone() };
        (lasting.controls.action, lasting.controls.control, lasting.watch.room) = (None, None, None);
        if self.state != GuardState::Fallback {
            lasting.watch.since = None;
        }
        lasting.dial.was_offline = false;
        lasting
    }

    /// A guard for another thermostat of the same home. It knows the controls, and nothing of a device.
    pub fn for_another_device(&self) -> Self {
        Self { controls: self.controls, holiday: self.holiday, is_urgent: true, ..Self::default() }
    }

    /// The state that the last call of [`advance`](Self::advance) chose.
    pub fn state(&self) -> GuardState {
        self.state
    }

    /// Whether a hold has only just begun, and may yet turn out to have come with a mode or a preset.
    pub fn is_unsure(&self) -> bool {
        self.hand.turn.is_some()
    }

    /// What its device's one set-point, or the low end of its range, is for.
    pub fn season(&self) -> Season {
        self.dial.season()
    }

    /// Whether its device is in a preset that people choose when they leave.
    pub fn shows_an_absence(&self) -> bool {
        self.dial.preset.chosen.is_some() && self.dial.preset.shown != Some(Preset::Boost)
    }
}
