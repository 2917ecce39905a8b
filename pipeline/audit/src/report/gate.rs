//! A limit on the advantage, which every user must keep.

use serde::Serialize;

use crate::UserScore;

/// What a gate says of a user or a fleet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    /// Every interval lies at or below the limit.
    Passed,
    /// Some interval lies above the limit.
    Failed,
    /// None lies above, but some holds the limit or could not be computed.
    Undecided,
}

/// A gate, and how the users fared.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Gate {
    /// The fleet's outcome.
    pub outcome: GateOutcome,
    /// The limit.
    pub max_advantage: f64,
    /// The users whose interval lies at or below it.
    pub passed: usize,
    /// The users whose interval lies above it.
    pub failed: usize,
    /// The other users.
    pub undecided: usize,
    /// The same in a sentence.
    pub message: String,
}

impl Gate {
    pub(super) fn new(scores: &[UserScore], limit: f64, secret: Option<&str>) -> Self {
        let intervals = || scores.iter().filter_map(|score| score.figures.advantage_for(secret)?.interval);
        let failed = intervals().filter(|[low, _]| *low > limit).count();
        let passed = intervals().filter(|[_, high]| *high <= limit).count();
        let undecided = scores.len() - failed - passed;

        let what =
            secret.map_or("the advantage".to_owned(), |secret| format!("the advantage for {secret:?}"));
        let of_all = |some| super::findings::some_of(some, scores.len());
        let (outcome, message) = if failed > 0 {
            (GateOutcome::Failed, format!("Gate failed: {what} is above {limit} for {}.", of_all(failed)))
        } else if undecided == 0 && passed > 0 {
            (GateOutcome::Passed, format!("Gate passed: {what} is at most {limit} for {}.", of_all(passed)))
        } else {
            let users = of_all(undecided);
            (
                GateOutcome::Undecided,
                format!("Gate undecided: for {users}, the data cannot tell whether {what} is above {limit}."),
            )
        };
        Self { outcome, max_advantage: limit, passed, failed, undecided, message }
    }
}
