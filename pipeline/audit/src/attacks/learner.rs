//! Trains the boosted learner on a user's own other weeks, by blocked cross-validation. It starts from the baseline
//! of the clock, so it learns only what the actions add.

use std::collections::BTreeMap;
use std::ops::Range;

use super::bank::Bank;
use super::boosting::{self, Column, Example, Model, Size};
use super::sequence::Sequence;
use super::{Clock, Clue};
use crate::series::{Answers, Secret, Series, Split, Step};
use crate::stats::{chance, stacked};

/// A few weeks teach little, so the model is small.
const SIZE: Size = Size { screenings: 2, trees_a_screening: 10, depth: 3 };
/// How many features are also decoded as a sequence, beside the one that best shows where spells begin and end.
const SEQUENCES: usize = 2;

/// What an eavesdropper knows of one secret without any action: the clock, and what they are given.
pub(crate) struct Baseline<'a, 'c> {
    pub series: &'a Series,
    pub secret: Secret,
    clock: &'c Clock,
    pub log_odds: Answers,
    /// What the given columns add to the clock at each step, if there are any.
    pub given: Option<Vec<f32>>,
}

/// What the learner makes of steps that it has not seen.
pub(crate) struct Learnt {
    /// What it adds to the baseline's log odds. The mean of each split's answers is 0.
    pub evidence: Answers,
    /// What the best feature of each kind gains, summed over the splits.
    pub gains: BTreeMap<Clue, f32>,
}

impl<'a, 'c> Baseline<'a, 'c> {
    pub fn all(series: &'a Series, clock: &'c Clock) -> Vec<Self> {
        let of_secret = |&secret: &Secret| {
            let answers = |pass| {
                clock.log_odds(secret, series.steps.iter().map(|step| (step, Split::of(step.fold, pass))))
            };
            Self { series, secret, clock, log_odds: [0, 1].map(answers), given: None }
        };
        let mut all = Vec::from_iter(series.secrets.iter().map(of_secret));
        if !series.given.is_empty() {
            let bank = Bank::of_given(series, &all);
            all.iter_mut().for_each(|baseline| baseline.take_given(&bank));
        }
        all
    }

    fn take_given(&mut self, bank: &Bank) {
        let (steps, learnt) = (&self.series.steps, self.learn(bank, 0..self.series.days.len(), None));
        let both = stacked(
            steps,
            self.secret,
            self.log_odds.each_ref().map(|all| &all[..]),
            &[learnt.evidence.each_ref().map(|all| &all[..])],
        );
        let added =
            |step: usize| (0..2).map(|pass| both[pass][step] - self.log_odds[pass][step]).sum::<f32>() / 2.0;
        self.given = Some((0..steps.len()).map(added).collect());
        self.log_odds = both;
    }

    pub fn is_inside(&self, step: &Step) -> bool {
        self.secret.holds(step.state.into())
    }

    /// At each step, the secret less its chance.
    pub fn surprises(&self) -> impl Iterator<Item = f32> {
        let surprise = |(step, &log_odds)| f32::from(self.is_inside(step)) - chance(log_odds);
        self.series.steps.iter().zip(&self.log_odds[0]).map(surprise)
    }

    /// Learns from some `days`, and answers for those. With a `signal`, it reads no other.
    pub fn learn(&self, bank: &Bank, days: Range<usize>, signal: Option<usize>) -> Learnt {
        let (steps, range) = (&self.series.steps, self.series.steps_of(days));
        let mut learnt = Learnt { evidence: [0, 1].map(|_| vec![0.0; steps.len()]), gains: BTreeMap::new() };
        let features = bank.features_of(signal);
        let of_bank = Vec::from_iter(features.iter().map(|&feature| Column::new(bank.sampled(feature))));
        for split in Split::all() {
            let mut examples = self.examples(bank, &range, split);
            let mut columns = of_bank.clone();
            let gains = boosting::screen(&columns, &examples);
            let mut best = BTreeMap::<Clue, f32>::new();
            for (&feature, &gain) in features.iter().zip(&gains) {
                best.entry(bank.clue(feature)).and_modify(|best| *best = best.max(gain)).or_insert(gain);
            }
            best.into_iter().for_each(|(clue, gain)| *learnt.gains.entry(clue).or_default() += gain);

            let of_one_row = |(&feature, &gain)| if bank.is_of_one_row(feature) { gain } else { 0.0 };
            let best =
                boosting::best(&Vec::from_iter(features.iter().zip(&gains).map(of_one_row)), &|place| place);
            let sequence = Sequence::new(&self.series.actions, &steps[range.clone()], self.secret, split);
            let of_steps = features
                .iter()
                .filter(|&&feature| bank.is_a_step(feature))
                .map(|&feature| bank.column(feature));
            let edges = of_steps
                .map(|column| (sequence.edge_contrast(column), column))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let levels = best
                .iter()
                .take(SEQUENCES)
                .map(|&place| sequence.decoded(bank.column(features[place]), false));
            let further = Vec::from_iter(
                levels.chain(edges.map(|(_, column)| sequence.decoded(column, true))).chain(bank.clock()),
            );
            let sampled = Vec::from_iter(further.iter().map(|column| bank.sample_of(column)));
            columns.extend(sampled.iter().map(|bins| Column::new(bins)));
            let model =
                Model::fit(&columns, &mut examples, gains, &|place| bank.family(features[place]), SIZE);

            let held_out =
                Vec::from_iter(range.clone().filter_map(|step| Some((split.pass(steps[step].fold)?, step))));
            let column = |place: usize| match features.get(place) {
                Some(&feature) => bank.column(feature),
                None => &further[place - features.len()],
            };
            let evidence =
                model.evidence(column, &Vec::from_iter(held_out.iter().map(|&(_, step)| steps[step].row)));
            // A model's mean tells which weeks it has not seen, and so must not count.
            let mean = evidence.iter().map(|&value| f64::from(value)).sum::<f64>() / evidence.len() as f64;
            for ((pass, step), value) in held_out.into_iter().zip(evidence) {
                learnt.evidence[pass][step] = value - mean as f32;
            }
        }
        learnt
    }

    /// The training examples. Each starts from a clock that has seen neither its own fold nor those that the split
    /// holds out.
    fn examples(&self, bank: &Bank, range: &Range<usize>, split: Split) -> Vec<Example> {
        let steps = &self.series.steps;
        let is_taught =
            |&(_, &step): &(u32, &usize)| range.contains(&step) && split.pass(steps[step].fold).is_none();
        let taught = Vec::from_iter((0..).zip(&bank.sample).filter(is_taught));
        let scores = self.clock.log_odds(self.secret, taught.iter().map(|&(_, &step)| (&steps[step], split)));
        let example = |((index, &step), score): ((u32, &usize), f32)| Example {
            index,
            group: steps[step].group,
            is_inside: self.is_inside(&steps[step]),
            score: score + self.given.as_ref().map_or(0.0, |given| given[step]),
        };
        taught.into_iter().zip(scores).map(example).collect()
    }
}
