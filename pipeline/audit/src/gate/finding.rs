//! What a gate found, and its words. It is `Copy`, so it holds no text, and the statement can share it with the report.

use adaparl_report::percent;

use super::GateOutcome;
use super::user::Doubt;
use crate::words::Noun;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Finding {
    pub outcome: GateOutcome,
    pub(super) limit: f64,
    pub(super) noun: Noun,
    pub(super) users: usize,
    /// Those who are shown to keep the limit.
    pub(super) passed: usize,
    pub(super) failure: Option<Failure>,
    /// How many users hold the gate, for each of [`Doubt::ALL`].
    pub(super) doubts: [usize; Doubt::ALL.len()],
    /// The users whose leak is found and estimated to be above the limit, if chance does not explain so many.
    pub(super) suspects: Option<usize>,
    /// For a fleet: the high end of the mean, and the smallest planted leak that a typical user's attacker saw.
    pub(super) fleet: Option<(f64, Option<f64>)>,
    pub(super) share_high: f64,
    pub(super) is_sample: bool,
    /// The users whose thermostat's own readings leak, if those were scored beside the actions.
    pub(super) device_leaks: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Failure {
    Users(usize, Place),
    /// The low end of the users' mean.
    Mean(f64),
    /// The users whose whole days were pooled, and the low end of that advantage.
    WholeDays(usize, f64),
}

/// Where the failed users' leak lies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Place {
    Overall,
    OneState,
    WholeDays,
    Latest,
    Season,
    Spells,
}

impl Finding {
    /// `state` is the one that [`Place::OneState`] is about, and `unread` says what material part was not scored.
    /// `notation` writes the limit: a terminal has it as it was typed, and a page as a percentage.
    pub fn words(
        &self,
        secret: Option<&str>,
        state: Option<&str>,
        unread: &[String],
        notation: fn(f64) -> String,
    ) -> String {
        let Self { noun, users, .. } = *self;
        let limit = notation(self.limit);
        let of_all = |some| noun.some_of(some, users);
        let what =
            secret.map_or("the advantage".to_owned(), |secret| format!("the advantage for {secret:?}"));
        let whole_days = if secret.is_some() { "on whole days in that state" } else { "on whole days away" };
        let finding = match (self.failure, self.fleet) {
            (Some(Failure::Users(failed, place)), _) => {
                let place = match place {
                    Place::Overall => String::new(),
                    Place::OneState => format!(
                        ", on {} against the rest",
                        state.map_or("one state".to_owned(), |state| format!("{state:?}"))
                    ),
                    Place::WholeDays => format!(", {whole_days}"),
                    Place::Latest => ", in the latest two weeks".to_owned(),
                    Place::Season => ", in a part of the time".to_owned(),
                    Place::Spells => ", on whole spells, though single labels are noisy".to_owned(),
                };
                format!("{what} is above {limit} for {}{place}.", of_all(failed))
            }
            (Some(Failure::Mean(low)), _) => {
                format!("{what} is at least {} in the mean of {}.", percent(low), of_all(users))
            }
            (Some(Failure::WholeDays(pooled, low)), _) => {
                format!("{what} is at least {} {whole_days}, pooled over {}.", percent(low), of_all(pooled))
            }
            _ if self.outcome == GateOutcome::Undecided => {
                format!("the data cannot tell whether {what} is above {limit}.")
            }
            (None, Some((high, _))) => format!(
                "{what} is at most {} in the mean of {}. It is shown to be at most {limit} for {}, and is not shown to be above it for any.",
                percent(high),
                of_all(users),
                of_all(self.passed)
            ),
            (None, None) => format!("{what} is at most {limit} for {}.", of_all(users)),
        };
        let mut sentences = vec![format!("Gate {}: {finding}", self.outcome.name())];
        if self.outcome == GateOutcome::Undecided {
            sentences.extend_from_slice(unread);
            sentences.extend(self.reasons());
        }
        sentences.extend(self.reach(notation));
        sentences.join(" ")
    }

    fn reasons(&self) -> impl Iterator<Item = String> {
        let of_all = |some| self.noun.some_of(some, self.users);
        let mean = self.fleet.filter(|(high, _)| *high > self.limit);
        let mean = mean.map(|(high, _)| format!("The fleet's mean may be as high as {}.", percent(high)));
        let suspects = self.suspects.map(|users| {
            format!("For {}, more than chance allows, the leak may be above the limit.", of_all(users))
        });
        let doubts = Doubt::ALL.into_iter().zip(self.doubts).filter(|(_, users)| *users > 0);
        mean.into_iter()
            .chain(suspects)
            .chain(doubts.map(move |(doubt, users)| format!("For {}, {}.", of_all(users), doubt.reason())))
    }

    /// What the gate is about, and what it could not have seen.
    fn reach(&self, notation: fn(f64) -> String) -> impl Iterator<Item = String> {
        let noun = self.noun;
        let sample = self.is_sample.then(|| {
            format!("This is a sample of {}, which says nothing of any other.", noun.counted(self.users))
        });
        let share = ((self.is_sample || self.fleet.is_some()) && self.share_high < 1.0).then(|| {
            format!(
                "At most {} of {noun}s are above the limit, with 95% confidence.",
                percent(self.share_high)
            )
        });
        let control =
            self.fleet.filter(|_| self.failure.is_none()).and_then(|(_, smallest)| match smallest {
                Some(0.0) => None,
                Some(size) => Some(format!(
                    "In a typical {noun}'s actions, the attacker saw a planted leak of {}.",
                    notation(size)
                )),
                None => Some(format!(
                    "In a typical {noun}'s actions, the attacker missed even a planted leak of {}.",
                    notation(0.8)
                )),
            });
        let device = self.device_leaks.map(|leaks| match leaks {
            0 => "The gate is about the actions. No leak was found in what the thermostat itself showed.".to_owned(),
            _ => format!(
                "The gate is about the actions only: what the thermostat itself showed leaks for {}. --view device gates that.",
                noun.some_of(leaks, self.users)
            ),
        });
        [sample, share, control, device].into_iter().flatten()
    }
}
