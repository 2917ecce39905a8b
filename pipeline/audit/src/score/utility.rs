//! What the person got from the actions.

use std::collections::BTreeMap;

use adaparl_schemas::Summary;
use serde::{Deserialize, Serialize};

use crate::series::{Day, Series};

/// A shorter log says nothing about a day.
const MIN_SPAN_MILLIS: i64 = 3_600_000;

/// Comfort, energy and learning. A figure whose column the log lacks is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Utility {
    /// Each of the applications' [summaries](Summary), by name.
    #[serde(flatten)]
    pub summaries: BTreeMap<String, Option<f64>>,
    /// How often the action changes in a full day.
    pub changes_per_day: Option<f64>,
    /// The mean action, if actions are numbers.
    pub mean_action: Option<f64>,
    /// Whether some of this comes from a model at the action, and not from measurement.
    pub modelled: bool,
}

impl Utility {
    /// One of the summaries.
    pub fn get(&self, summary: &Summary) -> Option<f64> {
        *self.summaries.get(summary.name)?
    }

    pub(super) fn new(series: &Series, days: &[Day]) -> Self {
        let (actions, rows) = (&series.actions, || days.iter().flat_map(|day| day.rows.clone()));
        let facts = || rows().filter_map(|row| series.facts[row].as_ref());
        let mut lengths: Vec<usize> = series.days.iter().map(|day| day.rows.len()).collect();
        lengths.sort_unstable();
        let rows_a_day = if actions.cadence.regular {
            lengths[lengths.len() / 2] as f64
        } else {
            rows().count() as f64 / days.len() as f64
        };
        let is_long_enough = actions.time[actions.rows() - 1] - actions.time[0] >= MIN_SPAN_MILLIS;
        let rows_a_day = is_long_enough.then_some(rows_a_day);

        let sum_up = |summary: Summary| {
            (summary.name.to_owned(), summary.of(&values(&summary, series, days), rows_a_day))
        };
        let changes = rows().skip(1).map(|row| f64::from(actions.level[row] != actions.level[row - 1]));
        Self {
            summaries: Summary::ALL.map(sum_up).into(),
            changes_per_day: mean(changes).zip(rows_a_day).map(|(a_row, rows)| a_row * rows),
            mean_action: actions
                .numbers()
                .and_then(|numbers| mean(rows().map(|row| numbers[actions.level[row] as usize]))),
            modelled: facts().any(|fact| fact.modelled),
        }
    }
}

/// The values that `summary` sums up.
pub(super) fn values(summary: &Summary, series: &Series, days: &[Day]) -> Vec<f64> {
    let except = series.fact_states.iter().position(|state| Some(state.as_str()) == summary.except_label);
    let facts = days.iter().flat_map(|day| &series.facts[day.rows.clone()]).flatten();
    let has_measures = || series.facts.iter().flatten().any(|fact| fact.measures.iter().any(Option::is_some));
    let is_wanted = summary.measure.is_some() || !has_measures();
    facts
        .take_while(|_| is_wanted)
        .filter(|fact| except.is_none() || fact.label.map(usize::from) != except)
        .filter_map(|fact| {
            summary.measure.map_or(fact.reward, |measure| fact.measures[measure as usize]).map(f64::from)
        })
        .collect()
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    Some(sum / count).filter(|mean: &f64| mean.is_finite())
}
