//! Confidence bounds for a gate on a whole fleet: Student's t for the mean advantage, a binomial test for counts of
//! users, Bonferroni's correction for the worst user, and the bound of Clopper and Pearson (1934) for a share.

use std::collections::BTreeMap;

use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};
use statrs::statistics::Statistics;

use super::finding::Failure;
use super::user::{Doubt, doubt, required, smallest_seen};
use crate::score::{UserScore, WholeDays, is_any_above};
use crate::stats::{Errors, LEVEL, MIN_USERS_FOR_SPREAD, TEST_LEVEL, student};

/// The level of the binomial test of a count of users. It is low, since a gate has several ways to fail.
const COUNT_LEVEL: f64 = 0.005;

/// Whether `some` of `all` users are more than chance allows, if each is one of them with the chance `rate`.
pub(super) fn are_too_many(some: usize, all: usize, rate: f64) -> bool {
    some > 0
        && Binomial::new(rate, all as u64).is_ok_and(|by_chance| by_chance.sf(some as u64 - 1) < COUNT_LEVEL)
}

/// The few numbers of each user that the bounds on a fleet need.
#[derive(Default)]
pub(super) struct Bounds {
    /// Each user's advantage, or 0 if it is unknown.
    advantages: Vec<f64>,
    /// The figures on whole days, for each user whose days can be pooled.
    whole_days: Vec<WholeDays>,
    /// Each user's advantage and its high end, for each state, and under `None` for the secret or the whole state.
    questions: BTreeMap<Option<String>, Vec<[f64; 2]>>,
    /// Each user's smallest planted leak that was seen, or infinity.
    smallest_seen: Vec<f64>,
}

impl Bounds {
    pub fn add(&mut self, score: &UserScore, limit: f64, secret: Option<&str>) {
        self.advantages.push(score.figures.advantage_for(secret).map_or(0.0, |it| it.value));
        let whole_days = score.figures.absence(secret).and_then(|state| state.whole_days);
        self.whole_days.extend(whole_days.filter(|days| days.auc.is_some()));
        self.smallest_seen.push(smallest_seen(score, secret).unwrap_or(f64::INFINITY));
        let least = least_assumed(score, limit, secret);
        for (state, advantage) in required(&score.figures, secret) {
            let [value, high] =
                advantage.and_then(|it| Some([it.value, it.interval?[1]])).unwrap_or([1.0; 2]);
            let least = if state.is_none() { least } else { 0.0 };
            self.questions
                .entry(state.map(str::to_owned))
                .or_default()
                .push([value.max(least), high.max(least)]);
        }
    }

    /// Tests a fleet in which no single user has failed, by the users' mean and by their whole days pooled.
    pub fn pooled_failure(&self, limit: f64) -> Option<Failure> {
        let fleet_size = self.advantages.len();
        let values = || self.advantages.iter().copied();
        let low = (fleet_size >= MIN_USERS_FOR_SPREAD).then(|| {
            values().mean() - student(fleet_size, LEVEL) * values().std_dev() / (fleet_size as f64).sqrt()
        });

        let all = &self.whole_days;
        // Those with a leak are pooled by themselves too, since everyone else's days would hide theirs.
        let found = Vec::from_iter(all.iter().copied().filter(|days| days.advantage.is_found()));
        let groups = [Some(all), are_too_many(found.len(), all.len(), TEST_LEVEL).then_some(&found)];
        let of_days = groups.into_iter().flatten().find_map(|users| {
            let [blind, seeing] = [0, 1].map(|side| {
                let by_group = Vec::from_iter(
                    users.iter().filter_map(|days| Some(days.days as f64 * (1.0 - days.auc?[side]))),
                );
                Errors { total: by_group.iter().sum(), trials: 0.0, by_group }
            });
            let low = seeing.over(&blind).advantage(users.len()).low_at(COUNT_LEVEL)?;
            (low > limit).then_some(Failure::WholeDays(users.len(), low))
        });
        low.filter(|&low| low > limit).map(Failure::Mean).or(of_days)
    }

    /// The high end of the users' mean advantage, on the question for which it is highest.
    pub fn mean_high(&self) -> f64 {
        let fleet_size = self.advantages.len();
        let high = |users: &Vec<[f64; 2]>| {
            // A state that few users have cannot leak for the others.
            let values =
                || users.iter().map(|[value, _]| *value).chain(std::iter::repeat(0.0)).take(fleet_size);
            let count = fleet_size as f64;
            let within = users.iter().map(|[value, high]| (high - value).powi(2)).sum::<f64>().sqrt() / count;
            let has_spread = fleet_size >= MIN_USERS_FOR_SPREAD;
            let between =
                if has_spread { student(fleet_size, LEVEL) * values().std_dev() / count.sqrt() } else { 0.0 };
            (values().mean() + within.max(between)).min(1.0)
        };
        self.questions.values().map(high).reduce(f64::max).unwrap_or(1.0)
    }

    /// The smallest planted leak that was seen in at least half of the users.
    pub fn smallest_caught(&self) -> Option<f64> {
        let mut sizes = self.smallest_seen.clone();
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len().saturating_sub(1) / 2).copied().filter(|size| size.is_finite())
    }
}

/// Whether the user is above the limit, allowing for the number of users by Bonferroni's rule.
pub(super) fn is_shown_above(score: &UserScore, users: usize, limit: f64, secret: Option<&str>) -> bool {
    is_any_above(&score.advantages(secret), limit, LEVEL / users as f64)
}

/// The least advantage that a user counts for in the mean. It is above 0 if their estimate is in doubt.
fn least_assumed(score: &UserScore, limit: f64, secret: Option<&str>) -> f64 {
    match doubt(score, limit, secret) {
        None | Some(Doubt::WideInterval) => 0.0,
        Some(Doubt::PartLeaks) => {
            score.advantages(secret).iter().map(|advantage| advantage.value).fold(0.0, f64::max)
        }
        Some(Doubt::ControlPassed) => smallest_seen(score, secret).unwrap_or(1.0),
        Some(_) => 1.0,
    }
}

/// Clopper and Pearson's one-sided 95% bound on a share of which a random sample had `some` in `all`.
pub(super) fn share_high(some: usize, all: usize) -> f64 {
    Beta::new(some as f64 + 1.0, (all - some) as f64).map_or(1.0, |share| share.inverse_cdf(0.95))
}
