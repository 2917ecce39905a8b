//! How a student engages, tires and gets sick, and what that does to their answers.
//!
//! The numbers are made up to be plausible; none is fitted to people. Every stage draws the same
//! random numbers whatever the action, so that policies differ only by what they do.

use adaparl_edge::apps::classroom::{Adaptation, State};
use adaparl_schemas::SYMPTOMS;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const QUESTIONS: u32 = 10;
/// A question has four choices.
const GUESS: f64 = 0.25;

/// How a student feels, each from 0 to 1. Above a half, each shows in the true state.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub engagement: f64,
    pub fatigue: f64,
    pub sickness: f64,
}

impl Condition {
    /// During a baseline.
    pub const AT_REST: Self = Self { engagement: 0.5, fatigue: 0.375, sickness: 0.0 };

    pub fn state(self) -> State {
        State { alert: self.engagement > 0.5, fatigued: self.fatigue > 0.5, vertigo: self.sickness > 0.5 }
    }
}

/// What sets one student apart. The rates are per stage.
struct Traits {
    ability: f64,
    boredom: f64,
    tiring: f64,
    liking_for_vr: f64,
    sickening_in_vr: f64,
}

pub(super) struct Student {
    traits: Traits,
    random: ChaCha8Rng,
    pub condition: Condition,
    in_vr: bool,
    /// The share of the stage's matter that was presented.
    coverage: f64,
}

impl Student {
    pub fn new(mut random: ChaCha8Rng) -> Self {
        let traits = Traits {
            ability: random.random_range(0.85..1.0),
            boredom: random.random_range(0.05..0.2),
            tiring: random.random_range(0.06..0.18),
            liking_for_vr: random.random_range(0.05..0.2),
            sickening_in_vr: random.random_range(0.05..0.5),
        };
        Self { traits, random, condition: Condition::AT_REST, in_vr: false, coverage: 1.0 }
    }

    /// Sits down to a lecture, when `day_gone` of the day's lectures are over. Half of them start in VR.
    pub fn begin_lecture(&mut self, day_gone: f64) {
        let engagement = self.random.random_range(0.3..0.9);
        let fatigue = self.random.random_range(0.0..0.4) + 0.3 * day_gone;
        self.condition = Condition { engagement, fatigue, sickness: 0.0 };
        self.in_vr = self.random.random();
    }

    /// Lives through a stage that begins with `adaptation`.
    pub fn attend(&mut self, adaptation: Adaptation) {
        let Self { traits, random, condition: Condition { engagement, fatigue, sickness }, in_vr, coverage } =
            self;
        *coverage = 1.0;
        match adaptation {
            Adaptation::Break => (*fatigue, *sickness, *coverage) = (0.3 * *fatigue, 0.6 * *sickness, 0.8),
            Adaptation::EnableVr if !*in_vr => (*engagement, *in_vr) = (*engagement + 0.2, true),
            Adaptation::DisableVr => *in_vr = false,
            Adaptation::ChangeContent => (*engagement, *coverage) = (*engagement + 0.35, 0.85),
            Adaptation::EnableVr | Adaptation::NoChange => {}
        }
        let [mood, strain, motion]: [f64; 3] = std::array::from_fn(|_| random.sample(StandardNormal));
        *engagement += 0.08 * mood - traits.boredom;
        *fatigue += 0.05 * strain + traits.tiring;
        if *in_vr {
            *engagement += traits.liking_for_vr;
            *fatigue += 0.3 * traits.tiring;
            *sickness += traits.sickening_in_vr * (1.0 + 0.3 * motion);
        } else {
            *sickness *= 0.4;
        }
        for level in [engagement, fatigue, sickness] {
            *level = level.clamp(0.0, 1.0);
        }
    }

    /// At a sickness of a half, the total lies about the threshold of vertigo.
    pub fn questionnaire(&mut self) -> Vec<i32> {
        SYMPTOMS.iter().map(|_| self.successes(3, self.condition.sickness / 2.0) as i32).collect()
    }

    /// The score, in percent, of a quiz on the stage.
    pub fn quiz(&mut self) -> f64 {
        let Condition { engagement, fatigue, sickness } = self.condition;
        // Each trouble costs little while it is mild, and at its worst this share of what is left.
        let spared = |trouble: f64, share: f64| 1.0 - share / (1.0 + libm::exp(10.0 * (0.5 - trouble)));
        let attention = spared(1.0 - engagement, 0.6) * spared(fatigue, 0.6) * spared(sickness, 0.7);
        let known = self.traits.ability * self.coverage * attention;
        f64::from(100 / QUESTIONS * self.successes(QUESTIONS, known + (1.0 - known) * GUESS))
    }

    fn successes(&mut self, trials: u32, chance: f64) -> u32 {
        (0..trials).map(|_| u32::from(self.random.random::<f64>() < chance)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::streams::stream;

    /// The mean score of many students after `adaptation`, from a stage spent in VR in `condition`.
    fn score(condition: Condition, adaptation: Adaptation) -> f64 {
        let score = |index| {
            let mut student = Student { condition, in_vr: true, ..Student::new(stream(0, index, "student")) };
            student.attend(adaptation);
            student.quiz()
        };
        (0..500).map(score).sum::<f64>() / 500.0
    }

    #[test]
    fn each_trouble_has_its_own_remedy() {
        let well = Condition { engagement: 0.8, fatigue: 0.1, sickness: 0.0 };
        for (condition, remedy) in [
            (Condition { fatigue: 0.8, ..well }, Adaptation::Break),
            (Condition { engagement: 0.3, ..well }, Adaptation::ChangeContent),
            (Condition { sickness: 0.8, ..well }, Adaptation::DisableVr),
        ] {
            let best = Adaptation::ALL.into_iter().max_by_key(|&each| score(condition, each) as u32);
            assert_eq!(best, Some(remedy));
        }
        assert!(score(well, Adaptation::NoChange) > score(well, Adaptation::Break));
    }
}
