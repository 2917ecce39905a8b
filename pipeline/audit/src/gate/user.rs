//! The gate for one user: compares the confidence intervals of their advantages with the limit, and checks that the
//! attacker saw a planted leak (a positive control).

use serde::Serialize;

use crate::score::{Control, Figures, StateFigures, UserScore, is_any_above};
use crate::stats::{Advantage, LEVEL};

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
    UnknownZone,
    NeverInSecret,
    TooLittleData,
    RareStateStandsOut,
    PartLeaks,
    ControlPassed,
    WideInterval,
}

impl Doubt {
    pub const ALL: [Self; 8] = {
        use Doubt::*;
        [
            NoTruth,
            UnknownZone,
            NeverInSecret,
            TooLittleData,
            RareStateStandsOut,
            PartLeaks,
            ControlPassed,
            WideInterval,
        ]
    };

    /// The reason in words, as a clause that follows "For 2 of 3 users,".
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoTruth => {
                "no step has both an action and a true state: give missing states with --truth, or leave those users out with --user"
            }
            Self::UnknownZone => {
                "a clock change would explain what looks like a leak: set time_zone, and audit again"
            }
            Self::NeverInSecret => "the secret state never occurs, so nothing shows that it is hidden",
            Self::TooLittleData => "there are too few days, steps or states",
            Self::RareStateStandsOut => {
                "a rare state stands out in the actions: test it with --secret, on more days"
            }
            Self::PartLeaks => "a leak was found, in some of the days at least, that may be above the limit",
            Self::ControlPassed => {
                "a test leak as large as the limit, planted in a copy of the actions, went unseen"
            }
            Self::WideInterval => "the 95% interval holds the limit: audit more days",
        }
    }
}

impl UserScore {
    /// Whether this user keeps a limit on the advantage, for the secret or with none for every state.
    pub fn gate(&self, limit: f64, secret: Option<&str>) -> GateOutcome {
        let is_above = |advantage: &Advantage| advantage.interval.is_some_and(|[low, _]| low > limit);
        if self.figures.advantages(secret).iter().any(is_above)
            || is_any_above(&self.advantages(secret), limit, LEVEL)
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
    let leaks_too_much = |advantage: Advantage| leaks_too_much(advantage, limit);
    let stands_out = |state: &StateFigures| {
        state.singled_out > Some(limit) || state.auc_advantage.is_some_and(leaks_too_much)
    };
    let mut rare =
        figures.states.iter().chain(&figures.rare_states).filter(|state| state.rare && secret.is_none());
    let doubts = [
        (Doubt::NoTruth, figures.steps == 0),
        (Doubt::UnknownZone, score.zone_guessed),
        (Doubt::NeverInSecret, secret.is_some_and(|secret| figures.state(secret).is_none())),
        (
            Doubt::TooLittleData,
            figures.advantage_for(secret).is_none_or(|advantage| advantage.interval.is_none()),
        ),
        (Doubt::RareStateStandsOut, rare.any(stands_out)),
        (Doubt::PartLeaks, score.advantages(secret).into_iter().any(leaks_too_much)),
        (
            Doubt::ControlPassed,
            smallest_seen(score, secret).is_none_or(|size| size > limit.max(Control::SMALLEST)),
        ),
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

/// Whether a leak was found, and is estimated to be above the limit.
pub(super) fn leaks_too_much(advantage: Advantage, limit: f64) -> bool {
    advantage.value > limit && (advantage.is_found() || advantage.interval.is_some_and(|[low, _]| low > 0.0))
}

/// The smallest planted leak that the attacker saw, or 0 for a user who needs no control.
pub(super) fn smallest_seen(score: &UserScore, secret: Option<&str>) -> Option<f64> {
    let of_state = |state: &StateFigures| match state.auc_advantage {
        // A leak that was found is its own control.
        Some(advantage) if advantage.is_found() => Some(0.0),
        _ => state.controls.iter().find(|control| control.is_caught()).map(|control| control.size),
    };
    match secret {
        // A programme is a function of the clock, whatever the data could have shown.
        _ if score.attackers.is_empty() => Some(0.0),
        Some(secret) => of_state(score.figures.state(secret)?),
        // A leak of the whole state also shows in each state, and one is enough to hold the gate.
        None => score.figures.states.iter().filter_map(of_state).reduce(f64::min),
    }
}
