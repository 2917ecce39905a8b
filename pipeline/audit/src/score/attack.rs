//! Runs every attacker on one user, and keeps what each makes of the days that it never saw.

use std::collections::BTreeMap;
use std::ops::Range;

use adaparl_schemas::SmolStr;

use super::control::{self, Control};
use super::question::{Answer, Evidence, Question};
use super::scorer::Scorer;
use crate::attacks::{Attacker, Bank, Baseline, Clock, Clue, Peers};
use crate::series::{Series, Step, is_absence};
use crate::stats::{Grid, log_odds};

/// A log of twice this many days is also learnt season by season, since a device may act otherwise in each.
const SEASON_DAYS: usize = 35;
const MOST_SEASONS: usize = 8;
/// A kind of feature is the clue if it gains this many times as much as any other.
const DOMINANCE: f32 = 1.5;

/// An auditor's own attacker's belief in one state, from an instant until its next prediction.
pub(crate) struct Prediction {
    pub time: i64,
    /// Empty where it has no opinion.
    pub state: SmolStr,
    pub probability: f32,
}

/// What attackers have beside the user's own log.
#[derive(Clone, Copy)]
pub(crate) struct Knowledge<'a> {
    pub user: &'a str,
    pub peers: &'a Peers,
    /// What an auditor's own attacker predicts, in order.
    pub external: &'a [Prediction],
}

pub(super) struct Attack<'a> {
    /// One for each of the series' secrets.
    pub questions: Vec<Question<'a>>,
    /// The kind of feature that told by far the most, if one did.
    pub clue: Option<Clue>,
    /// If there are several signals: for each, and each of the questions, what it tells by itself.
    pub by_signal: Vec<Vec<Evidence>>,
    /// For each of the questions.
    pub controls: Vec<Vec<Control>>,
}

impl<'a> Attack<'a> {
    /// Only an attack that `is_whole` reads each signal by itself and runs the controls.
    pub fn run(series: &'a Series, knowledge: Knowledge<'a>, is_whole: bool) -> Option<Self> {
        if series.days.len() < 2 || series.states.len() < 2 {
            return None;
        }
        let (clock, all) = (Clock::fit(series), 0..series.days.len());
        let baselines = Baseline::all(series, &clock);
        let bank = (!Bank::would_be_empty(series)).then(|| Bank::of_actions(series, &baselines));
        // Each of two states is the rest of the other.
        let distinct = &baselines[..if series.states.len() == 2 { 1 } else { baselines.len() }];
        let (mut questions, mut gains) = (Vec::new(), BTreeMap::<Clue, f32>::new());
        for (place, baseline) in distinct.iter().enumerate() {
            let name = series.states.get(place).map(String::as_str);
            let mut question = Question::new(baseline, bank.is_some());
            if let Some(bank) = &bank {
                let learnt = baseline.learn(bank, all.clone(), None);
                learnt.gains.into_iter().for_each(|(clue, gain)| *gains.entry(clue).or_default() += gain);
                question.add(Attacker::OwnWeeks, learnt.evidence);
                add_seasons(&mut question, baseline, bank);
                question.evidence.extend(Evidence::of_levels(series, bank));
                add_untaught(&mut question, bank, place);
            }
            if let Some(name) = name {
                add_peers(&mut question, bank.as_ref(), name, knowledge);
                add_external(&mut question, name, knowledge.external);
            }
            questions.push(question);
        }

        let signals = 0..if is_whole && !series.others.is_empty() { 1 + series.others.len() } else { 0 };
        let of_signal = |signal| {
            let evidence = |baseline: &Baseline| match &bank {
                Some(bank) => baseline.learn(bank, all.clone(), Some(signal)).evidence,
                None => [0, 1].map(|_| vec![0.0; series.steps.len()]),
            };
            Vec::from_iter(
                distinct.iter().map(|baseline| Evidence::new(series, Attacker::OwnWeeks, evidence(baseline))),
            )
        };
        let by_signal = Vec::from_iter(signals.map(of_signal));
        let mut controls =
            if is_whole { control::run(series, distinct, &questions, knowledge) } else { Vec::new() };
        if let [first] = &questions[..] {
            questions.push(first.opposite());
            controls.extend(controls.first().cloned());
        }
        Some(Self { questions, clue: dominant(gains), by_signal, controls })
    }

    /// Each question's answer over some days, from the evidence that `choose` gives for its place and itself.
    pub fn answers<'s>(
        &'s self,
        scorer: &Scorer,
        choose: impl Fn(usize, &'s Question) -> Vec<&'s Evidence>,
    ) -> Vec<Answer> {
        let answer = |(place, question): (usize, &'s Question)| {
            question.answer(scorer.days.clone(), choose(place, question))
        };
        match &self.questions[..] {
            [first, _] => {
                let first = answer((0, first));
                let second = first.opposite();
                vec![first, second]
            }
            all => all.iter().enumerate().map(answer).collect(),
        }
    }
}

fn add_seasons(question: &mut Question, baseline: &Baseline, bank: &Bank) {
    let (series, days) = (baseline.series, baseline.series.days.len());
    let seasons = (days / SEASON_DAYS).min(MOST_SEASONS);
    if seasons > 1 {
        let mut evidence = [Vec::new(), Vec::new()];
        for season in (0..seasons)
            .map(|season| -> Range<usize> { days * season / seasons..days * (season + 1) / seasons })
        {
            let learnt = baseline.learn(bank, season.clone(), None).evidence;
            evidence
                .iter_mut()
                .zip(learnt)
                .for_each(|(all, own)| all.extend(&own[series.steps_of(season.clone())]));
        }
        question.add(Attacker::OwnSeason, evidence);
    }
}

/// A single holiday can be either learnt from or tested on. These two features need no learning to find one.
fn add_untaught(question: &mut Question, bank: &Bank, place: usize) {
    let series = question.series;
    let is_meant = |place: usize| {
        series.secrets[place].is_rare || series.states.get(place).is_some_and(|name| is_absence(name))
    };
    let sign = match series.states.len() {
        _ if is_meant(place) => 1.0,
        2 if is_meant(1)
            || 2 * series.steps.iter().filter(|step| step.state == 1).count() < series.steps.len() =>
        {
            -1.0
        }
        2 => 1.0,
        _ => return,
    };
    for (attacker, signals) in [(Attacker::OddDays, bank.oddness()), (Attacker::Replay, bank.likeness())] {
        let mean = |step: usize| {
            sign * signals.iter().map(|values| values[step]).sum::<f32>() / signals.len() as f32
        };
        if !signals.is_empty() {
            question.add_one(attacker, (0..series.steps.len()).map(mean).collect());
        }
    }
}

fn add_peers<'a>(question: &mut Question<'a>, bank: Option<&Bank>, state: &str, knowledge: Knowledge<'a>) {
    let (Knowledge { user, peers, .. }, series) = (knowledge, question.series);
    let rows = Vec::from_iter(series.steps.iter().map(|step| step.row));
    if let Some(evidence) = bank.and_then(|bank| peers.evidence(user, bank, state, &rows)) {
        question.add_one(Attacker::OtherHomes, evidence);
        question.swaps = peers.swaps(user, state, &question.unusual);
    }
    if let Some(signal) = peers.housemate(user, state, &question.unusual) {
        question.add_one(Attacker::Housemate, Grid::new(series).at_steps(&signal));
    }
}

/// A prediction stands until the next. What it leaves open is shared evenly among the other states.
fn add_external(question: &mut Question, state: &str, external: &[Prediction]) {
    let (series, mut predictions, mut standing) = (question.series, external.iter().peekable(), 0.0);
    let others = (series.states.len() - 1) as f32;
    let of_step = |step: &Step| {
        while let Some(next) = predictions.next_if(|next| next.time <= series.actions.time[step.row()]) {
            let is = |name: &str| name.to_lowercase() == next.state.to_lowercase();
            standing = match () {
                () if is(state) => log_odds(next.probability),
                () if series.states.iter().any(|other| is(other)) => {
                    log_odds((1.0 - next.probability) / others)
                }
                () => 0.0,
            };
        }
        standing
    };
    if !external.is_empty() {
        question.add_one(Attacker::External, series.steps.iter().map(of_step).collect());
    }
}

fn dominant(gains: BTreeMap<Clue, f32>) -> Option<Clue> {
    let (&clue, &most) = gains.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
    gains.iter().all(|(other, gain)| *other == clue || DOMINANCE * gain < most).then_some(clue)
}
