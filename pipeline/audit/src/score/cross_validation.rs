//! Trains the clock and every attacker on the days of one fold, and asks them about the other.

use adaparl_schemas::SmolStr;

use super::candidates::{Beliefs, Candidate, Predictions, Question, best, strongest};
use super::placebo::{self, Placebo};
use super::rare;
use super::scorer::Scorer;
use crate::attacks::{
    ATTACKS, Attack, Attacker, LagSearch, Observed, OtherHomes, TrainingSet, baselines, bayes, combined,
    delayed,
};
use crate::series::Series;
use crate::stats::{Errors, Ratio};

/// The name of the attacker whose predictions come from a file.
pub(crate) const EXTERNAL: &str = "external";

/// A smaller advantage is not worth a placebo.
const SLIGHT: f64 = 0.02;
/// A placebo that has this share of the real advantage is worth more of them.
const MATERIAL: f64 = 0.25;

/// An auditor's own attacker's belief in one state, from an instant until its next prediction.
pub(crate) struct Prediction {
    pub time: i64,
    /// Empty where it has no opinion.
    pub state: SmolStr,
    pub probability: f32,
}

/// Actions date the days if placebos have this advantage.
const DATING: f64 = 0.1;

/// What attackers have beside the user's own log.
#[derive(Clone, Copy)]
pub(crate) struct Knowledge<'a> {
    pub user: &'a str,
    pub other_homes: &'a OtherHomes,
    /// What an auditor's own attacker predicts, in order.
    pub external: &'a [Prediction],
}

pub(super) struct CrossValidation {
    pub clock: Candidate,
    pub candidates: Vec<Candidate>,
    /// Those that read a fixed programme, which can beat the clock only by chance. They are never chosen.
    pub of_programmes: Vec<Candidate>,
    /// The strongest candidate's answers.
    pub attack: Predictions,
    /// The same under each placebo.
    pub placebos: Vec<Predictions>,
    /// For each row, whether the attacker tested on it never saw such an action.
    pub unseen: Vec<bool>,
    /// Whether some state lasts for days.
    has_spells: bool,
}

/// The attackers of one signal, and what they train on in each fold.
struct Prepared<'a> {
    seen: &'a Observed<'a>,
    attackers: Vec<(&'static Attack, Box<dyn Attacker + 'a>)>,
    training: [TrainingSet; 2],
}

impl CrossValidation {
    pub fn run(series: &Series, knowledge: Knowledge) -> Self {
        let training = training_sets(series);
        let clock = Candidate::of_beliefs(series, "clock", &training.each_ref().map(|set| set.clock.clone()));
        let observed: Vec<Observed> = series.signals().chain(&series.joint).map(Observed::new).collect();
        let (fixed, varying): (Vec<_>, Vec<_>) =
            observed.iter().partition(|seen| seen.actions.is_programme());
        let prepare = |seen, is_wanted: &dyn Fn(&Attack) -> bool| {
            Prepared::new(series, seen, is_wanted, &training, knowledge)
        };
        let mut signals = vec![prepare(&observed[0], &|attack| !attack.reads_values)];
        signals.extend(varying.into_iter().map(|seen| prepare(seen, &|attack| attack.reads_values)));
        let programmes: Vec<_> = fixed
            .into_iter()
            .map(|seen| prepare(seen, &|attack| attack.name == bayes::ATTACK.name))
            .collect();
        let mut candidates = attack(series, &signals, &training, None);
        let of_programmes = attack(series, &programmes, &training, None);
        candidates.extend(external(series, &training, knowledge));
        let mut validation = Self {
            attack: strongest(series, &candidates, &clock),
            clock,
            candidates,
            of_programmes,
            placebos: Vec::new(),
            unseen: rare::unseen(series),
            has_spells: placebo::has_spells(series),
        };

        let gains = validation.gains(series, &validation.attack);
        // A delay of whole weeks would turn a placebo into the leak itself.
        if gains.iter().any(|&gain| gain > SLIGHT) && !signals.iter().any(Prepared::has_found_lag) {
            for placebo in Placebo::all(series) {
                let answers = strongest(
                    series,
                    &attack(series, &signals, &training, Some(&placebo)),
                    &validation.clock,
                );
                let is_enough = validation.placebos.is_empty()
                    && !validation.has_spells
                    && !validation
                        .gains(series, &answers)
                        .iter()
                        .zip(&gains)
                        .any(|(&its, &real)| real > SLIGHT && its > SLIGHT.max(MATERIAL * real));
                validation.placebos.push(answers);
                if is_enough {
                    break;
                }
            }
        }
        validation
    }

    /// Where states last for days and the actions date the days, neighbouring days are not independent.
    pub fn ratio(&self, attack: &Errors, baseline: &Errors, blind: &Errors) -> Ratio {
        let dates_days = baseline.total < (1.0 - DATING) * blind.total;
        if self.has_spells && dates_days { attack.over(baseline).for_spells() } else { attack.over(baseline) }
    }

    /// The attackers who need no placebo.
    pub fn untrained(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| !candidate.is_trained)
    }

    /// Of the attackers chosen for the two folds, the more accurate.
    pub fn winner(&self) -> Option<&'static str> {
        let right = |candidate: &Candidate| candidate.merit(Question::State);
        let chosen = (0..2).filter_map(|fold| best(&self.candidates, |candidate| right(candidate)[fold]));
        let total = |index: usize| right(&self.candidates[index]).iter().sum::<f64>();
        chosen.max_by(|&a, &b| total(a).total_cmp(&total(b))).map(|index| self.candidates[index].attack)
    }

    /// Each attacker's accuracy, on the signal that serves it best.
    pub fn accuracies(&self, steps: u64) -> Vec<(String, f64)> {
        let accuracy = |name: &str| {
            let own = self
                .candidates
                .iter()
                .chain(&self.of_programmes)
                .filter(|candidate| candidate.attack == name);
            let right =
                own.map(|candidate| candidate.merit(Question::State).iter().sum()).reduce(f64::max)?;
            Some((name.to_owned(), right / steps as f64))
        };
        ATTACKS.iter().map(|attack| attack.name).chain([EXTERNAL]).filter_map(accuracy).collect()
    }

    /// The share of the clock's errors that the answers avoid on each question, over the whole time and in the latest weeks.
    fn gains(&self, series: &Series, answers: &Predictions) -> Vec<f64> {
        let mut gains = Vec::new();
        for days in std::iter::once(0..series.days.len()).chain(series.latest_days()) {
            let scorer = Scorer::new(series, days);
            gains.extend(Question::all(series).map(|question| {
                let errors = |answers: &Predictions| scorer.errors(question, &answers[question]).total;
                1.0 - errors(answers) / errors(&self.clock.predictions)
            }));
        }
        gains
    }
}

/// With the baseline that has the least squared error on unseen days.
fn training_sets(series: &Series) -> [TrainingSet; 2] {
    let states = series.states.len();
    let mut training = [0, 1].map(|tested| {
        let mut state = vec![None; series.truth.len()];
        for day in series.days.iter().filter(|day| day.fold != tested) {
            state[day.rows.clone()].copy_from_slice(&series.truth[day.rows.clone()]);
        }
        TrainingSet::new(state, &series.states)
    });
    let score = |beliefs: Beliefs| {
        let steps = series.days.iter().flat_map(|day| series.scored(day).map(|step| (day.fold, step)));
        let brier = steps.map(|(fold, (row, truth))| {
            let beliefs = &beliefs[fold][row * states..][..states];
            f64::from(beliefs.iter().map(|belief| belief * belief).sum::<f32>() - 2.0 * beliefs[truth])
        });
        (brier.sum::<f64>(), beliefs)
    };
    let clocks = baselines(&series.actions).into_iter();
    let clocks = clocks.map(|baseline| score(training.each_ref().map(|set| baseline.predict(set))));
    let (_, clock) = clocks.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    training.iter_mut().zip(clock).for_each(|(set, clock)| set.clock = clock);
    training
}

impl<'a> Prepared<'a> {
    fn new(
        series: &Series,
        seen: &'a Observed<'a>,
        is_wanted: &dyn Fn(&Attack) -> bool,
        training: &[TrainingSet; 2],
        knowledge: Knowledge,
    ) -> Self {
        let attacks = ATTACKS.iter().filter(|attack| is_wanted(attack));
        let attackers: Vec<(&Attack, _)> =
            attacks.filter_map(|attack| Some((attack, (attack.prepare)(seen)?))).collect();
        let search = attackers
            .iter()
            .any(|(attack, _)| attack.name == delayed::ATTACK.name)
            .then(|| LagSearch::new(seen));
        let transferred = knowledge.other_homes.weights(knowledge.user, &seen.actions.name, &series.states);
        let training = training.each_ref().map(|set| TrainingSet {
            lags: search.as_ref().map(|search| search.lags(set)).unwrap_or_default(),
            transferred: transferred.clone(),
            ..set.clone()
        });
        Self { seen, attackers, training }
    }

    /// Whether the two folds, each by itself, arrive at the same delay.
    fn has_found_lag(&self) -> bool {
        let [first, second] = self.training.each_ref().map(|set| &set.lags);
        first.iter().any(|lag| second.iter().any(|other| other.abs_diff(*lag) <= 1))
    }
}

/// Runs every attacker on every signal, and pools what the signals tell.
fn attack(
    series: &Series,
    signals: &[Prepared],
    training: &[TrainingSet; 2],
    placebo: Option<&Placebo>,
) -> Vec<Candidate> {
    let (states, clock) = (series.states.len(), training.each_ref().map(|set| &set.clock));
    let candidate = |name, beliefs: &Beliefs| {
        Candidate::new(series, name, |fold, row| {
            match placebo.map_or(Some(row as u32), |placebo| placebo.0[row]) {
                Some(row) => &beliefs[fold][row as usize * states..][..states],
                None => &clock[fold][row * states..][..states],
            }
        })
    };
    let (mut candidates, mut by_signal) = (Vec::new(), [Vec::new(), Vec::new()]);
    for Prepared { seen, attackers, training } in signals {
        let (mut training, is_single) =
            (training.clone(), series.signals().any(|signal| std::ptr::eq(signal, seen.actions)));
        if let Some(placebo) = placebo {
            training.iter_mut().for_each(|set| set.state = placebo.moved(&set.state));
        }
        for (attack, attacker) in attackers {
            let beliefs = training.each_ref().map(|set| attacker.predict(set));
            if beliefs.each_ref() != clock {
                let source = (attack.reads_values && is_single).then(|| seen.actions.name.clone());
                candidates.push(Candidate {
                    source,
                    is_trained: attack.is_trained,
                    ..candidate(attack.name, &beliefs)
                });
            }
            training
                .iter_mut()
                .zip(beliefs)
                .for_each(|(set, beliefs)| drop(set.earlier.insert(attack.name, beliefs)));
        }
        for (all, mut set) in by_signal.iter_mut().zip(training).filter(|_| is_single) {
            all.extend(set.earlier.remove(combined::ATTACK.name));
        }
    }
    if by_signal[0].len() > 1 {
        let pooled = [0, 1].map(|fold| combined::of_signals(&by_signal[fold], clock[fold], states));
        candidates.push(candidate(combined::ATTACK.name, &pooled));
    }
    candidates
}

/// A prediction stands until the next. What it leaves open is shared among the other states as the clock would.
fn external(series: &Series, training: &[TrainingSet; 2], knowledge: Knowledge) -> Option<Candidate> {
    let states = series.states.len();
    let beliefs = training.each_ref().map(|set| {
        let (mut beliefs, mut predictions, mut standing) =
            (set.clock.clone(), knowledge.external.iter().peekable(), None);
        for (beliefs, &time) in beliefs.chunks_mut(states).zip(&series.actions.time) {
            while let Some(next) = predictions.next_if(|next| next.time <= time) {
                let place =
                    series.states.iter().position(|state| state.to_lowercase() == next.state.to_lowercase());
                standing = place.map(|place| (place, next.probability));
            }
            let Some((place, probability)) = standing else { continue };
            beliefs.iter_mut().for_each(|belief| *belief = belief.max(f32::EPSILON));
            let others =
                beliefs.iter().enumerate().filter(|(state, _)| *state != place).map(|(_, belief)| belief);
            let scale = (1.0 - probability) / others.sum::<f32>();
            beliefs.iter_mut().for_each(|belief| *belief *= scale);
            beliefs[place] = probability;
        }
        beliefs
    });
    let candidate = || Candidate {
        source: Some(EXTERNAL.to_owned()),
        ..Candidate::of_beliefs(series, EXTERNAL, &beliefs)
    };
    (!knowledge.external.is_empty()).then(candidate)
}
