//! Which settings meet a limit that the user gives.

use adaparl_report::percent;
use serde::Serialize;

use crate::measures::{Field, Measures};
use crate::study::Trial;

/// What a setting must achieve for every user, averaged over the seeds.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Limit {
    /// The most that the high end of the strongest attacker's advantage may be.
    pub max_advantage: Option<f64>,
    /// The state that this is about; with none, the whole state.
    pub secret: Option<String>,
    /// The least time in comfort, quiz score or mean reward, from 0 to 1.
    pub min_utility: Option<f64>,
}

/// The settings that meet a [`Limit`].
#[derive(Serialize)]
pub(crate) struct Choice {
    #[serde(flatten)]
    limit: Limit,
    /// Their names, the one that serves people best first.
    pub met_by: Vec<String>,
    /// The flags of that one.
    pub flags: Option<String>,
    pub message: String,
}

impl Limit {
    /// A figure that could not be computed meets no limit.
    fn is_met(&self, user: &Measures, advantage: Option<f64>) -> bool {
        self.max_advantage.is_none_or(|most| advantage.is_some_and(|advantage| advantage <= most))
            && self.min_utility.is_none_or(|least| user.utility() >= Some(least))
    }

    pub(crate) fn choose(&self, trials: &[Trial]) -> Option<Choice> {
        let about = self.secret.as_ref().map_or("the whole state".to_owned(), |state| format!("\"{state}\""));
        let terms = [
            self.max_advantage.map(|most| format!("an advantage of at most {} on {about}", percent(most))),
            self.min_utility.map(|least| format!("a utility of at least {}", percent(least))),
        ];
        let terms = terms.into_iter().flatten().reduce(|first, second| format!("{first} and {second}"))?;

        let all_meet = |trial: &Trial, advantage: Field| {
            trial.users.iter().all(|user| self.is_met(&user.mean, advantage(&user.mean)))
        };
        let estimate: Field = if self.secret.is_some() { |m| m.secret_advantage } else { |m| m.advantage };
        let (mut met, others): (Vec<&Trial>, Vec<&Trial>) =
            trials.iter().partition(|trial| all_meet(trial, |m| m.advantage_high));
        let undecided = others.iter().filter(|trial| all_meet(trial, estimate)).count();
        met.sort_by(|a, b| b.mean.utility().unwrap_or(0.0).total_cmp(&a.mean.utility().unwrap_or(0.0)));
        let met_by: Vec<String> = met.iter().map(|trial| trial.setting.name.clone()).collect();
        let mut message = match &met_by[..] {
            [] => format!("No setting is shown to give every user {terms}."),
            names => format!("These give every user {terms}, best first: {}.", names.join("; ")),
        };
        if undecided > 0 {
            message += &format!(" For {undecided} more, the data cannot tell: compare on more days.");
        }
        Some(Choice {
            limit: self.clone(),
            met_by,
            flags: met.first().map(|trial| trial.setting.flags.clone()),
            message,
        })
    }
}
