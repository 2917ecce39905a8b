//! A user's rows in order: what an eavesdropper sees, and beside it the truth to score against.

mod actions;
mod cadence;
mod folds;
mod secrets;
mod slots;

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub(crate) use self::actions::{ActionSeries, DAY_SECONDS};
pub(crate) use self::cadence::Cadence;
pub(crate) use self::folds::{Answers, FOLDS, Split};
pub(crate) use self::secrets::{Secret, is_absence};
pub(crate) use self::slots::Slots;
use crate::log::{Fact, Log, MESSAGES, Signal};

/// The latest weeks are scored by themselves too, once the log is a week longer.
const LATEST_DAYS: i64 = 14;
/// A truth flickers if this share of its steps differ from two neighbours who agree. So many on each side then vote.
const FLICKERING: f64 = 0.03;
const VOTERS: usize = 5;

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
    /// Its place among the series' steps.
    pub steps: Range<usize>,
}

/// A row that is scored.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub row: u32,
    day: u32,
    pub state: u8,
    pub fold: u8,
    /// Steps of different groups are on different days, and not in one holiday.
    pub group: u8,
}

impl Step {
    pub fn row(&self) -> usize {
        self.row as usize
    }

    /// Its place among the series' days.
    pub fn day(&self) -> usize {
        self.day as usize
    }
}

pub(crate) struct Series {
    /// The main signal.
    pub actions: ActionSeries,
    pub others: Vec<ActionSeries>,
    /// The signals' combination, if there are several beside the count of messages.
    pub joint: Option<ActionSeries>,
    /// The increments of those signals that have such, each with the signal's place.
    pub increments: Vec<(usize, ActionSeries)>,
    /// What the eavesdropper knows anyway.
    pub given: Vec<ActionSeries>,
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
    pub steps: Vec<Step>,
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
        Self::of(log, first, &log.zone)
    }

    pub fn in_zone(log: &Log, zone: &TimeZone) -> Self {
        Self::of(log, 0, zone)
    }

    fn of(log: &Log, first: usize, zone: &TimeZone) -> Self {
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
        let truth = facts.iter().map(scored).collect();

        let part = |signal: &Signal| Signal {
            name: signal.name.clone(),
            values: signal.values[first..].to_vec(),
            names: signal.names.clone(),
        };
        let actions = ActionSeries::new(times, &part(&log.signals[0]), zone);
        let [others, given] = [&log.signals[1..], &log.given]
            .map(|signals| Vec::from_iter(signals.iter().map(|signal| actions.with(&part(signal)))));
        let contents: Vec<_> =
            [&actions].into_iter().chain(others.iter().filter(|other| other.name != MESSAGES)).collect();
        let joint = (contents.len() > 1).then(|| actions.with(&actions::joint(&contents)));

        let in_lectures = facts.iter().flatten().any(Fact::is_of_a_session);
        let (gaps, missing_steps) = actions.cadence.gaps(&actions.time, in_lectures);
        let increments = [&actions]
            .into_iter()
            .chain(&others)
            .enumerate()
            .filter_map(|(place, signal)| Some((place, signal.increments()?)));
        let series = Self {
            increments: increments.collect(),
            actions,
            others,
            joint,
            given,
            truth,
            states: fact_states.clone(),
            secrets: Vec::new(),
            labelled,
            inferred: log.inferred && !labelled,
            days: Vec::new(),
            steps: Vec::new(),
            facts,
            fact_states,
            continuity: Continuity { gaps, missing_steps, repeats: log.repeats, unmatched: unmatched as u64 },
        };
        series.settled()
    }

    /// With all that follows from its truth.
    fn settled(mut self) -> Self {
        (self.states, self.truth) = renumber(&self.states, self.truth);
        (self.days, self.steps) = Default::default();
        for rows in self.actions.days() {
            let (day, first) = (self.days.len() as u32, self.steps.len());
            self.steps.extend(rows.clone().filter_map(|row| {
                Some(Step { row: row as u32, day, state: self.truth[row]?, fold: 0, group: 0 })
            }));
            let (date, steps) = (self.actions.date[rows.start], first..self.steps.len());
            self.days.extend((!steps.is_empty()).then_some(Day { date, rows, steps }));
        }
        let mut counts = vec![0; self.states.len()];
        self.steps.iter().for_each(|step| counts[usize::from(step.state)] += 1);
        let all = self.steps.len();
        let is_unusual =
            |state: u8| is_absence(&self.states[usize::from(state)]) || 2 * counts[usize::from(state)] < all;
        folds::assign(&self.days, &mut self.steps, &self.actions.time, is_unusual);
        self.secrets = Secret::all(self.states.len(), &self.truth, &self.days);
        self
    }

    /// If the truth flickers as wrong labels make it, the series whose truth is the commonest state among the nearest
    /// rows. Against noisy labels, even an attacker who knows every spell would seem to gain little.
    pub fn by_spells(&self, log: &Log) -> Option<Self> {
        let flickers = self
            .steps
            .windows(3)
            .filter(|three| three[0].state == three[2].state && three[0].state != three[1].state);
        if (flickers.count() as f64) < FLICKERING * self.steps.len() as f64
            || self.facts.iter().flatten().any(Fact::is_of_a_session)
        {
            return None;
        }
        let mut truth = self.truth.clone();
        for (place, step) in self.steps.iter().enumerate() {
            let near = &self.steps[place.saturating_sub(VOTERS)..(place + VOTERS + 1).min(self.steps.len())];
            let votes = |voter: &&Step| {
                (near.iter().filter(|other| other.state == voter.state).count(), voter.state == step.state)
            };
            truth[step.row()] = near.iter().max_by_key(votes).map(|winner| winner.state);
        }
        // Where the vote changes more, the states have no spells.
        let changed = truth.iter().zip(&self.truth).filter(|(new, old)| new != old).count();
        (3 * changed < self.steps.len()).then(|| Self { truth, ..Self::new(log) }.settled())
    }

    /// How many of the secrets are states that need an attack of their own. Each of two is the rest of the other.
    pub fn questions(&self) -> usize {
        if self.states.len() == 2 { 1 } else { self.states.len() }
    }

    pub fn steps_of(&self, days: Range<usize>) -> Range<usize> {
        let days = &self.days[days];
        days.first().zip(days.last()).map_or(0..0, |(first, last)| first.steps.start..last.steps.end)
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
        self.steps[day.steps.clone()].iter().map(|step| (step.row(), step.state.into()))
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

/// At most `count` of the items, at strides of the golden ratio, which never fall in step with the hours of the day.
pub(crate) fn spread_over<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let (all, count) = (items.len() as u64, count.min(items.len()) as u64);
    // One from each of `count` equal parts, so that none comes twice.
    (0..count).map(move |part| {
        let (start, end) = (part * all / count, (part + 1) * all / count);
        &items
            [(start + ((u64::from((part as u32).wrapping_mul(0x9E37_79B9)) * (end - start)) >> 32)) as usize]
    })
}
