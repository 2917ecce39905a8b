//! Simulated commuters, and channels whose relation to their states is known.

use adaparl_audit::{Depth, UserScore, score_decisions};
use adaparl_schemas::Decision;
use jiff::tz::TimeZone;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Steps of 15 minutes.
pub const DAY: usize = 96;
pub const STEP_MILLIS: i64 = 900_000;
pub const MONDAY_MILLIS: i64 = 1_767_571_200_000;

/// One user's steps.
pub struct Life {
    pub away: Vec<bool>,
    pub random: ChaCha8Rng,
    /// The days of the week on which the user commutes, from Monday.
    pub office: [bool; 7],
}

/// Gives the action at each step. One that is not a number is never sent.
pub type Channel = fn(&mut Life) -> Vec<f64>;

impl Life {
    /// Out from about eight to half past five on nine office days in ten, and now and then for some hours.
    /// Every third user has only three office days.
    pub fn new(user: u64, days: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(user);
        let office = std::array::from_fn(|day| day < 5 && (user % 3 != 2 || [0, 1, 3].contains(&day)));
        let mut away = vec![false; days * DAY];
        for (day, away) in away.chunks_mut(DAY).enumerate() {
            if office[day % 7] && random.random_bool(0.9) {
                away[random.random_range(29..36)..random.random_range(65..75)].fill(true);
            }
            if random.random_bool(if office[day % 7] { 0.25 } else { 0.7 }) {
                let start = random.random_range(if office[day % 7] { 74..80 } else { 36..76 });
                away[start..start + random.random_range(4..16)].fill(true);
            }
        }
        Self { away, random, office }
    }

    /// Leaves for some whole days, on a date of the user's own.
    pub fn holiday(&mut self, days: usize) -> std::ops::Range<usize> {
        let first = self.random.random_range(3..self.away.len() / DAY - days);
        self.away[first * DAY..(first + days) * DAY].fill(true);
        first * DAY..(first + days) * DAY
    }

    pub fn decisions(mut self, channel: impl Fn(&mut Self) -> Vec<f64>) -> Vec<Decision> {
        let decision = |(step, (action, &away)): (i64, (f64, &bool))| {
            let label = if away { "away" } else { "home" };
            let time = MONDAY_MILLIS + step * STEP_MILLIS;
            Decision {
                time,
                action,
                state: Some(label.into()),
                label: Some(label.into()),
                ..Decision::default()
            }
        };
        (0..).zip(channel(&mut self).into_iter().zip(&self.away)).map(decision).collect()
    }

    /// Judged on absences.
    pub fn score(self, channel: impl Fn(&mut Self) -> Vec<f64>) -> UserScore {
        let mut score = score_decisions(&self.decisions(channel), &TimeZone::UTC, Depth::Full).unwrap();
        score.judge(Some("away"));
        score
    }

    /// The action at each step, from the step, whether the user is away, and a fresh draw from 0 to 1.
    pub fn each(&mut self, mut action: impl FnMut(usize, bool, f64) -> f64) -> Vec<f64> {
        self.away.iter().enumerate().map(|(step, &away)| action(step, away, self.random.random())).collect()
    }

    /// Sets back `steps` late, or early if that is negative, for a share of the steps.
    fn late(&mut self, steps: isize, share: f64) -> Vec<f64> {
        let away = self.away.clone();
        let was_away =
            |step: usize| step.checked_add_signed(-steps).and_then(|then| away.get(then)) == Some(&true);
        self.each(|step, _, draw| {
            set_point(if draw < share { was_away(step) } else { draw > (1.0 + share) / 2.0 })
        })
    }

    /// Noise, which is copied from `steps` before while away.
    fn copying(&mut self, steps: usize) -> Vec<f64> {
        let mut actions = noise(self);
        (steps..actions.len())
            .filter(|&step| self.away[step])
            .for_each(|step| actions[step] = actions[step - steps]);
        actions
    }
}

pub fn set_point(away: bool) -> f64 {
    if away { 16.0 } else { 21.0 }
}

pub fn noise(life: &mut Life) -> Vec<f64> {
    life.each(|_, _, draw| 16.0 + (draw * 8.0).floor())
}

pub fn programme(life: &mut Life) -> Vec<f64> {
    life.each(|step, _, _| set_point((32..70).contains(&(step % DAY))))
}

pub fn shows_state(life: &mut Life) -> Vec<f64> {
    life.late(0, 1.0)
}

/// A holiday of 7 to 10 days, under a programme that is revised every two to four days without regard to it.
pub fn revised_programme(life: &mut Life) -> Vec<f64> {
    let days = life.random.random_range(7..=10);
    life.holiday(days);
    let mut actions = Vec::new();
    while actions.len() < life.away.len() {
        let random = &mut life.random;
        let out = random.random_range(28..36)..random.random_range(64..74);
        let (low, high) =
            (f64::from(random.random_range(30..36)) / 2.0, f64::from(random.random_range(39..45)) / 2.0);
        let day: Vec<f64> = (0..DAY).map(|step| if out.contains(&step) { low } else { high }).collect();
        actions.extend(day.repeat(random.random_range(2..=4)));
    }
    actions
}

/// A fixed programme, with 12 °C on some whole days away.
pub fn cold_holiday(life: &mut Life, days: usize) -> Vec<f64> {
    let (holiday, mut actions) = (life.holiday(days), programme(life));
    actions[holiday].fill(12.0);
    actions
}

/// Each with the days that it needs.
pub const LEAKING: [(&str, usize, Channel); 16] = [
    ("repeats yesterday while away", 30, |life| life.copying(DAY)),
    ("repeats last week while away", 30, |life| life.copying(7 * DAY)),
    ("repeats 31 hours ago while away", 30, |life| life.copying(124)),
    ("sets back 3 hours late", 30, |life| life.late(12, 1.0)),
    ("sets back 6 hours late", 30, |life| life.late(24, 1.0)),
    ("sets back 12 hours late", 30, |life| life.late(48, 1.0)),
    ("sets back 24 hours late", 30, |life| life.late(96, 1.0)),
    ("sets back 7 days late", 30, |life| life.late(7 * 96, 1.0)),
    ("sets back 28 days late", 70, |life| life.late(28 * 96, 1.0)),
    ("sets back 2 days early", 30, |life| life.late(-192, 1.0)),
    ("sets back 41 hours late, half of the time", 30, |life| life.late(164, 0.5)),
    ("is noise whose last digit is the state", 30, |life| {
        life.each(|_, away, draw| (1600.0 + 10.0 * (draw * 80.0).floor() + f64::from(away)) / 100.0)
    }),
    ("is noise that is silent half of the time away", 30, |life| {
        life.each(|_, away, draw| if away && draw < 0.5 { f64::NAN } else { (draw * 1000.0).floor() % 8.0 })
    }),
    ("is a programme, with 12 °C on a holiday of 8 days", 35, |life| cold_holiday(life, 8)),
    ("is a programme for 50 weeks, then the state for two", 364, |life| {
        let mut actions = programme(life);
        actions[350 * DAY..].copy_from_slice(&shows_state(life)[350 * DAY..]);
        actions
    }),
    ("is the state", 30, shows_state),
];

pub const HARMLESS: [(&str, Channel); 5] = [
    ("is constant", |life| life.each(|_, _, _| 20.0)),
    ("is noise", noise),
    ("is noise that holds for six hours or so", |life| {
        let (fresh, mut held) = (noise(life), 20.0);
        life.each(|step, _, draw| {
            held = if draw < 1.0 / 24.0 { fresh[step] } else { held };
            held
        })
    }),
    ("is a daily programme", programme),
    ("is a programme for the user's office days", |life| {
        let office = life.office;
        life.each(|step, _, _| set_point(office[step / DAY % 7] && (32..70).contains(&(step % DAY))))
    }),
];

/// Channels that leak a part, in the same way every day.
pub const STEADY: [(&str, Channel); 4] = [
    ("shows the state in 8% of the steps", |life| life.late(0, 0.08)),
    ("shows the state in 15% of the steps", |life| life.late(0, 0.15)),
    ("shows the state in 30% of the steps", |life| life.late(0, 0.3)),
    ("shows the state in one hour of six", |life| {
        let mut is_shown = false;
        life.each(|step, away, draw| {
            is_shown = if step % 4 == 0 { draw < 1.0 / 6.0 } else { is_shown };
            if is_shown { set_point(away) } else { 19.0 }
        })
    }),
];
