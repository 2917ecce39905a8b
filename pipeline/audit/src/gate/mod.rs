//! A limit on the advantage, which every user or the fleet must keep.

mod finding;
mod fleet;
mod user;

use serde::Serialize;

pub(crate) use self::finding::Finding;
use self::finding::{Failure, Place};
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
    /// The same in words.
    pub message: String,
    /// Each user's outcome.
    #[serde(skip)]
    pub users: Vec<GateOutcome>,
    #[serde(skip)]
    pub(crate) finding: Finding,
}

impl Gate {
    /// `None` if the options set no limit.
    pub fn new(scores: &[UserScore], options: &Options, account: &Account) -> Option<Self> {
        let (limit, secret, is_fleet) =
            (options.max_advantage?, options.secret.as_deref(), options.gate == GateRule::Fleet);
        let unread =
            Vec::from_iter(account.left_out.iter().filter(|part| part.material).map(ToString::to_string));
        let alone = Vec::from_iter(scores.iter().map(|score| score.gate(limit, secret)));
        let count = |users: &[GateOutcome], outcome| users.iter().filter(|&&user| user == outcome).count();
        let may_be_chance =
            is_fleet && !fleet::are_too_many(count(&alone, GateOutcome::Failed), scores.len(), LEVEL);
        let of_user = |(score, &outcome): (&UserScore, &GateOutcome)| match outcome {
            GateOutcome::Failed
                if may_be_chance && !fleet::is_shown_above(score, scores.len(), limit, secret) =>
            {
                GateOutcome::Undecided
            }
            GateOutcome::Passed if !unread.is_empty() => GateOutcome::Undecided,
            outcome => outcome,
        };
        let users = Vec::from_iter(scores.iter().zip(&alone).map(of_user));
        let [passed, failed, undecided] = [GateOutcome::Passed, GateOutcome::Failed, GateOutcome::Undecided]
            .map(|outcome| count(&users, outcome));

        let places = scores.iter().zip(&users).filter(|(_, outcome)| **outcome == GateOutcome::Failed);
        let places = Vec::from_iter(places.map(|(score, _)| place_of(score, limit, secret)));
        let (place, state) = places
            .first()
            .filter(|first| places.iter().all(|place| place == *first))
            .copied()
            .unwrap_or((Place::Overall, None));
        let pooled = || is_fleet.then(|| fleet::pooled_failure(scores, limit, secret)).flatten();
        let failure = (failed > 0).then_some(Failure::Users(failed, place)).or_else(pooled);

        let mean_high = is_fleet.then(|| fleet::mean_high(scores, limit, secret));
        let mut doubts = [0; Doubt::ALL.len()];
        for doubt in scores.iter().filter_map(|score| user::doubt(score, limit, secret)) {
            // A fleet's mean allows for every doubt that more days would settle.
            doubts[doubt as usize] +=
                usize::from(mean_high.is_none_or(|high| high > limit) || doubt <= Doubt::UnknownZone);
        }
        let is_suspect = |score: &&UserScore| {
            score.figures.advantages(secret).into_iter().any(|it| user::leaks_too_much(it, limit))
        };
        let suspects = Some(scores.iter().filter(is_suspect).count())
            .filter(|&some| is_fleet && fleet::are_too_many(some, scores.len(), TEST_LEVEL));
        let is_in_doubt = scores.is_empty()
            || !unread.is_empty()
            || mean_high > Some(limit)
            || suspects.is_some()
            || doubts.iter().any(|&users| users > 0);
        let outcome = match failure {
            Some(_) => GateOutcome::Failed,
            None if is_in_doubt => GateOutcome::Undecided,
            None => GateOutcome::Passed,
        };

        let smallest_leak_caught = is_fleet.then(|| fleet::smallest_caught(scores, secret)).flatten();
        let devices = Vec::from_iter(scores.iter().filter_map(|score| score.device.as_ref()));
        let finding = Finding {
            outcome,
            limit,
            noun: Noun::of(scores, &options.provenance),
            users: scores.len(),
            failure,
            doubts,
            suspects,
            fleet: mean_high.map(|high| (high, smallest_leak_caught)),
            share_high: fleet::share_high(failed + undecided, scores.len()),
            is_sample: options.shard.is_some_and(|shard| shard.count > 1),
            device_leaks: (!devices.is_empty())
                .then(|| devices.iter().filter(|device| device.verdict == Verdict::Leaks).count()),
        };
        Some(Self {
            outcome,
            rule: options.gate,
            max_advantage: limit,
            passed,
            failed,
            undecided,
            mean_advantage_high: mean_high,
            smallest_leak_caught,
            share_high: finding.share_high,
            message: finding.words(secret, state, &unread),
            users,
            finding,
        })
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
    let mut states = figures.states.iter().chain(&figures.rare_states).filter(|_| secret.is_none());
    if is_above(figures.advantage_for(secret)) {
        (Place::Overall, None)
    } else if let Some(state) = states.find(|state| is_above(state.auc_advantage)) {
        (Place::OneState, Some(&state.state))
    } else if is_in(Some(figures)) {
        (Place::WholeDays, None)
    } else if is_in(score.by_spells.as_deref()) {
        (Place::Spells, None)
    } else {
        (if is_in(score.latest.as_ref()) { Place::Latest } else { Place::Season }, None)
    }
}
