//! What the headline and the advice need to know about the users who leak, counted one user at a time.

use std::collections::BTreeMap;

use super::findings::{GIVEN_AWAY, SMALL};
use crate::attacks::Attacker;
use crate::score::is_any_above;
use crate::stats::LEVEL;
use crate::{Clue, GuardFacts, UserScore, Verdict, View};

#[derive(Default)]
pub(super) struct Leaks {
    /// The users who leak so much that their state is said to be given away.
    pub given_away: usize,
    /// Whether some user who leaks has an advantage that is not [`SMALL`].
    pub is_any_large: bool,
    /// Whether some user's advantage is surely above [`SMALL`], allowing for the number of users.
    pub is_beyond_doubt: bool,
    /// Whether some user's state shows best in another user's actions.
    pub shows_housemate: bool,
    /// How many of the users who leak have each clue.
    pub clues: BTreeMap<Clue, usize>,
    /// The set-backs, in degrees, of the homes whose thermostat's own readings leak.
    pub setbacks: Vec<f64>,
    /// The boosts of the same homes.
    pub boosts: Vec<f64>,
}

impl Leaks {
    /// Notes how the user's guard follows them, if their thermostat's own readings leak.
    pub fn add_guard(&mut self, score: &UserScore, view: View, guards: &[GuardFacts]) {
        let device = if view == View::Device { Some(&score.figures) } else { score.device.as_deref() };
        if device.is_some_and(|device| device.verdict == Verdict::Leaks)
            && let Some(guard) = guards.iter().find(|guard| guard.user == score.user)
        {
            self.setbacks.extend(guard.setback.filter(|&degrees| degrees > 0.0));
            self.boosts.extend(guard.boost);
        }
    }

    /// `tested` is the number of users in the whole fleet who have a verdict.
    pub fn add(&mut self, score: &UserScore, secret: Option<&str>, tested: usize) {
        let advantages = score.advantages(secret);
        if tested > 0 && !self.is_beyond_doubt {
            self.is_beyond_doubt = is_any_above(&advantages, SMALL, LEVEL / tested as f64);
        }
        if score.figures.verdict != Verdict::Leaks {
            return;
        }
        self.given_away += usize::from(score.exposure(secret) >= Some(GIVEN_AWAY));
        self.is_any_large |= advantages.iter().any(|advantage| advantage.value >= SMALL);
        self.shows_housemate |= score.best_attacker.as_deref() == Some(Attacker::Housemate.name());
        if let Some(clue) = score.clue {
            *self.clues.entry(clue).or_default() += 1;
        }
    }
}
