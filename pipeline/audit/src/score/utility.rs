//! What the person got from the actions.

use serde::{Deserialize, Serialize};

use crate::log::Fact;
use crate::series::{Day, Series};

/// ISO 7730's band of comfort is this far from neutral.
const COMFORTABLE_PMV: f64 = 0.5;

/// A shorter log says nothing about a day.
const MIN_SPAN_MILLIS: i64 = 3_600_000;

/// Comfort, energy and learning. A figure whose column the log lacks is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Utility {
    /// The share of steps at home with a predicted mean vote within ±0.5.
    pub time_in_comfort: Option<f64>,
    /// The standard deviation of that vote: the paper's measure.
    pub pmv_std: Option<f64>,
    /// Heating and cooling in a full day.
    pub energy_kwh_per_day: Option<f64>,
    /// How often the action changes in a full day.
    pub changes_per_day: Option<f64>,
    /// The mean action, if actions are numbers.
    pub mean_action: Option<f64>,
    /// The classroom's mean quiz score, from 0 to 100.
    pub quiz_score: Option<f64>,
    /// Whether some of this comes from a model at the action, and not from measurement.
    pub modelled: bool,
}

impl Utility {
    pub(super) fn new(series: &Series, days: &[Day]) -> Self {
        let (actions, rows) = (&series.actions, || days.iter().flat_map(|day| day.rows.clone()));
        let facts = || rows().filter_map(|row| series.facts[row].as_ref());
        let mean_of = |field: fn(&Fact) -> Option<f32>| mean(facts().filter_map(field).map(f64::from));
        let mut lengths: Vec<usize> = series.days.iter().map(|day| day.rows.len()).collect();
        lengths.sort_unstable();
        let rows_a_day = if actions.cadence.regular {
            lengths[lengths.len() / 2] as f64
        } else {
            rows().count() as f64 / days.len() as f64
        };
        let is_long_enough = actions.time[actions.rows() - 1] - actions.time[0] >= MIN_SPAN_MILLIS;
        let a_day = |a_row: f64| is_long_enough.then_some(a_row * rows_a_day);

        let votes = votes(series, days);
        let mean_vote = mean(votes.iter().copied()).unwrap_or(0.0);
        let changes = rows().skip(1).map(|row| f64::from(actions.level[row] != actions.level[row - 1]));
        Self {
            time_in_comfort: mean(votes.iter().map(|vote| f64::from(vote.abs() <= COMFORTABLE_PMV))),
            pmv_std: mean(votes.iter().map(|vote| (vote - mean_vote).powi(2))).map(f64::sqrt),
            energy_kwh_per_day: mean_of(|fact| fact.energy_kwh).and_then(a_day),
            changes_per_day: mean(changes).and_then(a_day),
            mean_action: actions
                .numbers()
                .and_then(|numbers| mean(rows().map(|row| numbers[actions.level[row] as usize]))),
            quiz_score: mean_of(|fact| fact.quiz_score),
            modelled: facts().any(|fact| fact.modelled),
        }
    }
}

/// The predicted mean votes of the steps that are not labelled away.
pub(super) fn votes(series: &Series, days: &[Day]) -> Vec<f64> {
    let away = series.fact_states.iter().position(|state| state == "away").map(|away| away as u8);
    let facts = days.iter().flat_map(|day| &series.facts[day.rows.clone()]).flatten();
    facts
        .filter(|fact| away.is_none() || fact.label != away)
        .filter_map(|fact| fact.pmv.map(f64::from))
        .collect()
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    Some(sum / count).filter(|mean: &f64| mean.is_finite())
}
