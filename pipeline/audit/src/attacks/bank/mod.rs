//! The bank of features: all that the learner may read off the actions around a row.
//!
//! A feature is composed of four choices: a [source](sources), such as one signal or the difference of two; a
//! [view](views) of its raw values, such as their steps or last digits; a [window](windows) over that view, such as a
//! moving mean; and a [delay](delays). Each is in the user's own standard deviations, so it means the same in every home.

mod correlation;
mod delays;
mod digits;
mod replay;
mod sources;
mod views;
mod windows;

use std::sync::OnceLock;

use adaparl_schemas::SmolStr;

use self::delays::Search;
use self::sources::{Origin, Source};
use self::views::{Frame, Readings, View};
use self::windows::{Window, Windows};
use super::{Baseline, Clue};
use crate::series::{ActionSeries, Series, spread_over};

/// Every feature lies below this. A real one's mean is in the middle.
pub(super) const BINS: usize = 64;
/// The learner is trained on all steps up to the first of these counts, and then on every third, up to the second.
const SAMPLE: [usize; 2] = [3_400, 40_000];
/// The memory for whole columns. In a log that needs more, a column is made again when the learner asks for it.
const KEPT_BYTES: usize = 64 << 20;

/// What a feature is, in any user's bank.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    source: SmolStr,
    view: View,
    /// 0 for none, and else the rank of a delay that the search has found.
    delay: usize,
    window: Window,
}

impl Key {
    /// Whether both are windows of one view.
    pub fn is_kin_of(&self, other: &Self) -> bool {
        (self.view, self.delay, &self.source) == (other.view, other.delay, &other.source)
    }
}

struct Feature {
    key: Key,
    source: usize,
    family: usize,
    /// The feature's delay, in slots.
    lag: isize,
    sampled: Vec<u8>,
    whole: OnceLock<Vec<u8>>,
}

pub(crate) struct Bank<'a> {
    series: &'a Series,
    frame: Frame<'a>,
    sources: Vec<Source<'a>>,
    features: Vec<Feature>,
    /// The steps that the learner is trained on.
    pub(super) sample: Vec<usize>,
}

impl<'a> Bank<'a> {
    /// The features of all that an eavesdropper sees. Delays are sought for the `baselines`' secrets.
    pub fn of_actions(series: &'a Series, baselines: &[Baseline]) -> Self {
        Self::new(series, sources::of_actions(series), baselines)
    }

    pub(super) fn of_given(series: &'a Series, baselines: &[Baseline]) -> Self {
        Self::new(series, sources::of_signals(&Vec::from_iter(&series.given), &[]), baselines)
    }

    /// The features of the plain views of one signal, which stands in for the series' own.
    pub fn of_stand_in(series: &'a Series, signal: &'a ActionSeries) -> Self {
        Self::new(series, vec![Source::plain(signal)], &[])
    }

    /// Whether all that is sent, and when, is a function of the clock.
    pub fn would_be_empty(series: &Series) -> bool {
        sources::of_actions(series).is_empty()
    }

    fn new(series: &'a Series, sources: Vec<Source<'a>>, baselines: &[Baseline]) -> Self {
        let (steps, frame) = (Vec::from_iter(0..series.steps.len()), Frame::new(&series.actions));
        let sample =
            Vec::from_iter(spread_over(&steps, (steps.len() / 3).clamp(SAMPLE[0], SAMPLE[1])).copied());
        let mut bank = Self { series, frame, sources, features: Vec::new(), sample };
        let mut search = Search::new(baselines.iter().take(series.questions()));
        (0..bank.sources.len()).for_each(|source| bank.add(source, (0, 0), Some(&mut search)));
        for (delay, (source, lag)) in (1..).zip(search.delays(&bank.frame)) {
            bank.add(source, (delay, lag), None);
        }
        bank
    }

    fn add(&mut self, source: usize, (delay, lag): (usize, isize), mut search: Option<&mut Search>) {
        let (own, mut features) = (&self.sources[source], Vec::new());
        let readings = Readings::new(&self.frame, own);
        for (view, windows) in readings.views() {
            let values = readings.view(view);
            if !varies(&values) {
                continue;
            }
            if let Some(search) = search.as_deref_mut()
                && view.shows_delays()
            {
                search.offer(&self.frame, source, &values);
            }
            let (all, family) =
                (Windows::new(&self.frame, &values, view), self.features.len() + features.len());
            for &window in windows.iter().copied().flatten() {
                let column = self.delayed(all.column(window), lag);
                let is_kept = (self.features.len() + features.len()) * column.len() < KEPT_BYTES;
                features.extend(varies(&column).then(|| Feature {
                    key: Key { source: own.name.clone(), view, delay, window },
                    source,
                    family,
                    lag,
                    sampled: self.sample_of(&column),
                    whole: if is_kept { column.into() } else { OnceLock::new() },
                }));
            }
        }
        self.features.append(&mut features);
    }

    fn delayed(&self, column: Vec<u8>, lag: isize) -> Vec<u8> {
        let slots = &self.frame.slots;
        let later = |&slot: &usize| slots.row_after(slot, lag).map_or(BINS as u8 / 2, |row| column[row]);
        if lag == 0 { column } else { slots.of_row.iter().map(later).collect() }
    }

    pub(super) fn is_stand_in(&self) -> bool {
        self.sources.iter().any(|source| matches!(source.origin, Origin::Plain(_)))
    }

    pub fn is_empty(&self) -> bool {
        self.features.is_empty()
    }

    /// The features that read one signal and no other, or with none all.
    pub(super) fn features_of(&self, signal: Option<usize>) -> Vec<usize> {
        let is_its = |feature: &Feature| signal.is_none() || self.sources[feature.source].signal == signal;
        (0..self.features.len()).filter(|&feature| is_its(&self.features[feature])).collect()
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.features.iter().map(|feature| &feature.key)
    }

    /// A feature at every row.
    pub(super) fn column(&self, feature: usize) -> &[u8] {
        let Feature { key, source, lag, whole, .. } = &self.features[feature];
        whole.get_or_init(|| {
            let values = Readings::new(&self.frame, &self.sources[*source]).view(key.view);
            self.delayed(Windows::new(&self.frame, &values, key.view).column(key.window), *lag)
        })
    }

    /// A feature at the steps of the sample.
    pub(super) fn sampled(&self, feature: usize) -> &[u8] {
        &self.features[feature].sampled
    }

    pub(super) fn sample_of(&self, column: &[u8]) -> Vec<u8> {
        self.sample.iter().map(|&step| column[self.series.steps[step].row()]).collect()
    }

    /// The half hour and whether it is the weekend, since one action may mean different things at different times.
    pub(super) fn clock(&self) -> [Vec<u8>; 2] {
        let actions = &self.series.actions;
        [
            actions.second.iter().map(|second| (second / 1800) as u8).collect(),
            actions.weekend.iter().map(|&weekend| weekend.into()).collect(),
        ]
    }

    pub(super) fn family(&self, feature: usize) -> usize {
        self.features[feature].family
    }

    pub(super) fn is_of_one_row(&self, feature: usize) -> bool {
        matches!(self.features[feature].key.window, Window::Now | Window::Band(0, _))
    }

    pub(super) fn is_a_step(&self, feature: usize) -> bool {
        let Key { view, window, .. } = self.features[feature].key;
        matches!(
            (view, window),
            (View::Step | View::UnusualStep | View::Jump, Window::Now) | (View::Step, Window::Neighbour(1))
        )
    }

    pub(super) fn clue(&self, feature: usize) -> Clue {
        let Feature { key, source, .. } = &self.features[feature];
        if key.delay > 0 { Clue::Delay } else { self.sources[*source].clue.unwrap_or(key.view.clue()) }
    }

    /// For each signal and step, from about −1 to 1: how far its action lies above the usual one, and above those of the
    /// hours around it, which no drift can hide.
    pub fn levels(&self) -> Vec<Vec<f32>> {
        [Window::Mean(1), Window::Band(0, 2)].map(|window| self.at_steps(View::Unusual, window)).concat()
    }

    /// For each signal and step, how much its day differs from the usual day.
    pub fn oddness(&self) -> Vec<Vec<f32>> {
        self.at_steps(View::Distance, Window::Day)
    }

    /// For each signal and step, how much its day is pieced together from earlier days.
    pub fn likeness(&self) -> Vec<Vec<f32>> {
        self.at_steps(View::Replay, Window::Day)
    }

    fn at_steps(&self, view: View, window: Window) -> Vec<Vec<f32>> {
        let is_its = |Feature { key, source, .. }: &Feature| {
            (key.view, key.window, key.delay) == (view, window, 0) && self.sources[*source].signal.is_some()
        };
        let columns = (0..self.features.len())
            .filter(|&feature| is_its(&self.features[feature]))
            .map(|feature| self.column(feature));
        columns
            .map(|column| {
                self.series
                    .steps
                    .iter()
                    .map(|step| 2.0 * f32::from(column[step.row()]) / BINS as f32 - 1.0)
                    .collect()
            })
            .collect()
    }
}

/// A signal's numbers at each row, about their median and in their typical distance from it.
pub(super) fn standardised(signal: &ActionSeries) -> Vec<f32> {
    Readings::new(&Frame::new(signal), &Source::plain(signal)).view(View::Level)
}

fn varies<T: PartialEq>(values: &[T]) -> bool {
    values.iter().any(|value| *value != values[0])
}
