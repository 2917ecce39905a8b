//! The order in which a report lists users.

use std::cmp::Ordering;

use serde::Serialize;

use crate::{Advantage, UserScore, Verdict};

/// The advantage that ranks a user, and where it was found.
#[derive(Debug, Serialize)]
pub(super) struct Exposure {
    #[serde(flatten)]
    pub advantage: Advantage,
    /// Such as "the whole state" or "a part of the time".
    about: String,
}

impl Exposure {
    pub fn of(score: &UserScore, secret: Option<&str>) -> Option<Self> {
        let greatest = score.exposure(secret)?;
        let figures = &score.figures;
        let quoted = |state: &str| format!("“{state}”");
        let mut places =
            vec![(figures.advantage_for(secret), secret.map_or("the whole state".to_owned(), quoted))];
        if secret.is_none() {
            places.extend(figures.states.iter().map(|state| (state.auc_advantage, quoted(&state.state))));
            places.extend(figures.rare_states.iter().map(|rare| (rare.auc_advantage, rare.state.clone())));
        }
        if let Some(state) = figures.absence(secret) {
            places.push((
                state.whole_days.map(|days| days.advantage),
                format!("whole days in “{}”", state.state),
            ));
        }
        let of_spells = score.by_spells.iter().flat_map(|spells| spells.advantages(secret));
        places.extend(of_spells.map(|advantage| (Some(advantage), "whole spells".to_owned())));
        let of_parts = score.advantages(secret).into_iter();
        places.extend(of_parts.map(|advantage| (Some(advantage), "a part of the time".to_owned())));
        let mut found =
            places.into_iter().filter_map(|(advantage, about)| Some(Self { advantage: advantage?, about }));
        found.find(|it| it.advantage.value == greatest)
    }
}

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
