//! A Bayesian belief about someone's two times, and the questions that teach it most.
//!
//! It is made from noisy answers alone, so it and all that follows from it is as private as they are
//! (the post-processing property of differential privacy).

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::answer::{Answer, Noise};
use crate::TimeOfDay;
use crate::learn::Times;

/// The half hours of a day. A night may start in any of them, so that night work is learnt too.
const SLOTS: usize = 48;
/// A night lasts from 4.5 to 12 hours.
const SHORTEST: usize = 9;
const LENGTHS: usize = 16;
const CELLS: usize = SLOTS * LENGTHS;

/// How far a week's usual time strays from the true one, in hours, and how often an answer is wrong all the same.
const STRAY: f64 = 0.6;
const WRONG: f32 = 0.05;
/// The chance of a week with no sleep seen, as on a holiday, in a home whose sensors can see it. And in one whose cannot.
const NO_SLEEP: [f32; 2] = [0.05, 0.9];
/// The share of homes that are taken to be of the second kind.
const BLIND: f32 = 0.1;

/// How far the true times lie from typed ones, and from the defaults, in hours.
pub(super) const NARROW: f64 = 0.5;
pub(super) const WIDE: f64 = 1.5;
/// The share of people whose night may be anywhere.
const ANYWHERE: f32 = 0.05;
/// The share of the belief that is given up each week, so that a change of habit is followed.
const FORGOTTEN: f32 = 0.01;

/// New times must be right for this many more hours of a day. Each revision can be seen, so there should be few.
const CLEAR_GAIN_HOURS: f32 = 0.15;

/// The resolution at which a probability is stored, in nats.
const NATS: f32 = 0.06;

type Cells = [f32; CELLS];

/// By the half hours from bed to a question and by the night's length, the chance of the answer "asleep".
static ASLEEP: LazyLock<[[f32; LENGTHS]; SLOTS]> = LazyLock::new(|| {
    let passed = |hours: f64| 0.5 * libm::erf(hours / STRAY / std::f64::consts::SQRT_2);
    std::array::from_fn(|since_bed| {
        std::array::from_fn(|length| {
            // A question lies in the middle of its half hour.
            let (hours, night) = (since_bed as f64 / 2.0 + 0.25, (SHORTEST + length) as f64 / 2.0);
            let asleep = [hours, hours - 24.0].map(|hours| passed(hours) - passed(hours - night));
            WRONG + (1.0 - 2.0 * WRONG) * (asleep[0] + asleep[1]) as f32
        })
    })
});

/// A time at which a week is asked whether the person slept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Question(u8);

impl Question {
    pub fn hour(self) -> f64 {
        f64::from(self.0) / 2.0 + 0.25
    }

    /// For each cell, the chance of the answer "asleep".
    fn chances(self) -> impl Iterator<Item = f32> {
        (0..SLOTS).flat_map(move |bed| ASLEEP[(usize::from(self.0) + SLOTS - bed) % SLOTS])
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Belief {
    /// By the time of bed and the night's length, how far the logarithm of its probability lies below the greatest.
    cells: Box<[u8]>,
    /// The probability that the home's sensors cannot see sleep.
    blind: f32,
}

/// From one hour to another, the short way round the clock.
pub(super) fn hours_between(from: f64, to: f64) -> f64 {
    (to - from + 12.0).rem_euclid(24.0) - 12.0
}

fn normalised(mut cells: Cells) -> Cells {
    let total: f32 = cells.iter().sum();
    cells.iter_mut().for_each(|cell| *cell /= total);
    cells
}

/// A bell around some times, in which a late bed goes with a late morning. A small share lies around the whole clock.
fn around(times: Times, width: f64) -> Cells {
    let night = times.night_hours().clamp(SHORTEST as f64 / 2.0, (SHORTEST + LENGTHS - 1) as f64 / 2.0);
    let length = |cell: usize| (SHORTEST + cell % LENGTHS) as f64 / 2.0;
    let near = normalised(std::array::from_fn(|cell| {
        let later = hours_between(times.bed.hour(), (cell / LENGTHS) as f64 / 2.0);
        let (x, y) = (later / width, (later + length(cell) - night) / width);
        libm::expf((-(x * x - x * y + y * y) / 1.5) as f32)
    }));
    let anywhere = normalised(std::array::from_fn(|cell| {
        libm::expf(-0.5 * ((length(cell) - 8.0) / WIDE).powi(2) as f32)
    }));
    let share = ANYWHERE * (width / WIDE).powi(2) as f32;
    std::array::from_fn(|cell| (1.0 - share) * near[cell] + share * anywhere[cell])
}

/// In nats, of a choice with these chances.
fn entropy(chances: &[f32]) -> f32 {
    chances.iter().map(|&chance| -chance * libm::logf(chance.max(1e-9))).sum()
}

impl Belief {
    pub fn new(start: Times, width: f64) -> Self {
        Self::of(&around(start, width), BLIND)
    }

    fn of(cells: &Cells, blind: f32) -> Self {
        let most = cells.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        Self {
            cells: cells.iter().map(|cell| (libm::logf(most / cell) / NATS).round() as u8).collect(),
            blind,
        }
    }

    pub fn is_whole(&self, questions: [Question; 2]) -> bool {
        self.cells.len() == CELLS
            && (0.0..=1.0).contains(&self.blind)
            && questions.iter().all(|it| usize::from(it.0) < SLOTS)
    }

    fn probabilities(&self) -> Cells {
        normalised(std::array::from_fn(|cell| libm::expf(-NATS * f32::from(self.cells[cell]))))
    }

    /// Whether the answers have shown that the home's sensors cannot see sleep.
    pub fn is_blind(&self) -> bool {
        self.blind > 0.5
    }

    /// Bayes' rule for one week's answer. `start` and `width` are what it began from, and `latest` the last times chosen.
    pub fn update(
        &mut self,
        questions: [Question; 2],
        answer: Answer,
        noise: Noise,
        (start, width): (Times, f64),
        latest: Times,
    ) {
        let of = |chance: f32, is_asleep: bool| if is_asleep { chance } else { 1.0 - chance };
        let likelihood = |no_sleep: f32, chances: [f32; 2]| {
            noise.chance(match answer {
                Answer::NoSleepSeen => no_sleep,
                Answer::Asleep([first, second]) => {
                    (1.0 - no_sleep) * of(chances[0], first) * of(chances[1], second)
                }
            })
        };
        let mut cells = self.probabilities();
        for (cell, chances) in cells.iter_mut().zip(questions[0].chances().zip(questions[1].chances())) {
            *cell *= (1.0 - self.blind) * likelihood(NO_SLEEP[0], chances.into());
        }
        let blind = self.blind * likelihood(NO_SLEEP[1], [0.5; 2]);
        let kept = (1.0 - FORGOTTEN) / (cells.iter().sum::<f32>() + blind);

        let (first, moved) = (around(start, width), around(latest, WIDE));
        let renewed = FORGOTTEN * (1.0 - BLIND) / 2.0;
        let cells = std::array::from_fn(|cell| kept * cells[cell] + renewed * (first[cell] + moved[cell]));
        *self = Self::of(&cells, kept * blind + FORGOTTEN * BLIND);
    }

    /// Two questions whose answers share most information with the times, chosen greedily.
    pub fn questions(&self) -> [Question; 2] {
        static DOUBT: LazyLock<[[f32; LENGTHS]; SLOTS]> =
            LazyLock::new(|| ASLEEP.map(|row| row.map(|chance| entropy(&[chance, 1.0 - chance]))));
        let cells = self.probabilities();
        let mean = |values: &mut dyn Iterator<Item = f32>| {
            cells.iter().zip(values).map(|(cell, value)| cell * value).sum::<f32>()
        };
        // For each question, the chance of "asleep", and the entropy that its answer would have even if the times were known.
        let alone: [(f32, f32); SLOTS] = std::array::from_fn(|slot| {
            let doubts = &mut (0..SLOTS).flat_map(|bed| DOUBT[(slot + SLOTS - bed) % SLOTS]);
            (mean(&mut Question(slot as u8).chances()), mean(doubts))
        });
        let best = |information: &dyn Fn(usize) -> f32| {
            let all = (0..SLOTS).map(|slot| (information(slot), Question(slot as u8)));
            all.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(Question(0), |(_, question)| question)
        };
        let first = best(&|slot| entropy(&[alone[slot].0, 1.0 - alone[slot].0]) - alone[slot].1);
        let second = best(&|slot| {
            let both = mean(
                &mut first.chances().zip(Question(slot as u8).chances()).map(|(one, other)| one * other),
            );
            let (one, other) = (alone[usize::from(first.0)].0, alone[slot].0);
            // The same question twice would get the same answer.
            let repeats = hours_between(first.hour(), Question(slot as u8).hour()).abs() < 2.0;
            if repeats {
                f32::MIN
            } else {
                entropy(&[both, one - both, other - both, 1.0 - one - other + both]) - alone[slot].1
            }
        });
        [first, second]
    }

    /// The times that are right for most of the day, if they are clearly better than `latest`.
    pub fn better_times(&self, latest: Times) -> Option<Times> {
        // For each half hour, the hours that are gained by taking it for night.
        let mut gains = [-0.5; SLOTS];
        for (cell, probability) in self.probabilities().into_iter().enumerate() {
            let bed = cell / LENGTHS;
            (bed..bed + SHORTEST + cell % LENGTHS).for_each(|slot| gains[slot % SLOTS] += probability);
        }
        let gain = |cell: usize| {
            (0..SHORTEST + cell % LENGTHS).map(|later| gains[(cell / LENGTHS + later) % SLOTS]).sum::<f32>()
        };
        let (best, cell) = (0..CELLS).map(|cell| (gain(cell), cell)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let present: f32 = (0..SLOTS)
            .filter(|&slot| latest.is_in_bed(Question(slot as u8).hour()))
            .map(|slot| gains[slot])
            .sum();
        let time = |slot: usize| TimeOfDay::at(0).after(slot as f64 / 2.0);
        let (bed, length) = (cell / LENGTHS, SHORTEST + cell % LENGTHS);
        (best - present > CLEAR_GAIN_HOURS).then(|| Times { bed: time(bed), wake: time(bed + length) })
    }
}
