//! Manual override: when a resident changes the set-point by hand, the guard holds their choice for `hold_minutes`.
//! Set-points are in Celsius.

use serde::{Deserialize, Serialize};

use super::dial::TOGETHER;
use super::{Rules, SetPoints};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Hand {
    pub hold: Option<Hold>,
    /// A turn that a change of mode or the like may still explain.
    pub turn: Option<Turn>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Hold {
    pub since: i64,
    /// The set-points that the resident chose, to go back to after a pause or a restart.
    pub at: Option<SetPoints>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Turn {
    time: i64,
    /// The one set-point or a range's low end, if that is what moved.
    pub to: Option<f64>,
    pub is_warmer: bool,
    /// The hold that stood before it.
    replaced: Option<Hold>,
}

impl Hand {
    pub fn turned(&mut self, to: Option<f64>, is_warmer: bool, at: Option<SetPoints>, now: i64) {
        let (to, replaced) = self.turn.map_or((to, self.hold), |turn| (to.or(turn.to), turn.replaced));
        *self = Self {
            hold: Some(Hold { since: now, at }),
            turn: Some(Turn { time: now, to, is_warmer, replaced }),
        };
    }

    /// Cancels a turn of the dial that has only just come, because a change of mode, preset or window explains it.
    pub fn explain(&mut self, now: i64) {
        if let Some(turn) = self.turn.take_if(|turn| now - turn.time <= TOGETHER) {
            self.hold = turn.replaced;
        }
    }

    /// Ends a hold that has expired. Returns a turn of the dial once it is too old for anything else to explain it.
    pub fn advance(&mut self, rules: &Rules, now: i64) -> Option<Turn> {
        self.hold = self.hold.map(|hold| Hold { since: hold.since.min(now), ..hold });
        self.hold.take_if(|hold| rules.hold.is_some_and(|length| now - hold.since >= length));
        self.turn.take_if(|turn| !(0..=TOGETHER).contains(&(now - turn.time)))
    }
}
