//! A contingency table of true states against something seen, such as clusters. It gives the plug-in mutual
//! information, and the best matching of the two by the Hungarian method (Kuhn, 1955).

use ndarray::{Array2, Axis};
use pathfinding::prelude::{Matrix, kuhn_munkres};

pub(crate) struct Contingency(Array2<f64>);

impl Contingency {
    /// Counts pairs of a state and something seen, each below its bound.
    pub fn of(states: usize, seen: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        Self::of_counts(states, seen, pairs.map(|pair| (pair, 1)))
    }

    pub fn of_counts(states: usize, seen: usize, cells: impl Iterator<Item = ((usize, usize), u32)>) -> Self {
        let mut counts = Array2::zeros((states, seen));
        cells.for_each(|(pair, count)| counts[pair] += f64::from(count));
        Self(counts)
    }

    /// Each state's share.
    pub fn shares(&self) -> Vec<f64> {
        (self.0.sum_axis(Axis(1)) / self.0.sum()).to_vec()
    }

    /// The entropy of the states, in bits.
    pub fn state_bits(&self) -> f64 {
        entropy(self.0.sum_axis(Axis(1)).iter())
    }

    /// The plug-in mutual information, in bits.
    pub fn mi_bits(&self) -> f64 {
        (self.state_bits() + entropy(self.0.sum_axis(Axis(0)).iter()) - entropy(self.0.iter())).max(0.0)
    }

    /// For each thing seen, its state in the one-to-one matching that is right most often.
    pub fn matching(&self) -> Vec<Option<usize>> {
        let (states, seen) = self.0.dim();
        let count = |(seen, state)| self.0.get((state, seen)).map_or(0, |&count| count as i64);
        // Every row needs a column, so spare things seen get made-up states.
        let (_, matched) = kuhn_munkres(&Matrix::from_fn(seen, seen.max(states), count));
        matched.into_iter().map(|state| (state < states).then_some(state)).collect()
    }

    /// How often that matching is right.
    pub fn matched_accuracy(&self) -> f64 {
        let right =
            self.matching().into_iter().enumerate().filter_map(|(seen, state)| Some(self.0[(state?, seen)]));
        right.sum::<f64>() / self.0.sum()
    }
}

fn entropy<'a>(counts: impl Iterator<Item = &'a f64> + Clone) -> f64 {
    let total: f64 = counts.clone().sum();
    counts.filter(|&&count| count > 0.0).map(|count| count / total * (total / count).log2()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matching_is_not_greedy_and_leaves_spare_clusters_out() {
        let cells = [((0, 0), 5), ((0, 1), 4), ((1, 0), 4), ((1, 2), 1)];
        let table = Contingency::of_counts(2, 3, cells.into_iter());
        assert_eq!(table.matching(), [Some(1), Some(0), None]);
        assert_eq!(table.matched_accuracy(), 8.0 / 14.0);
    }
}
