//! Linkability: whether a home is recognised by its actions in a later period, as in Anonymeter's attack of that name
//! (Giomi et al., 2023). The attacker takes the nearest neighbour among the homes' usual days.

use serde::{Deserialize, Serialize};

use crate::log::Act;
use crate::series::{ActionSeries, Series};
use crate::stats::CELLS;

/// The fewest days that a fingerprint can be tested on: two for each half of the log.
const MIN_DAYS: usize = 4;

/// Whether the second half of a user's log is matched with their own first half.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Recognition {
    /// 1 if it is, and 0 if not. Where several fit equally well, it is the chance of picking the right one.
    pub hit: f64,
    /// The first halves that there were to choose from.
    pub candidates: usize,
}

/// For each signal, the median action in each quarter of an hour of weekdays and of weekends, or NaN.
pub(super) struct Fingerprint(Vec<(String, Vec<f32>)>);

impl Fingerprint {
    /// The fingerprint of the first half of the days if `half` is 0, and otherwise of the second.
    pub fn of(series: &Series, half: usize) -> Option<Self> {
        let days = Vec::from_iter(series.actions.days());
        if days.len() < MIN_DAYS {
            return None;
        }
        let middle = days.get(days.len() / 2)?.start;
        let rows = [0..middle, middle..series.actions.rows()][half].clone();
        let of_signal = |signal: &ActionSeries| {
            let cell =
                |row: usize| usize::from(signal.weekend[row]) * CELLS + signal.second[row] as usize / 900;
            let mut actions = Vec::from_iter(rows.clone().map(|row| (cell(row) as u16, signal.level[row])));
            actions.sort_unstable();
            let mut usual = vec![f32::NAN; 2 * CELLS];
            for own in actions.chunk_by(|a, b| a.0 == b.0) {
                let (cell, level) = own[own.len() / 2];
                usual[usize::from(cell)] = match signal.levels[level as usize] {
                    Act::Number(number) => number as f32,
                    // Any number will do that is the same in every home.
                    Act::Name(name) => {
                        f32::from(blake3::hash(signal.names[usize::from(name)].as_bytes()).as_bytes()[0])
                            / 64.0
                    }
                    Act::Silent => f32::NAN,
                };
            }
            (signal.name.clone(), usual)
        };
        Some(Self(series.contents().map(of_signal).collect()))
    }

    /// The mean distance over all that both have.
    fn distance(&self, other: &Self) -> f32 {
        let shared = self.0.iter().flat_map(|own| {
            other.0.iter().filter(|other| other.0 == own.0).map(move |other| own.1.iter().zip(&other.1))
        });
        let distances = shared.flatten().map(|(own, other)| (own - other).abs()).filter(|it| it.is_finite());
        let (sum, count) = distances.fold((0.0, 0.0), |(sum, count), distance| (sum + distance, count + 1.0));
        if count > 0.0 { sum / count } else { f32::INFINITY }
    }
}

pub(super) fn recognition<'a>(
    series: &Series,
    others: impl Iterator<Item = &'a Fingerprint>,
) -> Option<Recognition> {
    let mut others = others.peekable();
    others.peek()?;
    let later = Fingerprint::of(series, 1)?;
    let (own, distances) = (
        later.distance(&Fingerprint::of(series, 0)?),
        Vec::from_iter(others.map(|other| later.distance(other))),
    );
    let ties = distances.iter().filter(|&&distance| distance == own).count();
    let hit = if distances.iter().any(|&distance| distance < own) { 0.0 } else { 1.0 / (1 + ties) as f64 };
    Some(Recognition { hit, candidates: 1 + distances.len() })
}
