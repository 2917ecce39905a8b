//! The area under the ROC curve, from histograms of beliefs.

use ndarray::{Array2, Array3, Axis};

const RANKS: usize = 512;

/// The lowest rank of a belief of one half or more.
pub(crate) const LIKELY: u16 = RANKS as u16 / 2;

/// A belief's place on a log scale of odds, 16 ranks to a doubling.
pub(crate) fn rank(belief: f32) -> u16 {
    // A float's exponent and first four mantissa bits are that scale already.
    let scale = |odds: f32| (odds.to_bits() >> 19) as i32;
    let odds = belief.abs() / (1.0 - belief).max(f32::MIN_POSITIVE);
    (scale(odds) - scale(1.0) + i32::from(LIKELY)).clamp(0, RANKS as i32 - 1) as u16
}

/// Pairs of a step in some state and a step not in it, by the groups of days that the two come from.
pub(crate) struct Pairs {
    pub all: Array2<f64>,
    /// Those in which the wrong step has the higher belief. A tie counts half.
    pub misordered: Array2<f64>,
}

impl Pairs {
    /// `steps` gives each step's group, whether it is in the state, and its rank.
    ///
    /// Groups alternate between the folds. Steps of different folds are not paired, since different
    /// models ranked them.
    pub fn count(groups: usize, steps: impl Iterator<Item = (usize, bool, u16)>) -> Self {
        let mut counts = Array3::<f64>::zeros((2, groups, RANKS));
        steps
            .for_each(|(group, inside, rank)| counts[(usize::from(inside), group, usize::from(rank))] += 1.0);
        let totals = counts.sum_axis(Axis(2));
        let (mut above, inside) = counts.view_mut().split_at(Axis(0), 1);
        for mut ranks in above.rows_mut() {
            let mut higher = 0.0;
            for count in ranks.iter_mut().rev() {
                (*count, higher) = (higher + *count / 2.0, higher + *count);
            }
        }
        let same_fold = Array2::from_shape_fn((groups, groups), |(a, b)| f64::from(a % 2 == b % 2));
        let all = Array2::from_shape_fn((groups, groups), |(a, b)| totals[(1, a)] * totals[(0, b)]);
        let misordered = inside.index_axis(Axis(0), 0).dot(&above.index_axis(Axis(0), 0).t());
        Self { all: all * &same_fold, misordered: misordered * same_fold }
    }

    pub fn auc(&self) -> Option<f64> {
        (self.all.sum() > 0.0).then(|| 1.0 - self.misordered.sum() / self.all.sum())
    }

    /// The AUC within one group.
    pub fn auc_of(&self, group: usize) -> Option<f64> {
        let all = self.all[(group, group)];
        (all > 0.0).then(|| 1.0 - self.misordered[(group, group)] / all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_counts_ordered_pairs_and_half_of_the_ties() {
        let steps = [(true, 0.9), (true, 0.4), (false, 0.4), (false, 0.1), (false, 0.6)];
        let pairs = Pairs::count(1, steps.into_iter().map(|(inside, belief)| (0, inside, rank(belief))));
        assert_eq!(pairs.auc(), Some(4.5 / 6.0));
        assert_eq!([0.0, 0.499, 0.5, 1.0].map(rank), [0, LIKELY - 1, LIKELY, 511]);
    }
}
