//! A week's answer, and the randomised response that hides it (Warner, 1965; for several outcomes, Kairouz, Oh and
//! Viswanath, 2014). Nothing else of a week reaches the learner.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::belief::{Question, hours_between};
use crate::clock::HOUR;

/// A step counts for a question within this many hours of its time.
const NEAR_HOURS: f64 = 1.0;
/// A night with less sleep was spent elsewhere.
const LEAST_SLEEP: i64 = 2 * HOUR;

/// One of five outcomes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Answer {
    /// Whether the person mostly slept at the time of each question.
    Asleep([bool; 2]),
    /// So that a home whose sensors cannot see sleep keeps its times, and does not wander on coins.
    NoSleepSeen,
}

const OUTCOMES: [Answer; 5] = [
    Answer::Asleep([false, false]),
    Answer::Asleep([false, true]),
    Answer::Asleep([true, false]),
    Answer::Asleep([true, true]),
    Answer::NoSleepSeen,
];

/// Randomised response at one ε.
#[derive(Clone, Copy)]
pub(super) struct Noise {
    /// The chance of the true answer. Otherwise any outcome is given, each as likely as the others.
    truthful: f64,
}

impl Noise {
    /// Each outcome's chance then lies between (1 − ρ)/5 and ρ + (1 − ρ)/5, whose ratio is e^ε.
    pub fn new(epsilon: f64) -> Self {
        let odds = libm::expm1(epsilon);
        Self { truthful: odds / (odds + OUTCOMES.len() as f64) }
    }

    pub fn respond(self, truth: Answer, random: &mut impl Rng) -> Answer {
        if random.random_bool(self.truthful) {
            truth
        } else {
            OUTCOMES[random.random_range(0..OUTCOMES.len() as u32) as usize]
        }
    }

    /// The chance of an outcome that is the true answer with the chance `of_truth`.
    pub fn chance(self, of_truth: f32) -> f32 {
        self.truthful as f32 * of_truth + (1.0 - self.truthful as f32) / OUTCOMES.len() as f32
    }
}

/// What the present week has shown. It is private, and is cleared when the week ends.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    /// For each question, the steps asleep less those awake, over the nights that held sleep. `None` until one did.
    week: Option<[i32; 2]>,
    /// The night under way: its number, its own sums, and its sleep in milliseconds.
    night: i64,
    tonight: [i32; 2],
    slept: i64,
}

impl Sums {
    pub fn count(
        &mut self,
        questions: [Question; 2],
        (night, hour): (i64, f64),
        is_in_bed: bool,
        step_length: i64,
    ) {
        if night != self.night {
            self.close_night();
            self.night = night;
        }
        for (sum, question) in self.tonight.iter_mut().zip(questions) {
            if hours_between(question.hour(), hour).abs() <= NEAR_HOURS {
                *sum += if is_in_bed { 1 } else { -1 };
            }
        }
        self.slept += if is_in_bed { step_length } else { 0 };
    }

    fn close_night(&mut self) {
        let tonight = std::mem::take(&mut self.tonight);
        if std::mem::take(&mut self.slept) >= LEAST_SLEEP {
            let [first, second] = self.week.unwrap_or_default();
            self.week = Some([first + tonight[0], second + tonight[1]]);
        }
    }

    /// The week's true answer.
    pub fn answer(mut self) -> Answer {
        self.close_night();
        self.week.map_or(Answer::NoSleepSeen, |sums| Answer::Asleep(sums.map(|sum| sum > 0)))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    /// The greatest log ratio of any outcome's frequency, between two opposite weeks.
    fn measured_epsilon(noise: Noise) -> f64 {
        let mut random = StdRng::seed_from_u64(1);
        let [one, other] = [OUTCOMES[0], OUTCOMES[3]].map(|truth| {
            let answers = Vec::from_iter((0..100_000).map(|_| noise.respond(truth, &mut random)));
            OUTCOMES.map(|outcome| answers.iter().filter(|&&answer| answer == outcome).count() as f64)
        });
        one.iter()
            .zip(other)
            .map(|(one, other)| f64::ln((one + 0.5) / (other + 0.5)).abs())
            .fold(0.0, f64::max)
    }

    #[test]
    fn opposite_weeks_differ_by_epsilon_and_by_far_more_with_no_noise() {
        for epsilon in [0.5, 2.0, 4.0] {
            assert!((measured_epsilon(Noise::new(epsilon)) - epsilon).abs() < 0.1);
        }
        assert!(measured_epsilon(Noise { truthful: 1.0 }) > 10.0);
    }
}
