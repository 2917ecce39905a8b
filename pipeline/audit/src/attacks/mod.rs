//! The eavesdropper: one bank of features, and one learner on top of the person's clock.
//!
//! The learner is trained on the user's own other weeks, and on other users. The paper's k-means stands beside it.

mod bank;
mod boosting;
mod clock;
mod fingerprint;
pub(crate) mod kmeans;
mod learner;
mod other_homes;
mod peers;
mod planted;
mod sequence;
pub(crate) mod vectors;
pub(crate) mod window_kmeans;

use serde::{Deserialize, Serialize};

pub(crate) use self::bank::Bank;
pub(crate) use self::clock::Clock;
pub use self::fingerprint::Recognition;
pub(crate) use self::learner::Baseline;
pub(crate) use self::peers::{Peers, Pool};
pub(crate) use self::planted::planted;

/// Where evidence of a state comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attacker {
    OwnWeeks,
    /// The learner on the user's own weeks, within one season of a long log.
    OwnSeason,
    OtherHomes,
    Level,
    OddDays,
    Replay,
    Housemate,
    External,
}

impl Attacker {
    /// Every attacker, with its name in scores and reports and a description.
    pub const ALL: [(Self, &str, &str); 8] = [
        (Self::OwnWeeks, "own_weeks", "Has learnt from the user's other weeks"),
        (Self::OwnSeason, "own_season", "Has learnt from other weeks of the same season"),
        (Self::OtherHomes, "other_homes", "Has learnt from other users"),
        (Self::Level, "level", "Reads how far the actions are from the usual ones"),
        (Self::OddDays, "odd_days", "Looks for unusual days"),
        (Self::Replay, "replay", "Notices days that are pieced together from earlier ones"),
        (Self::Housemate, "housemate", "Reads another user's actions"),
        (Self::External, "external", "Your own predictions"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// The kind of feature through which a state shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clue {
    /// The values themselves.
    Values,
    /// How they change from row to row.
    Changes,
    /// Two signals together.
    Pairs,
    /// Their last digits.
    Digits,
    /// Their likeness to earlier ones.
    Copies,
    /// When messages are sent, or are not.
    Timing,
    /// Any other kind of feature, with a delay or a lead.
    Delay,
}

impl Clue {
    /// What to change, beyond the general advice.
    pub(crate) fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::Values => return None,
            Self::Changes => {
                "The changes from row to row tell the most here. A drifting level or a running total hides nothing."
            }
            Self::Pairs => "Two signals together tell more than either does. Send only one of them.",
            Self::Digits => {
                "The last digits of the values tell the most here. Round them before they are sent."
            }
            Self::Copies => "Copies of earlier actions mark a state. Do not replay the past to hide it.",
            Self::Timing => "When messages are sent tells the most here. Send one at every step.",
            Self::Delay => {
                "The state shows at another time. A delay hides nothing from someone who keeps the log."
            }
        })
    }
}
