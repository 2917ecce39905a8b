//! The hold that follows a turn of the dial. Set-points are in Celsius.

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
    /// What the hand chose, to go back to after a pause or a restart.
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

    /// The device's mode or the like has changed, so a turn of just now was none.
    pub fn explain(&mut self, now: i64) {
        if let Some(turn) = self.turn.take_if(|turn| now - turn.time <= TOGETHER) {
            self.hold = turn.replaced;
        }
    }

    /// Lets time pass, and gives a turn that nothing can explain any more.
    pub fn advance(&mut self, rules: &Rules, now: i64) -> Option<Turn> {
        self.hold = self.hold.map(|hold| Hold { since: hold.since.min(now), ..hold });
        self.hold.take_if(|hold| rules.hold.is_some_and(|length| now - hold.since >= length));
        self.turn.take_if(|turn| !(0..=TOGETHER).contains(&(now - turn.time)))
    }
}
