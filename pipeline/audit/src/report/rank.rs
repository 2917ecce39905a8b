//! The order in which a report lists users.

use std::cmp::Ordering;

use crate::{UserScore, Verdict};

/// The part of a user's score that ranks them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rank {
    pub verdict: Verdict,
    exposure: f64,
}

impl Rank {
    pub fn of(score: &UserScore, secret: Option<&str>) -> Self {
        Self { verdict: score.figures.verdict, exposure: score.exposure(secret).unwrap_or(-1.0) }
    }

    pub fn has_verdict(self) -> bool {
        self.verdict != Verdict::InsufficientData
    }

    /// By the advantage of users who have a verdict, then by the verdict.
    pub fn worst_first(self, other: Self) -> Ordering {
        let key = |rank: Self| (rank.has_verdict(), rank.exposure, rank.verdict);
        key(other).partial_cmp(&key(self)).unwrap_or(Ordering::Equal)
    }
}
