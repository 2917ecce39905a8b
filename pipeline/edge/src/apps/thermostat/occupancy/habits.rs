//! What a home's silence means: how quiet it is while someone is up, and at which hours it is night there.
//!
//! Both are learnt in hindsight from the gaps between signs, with no labels. They do not rest on the filter's own
//! belief, which would confirm its mistakes.

use serde::{Deserialize, Serialize};

use super::model::{Model, Place};
use super::switch::{OUTING, hours};
use crate::clock::{DAY, HOUR};

/// How quiet a home is, is averaged over about this many waking hours.
const MEMORY_HOURS: f32 = 60.0;
/// A longer gap by day is likelier an absence that the door missed. With no door, a shorter one is.
const LONGEST_QUIET: [i64; 2] = [6 * HOUR, 2 * HOUR];
/// A longer gap is no night.
const LONGEST_NIGHT: i64 = 14 * HOUR;
const KEPT_OF_STAYS: f32 = 0.95;
const PERCENT: f32 = 100.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Habits {
    /// The hours at home by day that were spent in long gaps, and all of them.
    quiet_hours: (f32, f32),
    /// The silences after the door that a sign indoors ended, so that someone had stayed in, and all of them.
    stays: (f32, f32),
    /// For each hour of the local day, how much more often than the clock suggests it is still, in percent.
    stillness: [i8; 24],
    /// The last sign of someone on their feet, on the local clock.
    stirred: Option<i64>,
    /// When the door last fired, unless someone has been seen indoors since.
    unseen_since: Option<i64>,
}

/// A sign, and what went before it. Times are on the local clock.
#[derive(Clone, Copy)]
pub(super) struct Heard {
    pub time: i64,
    pub place: Place,
    /// When any switch last changed before it.
    pub silent_since: i64,
    /// Whether another sensor has just given one. A single sensor may misfire.
    pub is_second: bool,
    /// Whether a switch that stayed on shows someone in bed, and someone up.
    pub was_in_bed: bool,
    pub was_up: bool,
    pub has_door: bool,
    /// Whether sensors fire with nobody there, so that a lively night says nothing of the people.
    pub has_pet: bool,
}

/// 0 by day and 1 at night, for most people: it rises from 21:00 to 24:00, and falls from 06:00 to 09:00.
fn usual_darkness(local: i64) -> f32 {
    let from_three = hours((local + 9 * HOUR).rem_euclid(DAY)) - 12.0;
    ((6.0 - from_three.abs()) / 3.0).clamp(0.0, 1.0)
}

impl Habits {
    /// From 0, where someone who is up gives a sign every few minutes, to 1, where hours pass with none.
    pub fn quietness(&self, model: &Model) -> f32 {
        let [odds, weight] = model.quiet.at_first;
        let share = (self.quiet_hours.0 + weight * odds / (1.0 + odds)) / (self.quiet_hours.1 + weight);
        share * share * share
    }

    /// From 0, where silence after the door means an empty home, to 1, where someone has always stayed in.
    pub fn staying(&self, model: &Model) -> f32 {
        let share = self.stays.0 / (self.stays.1 + model.quiet.door_weight);
        share * share
    }

    /// Whether it rests on enough hours to be told to anyone.
    pub fn is_settled(&self) -> bool {
        self.quiet_hours.1 >= MEMORY_HOURS / 6.0
    }

    /// 0 by day and 1 at night, in this home.
    pub fn darkness(&self, model: &Model, local: i64) -> f32 {
        let place = hours((local - HOUR / 2).rem_euclid(DAY));
        let [before, after] =
            [0, 1].map(|next| f32::from(self.stillness[(place as usize + next) % 24]) / PERCENT);
        let more = before + (after - before) * place.fract();
        // Chance makes small differences, so they count for less than their size.
        (usual_darkness(local) + more * more.abs() * model.night.weight[usize::from(more > 0.0)])
            .clamp(0.0, 1.0)
    }

    /// Learns from the gap that a sign ends.
    pub fn learn(&mut self, model: &Model, sign: Heard) {
        let is_door = sign.place == Place::Entrance;
        match self.unseen_since {
            Some(_) if !is_door && !sign.is_second => return,
            Some(door) if sign.time - door > OUTING && !sign.was_up && !sign.was_in_bed => {
                self.stays =
                    (self.stays.0 * KEPT_OF_STAYS + f32::from(!is_door), self.stays.1 * KEPT_OF_STAYS + 1.0);
            }
            Some(_) => {}
            None if self.stirred.is_some() => self.note_silence(model, sign),
            None => {}
        }
        let was_at_home = self.unseen_since.is_none() && !is_door;
        self.unseen_since = is_door.then_some(sign.time);
        if !matches!(sign.place, Place::Bed | Place::Bedroom)
            && let Some(stirred) = self.stirred.replace(sign.time)
            && was_at_home
            && !sign.has_pet
        {
            self.note_stillness(model, stirred, sign);
        }
    }

    /// Whether nothing but stray signs has come since the door.
    pub fn has_left(&self) -> bool {
        self.unseen_since.is_some()
    }

    /// The gap that is open tells nothing.
    pub fn forget_gap(&mut self) {
        (self.stirred, self.unseen_since) = (None, None);
    }

    fn note_silence(&mut self, model: &Model, sign: Heard) {
        let length = sign.time - sign.silent_since;
        let is_day = [sign.silent_since, sign.time].iter().all(|&local| self.darkness(model, local) < 0.5);
        if is_day && !sign.was_in_bed && (0..LONGEST_QUIET[usize::from(!sign.has_door)]).contains(&length) {
            let (length, (long, all)) = (hours(length), self.quiet_hours);
            let share = if sign.was_up { 0.0 } else { length / (length + model.quiet.gap_hours) };
            let kept = 1.0 / (1.0 + length / MEMORY_HOURS);
            self.quiet_hours = ((long + share * length) * kept, (all + length) * kept);
        }
    }

    fn note_stillness(&mut self, model: &Model, since: i64, sign: Heard) {
        if !(0..LONGEST_NIGHT).contains(&(sign.time - since)) {
            return;
        }
        let [shortest, rise, longer_if_quiet] = model.night.gap_hours;
        let excess = hours(sign.time - since) - shortest - longer_if_quiet * self.quietness(model);
        let still = if sign.was_up { 0.0 } else { (excess / rise).clamp(0.0, 1.0) };
        // Each hour is judged once a day, at its middle.
        for hour in (since + HOUR / 2).div_euclid(HOUR)..(sign.time + HOUR / 2).div_euclid(HOUR) {
            let more = still - usual_darkness(hour * HOUR + HOUR / 2);
            // With no door, a day at work is as still as a night.
            let more = if sign.has_door { more } else { more.min(0.0) };
            let (known, gain) = (
                &mut self.stillness[hour.rem_euclid(24) as usize],
                model.night.gain / (1.0 + model.night.gain),
            );
            *known = (f32::from(*known) + gain * (PERCENT * more - f32::from(*known))).round() as i8;
        }
    }
}
