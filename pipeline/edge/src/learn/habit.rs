//! How someone's days go, counted in whole periods and handed on only when a period is old enough.

use serde::{Deserialize, Serialize};

use super::programme::{Planner, Programme, Times, kind_of_day};
use crate::clock::HOUR;
use crate::{LocalTime, Shape, TimeOfDay};

const HOURS: usize = 24;

/// Half of what was learnt is forgotten in this many days.
const HALF_LIFE_DAYS: f64 = 56.0;

/// The times in the settings count as this many days of each kind.
const SETTINGS_DAYS: f32 = 0.5;

/// How much a day of the other kind counts.
const OTHER_KIND: f32 = 0.3;

const MINUTES: u32 = 60;

/// Whole minutes by kind of day, hour and state. Their sums are exact, so the order of days leaves no trace.
type Minutes = Box<[u16]>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Habit {
    /// The local day, and its steps by hour and state.
    day: i64,
    today: Box<[u16]>,
    /// The day on which `current` began, and `waiting` ended.
    period_start: i64,
    current: Minutes,
    waiting: Minutes,
    /// The only counts that a plan is made from.
    learnt: Minutes,
    /// Version 2 of snapshots kept its hourly plan here. It is read, and not used.
    #[serde(rename = "plan")]
    stored_plan: Option<(u64, [[u8; HOURS]; 2])>,
    /// The plan for `learnt`, with the fingerprint of the settings that it was made under.
    #[serde(skip)]
    pub plan: Option<(u64, Programme<u8>)>,
}

impl Habit {
    pub fn new(states: usize, day: i64) -> Self {
        let zeros = |kinds: usize| vec![0; kinds * HOURS * states].into();
        Self {
            day,
            today: zeros(1),
            period_start: day,
            current: zeros(2),
            waiting: zeros(2),
            learnt: zeros(2),
            stored_plan: None,
            plan: None,
        }
    }

    /// A habit from counts of steps up to today, which wait a whole period from tomorrow.
    pub fn inherit(steps: impl Iterator<Item = f32>, shape: &Shape, day: i64) -> Self {
        let minutes_a_step = (i64::from(MINUTES) * shape.step_length) as f32 / HOUR as f32;
        let waiting = steps.map(|steps| (steps * minutes_a_step).round() as u16).collect();
        Self { waiting, period_start: day + 1, ..Self::new(shape.states.len(), day) }
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        let cells = HOURS * shape.states.len();
        self.today.len() == cells
            && [&self.current, &self.waiting, &self.learnt].iter().all(|minutes| minutes.len() == 2 * cells)
    }

    fn states(&self) -> usize {
        self.today.len() / HOURS
    }

    /// Counts one step, if its state is known.
    pub fn count(&mut self, state: Option<u8>, clock: LocalTime, delay_days: u16, planner: &dyn Planner) {
        if clock.day() != self.day {
            self.close_day(planner);
            self.day = clock.day();
            self.close_periods(delay_days.into());
        }
        let Some(state) = state else { return };
        let cell = clock.hour() as usize * self.states() + usize::from(state);
        self.today[cell] = self.today[cell].saturating_add(1);
    }

    fn close_day(&mut self, planner: &dyn Planner) {
        let states = self.states();
        let is_home =
            |(cell, &steps): (usize, &u16)| steps > 0 && planner.is_in_bed((cell % states) as u8).is_some();
        // A day spent wholly away says nothing about days at home.
        if self.today.iter().enumerate().any(is_home) {
            for (hour, steps) in self.today.chunks(states).enumerate() {
                // Friday evening counts as a weekday's, so that any two weekdays can change places unseen.
                let clock = LocalTime::on(self.day, hour);
                let kind = if clock.is_weekend() { kind_of_day(clock) } else { 0 };
                let total = steps.iter().map(|&steps| u32::from(steps)).sum::<u32>().max(1);
                for (minutes, &steps) in self.current[(kind * HOURS + hour) * states..].iter_mut().zip(steps)
                {
                    *minutes =
                        minutes.saturating_add(((u32::from(steps) * MINUTES + total / 2) / total) as u16);
                }
            }
        }
        self.today.fill(0);
    }

    fn close_periods(&mut self, length: i64) {
        // A clock that was far ahead has come back.
        self.period_start = self.period_start.min(self.day + 1);
        let ended = (self.day - self.period_start).max(0) / length;
        let kept = libm::exp2(-length as f64 / HALF_LIFE_DAYS);
        // After an outage of two periods, both sets are old enough.
        for _ in 0..ended.min(2) {
            for (learnt, &waiting) in self.learnt.iter_mut().zip(&self.waiting) {
                *learnt = ((f64::from(*learnt) * kept) as u16).saturating_add(waiting);
            }
            std::mem::swap(&mut self.waiting, &mut self.current);
            self.current.fill(0);
            self.plan = None;
        }
        self.period_start += ended * length;
    }

    pub fn is_learnt(&self) -> bool {
        self.plan.is_some() || self.learnt.iter().any(|&minutes| minutes > 0)
    }

    /// The night that fits one kind of day best, to the half hour, where `usual` is what the settings say of it.
    pub fn times(&self, kind: usize, usual: Times, planner: &dyn Planner) -> Times {
        const SLOTS: usize = 2 * HOURS;
        let sign = |is_in_bed: bool| if is_in_bed { 1.0 } else { -1.0 };
        // The minutes in bed less those up.
        let balance = |kind: usize, hour: usize| {
            let minutes =
                self.learnt[(kind * HOURS + hour % HOURS) * self.states()..][..self.states()].iter();
            (0..)
                .zip(minutes)
                .map(|(state, &minutes)| planner.is_in_bed(state).map_or(0.0, sign) * f32::from(minutes))
                .sum::<f32>()
        };
        let learnt = |hour: usize| balance(kind, hour) + OTHER_KIND * balance(1 - kind, hour);
        let slots: [f32; SLOTS] = std::array::from_fn(|slot| {
            let neighbour = if slot % 2 == 0 { slot / 2 + HOURS - 1 } else { slot / 2 + 1 };
            let typed = sign(usual.is_in_bed(slot as f64 / 2.0 + 0.25)) * SETTINGS_DAYS * MINUTES as f32;
            0.75 * learnt(slot / 2) + 0.25 * learnt(neighbour) + typed
        });
        let nights = (0..SLOTS).flat_map(|bed| {
            (bed..bed + SLOTS - 1).scan(0.0, move |sum, slot| {
                *sum += slots[slot % SLOTS];
                Some((*sum, bed, slot + 1))
            })
        });
        let time = |slot: usize| TimeOfDay::at(0).after(slot as f64 / 2.0);
        let best = nights.max_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(usual, |(_, bed, wake)| Times { wake: time(wake), bed: time(bed) })
    }
}
