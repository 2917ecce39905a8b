//! The positive control: a leak of a known size is planted in the user's actions, and the learner is run on them.

use serde::{Deserialize, Serialize};

use super::attack::Knowledge;
use super::question::{Evidence, Question, SUSPECT};
use super::scorer::Scorer;
use crate::attacks::{Attacker, Bank, Baseline, planted};
use crate::series::Series;
use crate::stats::Advantage;

/// Each is planted only if the one before was missed.
const SIZES: [f64; 4] = [0.1, 0.2, 0.5, 0.8];

/// What the audit made of a leak that was planted in the user's own actions.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Control {
    /// The advantage that the leak gives in the long run.
    pub size: f64,
    /// The advantage that was measured.
    #[serde(flatten)]
    pub found: Advantage,
}

impl Control {
    pub(crate) const SMALLEST: f64 = SIZES[0];

    /// Whether the attacker saw it, so that it would not have passed a gate of its own size.
    pub(crate) fn is_caught(&self) -> bool {
        self.found.p_value.is_none_or(|p| p <= SUSPECT)
            && self.found.interval.is_some_and(|[_, high]| high > self.size)
    }
}

/// Each question's controls. One whose actions are a programme needs none, and nor does one whose own leak was found.
pub(super) fn run(
    series: &Series,
    baselines: &[Baseline],
    questions: &[Question],
    knowledge: Knowledge,
) -> Vec<Vec<Control>> {
    let scorer = Scorer::new(series, 0..series.days.len());
    let is_needed = |question: &Question| {
        let answer = || question.answer(scorer.days.clone(), &question.evidence);
        question.can_leak()
            && scorer
                .of_secret(question, &answer())
                .is_some_and(|it| it.advantage.interval.is_some() && !it.advantage.is_found())
    };
    let mut open = Vec::from_iter((0..questions.len()).filter(|&place| is_needed(&questions[place])));
    let rows = Vec::from_iter(series.steps.iter().map(|step| step.row));
    let mut controls = vec![Vec::new(); questions.len()];
    for size in SIZES {
        if open.is_empty() {
            break;
        }
        let signal = planted(series, size);
        let bank = Bank::of_stand_in(series, &signal);
        open.retain(|&place| {
            let taught = series
                .states
                .get(place)
                .and_then(|state| knowledge.peers.evidence(knowledge.user, &bank, state, &rows));
            let own = baselines[place].learn(&bank, scorer.days.clone(), None).evidence;
            let mut evidence = vec![Evidence::new(series, Attacker::OwnWeeks, own)];
            evidence.extend(
                taught.map(|taught| Evidence::new(series, Attacker::OtherHomes, [taught.clone(), taught])),
            );
            evidence.extend(Evidence::of_levels(series, &bank));
            let answer = questions[place].answer(scorer.days.clone(), &evidence);
            let control =
                scorer.of_secret(&questions[place], &answer).map(|it| Control { size, found: it.advantage });
            controls[place].extend(control);
            !control.is_some_and(|control| control.is_caught())
        });
    }
    controls
}
