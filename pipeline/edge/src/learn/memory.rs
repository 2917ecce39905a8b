//! What a policy keeps about one user, besides Q and the mutual information.

use serde::{Deserialize, Serialize};

use super::daily::Daily;
use super::routine::{HabitV2, Routine};
use crate::Shape;

/// A snapshot stores a variant's index, so a new one goes last. The first two have the bytes of version 1's
/// optional planner.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Memory {
    #[default]
    None,
    Daily(Box<Daily>),
    Habit(Box<HabitV2>),
    /// The first and the latest step of the present lecture.
    Lecture {
        first: i64,
        last: i64,
    },
    Routine(Box<Routine>),
}

impl Memory {
    pub fn into_daily(self) -> Option<Box<Daily>> {
        if let Self::Daily(daily) = self { Some(daily) } else { None }
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        match self {
            Self::None | Self::Habit(_) => true,
            Self::Lecture { first, last } => first <= last,
            Self::Daily(daily) => daily.fits(shape),
            Self::Routine(routine) => routine.fits(),
        }
    }
}
