//! The mean change of one figure over paired users, and its interval.

use adaparl_report::{percent, thousands};
use serde::Serialize;
use statrs::statistics::Statistics;

use crate::stats::{LEVEL, MIN_USERS_FOR_SPREAD, student};
use crate::{Advantage, UserScore};

/// One user's old and new score.
pub(super) type Pair<'a> = (&'a UserScore, &'a UserScore);

#[derive(Debug, Serialize)]
pub(super) struct Change {
    pub name: String,
    /// The state that it is about.
    #[serde(skip)]
    pub state: Option<String>,
    #[serde(flatten)]
    pub line: Line,
}

/// All of a change that may be passed on. It is `Copy`, so it holds no text from the data.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Line {
    #[serde(skip)]
    title: &'static str,
    /// `None` for a share.
    #[serde(skip)]
    unit: Option<&'static str>,
    pub users: usize,
    old: f64,
    new: f64,
    change: f64,
    interval: Option<[f64; 2]>,
}

/// Whether one user's advantage has risen by more than `tolerance`, with the chance `level` of a false alarm.
pub(super) fn is_surely_higher(old: Advantage, new: Advantage, tolerance: f64, level: f64) -> bool {
    let ends = old.interval.zip(new.low_at(level));
    ends.is_some_and(|([_, high], low)| {
        new.value - old.value - (new.value - low).hypot(high - old.value) > tolerance
    })
}

impl Line {
    /// For a figure with no interval of its own, which only the spread over users can give one.
    pub fn of_figures(
        title: &'static str,
        unit: Option<&'static str>,
        pairs: impl Iterator<Item = (f64, f64)>,
    ) -> Option<Self> {
        let (old, new): (Vec<f64>, Vec<f64>) = pairs.unzip();
        let (users, changes) = (old.len(), Vec::from_iter(new.iter().zip(&old).map(|(new, old)| new - old)));
        let change = Some((&changes).mean()).filter(|_| users > 0)?;
        let reach = (users > 1).then(|| student(users, LEVEL) * changes.std_dev() / (users as f64).sqrt());
        let interval = reach.map(|reach| [change - reach, change + reach]);
        Some(Self { title, unit, users, old: old.mean(), new: new.mean(), change, interval })
    }

    /// Each end is as far as the users' own intervals or their spread put it, whichever is farther.
    /// `level` is the chance that it is too near.
    pub fn of_advantages(
        title: &'static str,
        pairs: impl Iterator<Item = (Advantage, Advantage)>,
        level: f64,
    ) -> Option<Self> {
        let (mut values, mut below, mut above) = (Vec::new(), 0.0, 0.0);
        for (old, new) in pairs {
            let Some(([old_low, old_high], [new_low, new_high])) = old.interval.zip(new.interval) else {
                continue;
            };
            values.push((old.value, new.value));
            // The very same result comes from the same days, and what is uncertain in it has not changed.
            if old == new {
                continue;
            }
            below += (new.value - new_low).powi(2) + (old_high - old.value).powi(2);
            above += (new_high - new.value).powi(2) + (old.value - old_low).powi(2);
        }
        let mut all = Self::of_figures(title, None, values.into_iter())?;
        let between = all
            .interval
            .filter(|_| all.users >= MIN_USERS_FOR_SPREAD)
            .map_or(0.0, |[low, _]| all.change - low);
        let units = all.users.max(MIN_USERS_FOR_SPREAD);
        let reach = |squares: f64| {
            between.max(squares.sqrt() / all.users as f64) * student(units, level) / student(units, LEVEL)
        };
        all.interval = Some([(all.change - reach(below)).max(-1.0), (all.change + reach(above)).min(1.0)]);
        Some(all)
    }

    pub fn is_above(&self, tolerance: f64) -> bool {
        self.interval.is_some_and(|[low, _]| low > tolerance)
    }

    /// As in a fleet's gate, each of the `uncompared` users counts as the worst case: a rise of 1.
    pub fn may_be_above(&self, tolerance: f64, uncompared: usize) -> bool {
        let [compared, uncompared] = [self.users, uncompared].map(|users| users as f64);
        self.interval
            .is_none_or(|[_, high]| high * compared + uncompared > tolerance * (compared + uncompared))
    }

    pub fn is_below(&self, tolerance: f64) -> bool {
        self.interval.is_some_and(|[_, high]| high < -tolerance)
    }

    /// The cells for a page, which has room for a unit in each. An interval whose ends print alike is one number.
    pub fn page_cells(&self, state: Option<impl std::fmt::Display>) -> [String; 6] {
        let [title, old, new, change, mut interval, users] = self.cells(state);
        if let Some([low, high]) = self.interval.map(|ends| ends.map(|end| self.signed(end))) {
            interval = if low == high { low } else { interval } + self.unit.unwrap_or(" points");
        }
        let unit = self.unit.unwrap_or("");
        [title, old + unit, new + unit, change, interval, users]
    }

    fn signed(&self, value: f64) -> String {
        match self.unit {
            Some(_) => format!("{:+.2}", (100.0 * value).round() / 100.0 + 0.0),
            None => format!("{:+}", (100.0 * value).round() + 0.0),
        }
    }

    /// Its title, the two means, the change, the interval and the number of users.
    pub fn cells(&self, state: Option<impl std::fmt::Display>) -> [String; 6] {
        let level = |value: f64| if self.unit.is_some() { format!("{value:.2}") } else { percent(value) };
        let signed = |value: f64| self.signed(value);
        [
            state.map_or(self.title.to_owned(), |state| format!("Advantage for “{state}”")),
            level(self.old),
            level(self.new),
            signed(self.change) + self.unit.unwrap_or(" points"),
            self.interval
                .map_or("–".to_owned(), |[low, high]| format!("{} to {}", signed(low), signed(high))),
            thousands(self.users as u64),
        ]
    }
}
