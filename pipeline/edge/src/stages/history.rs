//! Keeps a user's decided steps as a set of intervals, so that no step is decided twice.
//!
//! A tick from a wrong clock looks the same as the first tick after a long outage, so both are obeyed. The steps
//! that they skip stay open, and a later tick among those steps brings the user back to them.

use serde::{Deserialize, Serialize};

use crate::clock::{DAY, HOUR};

/// A gap this short is closed for good, and a tick this far behind is merely stale.
const SHORT: i64 = HOUR;
const MAX_OTHER_RUNS: usize = 8;

/// Runs of steps. The current one ends in the last step, which its stage keeps.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct StepHistory {
    /// Where the current run began. By default every step up to the last counts as decided.
    since: i64,
    /// The first and the last step of each other run, in order.
    others: Vec<(i64, i64)>,
}

impl StepHistory {
    pub fn is_open(&self, step: i64, last: Option<i64>, step_length: i64) -> bool {
        let Some(last) = last else { return true };
        let current = (self.since.min(last - SHORT / step_length), last);
        let runs = || self.others.iter().copied().chain([current]);
        // A user's very first tick may have been the false one, but not for days on end.
        let is_established = runs().any(|(from, to)| (to - from) * step_length > DAY);
        let precedes_all = runs().all(|(from, _)| step < from);
        !(precedes_all && is_established || runs().any(|(from, to)| (from..=to).contains(&step)))
    }

    /// Notes that an open step is decided.
    pub fn close(&mut self, step: i64, last: Option<i64>, step_length: i64) {
        let Some(last) = last else { return self.since = step };
        let leads_on = |to: i64| (1..=1 + SHORT / step_length).contains(&(step - to));
        if leads_on(last) && self.others.is_empty() {
            return;
        }
        self.others.push((self.since, last));
        self.others.sort_unstable();
        let continued = self.others.iter().rposition(|&(_, to)| leads_on(to));
        self.since = continued.map_or(step, |run| self.others.remove(run).0);
        if self.others.len() > MAX_OTHER_RUNS {
            self.close_narrowest_gap(step);
        }
    }

    fn close_narrowest_gap(&mut self, step: i64) {
        let gap = |run: usize| self.others[run - 1].1..self.others[run].0;
        let closable = (1..self.others.len()).filter(|&run| !gap(run).contains(&step));
        if let Some(run) = closable.min_by_key(|&run| gap(run).end - gap(run).start) {
            self.others[run - 1].1 = self.others.remove(run).1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const STEP: i64 = HOUR / 10;

    fn decided(ticks: impl IntoIterator<Item = i64>) -> Vec<i64> {
        let (mut history, mut steps) = (StepHistory::default(), Vec::new());
        for step in ticks {
            if history.is_open(step, steps.last().copied(), STEP) {
                history.close(step, steps.last().copied(), STEP);
                steps.push(step);
            }
            assert!(history.others.len() <= MAX_OTHER_RUNS);
        }
        steps
    }

    #[test]
    fn a_leap_is_undone_and_its_step_is_not_decided_again() {
        assert_eq!(decided([100, 101, 900, 101, 102, 899, 900, 901]), [100, 101, 900, 102, 899, 901]);
        assert_eq!(decided([900, 100, 101]), [900, 100, 101]);
    }

    #[test]
    fn a_stale_tick_and_one_from_before_a_users_days_change_nothing() {
        assert_eq!(decided([100, 105, 103, 900, 899]), [100, 105, 900]);
        assert!(decided((1000..1300).chain([500])).into_iter().eq(1000..1300));
    }

    #[test]
    fn any_number_of_false_ticks_costs_no_true_step_and_repeats_none() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let ticks = (0..500).flat_map(|step| [step, 100_000 + random.random_range(0..5_000)]);
        let steps = decided(ticks.collect::<Vec<_>>());
        assert!(steps.iter().copied().filter(|&step| step < 500).eq(0..500));
        assert_eq!(steps.iter().collect::<HashSet<_>>().len(), steps.len());
    }
}
