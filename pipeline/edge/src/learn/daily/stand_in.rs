//! A made-up person who never enters the hidden states, pieced together from the real one's days.
//!
//! It follows a remembered day from the same time and state, at an uneven pace, and now and then
//! crosses to another. That keeps what a chain by the hour would blur: how long things last, in
//! what order they come, and how punctual the person is.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::clock::{DAY, MINUTE};
use crate::learn::config::StateSet;
use crate::{LocalTime, Shape};

/// Whole weeks, so that a place in the diary is always the same day of the week.
const DAYS: usize = 28;
const SHORTEST_SLOT: i64 = 6 * MINUTE;

/// The chances at each step to cross to another day, and to linger for a step or skip one, as shares
/// of the person's own irregularity. Copies would betray a stand-in for someone erratic, and
/// sloppiness one for someone punctual.
const CROSSING: f64 = 0.4;
const STUMBLE: f64 = 0.6;

/// How many slots the stand-in may drift from the clock, per unit of irregularity.
const LEEWAY: f32 = 15.0;

/// About the number of steps that the irregularity rests on.
const IRREGULARITY_MEMORY: f32 = 500.0;

/// The search for a day to follow widens by these numbers of slots, until enough days are known there.
const REACHES: [usize; 6] = [0, 3, 10, 20, 40, 120];
const ENOUGH_DAYS: usize = 4;

/// How much less a day counts that is in another state, or is a weekend when today is none.
const OTHER_STATE: f64 = 0.03;
const OTHER_KIND_OF_DAY: f64 = 0.01;

#[derive(Serialize, Deserialize)]
pub(super) struct StandIn {
    /// Four weeks of states at four bits a slot: the state plus one, or 0. A hidden state writes
    /// nothing, so a holiday erases nothing and the slot keeps an earlier month's.
    diary: Box<[u8]>,
    /// How often the state differs from that at the same time on the last day of the same kind.
    irregularity: f32,
    /// The last state shown.
    state: u8,
    /// The slot that it was taken from, while the stand-in acts.
    following: Option<u16>,
}

fn slots_a_day(shape: &Shape) -> usize {
    (DAY / shape.step_length.max(SHORTEST_SLOT)).max(1) as usize
}

/// Whether today and the day some days ago are both weekdays, or both not.
fn is_alike(today: LocalTime, days_ago: usize) -> bool {
    today.before(days_ago as i64 * DAY).is_weekend() == today.is_weekend()
}

impl StandIn {
    pub fn new(hidden: StateSet, shape: &Shape) -> Self {
        let state = (0..).find(|&state| !hidden.contains(state)).unwrap_or(0);
        Self {
            diary: vec![0; DAYS * slots_a_day(shape) / 2].into(),
            irregularity: 0.15,
            state,
            following: None,
        }
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        let mut states = (0..self.slots()).filter_map(|slot| self.read(slot)).chain([self.state]);
        self.slots() == DAYS * slots_a_day(shape)
            && states.all(|state| usize::from(state) < shape.states.len())
    }

    /// Remembers a real state, and shows it.
    pub fn watch(&mut self, state: u8, clock: LocalTime) -> u8 {
        let last_alike = (1..=7).find(|&ago| is_alike(clock, ago)).unwrap_or(7);
        let then = self.known(clock, last_alike, 0).next().and_then(|slot| self.read(slot));
        if let Some(then) = then {
            self.irregularity += (f32::from(then != state) - self.irregularity) / IRREGULARITY_MEMORY;
        }
        let slot = self.slot(clock);
        let (byte, shift) = (&mut self.diary[slot / 2], slot % 2 * 4);
        *byte = *byte & !(0xF << shift) | (state + 1) << shift;
        (self.state, self.following) = (state, None);
        state
    }

    /// The state to show in place of a hidden one.
    pub fn act(&mut self, clock: LocalTime, random: &mut impl Rng) -> u8 {
        let irregularity = f64::from(self.irregularity);
        let stumbles = random.random::<f64>() < STUMBLE * irregularity;
        let pace = if stumbles { 2 * usize::from(random.random::<bool>()) } else { 1 };
        let next = self.following.map(|slot| (usize::from(slot) + pace) % self.slots());
        let goes_on = |&slot: &usize| self.read(slot).is_some() && !self.is_adrift(slot, clock);
        let next = next.filter(goes_on).filter(|_| random.random::<f64>() >= CROSSING * irregularity);
        let slot = next.or_else(|| self.find_day(clock, random));
        self.following = slot.map(|slot| slot as u16);
        self.state = slot.and_then(|slot| self.read(slot)).unwrap_or(self.state);
        self.state
    }

    /// Whether `slot` is far from the time of day or on another kind of day, although the diary knows
    /// this time on days like today.
    fn is_adrift(&self, slot: usize, clock: LocalTime) -> bool {
        let a_day = self.slots() / DAYS;
        let behind = (self.slot(clock) + self.slots() - slot) % self.slots();
        let days_ago = (behind + a_day / 2) / a_day;
        let off_time = behind.abs_diff(days_ago * a_day) as f32 > 1.0 + LEEWAY * self.irregularity;
        let known =
            (1..DAYS).filter(|&ago| is_alike(clock, ago) && self.known(clock, ago, 0).next().is_some());
        (off_time || !is_alike(clock, days_ago)) && known.count() >= ENOUGH_DAYS / 2
    }

    /// The known slots within `reach` of this time of day, some days ago.
    fn known(&self, clock: LocalTime, days_ago: usize, reach: usize) -> impl Iterator<Item = usize> {
        let (slots, reach) = (self.slots(), reach.min(self.slots() / DAYS));
        let first = self.slot(clock) + 2 * slots - days_ago * slots / DAYS - reach;
        (first..=first + 2 * reach).map(move |slot| slot % slots).filter(|&slot| self.read(slot).is_some())
    }

    fn knows_enough(&self, clock: LocalTime, reach: usize) -> bool {
        (1..DAYS).filter(|&ago| self.known(clock, ago, reach).next().is_some()).nth(ENOUGH_DAYS - 1).is_some()
    }

    /// Draws a known slot near this time of day, most likely one that follows on the present state.
    fn find_day(&self, clock: LocalTime, random: &mut impl Rng) -> Option<usize> {
        let slots = self.slots();
        let reach = REACHES.into_iter().find(|&reach| self.knows_enough(clock, reach)).unwrap_or(REACHES[3]);
        let mut candidates = Vec::new();
        for days_ago in 1..=DAYS {
            let alike = is_alike(clock, days_ago);
            for slot in self.known(clock, days_ago, reach) {
                let follows = self.read((slot + slots - 1) % slots) == Some(self.state);
                let weight =
                    if follows { 1.0 } else { OTHER_STATE } * if alike { 1.0 } else { OTHER_KIND_OF_DAY };
                candidates.push((slot, weight));
            }
        }
        candidates.choose_weighted(random, |&(_, weight)| weight).ok().map(|&(slot, _)| slot)
    }

    fn slots(&self) -> usize {
        self.diary.len() * 2
    }

    fn slot(&self, clock: LocalTime) -> usize {
        let a_day = self.slots() / DAYS;
        clock.day().rem_euclid(DAYS as i64) as usize * a_day
            + (clock.hour() / 24.0 * a_day as f64 + 1e-9) as usize
    }

    fn read(&self, slot: usize) -> Option<u8> {
        (self.diary[slot / 2] >> (slot % 2 * 4) & 0xF).checked_sub(1)
    }
}
