//! The series of numbers that features are taken of: signals, their names and silences, pairs of them, and timing.

use adaparl_schemas::SmolStr;

use crate::attacks::Clue;
use crate::log::Act;
use crate::series::{ActionSeries, Series};

/// A signal's commonest names each get a source that says whether it is that name.
const NAMES: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Signal(&'a ActionSeries),
    /// A signal of which only the views of its level are taken.
    Plain(&'a ActionSeries),
    /// Whether the signal is at this level.
    Is(&'a ActionSeries, u32),
    Difference(&'a ActionSeries, &'a ActionSeries),
    /// The residual of the first signal, after a least-squares regression on the second.
    Residual(&'a ActionSeries, &'a ActionSeries),
    /// The time since the last row.
    Wait(&'a ActionSeries),
    /// The time since the last whole step of the clock.
    Lateness(&'a ActionSeries),
}

pub(super) struct Source<'a> {
    pub name: SmolStr,
    pub origin: Origin<'a>,
    /// The place of the only signal that it reads.
    pub signal: Option<usize>,
    /// What all of its features are, whatever their view.
    pub clue: Option<Clue>,
}

/// The sources of every signal and of the rows' times, unless they are a function of the clock.
pub(super) fn of_actions(series: &Series) -> Vec<Source<'_>> {
    let (actions, mut sources) =
        (&series.actions, of_signals(&Vec::from_iter(series.signals()), &series.given));
    let increments = series.increments.iter().filter(|(_, signal)| !signal.is_programme());
    sources.extend(increments.map(|(place, signal)| Source {
        name: signal.name.as_str().into(),
        origin: Origin::Signal(signal),
        signal: Some(*place),
        clue: None,
    }));
    for (name, origin) in [("the wait", Origin::Wait(actions)), ("the lateness", Origin::Lateness(actions))] {
        let values = origin.values();
        if !actions.is_of_the_clock(1, |row| values[row].to_bits()) {
            sources.push(Source { name: name.into(), origin, signal: None, clue: Some(Clue::Timing) });
        }
    }
    sources
}

/// What the eavesdropper is `given` counts only in pairs with the `signals`.
pub(super) fn of_signals<'a>(signals: &[&'a ActionSeries], given: &'a [ActionSeries]) -> Vec<Source<'a>> {
    let varying =
        Vec::from_iter(signals.iter().copied().enumerate().filter(|(_, signal)| !signal.is_programme()));
    let mut sources = Vec::new();
    for (rank, &(place, signal)) in varying.iter().enumerate() {
        let mut add = |suffix: &str, origin, signal_place, clue| {
            sources.push(Source {
                name: format!("{}{suffix}", signal.name).into(),
                origin,
                signal: signal_place,
                clue,
            });
        };
        add("", Origin::Signal(signal), Some(place), None);
        let numbers = signal.levels.partition_point(|level| matches!(level, Act::Number(_)));
        let levels: &[Act] = if numbers > 0 || signal.levels.len() > 2 { &signal.levels } else { &[] };
        for (level, act) in (0..).zip(levels).skip(numbers) {
            match *act {
                Act::Name(name) if (level as usize) < numbers + NAMES => {
                    add(
                        &format!(" is {}", signal.names[usize::from(name)]),
                        Origin::Is(signal, level),
                        Some(place),
                        None,
                    );
                }
                Act::Silent => add(" is silent", Origin::Is(signal, level), Some(place), Some(Clue::Timing)),
                _ => {}
            }
        }
        for other in varying[rank + 1..].iter().map(|(_, other)| *other).chain(given) {
            add(&format!(" less {}", other.name), Origin::Difference(signal, other), None, Some(Clue::Pairs));
            add(&format!(" given {}", other.name), Origin::Residual(signal, other), None, Some(Clue::Pairs));
        }
    }
    sources
}

impl<'a> Source<'a> {
    pub fn plain(signal: &'a ActionSeries) -> Self {
        Self { name: signal.name.as_str().into(), origin: Origin::Plain(signal), signal: Some(0), clue: None }
    }
}

impl Origin<'_> {
    /// One for each row. None is so large that a sum of two overflows.
    pub fn values(self) -> Vec<f64> {
        match self {
            Self::Signal(signal) | Self::Plain(signal) => numbers(signal),
            Self::Is(signal, level) => signal.level.iter().map(|&own| f64::from(own == level)).collect(),
            Self::Difference(first, second) => less(numbers(first), 1.0, &numbers(second)),
            Self::Residual(first, second) => {
                let [first, second] = [first, second].map(numbers);
                let mean = second.iter().sum::<f64>() / second.len() as f64;
                let product = |values: &[f64]| {
                    values.iter().zip(&second).map(|(own, other)| own * (other - mean)).sum::<f64>()
                };
                let slope = product(&first) / product(&second);
                less(first, if slope.is_finite() { slope } else { 0.0 }, &second)
            }
            Self::Wait(ActionSeries { time, cadence, .. }) => {
                let waits = [cadence.usual].into_iter().chain(time.windows(2).map(|pair| pair[1] - pair[0]));
                waits.map(|wait| wait as f64).collect()
            }
            Self::Lateness(ActionSeries { time, cadence, .. }) => {
                // Steps are whole seconds, which the median wait misses by a little when messages are late.
                let step = if cadence.regular { ((cadence.usual + 500) / 1000 * 1000).max(1000) } else { 1 };
                time.iter()
                    .map(|now| ((now - time[0] + step / 2).rem_euclid(step) - step / 2) as f64)
                    .collect()
            }
        }
    }
}

/// A number stands through names and silences. A signal with no number gives the ranks of its names.
fn numbers(signal: &ActionSeries) -> Vec<f64> {
    let number = |&level: &u32| match signal.levels[level as usize] {
        Act::Number(number) => Some(number.clamp(-1e100, 1e100)),
        _ => None,
    };
    let Some(mut last) = signal.level.iter().find_map(number) else {
        return signal.level.iter().map(|&level| level.into()).collect();
    };
    let standing = |level| {
        last = number(level).unwrap_or(last);
        last
    };
    signal.level.iter().map(standing).collect()
}

fn less(mut values: Vec<f64>, factor: f64, others: &[f64]) -> Vec<f64> {
    values.iter_mut().zip(others).for_each(|(value, other)| *value -= factor * other);
    values
}
