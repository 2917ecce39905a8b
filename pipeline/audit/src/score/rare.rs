//! Actions that stand out on too few days for an attacker to be both trained and tested on them.

use foldhash::{HashMap, HashSet};

use crate::series::{ActionSeries, Secret, Series};

/// An action that occurs less often than this is one of many, and does not stand out as itself.
const MIN_USES: u32 = 6;

/// Kinds of action are of use only while no more than this share of the other rows stands out too.
const USUAL_SHARE: f64 = 0.05;

/// Ways to sort a signal's rows into kinds: by the exact action, then by its symbol and ever more of the clock.
fn kinds(actions: &ActionSeries) -> [Vec<u32>; 5] {
    let mut uses = vec![0; actions.levels.len()];
    actions.level.iter().for_each(|&level| uses[level as usize] += 1);
    let exact =
        actions.level.iter().map(|&level| if uses[level as usize] < MIN_USES { u32::MAX } else { level });
    let by = |time: &dyn Fn(usize) -> u32| {
        (0..actions.rows()).map(|row| time(row) << 8 | u32::from(actions.symbol[row])).collect()
    };
    let hour = |row: usize| actions.second[row] / 3600;
    [
        exact.collect(),
        by(&|_| 0),
        by(&hour),
        by(&|row| hour(row) + 24 * u32::from(actions.weekend[row])),
        by(&|row| hour(row) + 24 * u32::from(actions.weekday[row])),
    ]
}

/// The scored rows of one kind.
#[derive(Default)]
struct Tally {
    /// Outside the secret, and inside it.
    rows: [u32; 2],
    days: u32,
}

fn tally(series: &Series, kind: &[u32], secret: Secret) -> HashMap<u32, Tally> {
    let mut tallies = HashMap::<u32, Tally>::default();
    for day in &series.days {
        let mut today = HashSet::default();
        for (row, state) in series.scored(day) {
            let tally = tallies.entry(kind[row]).or_default();
            tally.rows[usize::from(secret.holds(state))] += 1;
            tally.days += u32::from(today.insert(kind[row]));
        }
    }
    tallies
}

/// The share of a secret's steps whose kind of action comes more often with the secret than without.
pub(super) fn singled_out(series: &Series, secret: Secret) -> f64 {
    let share = |kind: Vec<u32>| {
        let tallies = tally(series, &kind, secret);
        let share = |side: usize, counts: &dyn Fn(&Tally) -> bool| {
            let rows = |tally: &Tally| f64::from(tally.rows[side]);
            tallies.values().filter(|tally| counts(tally)).map(rows).sum::<f64>()
                / tallies.values().map(rows).sum::<f64>()
        };
        let is_marked = |tally: &Tally| tally.rows[1] > tally.rows[0];
        // Where many other rows are of kinds that come on as few days, chance does the same.
        let days = tallies.values().filter(|tally| is_marked(tally)).map(|tally| tally.days).max()?;
        (share(0, &|tally| tally.days <= days && !is_marked(tally)) <= USUAL_SHARE)
            .then(|| share(1, &is_marked))
    };
    series.signals().flat_map(kinds).filter_map(share).fold(0.0, f64::max)
}
