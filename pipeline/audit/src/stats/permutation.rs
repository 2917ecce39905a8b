//! The permutation test: do a day's actions fit that day's states better than another day's?
//!
//! Whole days are swapped among days of the same kind, which keeps each stream's slow changes and
//! its daily and weekly habits. The statistic is the mutual information, within each quarter of the
//! day, of the state and each of several views of the actions; the largest, standardised, counts.
//!
//! Swapping breaks up spells that last for days, and would take two unrelated ones that overlap for
//! a leak. So the true pairing must also beat the calendar's shifts, which keep such spells whole.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use statrs::function::factorial::ln_factorial;
use statrs::statistics::Statistics;

use super::LEVEL;
use super::grid::{DayGrid, Pair};

const SWAPS: usize = 199;

/// The most shifts in each direction of time.
const SHIFTS: usize = 40;

/// Days are swapped only with the same day of the week once that leaves this many arrangements.
const AMPLE_ARRANGEMENTS: f64 = 10_000.0;

/// A smaller excess is no evidence. Clock changes and uneven times cause as much.
const TOLERANCE_BITS: f64 = 0.002;

impl DayGrid {
    /// The p-values of the given days: for the state, then for each state against the rest.
    ///
    /// `None` if the days are too few, or too much alike, for any result to reach the level.
    pub fn test(&self, days: Range<usize>) -> Option<Vec<f64>> {
        let mut kinds = self.kinds(days.clone(), |weekday| weekday);
        if self.arrangements(&kinds) < AMPLE_ARRANGEMENTS {
            kinds = self.kinds(days.clone(), |weekday| weekday / 5);
        }
        let arrangements = self.arrangements(&kinds).round();
        if arrangements < 1.0 / LEVEL {
            return None;
        }
        let mut observed = self.information(&paired(&kinds, |_| ()));
        observed.iter_mut().flatten().for_each(|bits| *bits -= TOLERANCE_BITS);
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let swaps = std::iter::repeat_with(|| paired(&kinds, |days| days.shuffle(&mut random)));
        let swapped: Vec<_> = self.results(swaps).take(SWAPS).collect();
        let shifted: Vec<_> = self.results(shifts(&self.kinds(days, |_| 0))).collect();

        // The true arrangement is never drawn, and has this share of all that the swaps stand for.
        let own_share = 1.0 / arrangements.min((SWAPS + 1) as f64);
        let p_value = |question: usize| {
            let as_large = |others: &[Vec<Vec<f64>>]| {
                as_large(
                    &observed[question],
                    &others.iter().map(|other| &other[question][..]).collect::<Vec<_>>(),
                )
            };
            let by_swaps = own_share + (1.0 - own_share) * as_large(&swapped) / SWAPS as f64;
            // A few weeks have too few shifts to reach the level, so there it is enough to beat them all.
            let rivals = as_large(&shifted);
            let by_shifts = if rivals > 0.0 { (1.0 + rivals) / (1 + shifted.len()) as f64 } else { 0.0 };
            by_swaps.max(by_shifts)
        };
        Some((0..=self.states).map(p_value).collect())
    }

    /// The mean plug-in information of states and actions when no day meets its own actions.
    pub fn null_bits(&self, days: Range<usize>) -> Option<f64> {
        let mut kinds = self.kinds(days, |weekday| weekday / 5);
        kinds.retain(|kind| kind.len() > 1);
        let turned =
            |turn: usize| paired(&kinds, |days| days.rotate_left(1 + (turn * 5 + 2) % (days.len() - 1)));
        (!kinds.is_empty()).then(|| (0..8).map(|turn| self.plug_in_bits(&turned(turn))).mean())
    }

    /// The statistics of those arrangements that give some day other states than its own.
    fn results(&self, arrangements: impl Iterator<Item = Vec<Pair>>) -> impl Iterator<Item = Vec<Vec<f64>>> {
        let differs = |&(a, b): &Pair| self.days[a].stretches != self.days[b].stretches;
        arrangements.filter(move |pairs| pairs.iter().any(differs)).map(|pairs| self.information(&pairs))
    }

    fn kinds(&self, days: Range<usize>, kind: fn(i8) -> i8) -> Vec<Vec<usize>> {
        let mut kinds = BTreeMap::<_, Vec<usize>>::new();
        days.for_each(|day| {
            kinds.entry((kind(self.days[day].weekday), self.days[day].hours)).or_default().push(day)
        });
        kinds.into_values().collect()
    }

    /// In how many distinguishable ways the states of the days can be swapped.
    fn arrangements(&self, kinds: &[Vec<usize>]) -> f64 {
        let within = |kind: &Vec<usize>| {
            let mut alike = BTreeMap::<_, u64>::new();
            kind.iter().for_each(|&day| *alike.entry(&self.days[day].stretches).or_default() += 1);
            ln_factorial(kind.len() as u64) - alike.into_values().map(ln_factorial).sum::<f64>()
        };
        kinds.iter().map(within).sum::<f64>().exp()
    }
}

/// How many of the others stand out, in any view, as far as the observed statistics do.
fn as_large(observed: &[f64], others: &[&[f64]]) -> f64 {
    let scale = |view: usize| {
        let values = || others.iter().map(|result| result[view]).chain([observed[view]]);
        // Without the floor, a trifle in a view that hardly varies would outweigh a real leak.
        (values().mean(), values().population_std_dev() + TOLERANCE_BITS)
    };
    let scales: Vec<(f64, f64)> = (0..observed.len()).map(scale).collect();
    let largest = |result: &[f64]| {
        result
            .iter()
            .zip(&scales)
            .map(|(bits, (mean, spread))| (bits - mean) / spread)
            .fold(f64::MIN, f64::max)
    };
    others.iter().filter(|result| largest(result) >= largest(observed)).count() as f64
}

/// Pairs the days of each kind with the same days in another order.
fn paired(kinds: &[Vec<usize>], mut reorder: impl FnMut(&mut [usize])) -> Vec<Pair> {
    let pairs = |kind: &Vec<usize>| {
        let mut others = kind.clone();
        reorder(&mut others);
        kind.clone().into_iter().zip(others)
    };
    kinds.iter().flat_map(pairs).collect()
}

/// The calendar turned by evenly spread numbers of days, forwards and backwards in time.
fn shifts(kinds: &[Vec<usize>]) -> impl Iterator<Item = Vec<Pair>> {
    let count = kinds.iter().map(Vec::len).max().unwrap_or(0).min(SHIFTS);
    (0..2 * count).map(move |shift| {
        paired(kinds, |days| {
            days.rotate_left(shift / 2 * days.len() / count);
            if shift % 2 == 1 {
                days.reverse();
            }
        })
    })
}
