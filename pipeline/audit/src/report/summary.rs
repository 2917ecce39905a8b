//! The fleet's figures, whose size does not grow with its users.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;
use statrs::statistics::{Data, OrderStatistics};

use super::tally::{CohortTally, FleetTally, StateTally, Tally};
use crate::log::MAX_STATES;
use crate::score::mean;
use crate::stats::{LEVEL, MIN_USERS_FOR_SPREAD, student};
use crate::words::Noun;
use crate::{Continuity, FALSE_ALARMS, Gate, GateOutcome, Roc, Verdict, WholeDays};

pub(super) const HISTOGRAM_BINS: usize = 20;

/// How one figure is spread over the users who have it.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Spread {
    pub users: usize,
    pub mean: f64,
    pub min: f64,
    pub p05: f64,
    pub median: f64,
    pub p95: f64,
    pub max: f64,
}

impl Spread {
    fn of(values: Vec<f64>) -> Option<Self> {
        let (users, mean) = (values.len(), mean(values.iter().copied())?);
        let mut values = Data::new(values);
        let [min, p05, median, p95, max] = [0.0, 0.05, 0.5, 0.95, 1.0].map(|share| values.quantile(share));
        Some(Self { users, mean, min, p05, median, p95, max })
    }
}

/// The figures of all users, over the whole time or one period.
#[derive(Debug, Serialize)]
pub(super) struct Totals<Name = String> {
    pub users: usize,
    pub steps: u64,
    pub dates: Option<[Date; 2]>,
    pub leaks: usize,
    pub no_leak_found: usize,
    pub insufficient_data: usize,
    /// By the names of the columns of `scores.parquet`.
    pub figures: BTreeMap<&'static str, Spread>,
    /// The most exposed first.
    pub states: Vec<StateSummary<Name>>,
}

#[derive(Debug, Serialize)]
pub(super) struct StateSummary<Name = String> {
    pub state: Name,
    pub share: Option<Spread>,
    pub clock_auc: Option<Spread>,
    pub attack_auc: Option<Spread>,
    pub auc_advantage: Option<Spread>,
}

#[derive(Debug, Serialize)]
pub(super) struct Summary {
    #[serde(flatten)]
    pub totals: Totals,
    #[serde(skip)]
    pub noun: Noun,
    #[serde(skip)]
    pub words: adaparl_schemas::Vocabulary,
    /// The users of each policy that the decisions name.
    pub policies: Vec<Cohort>,
    pub labelled_users: usize,
    /// Those who are scored against nothing better than adaparl's own inference.
    pub inferred_users: usize,
    pub modelled_users: usize,
    /// Those who never sent a reading.
    pub never_heard_users: usize,
    /// Those of them whose policy reads no sensor. They are not among `users`.
    pub users_set_apart: usize,
    /// The steps at which the state was unknown.
    pub unknown_steps: u64,
    /// The advantage for the secret, if there is one.
    pub secret_advantage: Option<Spread>,
    pub roc: Option<RocSummary>,
    pub device: Option<Device>,
    #[serde(flatten)]
    pub linkability: Linkability,
    /// Those with no known zone, for whom a clock change explains what would look like a leak.
    pub zone_guessed_users: usize,
    /// Each signal by itself, the most telling first, if there are several.
    pub signals: Vec<SignalSummary>,
    /// Whether some user is ever in the secret state or, with no secret, away.
    #[serde(skip)]
    pub has_absences: bool,
    /// Whole days in that state. With none, holidays are untested.
    pub whole_days: Option<WholeDaysSummary>,
    /// For users with no labels, each state's advantage as an attacker from other homes expects it.
    pub estimates: BTreeMap<String, Spread>,
    /// Each attacker's mean accuracy, over the users for whom it had something to read.
    pub attackers: BTreeMap<String, Spread>,
    /// Users by their advantage for the secret, or with none for the whole state, in twentieths from 0 to 1.
    pub advantage_histogram: [usize; HISTOGRAM_BINS],
    pub continuity: Continuity,
    /// Each user's first period, each user's second, and so on.
    pub periods: Vec<Totals>,
}

#[derive(Debug, Serialize)]
pub(super) struct Cohort<Name = String> {
    pub policy: Name,
    /// For the secret, or with none for the whole state.
    pub advantage: Option<Spread>,
    /// The 95% interval of the mean advantage.
    pub advantage_interval: Option<[f64; 2]>,
    /// The 95% intervals of the means of the application's own figures, such as comfort and energy.
    pub intervals: BTreeMap<&'static str, [f64; 2]>,
    /// What the gate would say of this cohort alone.
    pub gate: Option<GateOutcome>,
    #[serde(flatten)]
    pub totals: Totals<Name>,
}

impl Cohort {
    fn new(policy: String, tally: CohortTally, gate: Option<&Gate>) -> Self {
        // As in a fleet's gate, each end is as far as the users' own intervals or their spread put it.
        let users = tally.advantages.len();
        let between = if users >= MIN_USERS_FOR_SPREAD { margin_of_mean(&tally.advantages) } else { None };
        let [below, above] =
            tally.squared_margins.map(|squares| (squares.sqrt() / users as f64).max(between.unwrap_or(0.0)));
        let advantage = Spread::of(tally.advantages);
        let interval = |summary: adaparl_schemas::Summary| {
            let values = tally.whole_time.figures.get(summary.name)?;
            let middle = mean(values.iter().copied())?;
            let margin = margin_of_mean(values)?;
            let least = if summary.name == adaparl_schemas::Summary::MEAN_REWARD.name { -1.0 } else { 0.0 };
            let most = summary.best.unwrap_or(f64::INFINITY);
            Some((summary.name, [(middle - margin).max(least), (middle + margin).min(most)]))
        };
        Self {
            policy,
            advantage,
            advantage_interval: advantage.map(|it| [(it.mean - below).max(0.0), (it.mean + above).min(1.0)]),
            intervals: adaparl_schemas::Summary::ALL.into_iter().filter_map(interval).collect(),
            gate: gate.map(|gate| gate.outcome),
            totals: Totals::new(tally.whole_time),
        }
    }
}

/// Half the width of Student's 95% interval for the mean. It takes two values.
fn margin_of_mean(values: &[f64]) -> Option<f64> {
    let count = values.len();
    (count > 1).then(|| {
        student(count, LEVEL) * statrs::statistics::Statistics::std_dev(values) / (count as f64).sqrt()
    })
}

/// The users' mean ROC curve, for the secret or with none for their absence.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct RocSummary {
    pub false_alarms: [f64; FALSE_ALARMS.len()],
    pub clock: [f64; FALSE_ALARMS.len()],
    pub attack: [f64; FALSE_ALARMS.len()],
}

/// What the thermostats themselves showed, where that was scored beside the actions.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Device {
    pub users: usize,
    pub leaks: usize,
    pub advantage: Option<f64>,
}

/// How often a user is recognised by their actions in the second half of the time, and how often a guess would be right.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Linkability {
    pub linkability: Option<f64>,
    pub linkability_by_chance: Option<f64>,
}

#[derive(Debug, Serialize)]
pub(super) struct SignalSummary {
    pub signal: String,
    pub advantage: Spread,
}

/// Shares are means over the users who have such days.
#[derive(Debug, Serialize)]
pub(super) struct WholeDaysSummary {
    pub users: usize,
    pub days: usize,
    pub advantage: f64,
    pub caught: f64,
    pub caught_of_three: Option<f64>,
}

impl WholeDaysSummary {
    fn new(users: &[WholeDays]) -> Option<Self> {
        Some(Self {
            users: users.len(),
            days: users.iter().map(|user| user.days).sum(),
            advantage: mean(users.iter().map(|user| user.advantage.value))?,
            caught: mean(users.iter().map(|user| user.caught))?,
            caught_of_three: mean(users.iter().filter_map(|user| user.caught_of_three)),
        })
    }
}

impl Summary {
    pub fn new(
        tally: FleetTally,
        secret: Option<&str>,
        words: adaparl_schemas::Vocabulary,
        cohort_gates: &BTreeMap<String, Gate>,
    ) -> Self {
        let FleetTally { absences, devices, recognitions, .. } = tally;
        let signals = spreads(tally.signals).into_iter();
        let mut signals =
            Vec::from_iter(signals.map(|(signal, advantage)| SignalSummary { signal, advantage }));
        signals.sort_by(|a, b| b.advantage.mean.total_cmp(&a.advantage.mean));
        let cohort = |(policy, cohort): (String, CohortTally)| {
            let gate = cohort_gates.get(&policy);
            Cohort::new(policy, cohort, gate)
        };
        let curves = absences.curves;
        let curve = |side: fn(&Roc) -> &[f32; FALSE_ALARMS.len()]| {
            std::array::from_fn(|point| {
                mean(curves.iter().map(|roc| side(roc)[point].into())).unwrap_or_default()
            })
        };
        Self {
            totals: Totals::new(tally.whole_time),
            noun: Noun::in_words(&words),
            words,
            roc: (!curves.is_empty()).then(|| RocSummary {
                false_alarms: FALSE_ALARMS,
                clock: curve(|roc| &roc.clock),
                attack: curve(|roc| &roc.attack),
            }),
            device: (devices.users > 0).then(|| Device {
                users: devices.users,
                leaks: devices.leaks,
                advantage: mean(devices.advantages.iter().copied()),
            }),
            linkability: Linkability {
                linkability: mean(recognitions.iter().map(|it| it.hit)),
                linkability_by_chance: mean(recognitions.iter().map(|it| 1.0 / it.candidates as f64)),
            },
            zone_guessed_users: tally.zone_guessed_users,
            policies: tally.cohorts.into_iter().map(cohort).collect(),
            never_heard_users: tally.never_heard_users,
            users_set_apart: tally.users_set_apart,
            unknown_steps: tally.unknown_steps,
            inferred_users: if words.infers_states { tally.inferred_users } else { 0 },
            secret_advantage: secret.and(Spread::of(absences.advantages)),
            signals,
            has_absences: absences.users > 0,
            whole_days: WholeDaysSummary::new(&absences.whole_days),
            estimates: spreads(tally.estimates),
            labelled_users: tally.labelled_users,
            modelled_users: tally.modelled_users,
            attackers: spreads(tally.attackers),
            advantage_histogram: tally.advantage_histogram,
            continuity: tally.continuity,
            periods: tally.periods.into_values().map(Totals::new).collect(),
        }
    }
}

impl Totals {
    fn new(tally: Tally) -> Self {
        let with = |verdict| tally.verdicts.get(&verdict).copied().unwrap_or(0);
        let summary = |(name, state)| StateSummary::new(name, state, tally.users_with_states);
        let mut states = Vec::from_iter(tally.states.into_iter().map(summary));
        let exposure = |state: &StateSummary| state.auc_advantage.map_or(-1.0, |advantage| advantage.mean);
        states.sort_by(|a, b| exposure(b).total_cmp(&exposure(a)));
        states.truncate(MAX_STATES);
        Self {
            users: tally.verdicts.values().sum(),
            steps: tally.steps,
            dates: tally.dates,
            leaks: with(Verdict::Leaks),
            no_leak_found: with(Verdict::NoLeakFound),
            insufficient_data: with(Verdict::InsufficientData),
            figures: spreads(tally.figures),
            states,
        }
    }

    pub fn with_states<Name>(&self, states: Vec<StateSummary<Name>>) -> Totals<Name> {
        let Self { users, steps, dates, leaks, no_leak_found, insufficient_data, .. } = *self;
        Totals {
            users,
            steps,
            dates,
            leaks,
            no_leak_found,
            insufficient_data,
            figures: self.figures.clone(),
            states,
        }
    }

    /// The mean of a column of `scores.parquet`.
    pub fn mean(&self, name: &str) -> Option<f64> {
        self.figures.get(name).map(|spread| spread.mean)
    }
}

impl StateSummary {
    pub fn named<Name>(&self, state: Name) -> StateSummary<Name> {
        let Self { share, clock_auc, attack_auc, auc_advantage, .. } = *self;
        StateSummary { state, share, clock_auc, attack_auc, auc_advantage }
    }

    /// Its share is over `all` users, also those who are never in it, so that shares add up.
    fn new(state: String, mut tally: StateTally, all: usize) -> Self {
        tally.share.resize(all, 0.0);
        Self {
            state,
            share: Spread::of(tally.share),
            clock_auc: Spread::of(tally.clock_auc),
            attack_auc: Spread::of(tally.attack_auc),
            auc_advantage: Spread::of(tally.auc_advantage),
        }
    }
}

/// A figure that no user has is left out.
fn spreads<Name: Ord>(figures: BTreeMap<Name, Vec<f64>>) -> BTreeMap<Name, Spread> {
    figures.into_iter().filter_map(|(name, values)| Some((name, Spread::of(values)?))).collect()
}
