//! The bounds behind a gate on a whole fleet.

use std::collections::BTreeMap;

use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};
use statrs::statistics::Statistics;

use super::finding::Failure;
use super::user::{Doubt, doubt, required, smallest_seen};
use crate::score::{UserScore, is_any_above};
use crate::stats::{Errors, LEVEL, MIN_USERS_FOR_SPREAD, TEST_LEVEL, student};

/// The level of the binomial test of a count of users. It is low, since a gate has several ways to fail.
const COUNT_LEVEL: f64 = 0.005;

/// Whether `some` of `all` users are more than chance allows, if each is one of them with the chance `rate`.
pub(super) fn are_too_many(some: usize, all: usize, rate: f64) -> bool {
    some > 0
        && Binomial::new(rate, all as u64).is_ok_and(|by_chance| by_chance.sf(some as u64 - 1) < COUNT_LEVEL)
}

/// What fails a fleet in which no one user has: their mean, or their whole days pooled.
pub(super) fn pooled_failure(scores: &[UserScore], limit: f64, secret: Option<&str>) -> Option<Failure> {
    let values = || scores.iter().map(|score| score.figures.advantage_for(secret).map_or(0.0, |it| it.value));
    let low = (scores.len() >= MIN_USERS_FOR_SPREAD).then(|| {
        values().mean() - student(scores.len(), LEVEL) * values().std_dev() / (scores.len() as f64).sqrt()
    });

    let all = Vec::from_iter(
        scores
            .iter()
            .filter_map(|score| score.figures.absence(secret)?.whole_days)
            .filter(|days| days.auc.is_some()),
    );
    // Those with a leak are pooled by themselves too, since everyone else's days would hide theirs.
    let found = Vec::from_iter(all.iter().copied().filter(|days| days.advantage.is_found()));
    let groups = [Some(&all), are_too_many(found.len(), all.len(), TEST_LEVEL).then_some(&found)];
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

/// Whether the user is above the limit, allowing for the number of users by Bonferroni's rule.
pub(super) fn is_shown_above(score: &UserScore, users: usize, limit: f64, secret: Option<&str>) -> bool {
    is_any_above(&score.advantages(secret), limit, LEVEL / users as f64)
}

/// The high end of the users' mean advantage, on the question for which it is highest.
pub(super) fn mean_high(scores: &[UserScore], limit: f64, secret: Option<&str>) -> f64 {
    let mut questions = BTreeMap::<Option<&str>, Vec<[f64; 2]>>::new();
    for score in scores {
        let least = least_assumed(score, limit, secret);
        for (state, advantage) in required(&score.figures, secret) {
            let [value, high] =
                advantage.and_then(|it| Some([it.value, it.interval?[1]])).unwrap_or([1.0; 2]);
            let least = if state.is_none() { least } else { 0.0 };
            questions.entry(state).or_default().push([value.max(least), high.max(least)]);
        }
    }
    let high = |users: &Vec<[f64; 2]>| {
        // A state that few users have cannot leak for the others.
        let values =
            || users.iter().map(|[value, _]| *value).chain(std::iter::repeat(0.0)).take(scores.len());
        let count = scores.len() as f64;
        let within = users.iter().map(|[value, high]| (high - value).powi(2)).sum::<f64>().sqrt() / count;
        let has_spread = scores.len() >= MIN_USERS_FOR_SPREAD;
        let between =
            if has_spread { student(scores.len(), LEVEL) * values().std_dev() / count.sqrt() } else { 0.0 };
        (values().mean() + within.max(between)).min(1.0)
    };
    questions.values().map(high).reduce(f64::max).unwrap_or(1.0)
}

/// What a user counts for in the mean whose estimate cannot be taken as it stands.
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

/// The smallest planted leak that was seen in at least half of the users.
pub(super) fn smallest_caught(scores: &[UserScore], secret: Option<&str>) -> Option<f64> {
    let mut sizes =
        Vec::from_iter(scores.iter().map(|score| smallest_seen(score, secret).unwrap_or(f64::INFINITY)));
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len().saturating_sub(1) / 2).copied().filter(|size| size.is_finite())
}

/// Clopper and Pearson's one-sided 95% bound on a share of which a random sample had `some` in `all`.
pub(super) fn share_high(some: usize, all: usize) -> f64 {
    Beta::new(some as f64 + 1.0, (all - some) as f64).map_or(1.0, |share| share.inverse_cdf(0.95))
}
