//! Gradient boosting of oblivious trees under the logistic loss, from a given starting score.
//!
//! An oblivious tree asks all rows the same question at each depth (Prokhorenkova et al., "CatBoost", 2018), which is
//! quick to fit and hard to overfit. Only a few of the bank's hundreds of features are offered to the trees: they are
//! screened, and screened again on what the first trees leave (Fan and Lv, "Sure independence screening", 2008).

use super::bank::BINS;
use crate::stats::{chance, lanes_sum};

const LEARNING_RATE: f32 = 0.3;
/// The L2 penalty on a leaf's value.
const PENALTY: f32 = 5.0;
/// Added to each row's curvature, so that a few surprises of a sure clock do not decide a tree.
const LEAST_CURVATURE: f32 = 0.02;
/// The gain that a feature, and each leaf of a tree, must reach, as a multiple of the gain expected by chance.
const FEATURE_COST: f32 = 3.5;
const SPLIT_COST: f32 = 0.7;
/// Each screening admits this many features, and at most `PER_FAMILY` windows of one view.
const ADMITTED: usize = 12;
const PER_FAMILY: usize = 3;

/// A row to learn from.
#[derive(Clone, Copy)]
pub(super) struct Example {
    /// The example's row in the columns.
    pub index: u32,
    /// Examples of different groups, such as weeks or users, are independent.
    pub group: u8,
    pub is_inside: bool,
    /// The log odds so far.
    pub score: f32,
}

/// A feature at the rows that examples are taken from.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    bins: &'a [u8],
    /// The correlation of each row with the next.
    persistence: f32,
}

impl<'a> Column<'a> {
    pub fn new(bins: &'a [u8]) -> Self {
        let values = Vec::from_iter(bins.iter().map(|&bin| f32::from(bin)));
        let mean = lanes_sum(&values, &values, |value, _| value) / values.len() as f32;
        let product = |lag: usize| {
            lanes_sum(&values, values.get(lag..).unwrap_or_default(), |a, b| (a - mean) * (b - mean))
        };
        Self { bins, persistence: (product(1) / product(0).max(1.0)).max(0.0) }
    }

    /// How many times more a column gains by chance than it would on independent rows, given the gradients'
    /// autocorrelation (Bartlett, 1935). Without this correction, any slow feature would beat a weak leak.
    fn inflation(&self, gradients: f32) -> f32 {
        let both = (self.persistence * gradients).min(0.95);
        (1.0 + both) / (1.0 - both)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub screenings: usize,
    pub trees_a_screening: usize,
    pub depth: usize,
}

#[derive(Default)]
pub(super) struct Model(Vec<Tree>);

struct Tree {
    /// A column, and the last bin that answers no.
    questions: Vec<(usize, u8)>,
    leaves: Vec<f32>,
}

/// An example's place in the columns, its histogram, and its gradient and curvature.
struct Slope {
    index: u32,
    histogram: u32,
    sums: [f32; 2],
}

type Histogram = [[f32; 2]];

impl Model {
    /// `gains` are those of [`screen`], and the columns past them are always offered. `family` tells the columns that
    /// are windows of one view.
    pub fn fit(
        columns: &[Column],
        examples: &mut [Example],
        mut gains: Vec<f32>,
        family: &dyn Fn(usize) -> usize,
        size: Size,
    ) -> Self {
        let (mut trees, mut offered) = (Vec::new(), Vec::from_iter(gains.len()..columns.len()));
        for screening in 0..size.screenings {
            if screening > 0 {
                // Neighbouring rows are alike, so every other one is enough to find what is left.
                let half = Vec::from_iter(examples.iter().skip(screening % 2).step_by(2).copied());
                gains = screen(&columns[..gains.len()], &half);
            }
            let admitted = best(&gains, family);
            if admitted.is_empty() && screening > 0 {
                break;
            }
            offered.extend(admitted);
            offered.sort_unstable();
            offered.dedup();
            let grown = std::iter::from_fn(|| Tree::grow(columns, &offered, examples, size.depth));
            trees.extend(grown.take(size.trees_a_screening));
        }
        Self(trees)
    }

    /// What the model adds to the log odds of each of `rows`.
    pub fn evidence<'a>(&self, column: impl Fn(usize) -> &'a [u8], rows: &[u32]) -> Vec<f32> {
        let (mut sums, mut leaves) = (vec![0.0; rows.len()], vec![0u8; rows.len()]);
        for tree in &self.0 {
            leaves.fill(0);
            for &(feature, last) in &tree.questions {
                let bins = column(feature);
                for (leaf, &row) in leaves.iter_mut().zip(rows) {
                    *leaf = 2 * *leaf + u8::from(bins[row as usize] > last);
                }
            }
            sums.iter_mut().zip(&leaves).for_each(|(sum, &leaf)| *sum += tree.leaves[usize::from(leaf)]);
        }
        sums
    }
}

impl Tree {
    fn grow(columns: &[Column], offered: &[usize], examples: &mut [Example], depth: usize) -> Option<Self> {
        let (mut slopes, mut questions) = (slopes(examples, |_| 0), Vec::new());
        let own = Vec::from_iter(offered.iter().map(|&feature| columns[feature]));
        let persistence = persistence(&slopes);
        for level in 0..depth {
            let mut best = (0.0, None);
            each_histogram(&own, &slopes, 1 << level, |place, leaves| {
                let mut gains = [0.0; BINS];
                leaves.chunks(BINS).for_each(|leaf| add_gains(&mut gains, leaf));
                let luck = SPLIT_COST * (1 << level) as f32 * own[place].inflation(persistence);
                for (last, gain) in (0..).zip(gains.map(|gain| gain - luck)) {
                    if gain > best.0 {
                        best = (gain, Some((offered[place], last)));
                    }
                }
            });
            let Some((feature, last)) = best.1 else { break };
            questions.push((feature, last));
            for slope in &mut slopes {
                slope.histogram =
                    2 * slope.histogram + u32::from(columns[feature].bins[slope.index as usize] > last);
            }
        }
        let mut sums = vec![[0.0; 2]; 1 << questions.len()];
        slopes.iter().for_each(|slope| add(&mut sums[slope.histogram as usize], slope.sums));
        let leaves = Vec::from_iter(
            sums.iter().map(|[gradient, curvature]| LEARNING_RATE * gradient / (curvature + PENALTY)),
        );
        for (example, slope) in examples.iter_mut().zip(&slopes) {
            example.score += leaves[slope.histogram as usize];
        }
        (!questions.is_empty()).then_some(Self { questions, leaves })
    }
}

/// What each column would gain as one question, or as a table of its bins, on groups that it has not seen.
///
/// The gain is a square of a sum over the groups. Without each group's own square it is a U-statistic (Hoeffding,
/// 1948), to which a feature that only dates the days adds nothing.
pub(super) fn screen(columns: &[Column], examples: &[Example]) -> Vec<f32> {
    let groups = examples.iter().map(|example| usize::from(example.group) + 1).max().unwrap_or(0);
    let (mut slopes, mut totals) = (slopes(examples, |example| example.group), vec![[0.0; 2]; groups]);
    slopes.iter().for_each(|slope| add(&mut totals[slope.histogram as usize], slope.sums));
    // A group's own rate is no merit of any feature's.
    for slope in &mut slopes {
        let [gradient, curvature] = totals[slope.histogram as usize];
        slope.sums[0] -= slope.sums[1] * gradient / curvature;
    }
    let (mut gains, all) = (vec![0.0; columns.len()], totals.iter().map(|total| total[1]).sum::<f32>());
    let persistence = persistence(&slopes);
    each_histogram(columns, &slopes, groups, |place, groups| {
        // Each bin's gradient and curvature, and the sums of the groups' squared gradients in it and up to it.
        let (mut sums, mut squares, mut left_squares) = ([[0.0f32; 2]; BINS], [0.0f32; BINS], [0.0f32; BINS]);
        for group in groups.as_chunks::<BINS>().0 {
            sums.as_flattened_mut().iter_mut().zip(group.as_flattened()).for_each(|(sum, own)| *sum += own);
            let mut left = 0.0;
            for ((&[gradient, _], square), left_square) in
                group.iter().zip(&mut squares).zip(&mut left_squares)
            {
                left += gradient;
                (*square, *left_square) = (*square + gradient * gradient, *left_square + left * left);
            }
        }
        let gain = |sum: f32, squares: f32, curvature: f32| (sum * sum - squares) / (curvature + PENALTY);
        let ([gradients, curvatures], mut best) = (running(&sums), 0.0);
        for (&[gradient, curvature], squares) in sums.iter().zip(squares) {
            best += gain(gradient, squares, curvature);
        }
        let as_questions: [f32; BINS] = std::array::from_fn(|bin| {
            gain(gradients[bin], left_squares[bin], curvatures[bin] * (1.0 - curvatures[bin] / all))
        });
        let best = as_questions.into_iter().fold(best, |best, gain| if gain > best { gain } else { best });
        gains[place] = best - FEATURE_COST * columns[place].inflation(persistence);
    });
    gains
}

/// The columns that gain most, the best first.
pub(super) fn best(gains: &[f32], family: &dyn Fn(usize) -> usize) -> Vec<usize> {
    let mut ranked = Vec::from_iter((0..gains.len()).filter(|&column| gains[column] > 0.0));
    ranked.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    let mut admitted = Vec::<usize>::new();
    for column in ranked {
        let kin = admitted.iter().filter(|&&other| family(other) == family(column)).count();
        admitted.extend((admitted.len() < ADMITTED && kin < PER_FAMILY).then_some(column));
    }
    admitted
}

fn slopes(examples: &[Example], histogram: impl Fn(&Example) -> u8) -> Vec<Slope> {
    let slope = |example: &Example| {
        let belief = chance(example.score);
        let sums = [f32::from(example.is_inside) - belief, belief * (1.0 - belief) + LEAST_CURVATURE];
        Slope { index: example.index, histogram: histogram(example).into(), sums }
    };
    examples.iter().map(slope).collect()
}

fn persistence(slopes: &[Slope]) -> f32 {
    let products = slopes.windows(2).map(|pair| [pair[0].sums[0] * pair[1].sums[0], pair[0].sums[0].powi(2)]);
    let [next, own] =
        products.fold([0.0, f32::MIN_POSITIVE], |sums, more| [sums[0] + more[0], sums[1] + more[1]]);
    (next / own).max(0.0)
}

/// Hands over each column's `count` histograms. Four columns are counted at once, since neighbouring rows mostly fall
/// in one bin, and each addition would wait for the last.
fn each_histogram(
    columns: &[Column],
    slopes: &[Slope],
    count: usize,
    mut each: impl FnMut(usize, &Histogram),
) {
    // The four tables lie bin by bin beside each other, so that one check of bounds serves them all.
    let (mut tables, mut own) = (vec![[[[0.0f32; 2]; 4]; BINS]; count], vec![[0.0; 2]; count * BINS]);
    for (chunk, some) in columns.chunks(4).enumerate() {
        let four: [_; 4] = std::array::from_fn(|lane| &some[lane % some.len()].bins[..some[0].bins.len()]);
        for &Slope { index, histogram, sums } in slopes {
            let table = &mut tables[histogram as usize];
            for (lane, bins) in four.into_iter().enumerate() {
                add(&mut table[usize::from(bins[index as usize]) % BINS][lane], sums);
            }
        }
        for lane in 0..some.len() {
            own.iter_mut().zip(tables.as_flattened()).for_each(|(own, lanes)| *own = lanes[lane]);
            each(4 * chunk + lane, &own);
        }
        tables.fill([[[0.0; 2]; 4]; BINS]);
    }
}

/// Adds what one leaf gains if it is split after each bin.
fn add_gains(gains: &mut [f32; BINS], leaf: &Histogram) {
    let lefts = running(leaf);
    let total = lefts.map(|sums| sums[BINS - 1]);
    let gain = |gradient: f32, curvature: f32| gradient * gradient / (curvature + PENALTY);
    let whole = gain(total[0], total[1]);
    for ((sum, gradient), curvature) in gains.iter_mut().zip(lefts[0]).zip(lefts[1]) {
        *sum += gain(gradient, curvature) + gain(total[0] - gradient, total[1] - curvature) - whole;
    }
}

/// The gradients and the curvatures up to each bin.
fn running(histogram: &Histogram) -> [[f32; BINS]; 2] {
    let (mut lefts, mut total) = ([[0.0; BINS]; 2], [0.0; 2]);
    for (bin, &sums) in histogram[..BINS].iter().enumerate() {
        add(&mut total, sums);
        (lefts[0][bin], lefts[1][bin]) = total.into();
    }
    lefts
}

#[inline(always)]
fn add<const N: usize>(sums: &mut [f32; N], more: [f32; N]) {
    *sums = std::array::from_fn(|index| sums[index] + more[index]);
}
