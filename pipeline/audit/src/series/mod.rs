//! A user's rows in order: what an eavesdropper sees, and beside it the truth to score against.

mod actions;
mod cadence;
mod secrets;
mod slots;

use std::ops::Range;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub(crate) use self::actions::{ActionSeries, DAY_SECONDS};
pub(crate) use self::cadence::Cadence;
pub(crate) use self::secrets::{Secret, is_absence};
pub(crate) use self::slots::Slots;
use crate::log::{Fact, Log, MESSAGES, Signal};

/// The latest weeks are scored by themselves too, once the log is a week longer.
const LATEST_DAYS: i64 = 14;

/// What is irregular in a user's rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Continuity {
    /// Breaks in a regular series. The time between lectures is none.
    pub gaps: u64,
    /// The steps that those breaks lack.
    pub missing_steps: u64,
    /// Rows at an instant that already has one. They are left out.
    pub repeats: u64,
    /// Rows that only one of the two data sets holds, as at the end of a growing archive.
    pub unmatched: u64,
}

/// A local day on which some step is scored.
pub(crate) struct Day {
    pub date: Date,
    pub rows: Range<usize>,
    /// Alternate days form the two folds: an attacker learns on one and is scored on the other.
    pub fold: usize,
}

pub(crate) struct Series {
    /// The main signal.
    pub actions: ActionSeries,
    pub others: Vec<ActionSeries>,
    /// The signals' combination, if there are several beside the count of messages.
    pub joint: Option<ActionSeries>,
    /// For each action, an index into `states`, unless the step is not scored.
    pub truth: Vec<Option<u8>>,
    /// The states that occur, sorted.
    pub states: Vec<String>,
    /// Each state, and then perhaps the rare ones together.
    pub secrets: Vec<Secret>,
    pub labelled: bool,
    /// Whether the truth is only adaparl's own inference.
    pub inferred: bool,
    pub days: Vec<Day>,
    /// For each action, the private side of its step. Its states index `fact_states`.
    pub facts: Vec<Option<Fact>>,
    pub fact_states: Vec<String>,
    pub continuity: Continuity,
}

impl Series {
    pub fn new(log: &Log) -> Self {
        Self::from_row(log, 0)
    }

    /// The series of the log's times from the `first` on.
    pub fn from_row(log: &Log, first: usize) -> Self {
        let times = &log.times[first..];
        let mut pending = log.facts.iter().peekable();
        let facts: Vec<Option<Fact>> = (times.iter())
            .map(|&time| {
                while pending.next_if(|fact| fact.time < time).is_some() {}
                pending.next_if(|fact| fact.time == time).copied()
            })
            .collect();
        let unmatched = times.len() + log.facts.len() - 2 * facts.iter().flatten().count();

        let labelled = facts.iter().flatten().any(|fact| fact.label.is_some());
        let scored =
            |fact: &Option<Fact>| fact.and_then(|fact| if labelled { fact.label } else { fact.state });
        let fact_states: Vec<String> = log.states.iter().map(ToString::to_string).collect();
        let (states, truth) = renumber(&fact_states, facts.iter().map(scored).collect());

        let of_signal = |signal: &Signal| {
            let (name, names) = (signal.name.clone(), signal.names.clone());
            ActionSeries::new(
                times,
                &Signal { name, values: signal.values[first..].to_vec(), names },
                &log.zone,
            )
        };
        let (actions, others) =
            (of_signal(&log.signals[0]), Vec::from_iter(log.signals[1..].iter().map(of_signal)));
        let contents: Vec<_> =
            [&actions].into_iter().chain(others.iter().filter(|other| other.name != MESSAGES)).collect();
        let joint =
            (contents.len() > 1).then(|| ActionSeries::new(times, &actions::joint(&contents), &log.zone));
        let in_lectures = facts.iter().flatten().any(Fact::is_of_a_session);
        let (gaps, missing_steps) = actions.cadence.gaps(&actions.time, in_lectures);
        let continuity =
            Continuity { gaps, missing_steps, repeats: log.repeats, unmatched: unmatched as u64 };
        let days = scored_days(&actions, &truth);
        let (secrets, inferred) = (Secret::all(states.len(), &truth, &days), log.inferred && !labelled);
        Self {
            actions,
            others,
            joint,
            truth,
            states,
            secrets,
            labelled,
            inferred,
            days,
            facts,
            fact_states,
            continuity,
        }
    }

    pub fn signals(&self) -> impl Iterator<Item = &ActionSeries> {
        [&self.actions].into_iter().chain(&self.others)
    }

    /// The signals that say what was sent, and not just how often.
    pub fn contents(&self) -> impl Iterator<Item = &ActionSeries> {
        [&self.actions].into_iter().chain(self.others.iter().filter(|other| other.name != MESSAGES))
    }

    /// The last two weeks among `days`, unless the log is hardly longer.
    pub fn latest_days(&self) -> Option<Range<usize>> {
        let last = self.days.last()?.date;
        let age = |day: &Day| day.date.duration_until(last).as_hours() / 24;
        let first = self.days.partition_point(|day| age(day) >= LATEST_DAYS);
        (age(&self.days[0]) >= LATEST_DAYS + 6).then_some(first..self.days.len())
    }

    /// The scored steps of a day: the row, and the true state.
    pub fn scored(&self, day: &Day) -> impl Iterator<Item = (usize, usize)> + Clone + use<'_> {
        day.rows.clone().filter_map(|row| Some((row, usize::from(self.truth[row]?))))
    }

    /// The scored steps of several days.
    pub fn all_scored(&self, days: &[Day]) -> impl Iterator<Item = (usize, usize)> + Clone {
        days.iter().flat_map(|day| self.scored(day))
    }
}

/// Numbers the states that occur in the order of their names, so that the order of rows plays no part.
fn renumber(names: &[String], mut truth: Vec<Option<u8>>) -> (Vec<String>, Vec<Option<u8>>) {
    let mut occurring: Vec<usize> =
        (0..names.len()).filter(|&old| truth.contains(&Some(old as u8))).collect();
    occurring.sort_by_key(|&old| &names[old]);
    let mut numbers = vec![0; names.len()];
    for (new, &old) in occurring.iter().enumerate() {
        numbers[old] = new as u8;
    }
    truth.iter_mut().flatten().for_each(|state| *state = numbers[usize::from(*state)]);
    (occurring.into_iter().map(|old| names[old].clone()).collect(), truth)
}

fn scored_days(actions: &ActionSeries, truth: &[Option<u8>]) -> Vec<Day> {
    let scored = actions.days().filter(|rows| truth[rows.clone()].iter().any(Option::is_some));
    scored
        .enumerate()
        .map(|(index, rows)| Day { date: actions.date[rows.start], rows, fold: index % 2 })
        .collect()
}
