//! What a gate makes of one user.

use serde::Serialize;

use crate::score::{Control, Figures, StateFigures, UserScore};
use crate::stats::Advantage;

/// What a gate says of a user or a fleet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    /// The advantage is shown to be at most the limit.
    Passed,
    /// It is shown to be above the limit.
    Failed,
    /// Neither is shown.
    Undecided,
}

impl GateOutcome {
    /// The name in `scores.parquet` and `report.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Undecided => "undecided",
        }
    }
}

/// Why a user does not pass, the gravest reason first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    NoTruth,
    NeverInSecret,
    TooLittleData,
    RareStateStandsOut,
    LatestWeeks,
    ControlPassed,
    WideInterval,
}

impl Doubt {
    /// It follows "for 2 of 3 users,".
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoTruth => {
                "no step has a true state: give them with --truth, or leave those users out with --user"
            }
            Self::NeverInSecret => "the secret state never occurs, so nothing shows that it is hidden",
            Self::TooLittleData => "there are too few days, steps or states",
            Self::RareStateStandsOut => {
                "a rare state stands out in the actions: test it with --secret, on more days"
            }
            Self::LatestWeeks => "the latest two weeks leak, perhaps by more than the limit",
            Self::ControlPassed => "a leak of that size, planted in the data, would have passed too",
            Self::WideInterval => "the 95% interval holds the limit: audit more days",
        }
    }
}

impl UserScore {
    /// Whether this user keeps a limit on the advantage, for the secret or with none for every state.
    pub fn gate(&self, limit: f64, secret: Option<&str>) -> GateOutcome {
        if self
            .advantages(secret)
            .iter()
            .any(|advantage| advantage.interval.is_some_and(|[low, _]| low > limit))
        {
            GateOutcome::Failed
        } else if doubt(self, limit, secret).is_some() {
            GateOutcome::Undecided
        } else {
            GateOutcome::Passed
        }
    }

    /// The most that a gate's advantages may be, as far as the data show: 1 where there are too few.
    pub fn advantage_high(&self, secret: Option<&str>) -> f64 {
        let highs = required(&self.figures, secret)
            .map(|(_, advantage)| advantage.and_then(|it| it.interval).map_or(1.0, |[_, high]| high));
        highs.chain(self.exposure(secret)).fold(0.0, f64::max)
    }
}

pub(super) fn doubt(score: &UserScore, limit: f64, secret: Option<&str>) -> Option<Doubt> {
    let figures = &score.figures;
    let may_be_above = |advantage: Advantage| advantage.interval.is_none_or(|[_, high]| high > limit);
    let leaks_too_much = |advantage: Advantage| {
        advantage.value > limit && advantage.interval.is_some_and(|[low, _]| low > 0.0)
    };
    let stands_out = |state: &StateFigures| {
        state.singled_out > Some(limit) || state.auc_advantage.is_some_and(leaks_too_much)
    };
    let mut rare =
        figures.states.iter().chain(&figures.rare_states).filter(|state| state.rare && secret.is_none());
    let doubts = [
        (Doubt::NoTruth, figures.steps == 0),
        (Doubt::NeverInSecret, secret.is_some_and(|secret| figures.state(secret).is_none())),
        (
            Doubt::TooLittleData,
            figures.advantage_for(secret).is_none_or(|advantage| advantage.interval.is_none()),
        ),
        (Doubt::RareStateStandsOut, rare.any(stands_out)),
        (
            Doubt::LatestWeeks,
            score.latest.iter().flat_map(|latest| latest.advantages(secret)).any(leaks_too_much),
        ),
        (Doubt::ControlPassed, !is_control_caught(score, limit, secret)),
        (
            Doubt::WideInterval,
            required(figures, secret).any(|(_, advantage)| advantage.is_none_or(may_be_above)),
        ),
    ];
    doubts.into_iter().find(|(_, holds)| *holds).map(|(doubt, _)| doubt)
}

/// What must be shown to be at most the limit, by the state that it is about: the secret; or else the
/// whole state, each state that is not rare, and the rare ones together unless they are rare even so.
pub(super) fn required<'a>(
    figures: &'a Figures,
    secret: Option<&'a str>,
) -> impl Iterator<Item = (Option<&'a str>, Option<Advantage>)> {
    let states = figures
        .states
        .iter()
        .chain(&figures.rare_states)
        .filter(move |state| !state.rare && secret.is_none());
    [(None, figures.advantage_for(secret))]
        .into_iter()
        .chain(states.map(|state| (Some(state.state.as_str()), state.auc_advantage)))
}

pub(super) fn controls<'a>(figures: &'a Figures, secret: Option<&str>) -> &'a [Control] {
    secret.map_or(&figures.controls, |secret| figures.state(secret).map_or(&[], |state| &state.controls))
}

/// Whether a planted leak would not pass a gate of its own size.
pub(super) fn is_caught(control: &Control) -> bool {
    control.found.interval.is_some_and(|[_, high]| high > control.size)
}

/// By the largest planted leak that is no larger than the limit, or else the smallest.
fn is_control_caught(score: &UserScore, limit: f64, secret: Option<&str>) -> bool {
    // With no secret, a leak of the whole state also shows in each state, and one is enough to hold the gate.
    let mut questions = required(&score.figures, secret).map(|(state, _)| state.or(secret));
    let is_caught_on = |state| {
        let controls = controls(&score.figures, state);
        controls.iter().rfind(|control| control.size <= limit).or(controls.first()).is_some_and(is_caught)
    };
    // Actions that never vary cannot leak, whatever the data could have shown.
    score.attackers.is_empty() || questions.any(is_caught_on)
}
