//! The learner on other users, cross-fitted by user (Chernozhukov et al., "Double/debiased machine learning", 2018):
//! nobody is scored by a model that has seen their states.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Baseline;
use super::bank::{BINS, Bank, Key};
use super::boosting::{self, Column, Example, Model, Size};
use crate::series::{Series, Step, spread_over};

/// A teacher is scored by a model that the other groups have taught. Its group is its rank modulo this.
pub(super) const GROUPS: usize = 3;
const SIZE: Size = Size { screenings: 3, trees_a_screening: 12, depth: 4 };
const MOST_STATES: usize = 8;

/// What one teacher gives: its features at the steps of its bank's sample.
pub(super) struct Lesson<'a> {
    series: &'a Series,
    pub steps: Vec<Step>,
    columns: BTreeMap<Key, Vec<u8>>,
    clock: [Vec<u8>; 2],
    /// For each state, the baseline's log odds.
    baselines: Vec<Vec<f32>>,
}

#[derive(Default)]
pub(super) struct OtherHomes {
    keys: Vec<Key>,
    /// For each state, a model for each group.
    models: BTreeMap<String, Vec<Model>>,
}

impl<'a> Lesson<'a> {
    pub fn new(series: &'a Series, bank: &Bank, baselines: &[Baseline]) -> Self {
        let sampled =
            |baseline: &Baseline| bank.sample.iter().map(|&step| baseline.log_odds[0][step]).collect();
        Self {
            series,
            steps: bank.sample.iter().map(|&step| series.steps[step]).collect(),
            columns: bank
                .keys()
                .enumerate()
                .map(|(feature, key)| (key.clone(), bank.sampled(feature).to_vec()))
                .collect(),
            clock: bank.clock().map(|column| bank.sample_of(&column)),
            baselines: baselines.iter().map(sampled).collect(),
        }
    }

    /// The features of `keys`, and then the clock. One that it lacks never varies.
    fn in_order(&self, keys: &[Key]) -> Vec<Cow<'_, [u8]>> {
        let column = |key| {
            self.columns.get(key).map_or_else(|| vec![BINS as u8 / 2; self.steps.len()].into(), Into::into)
        };
        keys.iter().map(column).chain(self.clock.iter().map(Into::into)).collect()
    }
}

impl OtherHomes {
    /// Trains on this many `examples` from each teacher, using the features and the states that a tenth of the
    /// teachers share.
    pub fn train(lessons: &[Lesson], examples: usize) -> Self {
        let least = (lessons.len() / 10).max(2);
        let keys = Vec::from_iter(
            shared(lessons.iter().flat_map(|lesson| lesson.columns.keys()), least)
                .map(|(key, _)| key.clone()),
        );
        let mut states = Vec::from_iter(shared(
            lessons.iter().flat_map(|it| &it.series.states[..it.series.questions()]),
            least,
        ));
        states.sort_by_key(|(_, count)| std::cmp::Reverse(*count));

        let (mut table, mut chosen) = (vec![Vec::new(); keys.len() + 2], Vec::new());
        for lesson in lessons {
            let all = Vec::from_iter(0..lesson.steps.len());
            let own = Vec::from_iter(spread_over(&all, examples).copied());
            table
                .iter_mut()
                .zip(lesson.in_order(&keys))
                .for_each(|(column, theirs)| column.extend(own.iter().map(|&step| theirs[step])));
            chosen.push(own);
        }
        let columns = Vec::from_iter(table.iter().map(|bins| Column::new(bins)));
        let families = keys
            .chunk_by(Key::is_kin_of)
            .enumerate()
            .flat_map(|(family, kin)| std::iter::repeat_n(family, kin.len()));
        let families = Vec::from_iter(families);
        let fit = |state: &str, group| {
            let mut examples = examples_for(lessons, &chosen, state, group);
            let gains = boosting::screen(&columns[..keys.len()], &examples);
            Model::fit(&columns, &mut examples, gains, &|place| families[place], SIZE)
        };
        let of_state = |&(state, _): &(&String, usize)| {
            (state.clone(), (0..GROUPS).into_par_iter().map(|group| fit(state, group)).collect())
        };
        Self { models: states.par_iter().take(MOST_STATES).map(of_state).collect(), keys }
    }

    pub fn states(&self) -> impl Iterator<Item = &String> {
        self.models.keys()
    }

    /// What a group's model adds to the log odds of a state at some `rows`, if the teachers have that state.
    pub fn evidence(&self, group: usize, state: &str, bank: &Bank, rows: &[u32]) -> Option<Vec<f32>> {
        let model = &self.models.get(state)?[group];
        let (features, clock) = (BTreeMap::from_iter(bank.keys().zip(0..)), bank.clock());
        let constant = vec![BINS as u8 / 2; clock[0].len()];
        let column = |place: usize| match self.keys.get(place) {
            Some(key) => features.get(key).map_or(&constant[..], |&feature| bank.column(feature)),
            None => &clock[place - self.keys.len()],
        };
        Some(model.evidence(column, rows))
    }

    /// For each state, what a group's model adds to the log odds at a teacher's steps.
    pub fn evidence_in(&self, group: usize, lesson: &Lesson) -> Vec<(String, Vec<f32>)> {
        let (columns, rows) = (lesson.in_order(&self.keys), Vec::from_iter(0..lesson.steps.len() as u32));
        self.models
            .iter()
            .map(|(state, models)| (state.clone(), models[group].evidence(|place| &columns[place], &rows)))
            .collect()
    }
}

/// The `chosen` steps of the teachers who are not in `group`.
fn examples_for(lessons: &[Lesson], chosen: &[Vec<usize>], state: &str, group: usize) -> Vec<Example> {
    let (mut examples, mut first) = (Vec::new(), 0);
    for (rank, (lesson, chosen)) in lessons.iter().zip(chosen).enumerate() {
        if rank % GROUPS != group
            && let Some(place) = lesson.series.states.iter().position(|own| own == state)
        {
            examples.extend((first..).zip(chosen).map(|(index, &step)| Example {
                index,
                // A lone teacher's days must stand in for users.
                group: if lessons.len() > GROUPS { rank as u8 } else { lesson.steps[step].group },
                is_inside: usize::from(lesson.steps[step].state) == place,
                score: lesson.baselines[place][step],
            }));
        }
        first += chosen.len() as u32;
    }
    examples
}

/// The items that occur at least `least` times, in order, each with its count.
fn shared<T: Ord>(items: impl Iterator<Item = T>, least: usize) -> impl Iterator<Item = (T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().filter(move |(_, count)| *count >= least)
}
