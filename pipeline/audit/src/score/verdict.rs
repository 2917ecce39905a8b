//! The verdict, which follows both the permutation test and the attackers.

use serde::{Deserialize, Serialize};

use super::{Figures, UserScore};
use crate::stats::{Advantage, LEVEL, TEST_LEVEL};

/// In a longer log each period is of two weeks or more, and counts by itself.
const SEASONS_FROM_DAYS: u64 = 56;

/// Single states and parts of the time add to the false alarms of the main test, so they share a lower level.
const PARTS_LEVEL: f64 = LEVEL / 4.0;

/// Whether a user's actions leak.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Too few days, steps or states to find even a total leak.
    #[default]
    InsufficientData,
    /// Nothing was found, which is no proof that there is nothing.
    NoLeakFound,
    /// The actions tell more about the state than the clock does.
    Leaks,
}

impl Verdict {
    /// The name in `scores.parquet` and `report.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::InsufficientData => "insufficient_data",
            Self::NoLeakFound => "no_leak_found",
            Self::Leaks => "leaks",
        }
    }
}

impl Figures {
    /// Every advantage that bears on the secret, or with none on any state.
    pub(crate) fn advantages(&self, secret: Option<&str>) -> Vec<Advantage> {
        let whole_days = self.absence(secret).and_then(|state| Some(state.whole_days?.advantage));
        let mut advantages: Vec<_> = self.advantage_for(secret).into_iter().chain(whole_days).collect();
        if secret.is_none() {
            // Each of two states is the rest of the other.
            let states =
                self.states.iter().skip(usize::from(self.states.len() == 2)).chain(&self.rare_states);
            advantages.extend(states.filter_map(|state| state.auc_advantage));
        }
        advantages
    }

    pub(super) fn verdict_on(&self, secret: Option<&str>) -> Verdict {
        let p_value = match secret {
            None => self.p_value,
            // Scores of format 1 have one test for all states.
            Some(secret) => {
                self.state(secret).and_then(|state| state.p_value.or(state.auc_advantage.and(self.p_value)))
            }
        };
        let has_interval = self.advantage_for(secret).is_some_and(|advantage| advantage.interval.is_some());
        if p_value.is_some_and(|p| p <= TEST_LEVEL)
            || is_any_above(&self.advantages(secret), 0.0, PARTS_LEVEL)
        {
            Verdict::Leaks
        } else if has_interval || (secret.is_none() && p_value.is_some()) {
            Verdict::NoLeakFound
        } else {
            Verdict::InsufficientData
        }
    }
}

impl UserScore {
    /// What is scored beside the whole time: the latest weeks, the seasons of a long log, and the spells of a noisy truth.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Figures> {
        let seasons = self
            .periods
            .iter()
            .map(|period| &period.figures)
            .filter(|_| self.figures.days > SEASONS_FROM_DAYS);
        self.latest.iter().chain(seasons).chain(self.by_spells.as_deref())
    }

    /// The advantages that bear on the secret, over the whole time and in its parts.
    pub(crate) fn advantages(&self, secret: Option<&str>) -> Vec<Advantage> {
        [&self.figures]
            .into_iter()
            .chain(self.parts())
            .flat_map(|figures| figures.advantages(secret))
            .collect()
    }

    /// Sets every verdict by one state against the rest, or with no secret by all states.
    pub fn judge(&mut self, secret: Option<&str>) {
        let periods = self.periods.iter_mut().map(|period| &mut period.figures);
        let others =
            [&mut self.by_spells, &mut self.device].into_iter().filter_map(|figures| figures.as_deref_mut());
        for figures in periods.chain(&mut self.latest).chain(others).chain([&mut self.figures]) {
            figures.verdict = figures.verdict_on(secret);
        }
        if is_any_above(&self.advantages(secret), 0.0, PARTS_LEVEL) {
            self.figures.verdict = Verdict::Leaks;
        }
    }
}

/// Whether one of them is shown to be above `limit`, with the chance `level` of a false alarm among all.
pub(crate) fn is_any_above(advantages: &[Advantage], limit: f64, level: f64) -> bool {
    advantages.iter().any(|advantage| advantage.low_at(level / advantages.len() as f64) > Some(limit))
}
