//! The gate: tests a log against a limit on the advantage, for every user or for the fleet. As in a non-inferiority
//! test, passing needs a confidence bound within the limit. Data that show neither a pass nor a failure leave the
//! gate undecided.

mod finding;
mod fleet;
mod user;

use serde::Serialize;

pub(crate) use self::finding::Finding;
use self::finding::{Failure, Place};
use self::fleet::Bounds;
use self::user::Doubt;
pub use self::user::GateOutcome;
use crate::account::Account;
use crate::options::{GateRule, Options};
use crate::score::{Figures, UserScore, Verdict};
use crate::stats::{Advantage, LEVEL, TEST_LEVEL};
use crate::words::Noun;

/// A gate, and how the users fared.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Gate {
    /// The fleet's outcome.
    pub outcome: GateOutcome,
    /// Whether every user must keep the limit, or the fleet.
    pub rule: GateRule,
    /// The limit.
    pub max_advantage: f64,
    /// The users who are shown to keep it.
    pub passed: usize,
    /// The users who are shown to be above it.
    pub failed: usize,
    /// The other users.
    pub undecided: usize,
    /// For a fleet, the high end of the mean advantage.
    pub mean_advantage_high: Option<f64>,
    /// For a fleet, the smallest planted leak that was seen in half of the users. It is 0 if they need no control.
    pub smallest_leak_caught: Option<f64>,
    /// A 95% bound on the share of users who are above the limit. Whoever is not shown to keep it counts.
    pub share_high: f64,
    /// The outcome and its reasons, in words.
    pub message: String,
    /// The message for a page, which gives the limit as a percentage.
    #[serde(skip)]
    pub(crate) banner: String,
    /// Each user's outcome.
    #[serde(skip)]
    pub users: Vec<GateOutcome>,
    #[serde(skip)]
    pub(crate) finding: Finding,
}

impl Gate {
    /// `None` if the options set no limit.
    pub fn new(scores: &[UserScore], options: &Options, account: &Account) -> Option<Self> {
        let mut tally = GateTally::new(options, scores.len())?;
        scores.iter().for_each(|score| tally.add(score));
        Some(tally.decide(Noun::of(scores, &options.provenance), account))
    }
}

/// What a gate needs of its users, taken from one score at a time so that no whole score is held.
pub(crate) struct GateTally<'a> {
    options: &'a Options,
    limit: f64,
    fleet_size: usize,
    /// Each user's outcome, if they were the only one.
    alone: Vec<GateOutcome>,
    /// The users who fail alone.
    failed: Vec<FailedUser>,
    /// How many users have each of [`Doubt::ALL`].
    doubts: [usize; Doubt::ALL.len()],
    /// The users whose leak is found, and estimated to be above the limit.
    suspects: usize,
    /// The users whose thermostat's own readings leak, if any were scored.
    device_leaks: Option<usize>,
    /// `None` unless the gate is on the fleet.
    bounds: Option<Bounds>,
}

struct FailedUser {
    index: usize,
    /// Whether they fail even allowing for the number of users.
    is_shown_above: bool,
    place: Place,
    state: Option<String>,
}

impl<'a> GateTally<'a> {
    /// `None` if the options set no limit. `fleet_size` is the number of users who will be added.
    pub fn new(options: &'a Options, fleet_size: usize) -> Option<Self> {
        Some(Self {
            options,
            limit: options.max_advantage?,
            fleet_size,
            alone: Vec::with_capacity(fleet_size),
            failed: Vec::new(),
            doubts: [0; Doubt::ALL.len()],
            suspects: 0,
            device_leaks: None,
            bounds: (options.gate == GateRule::Fleet).then(Bounds::default),
        })
    }

    pub fn add(&mut self, score: &UserScore) {
        let limit = self.limit;
        let secret = self.options.secret.as_deref();
        let outcome = score.gate(limit, secret);
        if outcome == GateOutcome::Failed {
            let (place, state) = place_of(score, limit, secret);
            self.failed.push(FailedUser {
                index: self.alone.len(),
                is_shown_above: fleet::is_shown_above(score, self.fleet_size, limit, secret),
                place,
                state: state.map(str::to_owned),
            });
        }
        self.alone.push(outcome);
        if let Some(doubt) = user::doubt(score, limit, secret) {
            self.doubts[doubt as usize] += 1;
        }
        if score.figures.advantages(secret).into_iter().any(|it| user::leaks_too_much(it, limit)) {
            self.suspects += 1;
        }
        if let Some(device) = &score.device {
            *self.device_leaks.get_or_insert(0) += usize::from(device.verdict == Verdict::Leaks);
        }
        if let Some(bounds) = &mut self.bounds {
            bounds.add(score, limit, secret);
        }
    }

    pub fn decide(self, noun: Noun, account: &Account) -> Gate {
        let Self {
            options, limit, fleet_size, alone: mut users, failed: mut failed_users, mut doubts, ..
        } = self;
        let secret = options.secret.as_deref();
        let bounds = self.bounds.as_ref();
        let is_fleet = bounds.is_some();
        let unread =
            Vec::from_iter(account.left_out.iter().filter(|part| part.material).map(ToString::to_string));
        let may_be_chance = is_fleet && !fleet::are_too_many(failed_users.len(), fleet_size, LEVEL);
        if may_be_chance {
            for user in failed_users.extract_if(.., |user| !user.is_shown_above) {
                users[user.index] = GateOutcome::Undecided;
            }
        }
        if !unread.is_empty() {
            for user in users.iter_mut().filter(|user| **user == GateOutcome::Passed) {
                *user = GateOutcome::Undecided;
            }
        }
        let [passed, failed, undecided] = [GateOutcome::Passed, GateOutcome::Failed, GateOutcome::Undecided]
            .map(|outcome| users.iter().filter(|&&user| user == outcome).count());

        let places = Vec::from_iter(failed_users.iter().map(|user| (user.place, user.state.as_deref())));
        let (place, state) = places
            .first()
            .filter(|first| places.iter().all(|place| place == *first))
            .copied()
            .unwrap_or((Place::Overall, None));
        let pooled = || bounds?.pooled_failure(limit);
        let failure = (failed > 0).then_some(Failure::Users(failed, place)).or_else(pooled);

        let mean_high = bounds.map(Bounds::mean_high);
        if mean_high.is_some_and(|high| high <= limit) {
            // A fleet's mean allows for every doubt that more days would settle.
            for doubt in Doubt::ALL.into_iter().filter(|&doubt| doubt > Doubt::UnknownZone) {
                doubts[doubt as usize] = 0;
            }
        }
        let suspects =
            Some(self.suspects).filter(|&some| is_fleet && fleet::are_too_many(some, fleet_size, TEST_LEVEL));
        let is_in_doubt = fleet_size == 0
            || !unread.is_empty()
            || mean_high > Some(limit)
            || suspects.is_some()
            || doubts.iter().any(|&users| users > 0);
        let outcome = match failure {
            Some(_) => GateOutcome::Failed,
            None if is_in_doubt => GateOutcome::Undecided,
            None => GateOutcome::Passed,
        };

        let smallest_leak_caught = bounds.and_then(Bounds::smallest_caught);
        let finding = Finding {
            outcome,
            limit,
            noun,
            users: fleet_size,
            passed,
            failure,
            doubts,
            suspects,
            fleet: mean_high.map(|high| (high, smallest_leak_caught)),
            share_high: fleet::share_high(failed + undecided, fleet_size),
            is_sample: options.shard.is_some_and(|shard| shard.count > 1),
            device_leaks: self.device_leaks,
        };
        Gate {
            outcome,
            rule: options.gate,
            max_advantage: limit,
            passed,
            failed,
            undecided,
            mean_advantage_high: mean_high,
            smallest_leak_caught,
            share_high: finding.share_high,
            message: finding.words(secret, state, &unread, |limit| limit.to_string()),
            banner: finding.words(secret, state, &unread, adaparl_report::exact_percent),
            users,
            finding,
        }
    }
}

/// Where a failed user's leak lies, and on which state if it is one.
fn place_of<'a>(score: &'a UserScore, limit: f64, secret: Option<&str>) -> (Place, Option<&'a str>) {
    let is_above = |advantage: Option<Advantage>| {
        advantage.and_then(|it| it.interval).is_some_and(|[low, _]| low > limit)
    };
    let is_in = |part: Option<&Figures>| {
        part.is_some_and(|part| part.advantages(secret).into_iter().map(Some).any(is_above))
    };
    let figures = &score.figures;
    let mut states = figures.states.iter().chain(&figures.rare_states);
    if is_above(figures.advantage_for(secret)) {
        (Place::Overall, None)
    } else if secret.is_none()
        && let Some(state) = states.find(|state| is_above(state.auc_advantage))
    {
        (Place::OneState, Some(&state.state))
    } else if is_in(Some(figures)) {
        (Place::WholeDays, None)
    } else if is_in(score.by_spells.as_deref()) {
        (Place::Spells, None)
    } else {
        (if is_in(score.latest.as_ref()) { Place::Latest } else { Place::Season }, None)
    }
}
