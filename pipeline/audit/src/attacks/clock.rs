//! The baseline: guessing from the time of day and the kind of day, without any action, by kernel smoothing.
//!
//! A weak baseline would pass off knowledge of habits as a leak. So there are several kernels, from sharp to smooth,
//! and the one with the least Brier score on unseen days is used.

use crate::series::{ActionSeries, DAY_SECONDS, FOLDS, Secret, Series, Split, Step, spread_over};
use crate::stats::log_odds;

/// The number of five-minute slots in a day.
const SLOTS: usize = 288;
/// Each kernel's reach in slots, how much one weekday counts for another, and how much for the weekend.
const KERNELS: [(usize, f32, f32); 6] =
    [(4, 1.0, 0.05), (0, 1.0, 0.05), (16, 1.0, 0.05), (8, 1.0, 1.0), (4, 0.02, 0.005), (8, 0.2, 0.02)];
/// What the eavesdropper is given, such as a rota, makes kinds of day if it has no more values than this.
const MOST_KINDS: usize = 8;

pub(crate) struct Clock {
    states: usize,
    /// Each row's kind of day and slot.
    cells: Vec<u32>,
    /// For each fold, the smoothed counts by cell and state. A last cell holds the plain counts of all.
    counts: [Vec<f32>; FOLDS],
    /// Its Brier score on unseen days.
    pub loss: f32,
}

impl Clock {
    pub fn fit(series: &Series) -> Self {
        let actions = &series.actions;
        let mut best = Self::new(series, (1, &|_| 0), (1, 0), &|_, _| 1.0);
        let mut offer = |clock: Self| {
            if clock.loss < best.loss {
                best = clock;
            }
        };
        for (reach, like, unlike) in KERNELS {
            let likeness = |day: usize, other: usize| if (day < 5) == (other < 5) { like } else { unlike };
            offer(Self::new(series, (7, &|row| actions.weekday[row].into()), (SLOTS, reach), &likeness));
        }
        let few: Vec<_> = series.given.iter().filter(|given| given.symbols <= MOST_KINDS).collect();
        let are_few =
            few.len() > 1 && few.iter().map(|given| given.symbols).product::<usize>() <= 2 * MOST_KINDS;
        for together in few.chunks(1).chain(are_few.then_some(&few[..])) {
            let kinds = 2 * together.iter().map(|given| given.symbols).product::<usize>();
            let kind = |row: usize| {
                let digit =
                    |kind, given: &&ActionSeries| kind * given.symbols + usize::from(given.symbol[row]);
                2 * together.iter().fold(0, digit) + usize::from(actions.weekend[row])
            };
            for (reach, _, weekend) in [KERNELS[0], KERNELS[3]] {
                let likeness =
                    |kind: usize, other: usize| if kind / 2 == other / 2 { weekend } else { 0.002 };
                offer(Self::new(series, (kinds, &kind), (SLOTS, reach), &likeness));
            }
        }
        best
    }

    fn new(
        series: &Series,
        (kinds, kind): (usize, &dyn Fn(usize) -> usize),
        (slots, reach): (usize, usize),
        likeness: &dyn Fn(usize, usize) -> f32,
    ) -> Self {
        let (states, seconds) = (series.states.len(), series.actions.second.iter().enumerate());
        let cell =
            |(row, &second): (_, &u32)| (kind(row) * slots + second as usize * slots / DAY_SECONDS) as u32;
        let (cells, width) = (Vec::from_iter(seconds.map(cell)), slots * states);
        let mut plain: [_; FOLDS] = std::array::from_fn(|_| vec![0.0f32; kinds * width + states]);
        for step in &series.steps {
            for cell in [cells[step.row()] as usize, kinds * slots] {
                plain[usize::from(step.fold)][cell * states + usize::from(step.state)] += 1.0;
            }
        }
        let smooth = |mut counts: Vec<f32>| {
            let mut by_time = vec![0.0; kinds * width];
            for (sums, counts) in by_time.chunks_mut(width).zip(counts.chunks(width)) {
                for offset in 0..=2 * reach {
                    let weight = 1.0 - offset.abs_diff(reach) as f32 / (reach + 1) as f32;
                    let (wrapped, first) = counts.split_at((slots + offset - reach) % slots * states);
                    let (start, end) = sums.split_at_mut(first.len());
                    add(start, first, weight);
                    add(end, wrapped, weight);
                }
            }
            for (kind, sums) in counts.chunks_mut(width).take(kinds).enumerate() {
                sums.fill(0.0);
                for (other, counts) in by_time.chunks(width).enumerate() {
                    add(sums, counts, if other == kind { 1.0 } else { likeness(kind, other) });
                }
            }
            counts
        };
        let mut clock = Self { states, cells, counts: plain.map(smooth), loss: 0.0 };
        let mut beliefs = vec![0.0; states];
        for (index, step) in spread_over(&series.steps, 2000).enumerate() {
            clock.fill(&mut beliefs, step, Split::of(step.fold, index % 2));
            clock.loss += 1.0 + beliefs.iter().map(|belief| belief * belief).sum::<f32>();
            clock.loss -= 2.0 * beliefs[usize::from(step.state)];
        }
        clock
    }

    /// The chance of each state at a step, by a split's training folds other than the step's own.
    fn fill(&self, beliefs: &mut [f32], step: &Step, split: Split) {
        let (states, cell) = (self.states, self.cells[step.row()] as usize);
        let tables = || split.training(step.fold).map(|fold| &self.counts[fold]);
        beliefs.fill(0.01);
        tables().for_each(|counts| add(beliefs, &counts[counts.len() - states..], 1.0));
        // The shares of all times count as a tenth of one more step.
        scale_to(beliefs, 0.1);
        tables().for_each(|counts| add(beliefs, &counts[cell * states..], 1.0));
        scale_to(beliefs, 1.0);
    }

    /// The log odds of a secret at each of some steps, each under a split.
    pub fn log_odds<'a>(&self, secret: Secret, steps: impl Iterator<Item = (&'a Step, Split)>) -> Vec<f32> {
        let mut beliefs = vec![0.0; self.states];
        let of_step = |(step, split)| {
            self.fill(&mut beliefs, step, split);
            log_odds(secret.states().map(|state| beliefs[state]).sum())
        };
        steps.map(of_step).collect()
    }
}

fn add(sums: &mut [f32], counts: &[f32], weight: f32) {
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += weight * count);
}

fn scale_to(weights: &mut [f32], total: f32) {
    let factor = total / weights.iter().sum::<f32>();
    weights.iter_mut().for_each(|weight| *weight *= factor);
}
