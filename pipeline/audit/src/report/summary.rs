//! The fleet's figures, whose size does not grow with its users.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;
use statrs::statistics::{Data, OrderStatistics};

use super::scores::{Getter, USER_MEASURES, measures};
use crate::log::MAX_STATES;
use crate::score::mean;
use crate::words::Noun;
use crate::{Continuity, FALSE_ALARMS, Figures, Roc, StateFigures, UserScore, Verdict, WholeDays};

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
    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.collect();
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
    /// Users by the advantage that ranks them, in twentieths from 0 to 1.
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
    #[serde(flatten)]
    pub totals: Totals<Name>,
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
        scores: &[UserScore],
        set_apart: &[UserScore],
        secret: Option<&str>,
        words: adaparl_schemas::Vocabulary,
    ) -> Self {
        let mut totals = Totals::new(&scores.iter().map(|score| &score.figures).collect::<Vec<_>>());
        let spread =
            |(name, get): (_, fn(&UserScore) -> _)| Some((name, Spread::of(scores.iter().filter_map(get))?));
        totals.figures.extend(USER_MEASURES.into_iter().filter_map(spread));
        let mut advantage_histogram = [0; HISTOGRAM_BINS];
        for advantage in scores.iter().filter_map(|score| score.figures.advantage_for(secret)) {
            advantage_histogram
                [((advantage.value * HISTOGRAM_BINS as f64) as usize).min(HISTOGRAM_BINS - 1)] += 1;
        }
        let periods = grouped(
            scores.iter().flat_map(|score| &score.periods).map(|period| (period.index, &period.figures)),
        );
        let total = |count: fn(&Continuity) -> u64| scores.iter().map(|score| count(&score.continuity)).sum();
        let signals = scores.iter().flat_map(|score| &score.signals);
        let signals = spreads(signals.filter_map(|it| Some((it.signal.clone(), it.advantage_for(secret)?))));
        let mut signals: Vec<_> =
            signals.into_iter().map(|(signal, advantage)| SignalSummary { signal, advantage }).collect();
        signals.sort_by(|a, b| b.advantage.mean.total_cmp(&a.advantage.mean));
        let absences = || scores.iter().filter_map(|score| score.figures.absence(secret));
        let cohorts =
            grouped(scores.iter().filter_map(|score| Some((score.policy.clone()?, &score.figures))));
        let cohort = |(policy, users): (String, Vec<&Figures>)| Cohort {
            policy,
            advantage: Spread::of(users.iter().filter_map(|user| Some(user.advantage_for(secret)?.value))),
            totals: Totals::new(&users),
        };
        let curves = Vec::from_iter(absences().filter_map(|state| state.roc));
        let curve = |side: fn(&Roc) -> &[f32; FALSE_ALARMS.len()]| {
            std::array::from_fn(|point| {
                mean(curves.iter().map(|roc| side(roc)[point].into())).unwrap_or_default()
            })
        };
        let devices = Vec::from_iter(scores.iter().filter_map(|score| score.device.as_deref()));
        let recognitions = || scores.iter().chain(set_apart).filter_map(|score| score.recognition);
        Self {
            totals,
            noun: Noun::in_words(&words),
            words,
            roc: (!curves.is_empty()).then(|| RocSummary {
                false_alarms: FALSE_ALARMS,
                clock: curve(|roc| &roc.clock),
                attack: curve(|roc| &roc.attack),
            }),
            device: (!devices.is_empty()).then(|| Device {
                users: devices.len(),
                leaks: devices.iter().filter(|device| device.verdict == Verdict::Leaks).count(),
                advantage: mean(
                    devices.iter().filter_map(|device| Some(device.advantage_for(secret)?.value)),
                ),
            }),
            linkability: Linkability {
                linkability: mean(recognitions().map(|it| it.hit)),
                linkability_by_chance: mean(recognitions().map(|it| 1.0 / it.candidates as f64)),
            },
            zone_guessed_users: scores.iter().filter(|score| score.zone_guessed).count(),
            policies: cohorts.into_iter().map(cohort).collect(),
            never_heard_users: scores.iter().chain(set_apart).filter(|score| score.never_heard).count(),
            users_set_apart: set_apart.len(),
            unknown_steps: scores.iter().chain(set_apart).map(|score| score.unknown_steps).sum(),
            inferred_users: scores.iter().filter(|score| score.inferred && words.infers_states).count(),
            secret_advantage: secret
                .and_then(|_| Spread::of(absences().filter_map(|state| Some(state.auc_advantage?.value)))),
            signals,
            has_absences: absences().next().is_some(),
            whole_days: WholeDaysSummary::new(
                &absences().filter_map(|state| state.whole_days).collect::<Vec<_>>(),
            ),
            estimates: spreads(scores.iter().flat_map(|score| score.estimates.clone())),
            labelled_users: scores.iter().filter(|score| score.labelled).count(),
            modelled_users: scores.iter().filter(|score| score.figures.utility.modelled).count(),
            attackers: spreads(scores.iter().flat_map(|score| score.attackers.iter().cloned())),
            advantage_histogram,
            continuity: Continuity {
                gaps: total(|c| c.gaps),
                missing_steps: total(|c| c.missing_steps),
                repeats: total(|c| c.repeats),
                unmatched: total(|c| c.unmatched),
            },
            periods: periods.values().map(|figures| Totals::new(figures)).collect(),
        }
    }
}

impl Totals {
    fn new(users: &[&Figures]) -> Self {
        let with = |verdict| users.iter().filter(|figures| figures.verdict == verdict).count();
        let dates = || users.iter().filter_map(|figures| figures.dates).flatten();
        let spread =
            |(name, get): (_, Getter)| Some((name, Spread::of(users.iter().copied().filter_map(get))?));
        let scored = users.iter().filter(|figures| !figures.states.is_empty()).count();
        let states =
            grouped(users.iter().flat_map(|figures| &figures.states).map(|state| (&state.state, state)));
        let mut states: Vec<StateSummary> =
            states.values().map(|own| StateSummary::new(own, scored)).collect();
        states.sort_by_key(|state| Reverse(state.auc_advantage.map(|advantage| advantage.mean.to_bits())));
        states.truncate(MAX_STATES);
        Self {
            users: users.len(),
            steps: users.iter().map(|figures| figures.steps).sum(),
            dates: dates().min().zip(dates().max()).map(Into::into),
            leaks: with(Verdict::Leaks),
            no_leak_found: with(Verdict::NoLeakFound),
            insufficient_data: with(Verdict::InsufficientData),
            figures: measures().filter_map(spread).collect(),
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
    fn new(users: &[&StateFigures], all: usize) -> Self {
        let spread =
            |get: fn(&StateFigures) -> Option<f64>| Spread::of(users.iter().copied().filter_map(get));
        Self {
            state: users[0].state.clone(),
            share: Spread::of(users.iter().map(|state| state.share).chain(std::iter::repeat(0.0)).take(all)),
            clock_auc: spread(|state| state.clock_auc),
            attack_auc: spread(|state| state.attack_auc),
            auc_advantage: spread(|state| Some(state.auc_advantage?.value)),
        }
    }
}

fn spreads(values: impl Iterator<Item = (String, f64)>) -> BTreeMap<String, Spread> {
    grouped(values).into_iter().filter_map(|(key, all)| Some((key, Spread::of(all.into_iter())?))).collect()
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}
