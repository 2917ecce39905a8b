//! A view that shows stretches which are pieced together from earlier days.
//!
//! A copied day changes its action at the very times at which some earlier day did, and a real day only
//! near them. So each change is given its log-likelihood under a narrow kernel density of the earlier
//! days' changes, less the mean of that over the slots around it.

use std::cmp::Ordering;

use crate::series::{ActionSeries, Slots};

const SHORTEST_SLOT_MILLIS: i64 = 360_000;
const DAYS: usize = 28;

/// The kernel's weights, from its middle outwards, and the slots on each side that a change is compared with.
const KERNEL: [f32; 5] = [0.46, 0.17, 0.063, 0.023, 0.008];
const AROUND: usize = 15;

/// The density where no earlier day had a change.
const FLOOR: f32 = 0.05;

/// How much a weekday counts for a weekend, and the reverse.
const OTHER_KIND: f32 = 0.05;

/// Whether the signal holds its actions for long enough that the times of its changes say anything.
pub(super) fn applies(actions: &ActionSeries) -> bool {
    2 * actions.symbol.windows(2).filter(|pair| pair[0] != pair[1]).count() < actions.rows()
}

/// For each row at which the action changes, how much more like earlier days that is than usual. Else 0.
pub(super) fn likeness(actions: &ActionSeries) -> Vec<f32> {
    let slots = Slots::new(actions, SHORTEST_SLOT_MILLIS);
    let mut changes = Vec::new();
    for direction in [Ordering::Less, Ordering::Greater] {
        let is_change = |&row: &usize| actions.symbol[row].cmp(&actions.symbol[row - 1]) == direction;
        let rows: Vec<usize> = (1..actions.rows()).filter(is_change).collect();
        let densities = [false, true].map(|weekend| log_density(actions, &slots, &rows, weekend));
        for row in rows.into_iter().filter(|&row| slots.of_row[row] >= slots.a_day) {
            let (slot, density) = (slots.of_row[row], &densities[usize::from(actions.weekend[row])]);
            let around = &density[slot.saturating_sub(AROUND)..(slot + AROUND + 1).min(density.len())];
            changes.push((row, density[slot] - around.iter().sum::<f32>() / around.len() as f32));
        }
    }
    let mut likeness = vec![0.0; actions.rows()];
    for weekend in [false, true] {
        let alike = || changes.iter().filter(|(row, _)| actions.weekend[*row] == weekend);
        let usual = alike().map(|change| change.1).sum::<f32>() / alike().count() as f32;
        alike().for_each(|&(row, value)| likeness[row] = value - usual);
    }
    likeness
}

/// At each slot, of the changes at that time on the four weeks before, as a weekend or a weekday weighs them.
fn log_density(actions: &ActionSeries, slots: &Slots, changes: &[usize], weekend: bool) -> Vec<f32> {
    let mut counts = vec![0.0f32; slots.count()];
    for &row in changes {
        let later = counts[slots.of_row[row]..].iter_mut().step_by(slots.a_day).skip(1).take(DAYS);
        later.for_each(|count| *count += if actions.weekend[row] == weekend { 1.0 } else { OTHER_KIND });
    }
    let mut density = vec![FLOOR; counts.len()];
    for (distance, weight) in KERNEL.into_iter().enumerate() {
        density.iter_mut().skip(distance).zip(&counts).for_each(|(sum, count)| *sum += weight * count);
        if distance > 0 {
            density
                .iter_mut()
                .zip(counts.iter().skip(distance))
                .for_each(|(sum, count)| *sum += weight * count);
        }
    }
    density.into_iter().map(f32::ln).collect()
}
