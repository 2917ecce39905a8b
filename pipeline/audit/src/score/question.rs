//! Whether a user is in one secret state: the evidence of every attacker, and what they come to together.

use std::ops::Range;

use crate::attacks::{Attacker, Bank, Baseline};
use crate::series::{Answers, Secret, Series};
use crate::stats::{Cells, Grid, TEST_LEVEL, Trial, daily_p_value, p_value, stacked};

/// With fewer days or steps than these there is no test, and so no verdict.
const MIN_DAYS: usize = 6;
const MIN_STEPS: usize = 30;
/// Above this p-value the evidence is put down to chance, and the attacker keeps to the baseline.
pub(crate) const SUSPECT: f64 = 0.2;
/// A fit is the calendar's doing if a greater share than this of other users' actions fit as well.
const COMMON: f64 = 0.1;
/// The test of whole days adds to the false alarms of the main one, so its p-values count this many times.
const DAILY_FACTOR: f64 = 4.0;

/// What one attacker adds to the baseline's log odds.
pub(super) struct Evidence {
    pub attacker: Attacker,
    pub log_odds: Answers,
    cells: Cells,
}

pub(super) struct Question<'a> {
    pub series: &'a Series,
    pub secret: Secret,
    pub baseline: Answers,
    pub evidence: Vec<Evidence>,
    /// The secret, less all that is usual.
    pub unusual: Cells,
    /// The evidence in other users' actions.
    pub swaps: Vec<&'a Cells>,
    /// Whether the user's own actions are more than a function of the clock.
    has_actions: bool,
}

/// What some evidence comes to, over some days.
pub(super) struct Answer {
    pub log_odds: Answers,
    pub trials: Vec<Trial>,
    /// `None` if the days are too few.
    pub p_value: Option<f64>,
    /// The share of other users whose actions fit as well, if that is so many that it counts.
    pub swapped: f64,
}

impl Evidence {
    pub fn new(series: &Series, attacker: Attacker, log_odds: Answers) -> Self {
        let means = log_odds[0].iter().zip(&log_odds[1]).map(|(first, second)| (first + second) / 2.0);
        Self { attacker, cells: Grid::new(series).cells(series.steps.iter().zip(means)), log_odds }
    }

    /// Each signal's level, as it is and turned round. A leak may be too faint to learn, and still show in a plain correlation.
    pub fn of_levels(series: &Series, bank: &Bank) -> Vec<Self> {
        let both_ways = |level: Vec<f32>| {
            let answers = [level.clone(), level];
            [negated(&answers), answers].map(|answers| Self::new(series, Attacker::Level, answers))
        };
        bank.levels().into_iter().flat_map(both_ways).collect()
    }
}

impl Answer {
    /// That of the other of two states.
    pub fn opposite(&self) -> Self {
        Self { log_odds: negated(&self.log_odds), trials: Vec::new(), ..*self }
    }
}

impl<'a> Question<'a> {
    pub fn new(baseline: &Baseline<'a, '_>, has_actions: bool) -> Self {
        let (series, grid) = (baseline.series, Grid::new(baseline.series));
        let mut unusual = grid.unusual(|_, step| baseline.is_inside(step).into());
        if let Some(given) = &baseline.given {
            unusual = unusual.less_fit_of(&grid.unusual(|index, _| given[index]));
        }
        let (secret, baseline) = (baseline.secret, baseline.log_odds.clone());
        Self { series, secret, baseline, evidence: Vec::new(), unusual, swaps: Vec::new(), has_actions }
    }

    /// That of the other of two states.
    pub fn opposite(&self) -> Self {
        let opposite = |it: &Evidence| Evidence {
            attacker: it.attacker,
            log_odds: negated(&it.log_odds),
            cells: it.cells.negated(),
        };
        Self {
            secret: self.series.secrets[1],
            baseline: negated(&self.baseline),
            evidence: self.evidence.iter().map(opposite).collect(),
            unusual: self.unusual.negated(),
            swaps: Vec::new(),
            ..*self
        }
    }

    pub fn add(&mut self, attacker: Attacker, log_odds: Answers) {
        self.evidence.push(Evidence::new(self.series, attacker, log_odds));
    }

    /// For evidence that is the same in every split.
    pub fn add_one(&mut self, attacker: Attacker, log_odds: Vec<f32>) {
        self.add(attacker, [log_odds.clone(), log_odds]);
    }

    /// Whether any attacker has anything to read.
    pub fn can_leak(&self) -> bool {
        self.has_actions || !self.evidence.is_empty()
    }

    pub fn baseline_of(&self, days: Range<usize>) -> [&[f32]; 2] {
        within(&self.baseline, self.series.steps_of(days))
    }

    pub fn answer<'e>(&self, days: Range<usize>, evidence: impl IntoIterator<Item = &'e Evidence>) -> Answer {
        let steps = self.series.steps_of(days.clone());
        let is_testable = days.len() >= MIN_DAYS && steps.len() >= MIN_STEPS;
        let plain = self.unusual.part(days.clone());
        let (states, mut trials, mut admitted, mut by_days) =
            (plain.whitened(), Vec::new(), Vec::new(), 1.0f64);
        for evidence in evidence {
            let cells = evidence.cells.part(days.clone());
            let trial = is_testable.then(|| Trial::new(&states, &cells)).flatten();
            // The others' evidence may drift, and a month holds too few days to tell how much.
            let is_steady = matches!(evidence.attacker, Attacker::Replay | Attacker::OtherHomes);
            let daily =
                (is_testable && is_steady).then(|| self.by_days(&plain, &cells)).flatten().unwrap_or(1.0);
            if !is_testable || daily <= SUSPECT || trial.as_ref().is_some_and(|trial| trial.tail <= SUSPECT) {
                admitted.push(within(&evidence.log_odds, steps.clone()));
            }
            by_days = by_days.min(daily);
            trials.extend(trial);
        }
        let by_shifts = p_value(&[&trials]);
        let best = trials.iter().map(|trial| trial.correlation).fold(f32::MIN, f32::max);
        let swapped = if by_shifts <= SUSPECT {
            self.swapped(|other| Some(states.correlation(other)? >= best))
        } else {
            0.0
        };
        let p_value = is_testable.then_some(by_shifts.max(swapped).min(by_days));
        admitted.retain(|_| p_value.is_none_or(|p| p <= SUSPECT) || by_shifts <= TEST_LEVEL);
        let log_odds = stacked(&self.series.steps[steps], self.secret, self.baseline_of(days), &admitted);
        Answer { log_odds, trials, p_value, swapped }
    }

    /// The p-value of whole days, with its share of the test's level.
    fn by_days(&self, states: &Cells, evidence: &Cells) -> Option<f64> {
        let own = daily_p_value(states, evidence).filter(|own| DAILY_FACTOR * own <= SUSPECT)?;
        Some((DAILY_FACTOR * own).max(self.swapped(|other| Some(daily_p_value(states, other)? <= own))))
    }

    /// The second null swaps users, which keeps the calendar: a public holiday, or the weather.
    fn swapped(&self, fits_as_well: impl Fn(&Cells) -> Option<bool>) -> f64 {
        let fits = Vec::from_iter(self.swaps.iter().filter_map(|evidence| fits_as_well(evidence)));
        let share = fits.iter().filter(|&&fits| fits).count() as f64 / (fits.len() + 1) as f64;
        if share > COMMON { share } else { 0.0 }
    }
}

fn within(answers: &Answers, steps: Range<usize>) -> [&[f32]; 2] {
    answers.each_ref().map(|all| &all[steps.clone()])
}

fn negated(answers: &Answers) -> Answers {
    answers.each_ref().map(|all| all.iter().map(|value| -value).collect())
}
