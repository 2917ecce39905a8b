//! The counts and numbers behind the fleet's figures, taken from one user's score at a time.
//!
//! Exact quantiles need every user's value, so these grow by 8 bytes for each figure: about 2 KB a user.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::scores::{USER_MEASURES, measures};
use super::summary::HISTOGRAM_BINS;
use crate::{Continuity, Figures, Recognition, Roc, UserScore, Verdict, WholeDays};

/// What a `Summary` is made from.
#[derive(Default)]
pub(super) struct FleetTally {
    pub whole_time: Tally,
    /// By the period's place among a user's periods.
    pub periods: BTreeMap<usize, Tally>,
    /// By policy.
    pub cohorts: BTreeMap<String, CohortTally>,
    pub advantage_histogram: [usize; HISTOGRAM_BINS],
    pub signals: BTreeMap<String, Vec<f64>>,
    pub estimates: BTreeMap<String, Vec<f64>>,
    pub attackers: BTreeMap<String, Vec<f64>>,
    pub absences: AbsenceTally,
    pub devices: DeviceTally,
    pub recognitions: Vec<Recognition>,
    pub continuity: Continuity,
    pub unknown_steps: u64,
    pub labelled_users: usize,
    pub inferred_users: usize,
    pub modelled_users: usize,
    pub never_heard_users: usize,
    pub zone_guessed_users: usize,
    pub users_set_apart: usize,
}

/// What `Totals` are made from.
#[derive(Default)]
pub(super) struct Tally {
    pub verdicts: BTreeMap<Verdict, usize>,
    pub users_with_states: usize,
    pub steps: u64,
    pub dates: Option<[Date; 2]>,
    /// By the names of the columns of `scores.parquet`.
    pub figures: BTreeMap<&'static str, Vec<f64>>,
    pub states: BTreeMap<String, StateTally>,
}

#[derive(Default)]
pub(super) struct StateTally {
    pub share: Vec<f64>,
    pub clock_auc: Vec<f64>,
    pub attack_auc: Vec<f64>,
    pub auc_advantage: Vec<f64>,
}

#[derive(Default)]
pub(super) struct CohortTally {
    pub advantages: Vec<f64>,
    /// The summed squares of the distances from each advantage to the low end of its interval, and to the high end.
    pub squared_margins: [f64; 2],
    pub whole_time: Tally,
}

/// The users who are ever in the secret state or, with no secret, away.
#[derive(Default)]
pub(super) struct AbsenceTally {
    pub users: usize,
    pub advantages: Vec<f64>,
    pub curves: Vec<Roc>,
    pub whole_days: Vec<WholeDays>,
}

/// The users whose thermostat's own readings were scored.
#[derive(Default)]
pub(super) struct DeviceTally {
    pub users: usize,
    pub leaks: usize,
    pub advantages: Vec<f64>,
}

impl FleetTally {
    pub fn add(&mut self, score: &UserScore, secret: Option<&str>) {
        self.add_counts(score);
        self.whole_time.add(&score.figures);
        for (name, get) in USER_MEASURES {
            self.whole_time.figures.entry(name).or_default().extend(get(score));
        }
        for period in &score.periods {
            self.periods.entry(period.index).or_default().add(&period.figures);
        }
        let advantage = score.figures.advantage_for(secret).map(|advantage| advantage.value);
        if let Some(advantage) = advantage {
            let bin = (advantage * HISTOGRAM_BINS as f64) as usize;
            self.advantage_histogram[bin.min(HISTOGRAM_BINS - 1)] += 1;
        }
        if let Some(policy) = &score.policy {
            let cohort = self.cohorts.entry(policy.clone()).or_default();
            if let Some(advantage) = score.figures.advantage_for(secret) {
                cohort.advantages.push(advantage.value);
                for (sum, end) in
                    cohort.squared_margins.iter_mut().zip(advantage.interval.unwrap_or([0.0, 1.0]))
                {
                    *sum += (end - advantage.value).powi(2);
                }
            }
            cohort.whole_time.add(&score.figures);
        }
        for signal in &score.signals {
            self.signals.entry(signal.signal.clone()).or_default().extend(signal.advantage_for(secret));
        }
        for (state, advantage) in &score.estimates {
            self.estimates.entry(state.clone()).or_default().push(*advantage);
        }
        for (attacker, accuracy) in &score.attackers {
            self.attackers.entry(attacker.clone()).or_default().push(*accuracy);
        }
        if let Some(state) = score.figures.absence(secret) {
            self.absences.users += 1;
            self.absences.advantages.extend(state.auc_advantage.map(|advantage| advantage.value));
            self.absences.curves.extend(state.roc);
            self.absences.whole_days.extend(state.whole_days);
        }
        if let Some(device) = &score.device {
            self.devices.users += 1;
            self.devices.leaks += usize::from(device.verdict == Verdict::Leaks);
            self.devices.advantages.extend(device.advantage_for(secret).map(|advantage| advantage.value));
        }
    }

    /// Adds a user who has nothing to leak, and so is in no figure but these few.
    pub fn add_set_apart(&mut self, score: &UserScore) {
        self.users_set_apart += 1;
        self.add_any_user(score);
    }

    fn add_counts(&mut self, score: &UserScore) {
        self.add_any_user(score);
        self.labelled_users += usize::from(score.labelled);
        self.inferred_users += usize::from(score.inferred && score.figures.steps > 0);
        self.modelled_users += usize::from(score.figures.utility.modelled);
        self.zone_guessed_users += usize::from(score.zone_guessed);
        self.continuity.gaps += score.continuity.gaps;
        self.continuity.missing_steps += score.continuity.missing_steps;
        self.continuity.repeats += score.continuity.repeats;
        self.continuity.unmatched += score.continuity.unmatched;
    }

    /// What is counted whether or not the user is set apart.
    fn add_any_user(&mut self, score: &UserScore) {
        self.recognitions.extend(score.recognition);
        self.never_heard_users += usize::from(score.never_heard);
        self.unknown_steps += score.unknown_steps;
    }
}

impl Tally {
    fn add(&mut self, figures: &Figures) {
        *self.verdicts.entry(figures.verdict).or_default() += 1;
        self.users_with_states += usize::from(!figures.states.is_empty());
        self.steps += figures.steps;
        for date in figures.dates.into_iter().flatten() {
            let [first, last] = self.dates.unwrap_or([date; 2]);
            self.dates = Some([first.min(date), last.max(date)]);
        }
        for (name, get) in measures() {
            self.figures.entry(name).or_default().extend(get(figures));
        }
        for state in &figures.states {
            let tally = self.states.entry(state.state.clone()).or_default();
            tally.share.push(state.share);
            tally.clock_auc.extend(state.clock_auc);
            tally.attack_auc.extend(state.attack_auc);
            tally.auc_advantage.extend(state.auc_advantage.map(|advantage| advantage.value));
        }
    }
}
