//! The permutation test: does an attacker's evidence fit the states of its own days better than those of other days?
//!
//! The statistic is the correlation of the evidence with what is unusual in the states. Its null turns the calendar by
//! whole days, which keeps long spells whole (the toroidal shift test of Lotwick and Silverman, 1982). Several attackers
//! are tested together by their largest statistic (Westfall and Young, 1993).

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, OrderStatistics, RankTieBreaker, Statistics};

use super::Cells;
use super::jackknife::persistence;

const MOST_SHIFTS: usize = 60;
const MIN_SHIFTS: usize = 4;
const SHORT_DAYS: usize = 28;
const SHORT_LOGS_SHIFTS: usize = 40;
/// Actions that are a day late fit one shift better than anything. So a trial may overrule the rank, with a tail that
/// is this many times smaller: Student's t is too light for states that last for days.
const OVERWHELMING: f64 = 100.0;

/// One attacker's fit, and its fit at each shift.
pub(crate) struct Trial {
    pub correlation: f32,
    /// The fit of the true pairing, standardised among all fits, as `shifted` is. A shift with no correlation is
    /// NaN.
    own: f64,
    shifted: Vec<f64>,
    /// The chance of so good a fit, by Student's t.
    pub tail: f64,
}

impl Trial {
    pub fn new(states: &Cells, evidence: &Cells) -> Option<Self> {
        let shifts = shifts(evidence.days());
        let count = shifts.len().min(MOST_SHIFTS);
        let fit = |index| states.shifted_correlation(evidence, shifts[index * shifts.len() / count]);
        let correlation = states.correlation(evidence)?;
        let shifted = Vec::from_iter((0..count).map(|index| fit(index).map_or(f64::NAN, f64::from)));
        let known = || shifted.iter().copied().filter(|fit| !fit.is_nan());
        let (count, mean) =
            (Some(known().count()).filter(|&count| count >= MIN_SHIFTS)? as f64, known().mean());
        let own = f64::from(correlation);
        let error = known().std_dev().max(1e-3) * (1.0 + 1.0 / count).sqrt();
        let tail = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.sf((own - mean) / error);
        let all = || known().chain([own]);
        let (centre, spread) = (all().mean(), all().std_dev().max(1e-3));
        let standard = |fit: f64| (fit - centre) / spread;
        Some(Self {
            correlation,
            own: standard(own),
            shifted: shifted.into_iter().map(standard).collect(),
            tail,
        })
    }
}

/// The reorderings of `days` days that make up the null distribution, each as a stride and a shift.
fn shifts(days: usize) -> Vec<(usize, usize)> {
    // Whole weeks are left out: the states less their weekly pattern fit those worse than chance.
    let mut shifts = Vec::from_iter((1..days).filter(|shift| shift % 7 != 0).map(|shift| (1, shift)));
    // A short log has too few shifts to reach the level. It is also read backwards, and then in strides.
    let strides =
        (2..days).rev().filter(|&stride| days < SHORT_DAYS && (1..days).all(|day| stride * day % days != 0));
    let further = strides.flat_map(|stride| (0..days).map(move |shift| (stride, shift)));
    shifts.extend(further.take(SHORT_LOGS_SHIFTS.saturating_sub(shifts.len())));
    shifts
}

/// The p-value of the sum, over some states, of each state's best trial.
///
/// It is the rank among the shifts. Past the best of them, Student's t says how far, by Bonferroni's rule.
pub(crate) fn p_value(states: &[&[Trial]]) -> f64 {
    let trials = || states.iter().copied().flatten();
    let total = |fit: &dyn Fn(&Trial) -> f64| {
        let best = states.iter().map(|own| own.iter().map(fit).fold(f64::NAN, f64::max));
        best.filter(|best| !best.is_nan()).reduce(|sum, best| sum + best)
    };
    let shifts = 0..trials().next().map_or(0, |first| first.shifted.len());
    let shifted = Vec::from_iter(shifts.filter_map(|shift| total(&|trial| trial.shifted[shift])));
    let rivals = shifted.iter().filter(|&&fit| Some(fit) >= total(&|trial| trial.own)).count();
    let rank = (1 + rivals) as f64 / (1 + shifted.len()) as f64;
    let tail = trials().map(|trial| trial.tail).fold(f64::NAN, f64::min) * trials().count() as f64;
    rank.min(if rivals > 0 { OVERWHELMING * tail } else { tail })
}

/// The chance that whole days' evidence follows their states so well. A shift of one day leaves most of a holiday in
/// place, so the test above cannot see faint evidence for one.
///
/// It is Student's test of the correlation with the evidence's ranks, on as many days as their persistence leaves
/// independent (Clifford, Richardson and Hémon, 1989).
pub(crate) fn daily_p_value(states: &Cells, evidence: &Cells) -> Option<f64> {
    let (sums, evidence): (Vec<f64>, Vec<f64>) =
        states.daily_sums(evidence).into_iter().map(<(f64, f64)>::from).unzip();
    let ranks = Data::new(evidence).ranks(RankTieBreaker::Average);
    let covariance = sums.iter().covariance(ranks.iter());
    let correlation = covariance / (sums.iter().variance() * ranks.iter().variance()).sqrt();
    let slope = covariance / sums.iter().variance();
    let left = Vec::from_iter(ranks.iter().zip(&sums).map(|(rank, sum)| rank - slope * sum));
    let both = persistence(&sums) * persistence(&left);
    let freedom = sums.len() as f64 * (1.0 - both) / (1.0 + both) - 3.0;
    let student = correlation * (freedom / (1.0 - correlation.powi(2)).max(1e-6)).sqrt();
    if !student.is_finite() {
        return None;
    }
    StudentsT::new(0.0, 1.0, freedom).ok().map(|null| null.sf(student))
}
