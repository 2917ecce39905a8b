//! The steps at which a user is scored: the rows' own times if they are even, and else an even grid.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use adaparl_files::Cell;

use super::track::{Samples, Track, code, even_step, value_at};
use super::truth::Truth;
use crate::Error;
use crate::log::{Act, MAX_ROWS};

const MINUTE: i64 = 60_000;
const FINEST_STEP: i64 = 5 * MINUTE;
const COARSEST_STEP: i64 = 60 * MINUTE;
const DAY: i64 = 1440 * MINUTE;

pub(super) struct Grid {
    pub times: Vec<i64>,
    pub signals: Vec<Track>,
    pub truth: Track,
    /// If the rows are uneven: the grid's step, and the times of those that the eavesdropper sees.
    uneven: Option<(i64, Vec<i64>)>,
}

impl Grid {
    /// `hold` is the longest that a value stands.
    pub fn new(signals: &[Samples], truth: &Truth<'_>, hold: i64) -> Result<Self, Error> {
        let mut rows: Vec<_> = signals.iter().flat_map(Samples::times).collect();
        rows.sort_unstable();
        rows.dedup();
        let actions = joint_values(signals.iter(), &rows);
        let whole_rows =
            joint_values(signals.iter().chain(truth.samples.iter().filter(|_| truth.is_inline)), &rows);
        let step = even_step(&rows, &whole_rows);
        let only_changes = step.is_none()
            && whole_rows.windows(2).filter(|pair| pair[0] == pair[1]).count() * 5 <= rows.len();
        let own_step = |samples: &Samples| match step {
            _ if samples.values.len() == rows.len() => step,
            _ => samples.step().filter(|_| !only_changes || !truth.is_inline),
        };
        let mut grid = Self {
            times: Vec::new(),
            signals: signals.iter().map(|samples| samples.track(own_step(samples), hold)).collect(),
            truth: truth.track(step.is_none(), hold),
            uneven: None,
        };
        if let Some(step) = step {
            grid.fill_gaps(&rows, step)?;
        } else {
            let step = grid.lay(&rows, truth.last())?;
            // In a log of changes, a row that is there for the state alone was never sent.
            let is_sent = |&row: &usize| {
                !only_changes
                    || row == 0
                    || actions[row] != actions[row - 1]
                    || whole_rows[row] == whole_rows[row - 1]
            };
            let sent = (0..rows.len()).filter(is_sent);
            let is_news = |row: usize| actions[row] != actions[row - 1] && rows[row] - rows[row - 1] >= step;
            // The first and the last row only mark the log's ends.
            let has_news = sent.clone().all(|row| row == 0 || row + 1 == rows.len() || is_news(row));
            grid.uneven = Some((step, sent.filter(|_| !has_news).map(|row| rows[row]).collect()));
        }
        Ok(grid)
    }

    /// The rows' own times, and a silent step for each missing row whose state is known.
    fn fill_gaps(&mut self, rows: &[i64], step: i64) -> Result<(), Error> {
        let changes = &self.truth.0;
        for (index, &time) in rows.iter().enumerate() {
            self.times.push(time);
            let end = rows.get(index + 1).map_or(time, |next| next - step / 2);
            let mut missing = time + step;
            while missing < end && self.times.len() <= MAX_ROWS {
                let next = changes.partition_point(|(since, _)| *since <= missing);
                if next > 0 && changes[next - 1].1 != Cell::Missing {
                    self.times.push(missing);
                    missing += step;
                } else {
                    let known = changes.get(next).map_or(end, |(since, _)| end.min(*since));
                    missing += (known - missing + step - 1) / step * step;
                }
            }
        }
        check(self.times.len())
    }

    /// An even grid over the rows, on their own times if those have a common step. It gives the step.
    fn lay(&mut self, rows: &[i64], last_state: Option<i64>) -> Result<i64, Error> {
        let (first, last) = (rows[0], rows[rows.len() - 1]);
        let waits = || rows.windows(2).map(|pair| pair[1] - pair[0]);
        let states = self.truth.0.iter().map(|(time, _)| *time).filter(|time| (first..last).contains(time));
        let step = match waits().chain(states.map(|time| time - first)).fold(0, gcd) {
            common if common > COARSEST_STEP || common == 0 => gcd(common, COARSEST_STEP),
            common => common,
        };
        let step = step.max(FINEST_STEP);
        // The last value stands as long as any before it did, while there are states to score it against.
        let end = last_state.unwrap_or(last).clamp(last, last + waits().max().unwrap_or(0).max(DAY));
        check(((end - first) / step) as usize)?;
        self.times = (first..=end).step_by(step as usize).collect();
        Ok(step)
    }

    /// Keeps the steps within `period`, and counts the others.
    pub fn keep(&mut self, period: Range<i64>) -> usize {
        let before = self.times.len();
        self.times.retain(|time| period.contains(time));
        before - self.times.len()
    }

    /// The rows up to each step since the one before, unless the values already show them all.
    pub fn messages(&self) -> Option<Vec<Act>> {
        let (step, sent) = self.uneven.as_ref().filter(|(_, sent)| !sent.is_empty())?;
        let by = |time: i64| sent.partition_point(|&sent| sent <= time);
        Some(self.times.iter().map(|&time| Act::Number((by(time) - by(time - step)) as f64)).collect())
    }

    /// For each step, the first value since the one before that neither of them shows. `None` if there is none.
    pub fn between_steps(&self, signal: usize) -> Option<Vec<Cell>> {
        self.uneven.as_ref()?;
        let (changes, shown) = (&self.signals[signal].0, self.signals[signal].at(&self.times));
        let mut hidden = vec![Cell::Missing; shown.len()];
        for &(time, cell) in changes.iter().rev() {
            let step = self.times.partition_point(|&step| step < time);
            if (1..shown.len()).contains(&step) && !shown[step - 1..=step].contains(&cell) {
                hidden[step] = cell;
            }
        }
        hidden.iter().any(|&cell| cell != Cell::Missing).then_some(hidden)
    }

    pub fn note(&self) -> Option<String> {
        let minutes = self.uneven.as_ref()?.0 as f64 / MINUTE as f64;
        Some(format!("Uneven rows and changes are scored by time, at steps of {minutes} minutes."))
    }
}

/// For each time, a hash of the latest value of every series.
fn joint_values<'a>(series: impl Iterator<Item = &'a Samples>, times: &[i64]) -> Vec<u64> {
    let columns: Vec<_> = series.map(|samples| value_at(&samples.values, times)).collect();
    let hash = |row: usize| {
        let mut hasher = DefaultHasher::new();
        columns.iter().for_each(|column| hasher.write_u64(code(&column[row])));
        hasher.finish()
    };
    (0..times.len()).map(hash).collect()
}

fn gcd(one: i64, other: i64) -> i64 {
    if other == 0 { one } else { gcd(other, one % other) }
}

fn check(steps: usize) -> Result<(), Error> {
    if steps > MAX_ROWS { Err(Error::TooMany { what: "steps", limit: MAX_ROWS }) } else { Ok(()) }
}
