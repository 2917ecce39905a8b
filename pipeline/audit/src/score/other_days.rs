//! Each day's states beside the actions of another day of its kind: what habit and chance alone would score.

use crate::series::{Day, Series};

/// How many other days each day meets.
const TURNS: usize = 4;

/// For each turn, pairs of a state and the row that stands in for its own. Empty if no day has another of its kind.
pub(super) fn pairings(series: &Series, days: &[Day]) -> Vec<Vec<(usize, usize)>> {
    let is_weekend = |day: &&Day| series.actions.weekend[day.rows.start];
    let (weekends, weekdays): (Vec<&Day>, Vec<&Day>) = days.iter().partition(is_weekend);
    let of_turn = |turn: usize| {
        let mut pairs = Vec::new();
        for kind in [&weekends, &weekdays].into_iter().filter(|kind| kind.len() > 1) {
            let others = kind.iter().cycle().skip(1 + (2 * turn + 1) * (kind.len() - 1) / (2 * TURNS));
            kind.iter().zip(others).for_each(|(day, other)| pair(series, day, other, &mut pairs));
        }
        pairs
    };
    (0..TURNS).map(of_turn).filter(|pairs| !pairs.is_empty()).collect()
}

/// Pairs each step of a day with the other day's row at the nearest time.
fn pair(series: &Series, day: &Day, other: &Day, pairs: &mut Vec<(usize, usize)>) {
    let (second, mut nearest) = (&series.actions.second, other.rows.start);
    for (row, state) in series.scored(day) {
        let distance = |other: usize| second[other].abs_diff(second[row]);
        while nearest + 1 < other.rows.end && distance(nearest + 1) <= distance(nearest) {
            nearest += 1;
        }
        pairs.push((state, nearest));
    }
}
