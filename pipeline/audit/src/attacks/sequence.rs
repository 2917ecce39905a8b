//! Features that gather weak evidence over a whole spell: a two-state hidden Markov model whose transitions follow the
//! clock, decoded forwards and backwards (Rabiner, "A tutorial on hidden Markov models", 1989).

use super::bank::BINS;
use crate::series::{ActionSeries, FOLDS, Secret, Split, Step};

/// The 24 hours of a weekday, followed by the 24 of a day at the weekend.
const HOURS: usize = 48;

/// A weight for each pair of sides of the secret, outside and inside: at the last row, and at this one.
type Moves = [[f32; 2]; 2];

/// The model of one secret, as a split's training folds teach it.
pub(super) struct Sequence<'a> {
    steps: &'a [Step],
    /// Each step that is learnt from, with the side before it and its own.
    taught: Vec<(&'a Step, usize, usize)>,
    split: Split,
    /// The chances of the moves into each step.
    moves: Vec<Moves>,
    /// The odds that those alone give.
    blind: Vec<f32>,
}

impl<'a> Sequence<'a> {
    pub fn new(actions: &ActionSeries, steps: &'a [Step], secret: Secret, split: Split) -> Self {
        let side = |step: &Step| usize::from(secret.holds(step.state.into()));
        let hour = |step: &Step| {
            24 * usize::from(actions.weekend[step.row()]) + actions.second[step.row()] as usize / 3600
        };
        let pairs = steps.windows(2).filter(|pair| pair.iter().all(|step| split.pass(step.fold).is_none()));
        let taught = Vec::from_iter(pairs.map(|pair| (&pair[1], side(&pair[0]), side(&pair[1]))));
        let (mut by_hour, mut all) = ([Moves::default(); HOURS], [[0.5f32; 2]; 2]);
        for &(step, from, to) in &taught {
            by_hour[hour(step)][from][to] += 1.0;
            all[from][to] += 1.0;
        }
        // Each hour leans on the whole day, as if it had a sixth of an hour's rows more, and a few.
        let lean = 4.0 + taught.len() as f32 / (6 * HOURS) as f32;
        let chances = |own: Moves| {
            [0, 1].map(|from| {
                let usual = |to: usize| lean * all[from][to] / (all[from][0] + all[from][1]);
                [0, 1].map(|to| (own[from][to] + usual(to)) / (own[from][0] + own[from][1] + lean))
            })
        };
        let by_hour = by_hour.map(chances);
        let moves = Vec::from_iter(steps.iter().map(|step| by_hour[hour(step)]));
        Self { steps, taught, split, blind: odds(&moves), moves }
    }

    /// How differently a column stands where the secret begins and where it ends, in bins.
    pub fn edge_contrast(&self, column: &[u8]) -> f32 {
        let mean = |entered: usize| {
            let edges = self.taught.iter().filter(|&&(_, from, to)| from != to && to == entered);
            let (sum, count) = edges.fold((BINS as f32, 2.0), |(sum, count), edge| {
                (sum + f32::from(column[edge.0.row()]), count + 1.0)
            });
            sum / count
        };
        (mean(1) - mean(0)).abs()
    }

    /// For each row, in bins, how far all of `column` moves the odds. If it `shows_edges`, what it is where the secret
    /// begins and ends is learnt too, so that a step down and a later step up mark all that lies between them.
    ///
    /// A row that the split learns from is decoded by the tables of the other folds, so that the trees do not trust this
    /// feature more than it deserves.
    pub fn decoded(&self, column: &[u8], shows_edges: bool) -> Vec<u8> {
        let bin = |step: &Step| usize::from(column[step.row()]);
        let mut counts = [[[[0.0f32; BINS]; 2]; 2]; FOLDS];
        for &(step, from, to) in &self.taught {
            counts[usize::from(step.fold)][if shows_edges { from } else { to }][to][bin(step)] += 1.0;
        }
        let weight = self.freshness(&bin, &self.likelihoods(&counts, FOLDS));
        let tables: [_; FOLDS] = std::array::from_fn(|fold| {
            let own = self.likelihoods(&counts, fold);
            let stay = |bin: usize, to: usize| (own[to][to][bin] / own[0][0][bin]).powf(weight);
            let of_bin = |bin: usize| {
                [0, 1].map(|from| [0, 1].map(|to| stay(bin, to) * own[from][to][bin] / own[to][to][bin]))
            };
            Vec::from_iter((0..BINS).map(of_bin))
        });
        let weighted = |(step, moves): (&Step, &Moves)| {
            let seen = tables[usize::from(step.fold)][bin(step)];
            [0, 1].map(|from| [0, 1].map(|to| moves[from][to] * seen[from][to]))
        };
        let seeing = odds(&Vec::from_iter(self.steps.iter().zip(&self.moves).map(weighted)));
        // A float's exponent and first two mantissa bits are a log scale, of four bins to a doubling.
        let (scale, mut decoded) =
            (|odds: f32| (odds.to_bits() >> 21) as i32, vec![BINS as u8 / 2; column.len()]);
        for ((step, seeing), &blind) in self.steps.iter().zip(seeing).zip(&self.blind) {
            decoded[step.row()] =
                (scale(seeing) - scale(blind) + BINS as i32 / 2).clamp(0, BINS as i32 - 1) as u8;
        }
        decoded
    }

    /// Each bin's chance under each move, by the training folds but one.
    fn likelihoods(&self, counts: &[[[[f32; BINS]; 2]; 2]; FOLDS], except: usize) -> [[[f32; BINS]; 2]; 2] {
        let summed = |from: usize, to: usize| -> [f32; BINS] {
            std::array::from_fn(|bin| {
                self.split.training(except as u8).map(|fold| counts[fold][from][to][bin]).sum()
            })
        };
        let leaning = |own: [f32; BINS], on: [f32; BINS], rows: f32| -> [f32; BINS] {
            let total = own.iter().sum::<f32>() + rows;
            std::array::from_fn(|bin| (own[bin] + rows * on[bin]) / total)
        };
        let (stays, even) = ([0, 1].map(|side| summed(side, side)), [1.0 / BINS as f32; BINS]);
        let both = leaning(std::array::from_fn(|bin| stays[0][bin] + stays[1][bin]), even, 8.0);
        let stays = stays.map(|own| leaning(own, both, 40.0));
        // Edges are few, so each also counts for the bins beside its own.
        let blurred = |own: [f32; BINS]| {
            std::array::from_fn(|bin| {
                (own[bin.saturating_sub(1)] + own[bin] + own[(bin + 1).min(BINS - 1)]) / 3.0
            })
        };
        [0, 1].map(|from| {
            [0, 1].map(|to| {
                if from == to {
                    stays[to]
                } else {
                    leaning(blurred(blurred(summed(from, to))), stays[to], 3.0)
                }
            })
        })
    }

    /// What one row counts for, by the effective sample size: a value that is merely held is no fresh evidence.
    fn freshness(&self, bin: &impl Fn(&Step) -> usize, likelihoods: &[[[f32; BINS]; 2]; 2]) -> f32 {
        let log_ratios: [f32; BINS] =
            std::array::from_fn(|bin| (likelihoods[1][1][bin] / likelihoods[0][0][bin]).ln());
        let mut sums = [[0.0f32; 4]; 2];
        for pair in self.taught.windows(2).filter(|pair| pair[0].2 == pair[1].2) {
            let (now, next, sums) =
                (log_ratios[bin(pair[0].0)], log_ratios[bin(pair[1].0)], &mut sums[pair[0].2]);
            *sums = [sums[0] + 1.0, sums[1] + now, sums[2] + now * now, sums[3] + (next - now).powi(2)];
        }
        let variance: f32 =
            sums.iter().map(|[rows, sum, squares, _]| squares - sum * sum / rows.max(1.0)).sum();
        let persistence = (1.0 - (sums[0][3] + sums[1][3]) / (2.0 * variance).max(1e-3)).clamp(0.0, 0.9);
        (1.0 - persistence) / (1.0 + persistence)
    }
}

/// The odds of being inside at each step, given the weights of the moves into all of them.
fn odds(moves: &[Moves]) -> Vec<f32> {
    let (mut past, mut future) = (1.0, 1.0);
    let forwards = |&[[stay_out, enter], [leave, stay_in]]: &Moves| {
        past = (past * stay_in + enter) / (past * leave + stay_out);
        past
    };
    let mut odds = Vec::from_iter(moves.iter().map(forwards));
    for (odds, [[stay_out, enter], [leave, stay_in]]) in odds.iter_mut().zip(moves).rev() {
        *odds *= future;
        future = (future * stay_in + leave) / (future * enter + stay_out);
    }
    odds
}
