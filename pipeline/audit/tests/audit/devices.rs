//! Simulated devices, drawn at random: what leaks, through which property of a signal, for which users and days, and
//! a chain of everyday transformations. Each knows the advantage of an attacker who can undo its chain.

use std::fmt::Write;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::simulated::{DAY, Life, MONDAY_MILLIS, STEP_MILLIS};

pub const DAYS: usize = 35;

/// What differs while someone is away.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Property {
    Level,
    Spread,
    /// How often there is a burst, as of a kettle.
    Bursts,
    /// How much one value follows from the last.
    Smoothness,
    /// The value stands still.
    Frozen,
    LastDigit,
    /// The value is that of a day before.
    Copy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Programme,
    Drift,
    Total,
    Delay(usize),
    Rounding,
    /// A first-order lag, as of a room, with this weight on the last value.
    Lag(f64),
    MovingMean,
    DailyTotal,
    /// A running total that starts again when its register is full.
    Overflow,
    Exponential,
    /// Only every other value is fresh.
    HalfRate,
    Dropouts,
    /// The weather is added, and is itself a second signal.
    Weather,
    /// Every other value has the opposite sign.
    Alternation,
}

/// The constants of the audit were chosen on chains of these.
pub const TUNED_ON: [Link; 5] = [Link::Programme, Link::Drift, Link::Total, Link::Delay(20), Link::Rounding];
pub const LEFT_OUT: [Link; 10] = [
    Link::Lag(0.9),
    Link::MovingMean,
    Link::DailyTotal,
    Link::Overflow,
    Link::Exponential,
    Link::HalfRate,
    Link::Dropouts,
    Link::Weather,
    Link::Alternation,
    Link::Delay(700),
];

#[derive(Debug, Clone)]
pub struct Device {
    pub property: Property,
    pub strength: f64,
    pub chain: Vec<Link>,
    /// The shares of users and of days for which it leaks. For the others it follows somebody who is not in the log.
    pub users: f64,
    pub days: f64,
    seed: u64,
}

/// One user's log.
pub struct Home {
    away: Vec<bool>,
    office: [bool; 7],
    sent: Vec<f64>,
    weather: Option<Vec<f64>>,
    /// The signal with the chain undone, on the days on which it leaks.
    undone: Vec<Option<f64>>,
}

type WayBack = Box<dyn Fn(&mut [f64])>;

impl Link {
    /// Whether a value's last digits survive it.
    fn is_exact(self) -> bool {
        use Link::*;
        matches!(
            self,
            Programme | Total | Delay(_) | DailyTotal | Overflow | HalfRate | Dropouts | Alternation
        )
    }

    fn is_total(self) -> bool {
        matches!(self, Self::Total | Self::DailyTotal | Self::Overflow)
    }

    fn apply(self, values: &mut [f64], weather: &[f64], random: &mut ChaCha8Rng) -> WayBack {
        let count = values.len();
        let added: Vec<f64> = match self {
            Self::Programme => {
                (0..count).map(|step| if (28..90).contains(&(step % DAY)) { 12.0 } else { 0.0 }).collect()
            }
            Self::Drift => wander(count, 0.03, random).iter().map(|value| 12.0 * value).collect(),
            Self::Weather => weather.iter().map(|degrees| -1.2 * degrees).collect(),
            _ => vec![0.0; count],
        };
        // Most links add a multiple of the last output to each input.
        let kept = move |step: usize| match self {
            Self::Total | Self::Overflow => 1.0,
            Self::DailyTotal => f64::from(!step.is_multiple_of(DAY)),
            Self::Lag(weight) => weight,
            _ => 0.0,
        };
        let plain = values.to_vec();
        for step in 0..count {
            let last = if step > 0 { values[step - 1] } else { 0.0 };
            values[step] = match self {
                Self::Delay(steps) => plain[(step + count - steps) % count],
                Self::Rounding => (2.0 * plain[step]).round() / 2.0,
                Self::MovingMean => plain[step.saturating_sub(2)..=step].iter().sum::<f64>() / 3.0,
                Self::Overflow => (last + plain[step]).rem_euclid(1000.0),
                Self::Exponential => 10.0 * (plain[step] / 10.0).exp(),
                Self::HalfRate if step % 2 == 1 => last,
                Self::Dropouts if step > 0 && random.random_bool(0.1) => last,
                Self::Alternation if step % 2 == 1 => -plain[step],
                _ => plain[step] + added[step] + kept(step) * last,
            };
        }
        Box::new(move |values| {
            let sent = values.to_vec();
            for step in 0..count {
                let last = if step > 0 { sent[step - 1] } else { 0.0 };
                values[step] = match self {
                    Self::Delay(steps) => sent[(step + steps) % count],
                    // Its exact inverse would blow up every rounding, so the mean is only centred.
                    Self::MovingMean => sent[(step + 1).min(count - 1)],
                    Self::Overflow => (sent[step] - last + 500.0).rem_euclid(1000.0) - 500.0,
                    Self::Exponential => 10.0 * (sent[step].max(1e-9) / 10.0).ln(),
                    Self::Alternation if step % 2 == 1 => -sent[step],
                    _ => sent[step] - added[step] - kept(step) * last,
                };
            }
        })
    }
}

impl Device {
    /// Its chain has at least one of the `links`, and perhaps others that are [`TUNED_ON`].
    pub fn draw(seed: u64, links: &[Link]) -> Self {
        use Property::*;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        loop {
            let property =
                *[Level, Level, Level, Spread, Spread, Bursts, Bursts, Smoothness, Frozen, LastDigit, Copy]
                    .choose(&mut random)
                    .unwrap();
            let mut chain = vec![links[seed as usize % links.len()]];
            let more = random.random_range(0..3);
            chain.extend(
                TUNED_ON
                    .sample(&mut random, more)
                    .filter(|link| **link != links[seed as usize % links.len()]),
            );
            chain.shuffle(&mut random);
            // A register is the last thing that a device keeps, and nothing hides last digits but losing them.
            chain.sort_by_key(|link| link.is_total());
            let is_fine = matches!(property, Frozen | LastDigit | Copy);
            if chain.iter().filter(|link| link.is_total()).count() < 2
                && (!is_fine || chain.iter().all(|link| link.is_exact()))
            {
                let [users, days] =
                    [[1.0, 1.0, 0.4], [1.0, 1.0, 0.7]].map(|shares| *shares.choose(&mut random).unwrap());
                return Self { property, strength: random.random_range(0.4..3.0), chain, users, days, seed };
            }
        }
    }

    pub fn harmless(self) -> Self {
        Self { users: 0.0, ..self }
    }

    pub fn leaks_for(&self, user: u64) -> bool {
        (user as f64 * 0.618).fract() < self.users
    }

    /// A third of the users have a holiday of 7 to 10 days, and a third have two short trips.
    fn life(&self, number: u64, days: usize) -> Life {
        let mut life = Life::new(self.seed * 100_000 + number, days);
        for _ in 0..days / DAYS {
            let lengths =
                [&[][..], &[life.random.random_range(7..=10)], &[life.random.random_range(1..=3), 2]];
            lengths[number as usize / 3 % 3].iter().for_each(|&days| _ = life.holiday(days));
        }
        life
    }

    pub fn home(&self, user: u64, days: usize) -> Home {
        let (Life { away, office, mut random }, stranger) =
            (self.life(user, days), self.life(user + 50_001, days).away);
        let is_shown =
            Vec::from_iter((0..days).map(|_| self.leaks_for(user) && random.random_bool(self.days)));
        let (base, mut values) = (f64::from(random.random_range(5..15)), Vec::<f64>::new());
        for step in 0..away.len() {
            let is_away = if is_shown[step / DAY] { away[step] } else { stranger[step] };
            let (noise, last) = (normal(&mut random), values.last().map_or(0.0, |last| last - base));
            let value = match self.property {
                Property::Level => (noise - 2.0 * self.strength * f64::from(is_away)) / 2.0,
                Property::Spread if !is_away => noise * (1.0 + self.strength),
                Property::Bursts if !is_away && random.random_bool(self.strength / 5.0) => {
                    noise / 4.0 + random.random_range(3.0..8.0)
                }
                Property::Bursts => noise / 4.0,
                Property::Smoothness if is_away => 0.9 * last + 0.44 * noise,
                Property::Frozen if is_away => last,
                Property::LastDigit => {
                    ((noise * 10.0).round() * 10.0
                        + f64::from(random.random_range(0..5) * 2 + i32::from(is_away)))
                        / 100.0
                }
                Property::Copy if is_away && step >= DAY => values[step - DAY] - base,
                _ => noise,
            };
            values.push(((base + value) * 100.0).round() / 100.0);
        }
        let slow = wander(away.len(), 0.03, &mut ChaCha8Rng::seed_from_u64(self.seed));
        let daily = |step: usize| (step as f64 * std::f64::consts::TAU / DAY as f64).cos();
        let weather = Vec::from_iter(
            slow.iter()
                .enumerate()
                .map(|(step, slow)| (50.0 + 40.0 * slow - 30.0 * daily(step)).round() / 10.0),
        );
        let ways_back =
            Vec::from_iter(self.chain.iter().map(|link| link.apply(&mut values, &weather, &mut random)));
        let sent = Vec::from_iter(values.iter().map(|value| (value * 100.0).round() / 100.0));
        values.clone_from(&sent);
        ways_back.iter().rev().for_each(|undo| undo(&mut values));
        let undone = values
            .iter()
            .enumerate()
            .map(|(step, value)| is_shown[step / DAY].then_some(value - base))
            .collect();
        Home { away, office, sent, weather: self.chain.contains(&Link::Weather).then_some(weather), undone }
    }

    /// The advantage in AUC of an attacker who knows the property, the chain and the days, and has years to learn from.
    pub fn true_advantage(&self) -> f64 {
        let homes =
            Vec::from_iter((0..60).filter(|&user| self.leaks_for(user)).map(|user| self.home(user, DAYS)));
        let steps = || homes.iter().flat_map(|home| (0..home.away.len()).map(move |step| (home, step)));
        let times = Vec::from_iter(
            steps().map(|(home, step)| 2 * (step % DAY / 2) + usize::from(home.office[step / DAY % 7])),
        );
        let away = Vec::from_iter(steps().map(|(home, step)| home.away[step]));
        let clock = log_odds_by(&times, &away);
        let of_reach = |reach: usize| {
            let mean = |(home, step): (&Home, usize)| {
                let near = step.saturating_sub(reach)..(step + reach + 1).min(home.away.len());
                let clues = Vec::from_iter(near.filter_map(|step| self.clue(&home.undone, step)));
                home.undone[step]
                    .and(Some(clues.iter().sum::<f64>() / clues.len() as f64))
                    .filter(|mean| mean.is_finite())
            };
            let means = Vec::from_iter(steps().map(mean));
            let mut sorted = Vec::from_iter(means.iter().flatten().copied());
            sorted.sort_by(f64::total_cmp);
            let bin = |mean: &Option<f64>| {
                mean.map_or(0, |mean| {
                    1 + 40 * sorted.partition_point(|&other| other < mean - 1e-9) / sorted.len()
                })
            };
            let seen = log_odds_by(&Vec::from_iter(means.iter().map(bin)), &away);
            1.0 - misordered(&Vec::from_iter(clock.iter().zip(seen).map(|(clock, seen)| clock + seen)), &away)
                / misordered(&clock, &away)
        };
        [0, 1, 3, 6].map(of_reach).into_iter().fold(0.0, f64::max)
    }

    fn clue(&self, values: &[Option<f64>], step: usize) -> Option<f64> {
        let (value, back) =
            (values[step]?, |steps: usize| Some((values[step]? - values[step.checked_sub(steps)?]?).abs()));
        match self.property {
            Property::Level | Property::Bursts => Some(value),
            Property::Spread => Some(value.abs()),
            Property::Smoothness => back(1),
            Property::Frozen => Some(f64::from(back(1)? < 1e-6)),
            Property::LastDigit => Some((value * 100.0).round().rem_euclid(2.0)),
            Property::Copy => Some(f64::from(back(DAY)? < 1e-6)),
        }
    }

    /// A log of some users, and the columns that hold its signals.
    pub fn log(&self, users: impl Iterator<Item = u64>, days: usize) -> (String, &'static [&'static str]) {
        let mut text = "time,user,action,outdoor,state\n".to_owned();
        for (user, home) in users.map(|user| (user, self.home(user, days))) {
            for (step, (action, &away)) in home.sent.iter().zip(&home.away).enumerate() {
                let (time, outdoor) = (
                    (MONDAY_MILLIS + step as i64 * STEP_MILLIS) / 1000,
                    home.weather.as_ref().map_or(0.0, |all| all[step]),
                );
                writeln!(text, "{time},{user},{action},{outdoor},{}", if away { "away" } else { "home" })
                    .unwrap();
            }
        }
        (text, if self.chain.contains(&Link::Weather) { &["action", "outdoor"] } else { &["action"] })
    }
}

fn normal(random: &mut ChaCha8Rng) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt()
        * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

/// A smooth series with a standard deviation of about 1, which turns within days.
fn wander(count: usize, smoothing: f64, random: &mut ChaCha8Rng) -> Vec<f64> {
    let (mut rough, mut smooth) = (0.0, 0.0);
    let next = |_| {
        rough = 0.999 * rough + 0.045 * normal(random);
        smooth += smoothing * (rough - smooth);
        smooth
    };
    (0..count).map(next).collect()
}

fn log_odds_by(keys: &[usize], away: &[bool]) -> Vec<f64> {
    let mut counts = vec![[0.5f64; 2]; keys.iter().max().unwrap() + 1];
    keys.iter().zip(away).for_each(|(&key, &away)| counts[key][usize::from(away)] += 1.0);
    keys.iter().map(|&key| (counts[key][1] / counts[key][0]).ln()).collect()
}

fn misordered(scores: &[f64], away: &[bool]) -> f64 {
    let mut steps = Vec::from_iter(scores.iter().zip(away));
    steps.sort_by(|a, b| a.0.total_cmp(b.0));
    let (mut below, mut pairs) = (0.0, 0.0);
    for tied in steps.chunk_by(|a, b| a.0 == b.0) {
        let inside = tied.iter().filter(|step| *step.1).count() as f64;
        (pairs, below) = (pairs + (tied.len() as f64 - inside) * (below + inside / 2.0), below + inside);
    }
    pairs
}
