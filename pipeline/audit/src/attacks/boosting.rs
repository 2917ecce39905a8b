//! Gradient boosting of histogram trees under the softmax loss.
//!
//! An audit fits thousands of these, so one tree a round serves all states (its leaves are vectors),
//! and each tree sees a random half of the rows and of the context features.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::features::{BINS, Feature, varies};
use super::{Attacker, TrainingSet};
use crate::log::MAX_STATES;

const ROUNDS: usize = 36;
const DEPTH: usize = 5;
const LEARNING_RATE: f32 = 0.17;
/// The L2 penalty on a leaf's values.
const PENALTY: f32 = 1.0;
/// What a split must gain. It keeps trees from chasing single rows.
const MIN_GAIN: f32 = 2.0;
const MAX_FEATURES: usize = 32;
const LEAVES: usize = 1 << DEPTH;

type Row = [u8; MAX_FEATURES];

pub(super) struct BoostedTrees {
    rows: Vec<Row>,
    /// For each feature, how many bins it uses.
    bins: Vec<usize>,
    /// How many of the first features every tree sees.
    core: usize,
}

impl BoostedTrees {
    pub fn new(core: Vec<Feature>, mut context: Vec<Feature>) -> Self {
        context.retain(varies);
        let mut trees =
            Self { rows: vec![[0; MAX_FEATURES]; core[0].len()], bins: Vec::new(), core: core.len() };
        for (index, feature) in core.iter().chain(&context).enumerate() {
            trees.rows.iter_mut().zip(feature).for_each(|(row, &bin)| row[index] = bin);
            trees.bins.push(feature.iter().max().map_or(1, |&last| usize::from(last) + 1));
        }
        trees
    }

    /// `K` is at least the number of states, and fixed so that sums over states compile to vector code.
    fn fit<const K: usize>(&self, training: &TrainingSet) -> Vec<f32> {
        let mut prior = [f32::NEG_INFINITY; K];
        prior.iter_mut().zip(training.prior()).for_each(|(score, share)| *score = share.ln());
        let mut scores = vec![prior; self.rows.len()];
        let mut taught: Vec<(usize, usize)> = training.examples().collect();
        let mut features: Vec<usize> = (0..self.bins.len()).collect();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let half = taught.len().div_ceil(2);

        for round in 0..ROUNDS {
            // Two rounds share a shuffle and take opposite halves, so that nothing goes unseen.
            if round % 2 == 0 {
                taught.shuffle(&mut random);
                features[self.core..].shuffle(&mut random);
            } else {
                taught.reverse();
                features[self.core..].reverse();
            }
            let example = |&(row, state): &(usize, usize)| (self.rows[row], Slope::at(&scores[row], state));
            let mut examples: Vec<_> = taught[..half].iter().map(example).collect();
            let seen = &features[..self.core + (features.len() - self.core).div_ceil(2)];
            let tree = Tree::grown(&mut examples, seen, &self.bins);
            for (score, row) in scores.iter_mut().zip(&self.rows) {
                score.iter_mut().zip(tree.leaf(row)).for_each(|(score, step)| *score += step);
            }
        }
        scores.iter().flat_map(|score| softmax(score).into_iter().take(training.states)).collect()
    }
}

impl Attacker for BoostedTrees {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        match training.states {
            ..=4 => self.fit::<4>(training),
            5..=8 => self.fit::<8>(training),
            9..=16 => self.fit::<16>(training),
            _ => self.fit::<MAX_STATES>(training),
        }
    }
}

fn softmax<const K: usize>(scores: &[f32; K]) -> [f32; K] {
    let top = scores.iter().copied().fold(f32::MIN, f32::max);
    let weights = scores.map(|score| (score - top).exp());
    let total: f32 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

/// The loss's first and second derivatives by each state's score, summed over some rows.
#[derive(Clone, Copy)]
struct Slope<const K: usize> {
    gradient: [f32; K],
    curvature: [f32; K],
}

impl<const K: usize> Slope<K> {
    const ZERO: Self = Self { gradient: [0.0; K], curvature: [0.0; K] };

    fn at(scores: &[f32; K], state: usize) -> Self {
        let mut gradient = softmax(scores);
        let curvature = gradient.map(|belief| belief * (1.0 - belief));
        gradient[state] -= 1.0;
        Self { gradient, curvature }
    }

    #[inline(always)]
    fn plus(&self, sign: f32, other: &Self) -> Self {
        Self {
            gradient: std::array::from_fn(|k| self.gradient[k] + sign * other.gradient[k]),
            curvature: std::array::from_fn(|k| self.curvature[k] + sign * other.curvature[k]),
        }
    }

    /// Newton's step.
    #[inline(always)]
    fn step(&self) -> [f32; K] {
        std::array::from_fn(|k| -self.gradient[k] / (self.curvature[k] + PENALTY))
    }

    /// Twice the loss that the step saves.
    #[inline(always)]
    fn gain(&self) -> f32 {
        -self.step().iter().zip(&self.gradient).map(|(step, gradient)| step * gradient).sum::<f32>()
    }
}

type Example<const K: usize> = (Row, Slope<K>);
type Histogram<const K: usize> = [Slope<K>; BINS];

/// A full binary tree whose node `n` has the children `2n` and `2n + 1`.
struct Tree<'a, const K: usize> {
    /// A feature, and its last bin that goes left. A node that does not split sends all rows left.
    splits: [(u8, u8); LEAVES],
    leaves: [[f32; K]; LEAVES],
    features: &'a [usize],
    bins: &'a [usize],
}

impl<'a, const K: usize> Tree<'a, K> {
    fn grown(examples: &mut [Example<K>], features: &'a [usize], bins: &'a [usize]) -> Self {
        let mut tree = Self { splits: [(0, u8::MAX); LEAVES], leaves: [[0.0; K]; LEAVES], features, bins };
        let total = examples.iter().fold(Slope::ZERO, |total, (_, slope)| total.plus(1.0, slope));
        tree.grow(1, examples, total, tree.histograms(examples));
        tree
    }

    fn leaf(&self, row: &Row) -> &[f32; K] {
        let descend = |node: usize, _| {
            let (feature, last_left) = self.splits[node % LEAVES];
            2 * node + usize::from(row[usize::from(feature) % MAX_FEATURES] > last_left)
        };
        &self.leaves[(0..DEPTH).fold(1, descend) % LEAVES]
    }

    fn histograms(&self, examples: &[Example<K>]) -> Vec<Histogram<K>> {
        let mut histograms = vec![[Slope::ZERO; BINS]; self.features.len()];
        for (row, slope) in examples {
            for (histogram, feature) in histograms.iter_mut().zip(self.features) {
                let bin = &mut histogram[usize::from(row[feature % MAX_FEATURES]) % BINS];
                *bin = bin.plus(1.0, slope);
            }
        }
        histograms
    }

    /// The feature, the last bin on the left, and the sum over the left.
    fn best_split(&self, total: &Slope<K>, histograms: &[Histogram<K>]) -> Option<(usize, u8, Slope<K>)> {
        let (mut best, mut best_gain) = (None, total.gain() + MIN_GAIN);
        for (histogram, &feature) in histograms.iter().zip(self.features) {
            let mut left = Slope::ZERO;
            for (bin, slope) in histogram[..self.bins[feature] - 1].iter().enumerate() {
                left = left.plus(1.0, slope);
                let gain = left.gain() + total.plus(-1.0, &left).gain();
                if gain > best_gain {
                    (best, best_gain) = (Some((feature, bin as u8, left)), gain);
                }
            }
        }
        best
    }

    fn grow(
        &mut self,
        node: usize,
        examples: &mut [Example<K>],
        total: Slope<K>,
        mut histograms: Vec<Histogram<K>>,
    ) {
        let Some((feature, last_left, left_total)) = self.best_split(&total, &histograms) else {
            let leaf = node << (DEPTH - node.ilog2() as usize);
            self.leaves[leaf - LEAVES] = total.step().map(|step| LEARNING_RATE * step);
            return;
        };
        self.splits[node] = (feature as u8, last_left);
        let (mut left_histograms, mut right_histograms, mut lefts) = (Vec::new(), Vec::new(), 0);
        if 2 * node < LEAVES {
            for index in 0..examples.len() {
                let goes_left = examples[index].0[feature] <= last_left;
                examples.swap(lefts, index);
                lefts += usize::from(goes_left);
            }
            // Only the smaller side is counted: the other is what remains of the parent.
            let (left, right) = examples.split_at(lefts);
            let smaller = self.histograms(if left.len() <= right.len() { left } else { right });
            for ((rest, part), &feature) in histograms.iter_mut().zip(&smaller).zip(self.features) {
                let bins = rest.iter_mut().zip(&part[..self.bins[feature]]);
                bins.for_each(|(rest, part)| *rest = rest.plus(-1.0, part));
            }
            (left_histograms, right_histograms) =
                if left.len() <= right.len() { (smaller, histograms) } else { (histograms, smaller) };
        }
        let (left, right) = examples.split_at_mut(lefts);
        self.grow(2 * node, left, left_total, left_histograms);
        self.grow(2 * node + 1, right, total.plus(-1.0, &left_total), right_histograms);
    }
}
