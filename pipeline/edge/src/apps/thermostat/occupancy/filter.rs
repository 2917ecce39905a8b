//! One home's filter: its belief, its switches, and the trackers and wearables that go before them.

use adaparl_schemas::Role;
use serde::{Deserialize, Serialize};

use super::belief::{Belief, Levels};
use super::habits::{Habits, Heard};
use super::model::{Model, Phase, Place};
use super::switch::{NOTABLE_FALSE_RATE, OUTING, Switch, hours};
use crate::apps::thermostat::State;
use crate::clock::{DAY, HOUR, MINUTE, SECOND};

/// Signs from one place count once in this long, so that a lively sensor weighs no more than a slow one.
const DEBOUNCE: i64 = 40 * SECOND;
/// The filter takes silence in pieces of at most this length.
const PIECE: i64 = 3 * MINUTE;
/// For this long after the entrance, a sign may be someone on their way out, and is no false one.
const WALKING_OUT: i64 = 5 * MINUTE;
/// Whoever leaves gives a sign indoors within this long before the entrance.
const TO_THE_DOOR: i64 = 3 * MINUTE;
/// After this long, a door that missed a return is likelier than a pet.
const LONGEST_OUTING: i64 = 12 * HOUR;
/// A wearable is believed until other sensors have gone on for this long without it.
const WEARABLE_LIFE: i64 = 13 * HOUR;

/// Signs from two sensors within this long show a person.
const TOGETHER: i64 = 15 * MINUTE;
/// So many signs in a row show that a seat's sensor sees someone who is awake, each within this long of the last.
const LIVELY: (u8, i64) = (4, 20 * MINUTE);
/// After this long with no sign at night, such a person has fallen asleep.
const DOZE: i64 = 35 * MINUTE;
/// With no sign and no exit for this long, a home has likelier lost its sensors than its people. And with no door.
const UNEXPLAINED: [i64; 2] = [DAY, 2 * DAY];

/// What one home's switches have said so far. Sensors are known by their numbers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Occupancy {
    pub(super) belief: Belief,
    /// The instant that the belief is for. `None` until a switch has spoken.
    pub(super) time: Option<i64>,
    /// The local clock less UTC at the last estimate, modulo a day.
    pub(super) offset: i64,
    pub(super) switches: Vec<Switch>,
    /// The last sign that counted.
    pub(super) last: Option<Sign>,
    /// When an entrance last fired.
    pub(super) at_door: Option<i64>,
    /// Since when the switches have spoken for "away".
    pub(super) empty_since: Option<i64>,
    /// Since signs with no door cut an absence short, the hours that were taken for time at home.
    pub(super) doubted_hours: Option<f32>,
    /// What a wearable said, and when.
    pub(super) reported: Option<(State, i64)>,
    pub(super) habits: Habits,
    pub(super) seated: Seated,
}

/// Someone in a seat whose sensor sees motion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Seated {
    /// The signs in a row from seats, with no long gap between them.
    signs: u8,
    /// Whether they have fallen asleep there. Its signs then count as a bed's.
    is_dozing: bool,
}

/// A switch went on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Sign {
    pub sensor: u8,
    pub role: Role,
    pub time: i64,
}

impl Occupancy {
    /// A sensor says that it is on or off.
    pub fn switch(&mut self, model: &Model, sensor: u8, role: Role, on: bool, now: i64) {
        let known = self.switches.iter().position(|switch| (switch.sensor, switch.role) == (sensor, role));
        let before = known.map(|index| &self.switches[index]);
        let changed = before.is_none_or(|switch| switch.on != on);
        let is_bounce = self.last.is_some_and(|last| {
            Place::of(last.role) == Place::of(role) && (0..DEBOUNCE).contains(&(now - last.time))
        });
        let is_sign = on && !is_bounce && (changed || before.is_some_and(Switch::pulses));
        let was_held = before.is_some_and(|switch| switch.on && now - switch.since > DEBOUNCE);
        // The silence so far is weighed with the switches as they stood in it.
        if is_sign || changed && (was_held || role == Role::Presence) {
            self.advance(model, now);
        }
        if let Some(place) = Place::of(role).filter(|_| is_sign) {
            let is_bed = place == Place::Seat
                && (self.seated.is_dozing || known.is_some_and(|index| self.switches[index].slept_on));
            self.learn_habits(model, sensor, if is_bed { Place::Bed } else { place }, now);
        }
        let index = known.unwrap_or_else(|| {
            self.forget(sensor);
            self.switches.reserve_exact(1);
            self.switches.push(Switch::new(sensor, role, on, now));
            self.switches.len() - 1
        });
        if changed && known.is_some() {
            self.switches[index].flip(now);
        }
        match self.switches[index].place() {
            Some(place) if is_sign => self.sign(model, index, place, now),
            // That a new tracker is at home says nothing of who else is.
            None if changed && (known.is_some() || !on || self.last.is_none()) => self.track(index, now),
            _ => {}
        }
    }

    fn sign(&mut self, model: &Model, index: usize, place: Place, now: i64) {
        let place = self.note_seat(place, now);
        match self.at_door.filter(|door| now - door > OUTING && self.is_first_since(*door)) {
            Some(door) => {
                self.switches.iter_mut().for_each(|switch| switch.learn_absence(place, door));
                self.doubted_hours = (self.belief.of(State::Away) > 0.5).then_some(0.0);
            }
            None if place == Place::Entrance => self.switches.iter_mut().for_each(Switch::note_leaving),
            None => {}
        }
        if place == Place::Entrance || place.is_furniture() {
            self.settle_doubt(place, now);
        }
        let false_rate = self.switches[index].false_rate(model);
        self.belief.sign(model, &self.levels(model, now), place, false_rate, self.darkness(model, now));
        let Switch { sensor, role, .. } = self.switches[index];
        self.last = Some(Sign { sensor, role, time: now });
        if place == Place::Entrance {
            self.at_door = Some(now);
        } else if self.at_door.is_none_or(|door| now - door > WALKING_OUT) {
            self.switches[index].count_sign(self.belief.of(State::Away), self.doubted_hours.is_some());
        }
        let others = self.switches.iter_mut().filter(|switch| switch.sensor != sensor);
        others.for_each(|switch| switch.hear(model, place, now));
    }

    /// The place that a sign counts for.
    fn note_seat(&mut self, place: Place, now: i64) -> Place {
        let is_next = self.last.is_some_and(|last| now - last.time < LIVELY.1);
        self.seated = match (place, self.seated) {
            (Place::Seat, Seated { signs, is_dozing }) => {
                let signs = if is_next || !is_dozing { signs.saturating_add(1) } else { 1 };
                Seated { signs, is_dozing: is_dozing && signs < LIVELY.0 }
            }
            _ => Seated::default(),
        };
        if self.seated.is_dozing { Place::Bed } else { place }
    }

    /// What a sign from `sensor` at `place` teaches, while the switches still stand as they did before it.
    fn learn_habits(&mut self, model: &Model, sensor: u8, place: Place, now: i64) {
        let levels = self.levels(model, now);
        let changes = self.switches.iter().filter(|switch| !switch.is_tracker()).map(|switch| switch.since);
        let is_another = |last: Sign| {
            // A sign just after the door may be of someone on their way out.
            let soonest = if last.role == Role::Entrance { MINUTE } else { 0 };
            last.sensor != sensor && (soonest..TOGETHER).contains(&(now - last.time))
        };
        let sign = Heard {
            time: now + self.offset,
            place,
            silent_since: changes.chain(self.last.map(|last| last.time)).max().unwrap_or(now) + self.offset,
            is_second: self.last.is_some_and(is_another),
            was_in_bed: levels.holds(Place::Bed)
                || self.last.is_some_and(|last| last.role == Role::Bed)
                || self.seated.is_dozing,
            was_up: [Place::Seat, Place::Living, Place::Utility, Place::Hall]
                .into_iter()
                .any(|place| levels.holds(place)),
            has_door: levels.has(Place::Entrance),
            has_pet: self.switches.iter().any(|switch| switch.false_rate(model) >= NOTABLE_FALSE_RATE),
        };
        self.habits.learn(model, sign);
    }

    /// Nothing has come from the home, so its silence has told nothing.
    pub fn lose_track(&mut self, now: i64) {
        (self.belief, self.time) = (Belief::default(), self.time.map(|_| now));
        (self.empty_since, self.doubted_hours, self.seated) = (None, None, Seated::default());
        self.habits.forget_gap();
    }

    /// The instant of the last estimate or sign.
    pub fn time(&self) -> Option<i64> {
        self.time
    }

    /// Whether a silence of days has followed no exit, and no tracker or wearable accounts for it.
    pub fn is_unexplained(&self, now: i64) -> bool {
        let Some(last) = self.last.filter(|last| now - last.time > UNEXPLAINED[0]) else { return false };
        let has_door = self.switches.iter().any(|switch| switch.role == Role::Entrance);
        let has_left = self.at_door.is_some_and(|door| last.time - door <= OUTING)
            || self.habits.has_left()
            || self.empty_since.is_some_and(|since| since <= last.time)
            || self.switches.iter().any(|switch| switch.is_tracker() && !switch.on && switch.credit > 0.0);
        let is_reported = self.reported.is_some_and(|(_, time)| last.time - time <= WEARABLE_LIFE);
        now - last.time > UNEXPLAINED[usize::from(!has_door)] && !has_left && !is_reported
    }

    /// If the door opens with nobody seen on the way to it, someone has come back, and a pet gave the signs
    /// since they left. No pet presses furniture.
    fn settle_doubt(&mut self, place: Place, now: i64) {
        let is_return = place == Place::Entrance
            && self.last.is_some_and(|last| now - last.time > TO_THE_DOOR)
            && self.at_door.is_some_and(|door| now - door < LONGEST_OUTING);
        let empty_hours = self.doubted_hours.take().filter(|_| is_return);
        self.switches.iter_mut().for_each(|switch| switch.settle_doubt(empty_hours));
    }

    fn is_first_since(&self, door: i64) -> bool {
        self.last.is_none_or(|last| last.time - door <= OUTING)
    }

    /// A tracker came or went.
    fn track(&mut self, index: usize, now: i64) {
        // A phone that goes quiet beside a sleeper, with the door shut, is saving its battery.
        let is_door_shut = self.at_door.is_some_and(|door| now - door > OUTING);
        let tracker = &mut self.switches[index];
        if !tracker.on && is_door_shut && self.belief.of(State::Sleeping) > 0.9 {
            tracker.credit = 0.0;
        }
        match (tracker.credit > 0.0, tracker.on) {
            (true, true) => self.belief.replace(|state| state == State::Away, Phase::Resting),
            (true, false) if !self.is_tracked_home(now) => {
                self.belief.replace(|state| state != State::Away, Phase::OutWithPet);
                self.distrust_trackers_at_home();
            }
            _ => {}
        }
    }

    fn is_tracked_home(&self, now: i64) -> bool {
        self.switches.iter().any(|switch| switch.proves_home(now))
    }

    fn distrust_trackers_at_home(&mut self) {
        let at_home = self.switches.iter_mut().filter(|switch| switch.is_tracker() && switch.on);
        at_home.for_each(|tracker| tracker.credit = 0.0);
    }

    /// A tracker is known to go out with its owner, though it may not have done so yet.
    pub fn trust(&mut self, sensor: u8) {
        self.switches
            .iter_mut()
            .filter(|switch| switch.sensor == sensor)
            .for_each(|switch| switch.releases = true);
    }

    /// Whether any sign or wearable has told of the person.
    pub fn has_evidence(&self) -> bool {
        self.last.is_some() || self.reported.is_some()
    }

    /// A wearable reports the state itself.
    pub fn report(&mut self, state: State, now: i64) {
        self.reported = Some((state, now));
    }

    /// The number has gone to another sensor.
    pub fn forget(&mut self, sensor: u8) {
        self.switches.retain(|switch| switch.sensor != sensor);
    }

    /// The probability of each state at `now`, when the local clock shows `hour`.
    pub fn estimate(&mut self, model: &Model, now: i64, hour: f64) -> [f32; 4] {
        let offset = ((hour * HOUR as f64).round() as i64 - now).rem_euclid(DAY);
        // Habits keep their times on the local clock.
        if (offset - std::mem::replace(&mut self.offset, offset)).abs() > MINUTE {
            self.habits.forget_gap();
        }
        if self.time.is_some() {
            self.advance(model, now);
        }
        self.fall_asleep_in_a_seat(model, now);
        let is_bedtime = self.belief.of(State::Sleeping) > 0.5 || (3.0..7.0).contains(&hour);
        for seat in self.switches.iter_mut().filter(|switch| switch.role == Role::Seat && switch.on) {
            seat.slept_on |= is_bedtime && seat.releases && seat.credit > 0.5 && now - seat.since >= HOUR;
        }
        if self.is_tracked_home(now) {
            self.belief.replace(|state| state == State::Away, self.unseen_at_home(model, now));
        }
        self.empty_since = (self.belief.of(State::Away) > 0.5).then(|| self.empty_since.unwrap_or(now));
        // A tracker that has never been out is believed until it sits through an absence.
        if self.empty_since.is_some_and(|since| now - since >= OUTING) && self.last.is_some() {
            self.distrust_trackers_at_home();
        }
        self.probabilities(model)
    }

    fn fall_asleep_in_a_seat(&mut self, model: &Model, now: i64) {
        let is_still = self.last.is_some_and(|last| now - last.time >= DOZE);
        let is_pressed = || self.switches.iter().any(|seat| seat.role == Role::Seat && seat.on);
        if self.seated.signs >= LIVELY.0 && is_still && self.darkness(model, now) > 0.3 && !is_pressed() {
            self.seated = Seated { signs: 0, is_dozing: true };
            self.belief.replace(|state| state == State::Relaxed, Phase::Asleep);
        }
    }

    /// The probability of each state at the last estimate or sign.
    pub(super) fn probabilities(&self, model: &Model) -> [f32; 4] {
        let certain = |state| State::ALL.map(|other| f32::from(other == state));
        let is_alive = |&(_, time): &(_, i64)| self.last.is_none_or(|last| last.time - time <= WEARABLE_LIFE);
        let trackers = || self.switches.iter().filter(|switch| switch.is_tracker() && switch.credit > 0.0);
        let (is_empty, is_claimed) =
            (self.belief.of(State::Away) > 0.5, trackers().any(|tracker| tracker.on));
        match (self.reported.filter(is_alive), self.last) {
            (Some((state, _)), _) => certain(state),
            (_, None) if is_empty && !is_claimed && trackers().next().is_some() => certain(State::Away),
            // With no sign yet, it is safer to heat for nobody than to leave someone cold.
            (_, None) => certain(State::Relaxed),
            (_, Some(last)) if is_empty && is_claimed => {
                certain(self.unseen_at_home(model, self.time.unwrap_or(last.time)).state())
            }
            _ => State::ALL.map(|state| self.belief.of(state)),
        }
    }

    fn unseen_at_home(&self, model: &Model, now: i64) -> Phase {
        if self.darkness(model, now) > 0.5 { Phase::Asleep } else { Phase::Resting }
    }

    /// Takes the silence up to `now`. One of over a day tells no more than a day of it.
    fn advance(&mut self, model: &Model, now: i64) {
        let (mut time, mut empty_hours) = (self.time.unwrap_or(now).max(now - DAY), 0.0);
        while time < now {
            let piece = PIECE.min(now - time);
            let middle = time + piece / 2;
            self.belief.wait(model, &self.levels(model, middle), hours(piece), self.darkness(model, middle));
            empty_hours += self.belief.of(State::Away) * hours(piece);
            if let Some(doubted) = &mut self.doubted_hours {
                *doubted += (1.0 - self.belief.of(State::Away)) * hours(piece);
            }
            time += piece;
        }
        self.switches.iter_mut().for_each(|switch| switch.count_hours(empty_hours));
        self.time = Some(time);
    }

    fn levels(&self, model: &Model, now: i64) -> Levels {
        let was_seen_today = self.last.is_some_and(|last| now - last.time < DAY);
        Levels::of(model, &self.switches, was_seen_today, &self.habits, now)
    }

    fn darkness(&self, model: &Model, now: i64) -> f32 {
        self.habits.darkness(model, now + self.offset)
    }

    /// Moves every stored instant.
    pub fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.habits.forget_gap();
        let own = [
            self.time.as_mut(),
            self.at_door.as_mut(),
            self.empty_since.as_mut(),
            self.last.as_mut().map(|sign| &mut sign.time),
            self.reported.as_mut().map(|(_, time)| time),
        ];
        let changes = self.switches.iter_mut().map(|switch| &mut switch.since);
        own.into_iter().flatten().chain(changes).for_each(|time| *time = moved(*time));
    }
}
