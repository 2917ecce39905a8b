//! The area under the ROC curve, from histograms of beliefs.

use super::Errors;

pub(crate) const RANKS: usize = 512;

/// The lowest rank of a belief of one half or more.
pub(crate) const LIKELY: u16 = RANKS as u16 / 2;

/// A belief's place on a log scale of odds, 16 ranks to a doubling.
pub(crate) fn rank(belief: f32) -> u16 {
    // A float's exponent and first four mantissa bits are that scale already.
    let scale = |odds: f32| (odds.to_bits() >> 19) as i32;
    let odds = belief.abs() / (1.0 - belief).max(f32::MIN_POSITIVE);
    (scale(odds) - scale(1.0) + i32::from(LIKELY)).clamp(0, RANKS as i32 - 1) as u16
}

/// By rank, the weight of the steps outside some state, and of those inside it.
#[derive(Clone)]
pub(crate) struct Histogram(pub [[f64; 2]; RANKS]);

impl Histogram {
    pub const EMPTY: Self = Self([[0.0; 2]; RANKS]);

    pub fn add(&mut self, rank: u16, inside: bool) {
        self.0[usize::from(rank) % RANKS][usize::from(inside)] += 1.0;
    }

    /// Pairs of a step outside and a step inside.
    pub fn pairs(&self) -> f64 {
        let [outside, inside] = self.0.iter().fold([0.0; 2], |sums, [a, b]| [sums[0] + a, sums[1] + b]);
        outside * inside
    }

    /// The pairs of one of our steps outside with one of `other`'s inside, in which ours has the higher
    /// rank. A tie counts half.
    pub fn misordered(&self, other: &Self) -> f64 {
        let (mut below, mut pairs) = (0.0, 0.0);
        for (&[outside, _], &[_, inside]) in self.0.iter().zip(&other.0) {
            (pairs, below) = (pairs + outside * (below + inside / 2.0), below + inside);
        }
        pairs
    }

    pub fn auc(&self) -> Option<f64> {
        (self.pairs() > 0.0).then(|| 1.0 - self.misordered(self) / self.pairs())
    }
}

/// The misordered pairs. `steps` gives each step's group, whether it is in the state, and its rank.
///
/// Groups belong to the `folds` in turn. Steps of different folds are not paired, since different
/// models ranked them.
pub(crate) fn misordered(
    groups: usize,
    folds: usize,
    steps: impl Iterator<Item = (usize, bool, u16)>,
) -> Errors {
    let (mut of_groups, mut of_folds) = (vec![Histogram::EMPTY; groups], vec![Histogram::EMPTY; folds]);
    steps.for_each(|(group, inside, rank)| of_groups[group].add(rank, inside));
    for (group, own) in of_groups.iter().enumerate() {
        let sums = of_folds[group % folds].0.as_flattened_mut().iter_mut();
        sums.zip(own.0.as_flattened()).for_each(|(sum, count)| *sum += count);
    }
    let involved = |(group, own): (usize, &Histogram)| {
        let fold = &of_folds[group % folds];
        own.misordered(fold) + fold.misordered(own) - own.misordered(own)
    };
    Errors {
        total: of_folds.iter().map(|fold| fold.misordered(fold)).sum(),
        trials: of_folds.iter().map(Histogram::pairs).sum(),
        by_group: of_groups.iter().enumerate().map(involved).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_counts_ordered_pairs_and_half_of_the_ties() {
        let steps = [(0, true, 0.9), (1, true, 0.4), (1, false, 0.4), (0, false, 0.1), (2, false, 0.6)];
        let errors =
            misordered(3, 1, steps.into_iter().map(|(group, inside, belief)| (group, inside, rank(belief))));
        assert_eq!((errors.share_right(), errors.by_group), (Some(4.5 / 6.0), vec![0.0, 1.5, 1.0]));
        assert_eq!([0.0, 0.499, 0.5, 1.0].map(rank), [0, LIKELY - 1, LIKELY, 511]);
    }
}
