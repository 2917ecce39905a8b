//! One action for each hour of a weekday and of a weekend. It shows the habit and hides today.

use serde::{Deserialize, Serialize};

use super::{DAILY_FADE, plan};
use crate::learn::table::Table;
use crate::{LocalTime, Shape};

const HOURS: usize = 2 * 24;

/// How much an hour leans on the same hour of the other kind of day, and on the whole day.
const OTHER_KIND: f32 = 0.1;
const WHOLE_DAY: f32 = 0.002;

#[derive(Serialize, Deserialize)]
pub(super) struct Hourly {
    hours: Box<[Hour]>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Hour {
    /// Steps seen in each state.
    seen: Box<[f32]>,
    action: Option<u8>,
}

impl Hourly {
    pub fn new(shape: &Shape) -> Self {
        Self { hours: vec![Hour { seen: vec![0.0; shape.states.len()].into(), action: None }; HOURS].into() }
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        let whole = |hour: &Hour| {
            hour.seen.len() == shape.states.len() && hour.action < Some(shape.actions.len() as u8)
        };
        self.hours.len() == HOURS && self.hours.iter().all(whole)
    }

    pub fn revise(&mut self, worth: &Table<f64>) {
        let states = usize::from(worth.states());
        let whole_day: Vec<f32> =
            (0..states).map(|state| self.hours.iter().map(|hour| hour.seen[state]).sum()).collect();
        for index in 0..HOURS {
            let (own, twin) = (&self.hours[index], &self.hours[(index + 24) % HOURS]);
            let blend =
                |state: usize| own.seen[state] + OTHER_KIND * twin.seen[state] + WHOLE_DAY * whole_day[state];
            let shares = plan::shares(&(0..states).map(blend).collect::<Vec<_>>(), |_| true);
            let current = own.action.map(|action| vec![action; states]);
            self.hours[index].action = Some(plan::revise(current.as_deref(), worth, &shares, 0.0)[0]);
        }
        self.hours.iter_mut().flat_map(|hour| &mut hour.seen).for_each(|count| *count *= DAILY_FADE);
    }

    pub fn choose(&mut self, state: Option<u8>, clock: LocalTime) -> u8 {
        let hour = &mut self.hours[usize::from(clock.is_weekend()) * 24 + clock.hour() as usize];
        state.into_iter().for_each(|state| hour.seen[usize::from(state)] += 1.0);
        hour.action.unwrap_or(0)
    }
}
