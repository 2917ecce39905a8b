//! By how much an action differs in one state, as a set-point does under a set-back. The advice names it as a cause.

use std::collections::BTreeMap;

use crate::series::Series;

/// A longer log is sampled down to about this many steps.
const MAX_STEPS: usize = 20_000;

/// Fewer steps than this show no pattern.
const MIN_STEPS: usize = 10;

/// For each state, the median difference between its actions and the other states' median action at the same hour.
///
/// Comparing within the hour removes what a programme does anyway. A state is left out unless two thirds of its
/// steps differ in the same direction, and all are if the actions are not numbers.
pub(crate) fn shifts(series: &Series) -> BTreeMap<String, f64> {
    let actions = &series.actions;
    let Some(numbers) = actions.numbers() else { return BTreeMap::new() };
    let mut hours = BTreeMap::<usize, Vec<(usize, f64)>>::new();
    for (row, state) in series.all_scored(&series.days).step_by(series.steps.len() / MAX_STEPS + 1) {
        let hour = actions.second[row] as usize / 3600;
        hours.entry(hour).or_default().push((state, numbers[actions.level[row] as usize]));
    }
    let shift = |(state, name): (usize, &String)| {
        let mut differences = Vec::new();
        for steps in hours.values() {
            let mut others = Vec::from_iter(steps.iter().filter(|step| step.0 != state).map(|step| step.1));
            if let Some(usual) = median(&mut others) {
                differences.extend(steps.iter().filter(|step| step.0 == state).map(|step| step.1 - usual));
            }
        }
        let typical = (100.0 * median(&mut differences)?).round() / 100.0;
        let agreeing = differences.iter().filter(|&&difference| difference * typical > 0.0).count();
        (agreeing >= MIN_STEPS && 3 * agreeing >= 2 * differences.len()).then(|| (name.clone(), typical))
    };
    series.states.iter().enumerate().filter_map(shift).collect()
}

fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
