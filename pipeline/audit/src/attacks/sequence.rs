//! A feature that gathers weak evidence over a whole spell: a two-state hidden Markov model, decoded forwards and
//! backwards (Rabiner, "A tutorial on hidden Markov models", 1989).

use super::bank::BINS;
use crate::series::{FOLDS, Secret, Split, Step};

/// For each row, the binned odds of the secret, given all of `column`.
///
/// A row that the split learns from is decoded by the tables of the other folds, so that the trees do not trust this
/// feature more than it deserves.
pub(super) fn decoded(column: &[u8], steps: &[Step], secret: Secret, split: Split) -> Vec<u8> {
    let side = |step: &Step| usize::from(secret.holds(step.state.into()));
    let bin = |step: &Step| usize::from(column[step.row()]);
    let pairs = || steps.windows(2).filter(|pair| pair.iter().all(|step| split.pass(step.fold).is_none()));
    let (mut counts, mut moves) = ([[[0.0f32; 2]; BINS]; FOLDS], [[0.5f32; 2]; 2]);
    for pair in pairs() {
        counts[usize::from(pair[0].fold)][bin(&pair[0])][side(&pair[0])] += 1.0;
        moves[side(&pair[0])][side(&pair[1])] += 1.0;
    }
    let log_ratios = |except: usize| -> [f32; BINS] {
        let count = |bin: usize, side: usize| {
            split.training(except as u8).map(|fold| counts[fold][bin][side]).sum::<f32>()
        };
        let [outside, inside] = [0, 1].map(|side| 1.0 + (0..BINS).map(|bin| count(bin, side)).sum::<f32>());
        // Each bin leans on the shares of all, as if it had a few more rows.
        let lean = 4.0 / (outside + inside);
        std::array::from_fn(|bin| ((count(bin, 1) / inside + lean) / (count(bin, 0) / outside + lean)).ln())
    };

    // A value that is merely held is no fresh evidence, so each row counts by the effective sample size.
    let (all, mut sums) = (log_ratios(FOLDS), [[0.0f32; 4]; 2]);
    for pair in pairs().filter(|pair| side(&pair[0]) == side(&pair[1])) {
        let (now, next, sums) = (all[bin(&pair[0])], all[bin(&pair[1])], &mut sums[side(&pair[0])]);
        *sums = [sums[0] + 1.0, sums[1] + now, sums[2] + now * now, sums[3] + (next - now).powi(2)];
    }
    let variance: f32 = sums.iter().map(|[rows, sum, squares, _]| squares - sum * sum / rows.max(1.0)).sum();
    let persistence = (1.0 - (sums[0][3] + sums[1][3]) / (2.0 * variance).max(1e-3)).clamp(0.0, 0.9);
    let weight = (1.0 - persistence) / (1.0 + persistence);
    let tables: [_; FOLDS] = std::array::from_fn(|fold| log_ratios(fold).map(|ratio| (weight * ratio).exp()));
    let mut ratios = vec![1.0; column.len()];
    steps.iter().for_each(|step| ratios[step.row()] = tables[usize::from(step.fold)][bin(step)]);

    let [[stay_out, enter], [leave, stay_in]] =
        moves.map(|from| from.map(|count| count / (from[0] + from[1])));
    let (mut past, mut future) = (enter / leave, 1.0);
    let forwards = |ratio: &f32| {
        past = ratio * (past * stay_in + enter) / (past * leave + stay_out);
        past
    };
    let mut odds = Vec::from_iter(ratios.iter().map(forwards));
    for (odds, ratio) in odds.iter_mut().zip(&ratios).rev() {
        *odds *= future;
        future = (ratio * future * stay_in + leave) / (ratio * future * enter + stay_out);
    }
    // A float's exponent and first mantissa bit are a log scale, of two bins to a doubling.
    let scale = |odds: f32| (odds.to_bits() >> 22) as i32;
    odds.into_iter()
        .map(|odds| (scale(odds) - scale(1.0) + BINS as i32 / 2).clamp(0, BINS as i32 - 1) as u8)
        .collect()
}
