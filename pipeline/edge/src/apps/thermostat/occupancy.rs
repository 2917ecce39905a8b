//! What the person does now, from what the switches have said so far.
//!
//! The place of the last sign of life is right most of the time. Three things correct it: a bed or a
//! seat that stays pressed, the length and hour of the silence since, and the doubt that a lone sign
//! in an empty home deserves. The spans are those of everyday life, the same for every home.

use adaparl_schemas::Role;
use serde::{Deserialize, Serialize};

use super::State;
use super::senses::Sensor;
use crate::LocalTime;
use crate::clock::{HOUR, MINUTE, SECOND};

/// Indoor sensors still fire for this long as someone walks out.
const WALKING_OUT: i64 = 20 * SECOND;
/// Signs this close together belong to one bout of activity.
const BOUT: i64 = 5 * MINUTE;
/// After this long a home is known to be empty, and one sign no longer says otherwise.
const SETTLED: i64 = 10 * MINUTE;
/// Someone on their feet trips a sensor at least this often.
const PAUSE: i64 = 2 * MINUTE;
/// Fetching a drink or using the toilet takes less than this.
const ERRAND: i64 = 4 * MINUTE;
/// The longest chore that trips no sensor, such as a shower.
const CHORE: i64 = 20 * MINUTE;
/// The longest that someone awake goes unnoticed, when they were last seen on their feet and at rest.
const UNSEEN: i64 = 2 * HOUR;
const SITTING: i64 = 4 * HOUR;
/// This much stillness at night is sleep, wherever it is.
const DOZING: i64 = 90 * MINUTE;
/// The longest sleep, and the longest that a pressed bed or seat is not taken to be stuck.
const NIGHT: i64 = 13 * HOUR;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Occupancy {
    /// The last sign that was believed.
    last: Option<Sign>,
    /// A sign in an empty home that no other has confirmed, and how many came just before it.
    doubted: Option<(Sign, u8)>,
    /// When an entrance last fired, unless that was someone coming home.
    at_door: Option<i64>,
    /// When the last unbroken run of signs in a kitchen or a bathroom began and ended.
    chore: Option<(i64, i64)>,
    /// What a wearable said, and when.
    reported: Option<(State, i64)>,
    /// When the last estimate was "sleeping".
    asleep: Option<i64>,
    /// A seat that was slept on, and is a bed until it is left.
    slept_on: Option<u8>,
    /// Since when the home is taken to be empty.
    empty: Option<i64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sign {
    sensor: u8,
    role: Role,
    time: i64,
}

fn within(span: i64, since: Option<i64>, now: i64) -> bool {
    since.is_some_and(|time| now - time <= span)
}

fn is_night(clock: LocalTime) -> bool {
    !(7.0..22.0).contains(&clock.hour())
}

/// The beds or seats that are pressed, and since when.
fn pressed(sensors: &[Sensor], role: Role, now: i64) -> impl Iterator<Item = (u8, i64)> {
    let held = (0..=u8::MAX).zip(sensors).filter(move |(_, sensor)| sensor.role == role && sensor.is_held());
    held.map(|(index, sensor)| (index, sensor.heard)).filter(move |(_, since)| now - since <= NIGHT)
}

impl Occupancy {
    pub fn sign(&mut self, sensor: u8, role: Role, time: i64) {
        let sign = Sign { sensor, role, time };
        let was_empty = self.empty.is_some_and(|since| time - since >= SETTLED);
        if was_empty && role != Role::Entrance && !self.is_confirmed(sign) {
            return;
        }
        match role {
            Role::Entrance if was_empty => {
                // Only a sign indoors tells someone coming home from the post.
                self.doubted = Some((sign, 0));
                return;
            }
            Role::Entrance => self.at_door = Some(time),
            Role::Kitchen | Role::Bathroom => {
                let going_on = self.chore.filter(|&(_, end)| time - end <= PAUSE);
                self.chore = Some((going_on.map_or(time, |(start, _)| start), time));
            }
            _ => {}
        }
        if was_empty {
            self.at_door = None;
        }
        (self.last, self.doubted, self.empty) = (Some(sign), None, None);
    }

    /// Sensors misfire, but seldom three times in a row, or just after the door.
    fn is_confirmed(&mut self, sign: Sign) -> bool {
        let patience = |first: Sign| if first.role == Role::Entrance { CHORE } else { BOUT };
        let earlier = self.doubted.filter(|&(first, _)| sign.time - first.time <= patience(first));
        let repeats = earlier.map_or(0, |(_, repeats)| repeats + 1);
        self.doubted = Some((sign, repeats));
        earlier.is_some_and(|(first, _)| first.role == Role::Entrance) || repeats >= 2
    }

    /// A switch went off. Motion sensors do that by themselves, but a door is shut by someone.
    pub fn release(&mut self, role: Role, time: i64) {
        if role == Role::Entrance && within(BOUT, self.at_door, time) {
            self.at_door = Some(time);
        }
    }

    pub fn report(&mut self, state: State, time: i64) {
        self.reported = Some((state, time));
    }

    pub fn estimate(&mut self, sensors: &[Sensor], now: i64, clock: LocalTime) -> State {
        // A bed or a seat that stays pressed is no misfire.
        let rests = [Role::Bed, Role::Seat]
            .into_iter()
            .flat_map(|role| pressed(sensors, role, now).map(move |rest| (role, rest)));
        let latest = rests.max_by_key(|&(_, (_, since))| since).map(|(role, (sensor, time))| Sign {
            sensor,
            role,
            time,
        });
        if self.empty.is_some() && latest.map(|sign| sign.time) > self.last.map(|sign| sign.time) {
            (self.last, self.at_door, self.empty) = (latest, None, None);
        }
        let trackers = || sensors.iter().filter(|sensor| sensor.role == Role::Presence);
        let tracked_home = trackers().any(Sensor::is_on);
        let last_time = self.last.map(|sign| sign.time);
        // A sign after the last tracker left is a guest, or someone without their phone.
        let tracked_away = !tracked_home && trackers().map(|tracker| tracker.heard).max() > last_time;
        let wearable = self.reported.filter(|&(_, time)| last_time.is_none_or(|last| last - time <= NIGHT));

        let state = match (wearable, self.sensed(sensors, now, clock)) {
            (Some((state, _)), _) => state,
            _ if tracked_away => State::Away,
            (_, State::Away) if tracked_home && is_night(clock) => State::Sleeping,
            (_, State::Away) if tracked_home => State::Relaxed,
            (_, sensed) => sensed,
        };
        // A trip past the door is no absence until it has lasted.
        self.empty = (state == State::Away).then(|| self.empty.or(last_time).unwrap_or(now));
        if state == State::Sleeping {
            self.asleep = Some(now);
        }
        let seats = || pressed(sensors, Role::Seat, now);
        let slept_on = seats()
            .filter(|(_, since)| state == State::Sleeping && now - since >= HOUR)
            .map(|(seat, _)| seat);
        self.slept_on =
            self.slept_on.filter(|&kept| seats().any(|(seat, _)| seat == kept)).or(slept_on.min());
        state
    }

    pub fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.chore = self.chore.map(|(start, end)| (moved(start), moved(end)));
        let times = [
            self.last.as_mut().map(|sign| &mut sign.time),
            self.doubted.as_mut().map(|(sign, _)| &mut sign.time),
            self.at_door.as_mut(),
            self.reported.as_mut().map(|(_, time)| time),
            self.asleep.as_mut(),
            self.empty.as_mut(),
        ];
        times.into_iter().flatten().for_each(|time| *time = moved(*time));
    }

    fn sensed(&self, sensors: &[Sensor], now: i64, clock: LocalTime) -> State {
        // With no sign yet, it is safer to heat for nobody than to leave someone cold.
        let Some(last) = self.last else { return State::Relaxed };
        let seated = pressed(sensors, Role::Seat, now).map(|(_, since)| since).max();
        let in_bed = pressed(sensors, Role::Bed, now).next().is_some()
            || pressed(sensors, Role::Seat, now).any(|(seat, _)| Some(seat) == self.slept_on);
        let silence = now - last.time;
        let at_night = is_night(clock) || is_night(clock.before(silence));
        let on_foot = !matches!(last.role, Role::Bed | Role::Bedroom | Role::Seat | Role::Living);

        if self.empty.is_some() || on_foot && within(WALKING_OUT, self.at_door, last.time) {
            // One resident may leave while another sleeps. A seat may hold only a bag.
            return if in_bed { State::Sleeping } else { State::Away };
        }
        let busy = match last.role {
            // While one resident rests, another's errand does not change what the home is doing.
            _ if in_bed || seated.is_some() => {
                self.chore.is_some_and(|(start, end)| end - start >= ERRAND && now - end < PAUSE)
            }
            // Dressing, and not turning over.
            Role::Bedroom => !is_night(clock) && !within(CHORE, self.asleep, now),
            _ => on_foot,
        };
        if busy && silence < PAUSE {
            return State::Working;
        }
        if in_bed {
            let by_another =
                matches!(last.role, Role::Seat | Role::Living) && Some(last.sensor) != self.slept_on;
            return if by_another && silence < PAUSE { State::Relaxed } else { State::Sleeping };
        }
        // A late evening on the sofa is likelier than sleep, where a bed says that it is empty.
        let stays_up = seated.is_some() && sensors.iter().any(|sensor| sensor.role == Role::Bed);
        let small_hours = if stays_up { 3.0..7.0 } else { 0.0..7.0 };
        let dozes = silence >= DOZING && small_hours.contains(&clock.hour()) || self.asleep > Some(last.time);
        match last.role {
            _ if silence > NIGHT => State::Away,
            Role::Bed | Role::Bedroom => State::Sleeping,
            _ if on_foot && seated.is_none() => self.after_standing(last, sensors, now, at_night),
            _ if dozes => State::Sleeping,
            _ if silence >= SITTING && seated.is_none() => State::Away,
            _ => State::Relaxed,
        }
    }

    /// Someone was last noticed on their feet, and has gone where no sensor is.
    fn after_standing(&self, last: Sign, sensors: &[Sensor], now: i64, at_night: bool) -> State {
        let silence = now - last.time;
        let still_there =
            sensors.get(usize::from(last.sensor)).is_some_and(Sensor::is_held) && !at_night && silence < HOUR;
        let back_to_bed = within(CHORE, self.asleep, last.time);
        if silence >= BOUT && within(PAUSE, self.at_door, last.time) && !at_night {
            State::Away
        } else if silence >= SETTLED && (at_night || back_to_bed) && !still_there {
            State::Sleeping
        } else if silence < CHORE || still_there {
            State::Working
        } else if silence < UNSEEN {
            State::Relaxed
        } else {
            State::Away
        }
    }
}
