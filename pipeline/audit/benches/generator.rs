//! How often the audit is right about simulated devices that are drawn at random. It prints a line for each device and
//! the table of the manual, and fails if a figure misses its target.
//!
//! `cargo bench --workspace --bench generator -- [DEVICES] [tuned] [leaking|harmless]`

#[path = "../tests/audit/devices.rs"]
mod devices;
#[path = "../tests/audit/logs.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod logs;
#[path = "../tests/audit/simulated.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod simulated;

use std::process::ExitCode;

use adaparl_audit::{AuditReport, GateOutcome, GateRule, Options, UserScore, Verdict};
use devices::{DAYS, Device, LEFT_OUT, TUNED_ON};
use rayon::prelude::*;

const AWAY: Option<&str> = Some("away");
const LIMIT: f64 = 0.2;
const FLEET: u64 = 40;
/// In days.
const LONG_RUN: usize = 210;
/// How many users of each fleet are also audited alone.
const LONE: usize = 9;
/// The tests use the seeds below this, and faults were mended on some of those.
const FIRST_SEED: u64 = 200;

/// How often something held, of how many times.
#[derive(Default, Clone, Copy)]
struct Share(usize, usize);

impl Share {
    fn count(&mut self, all: impl IntoIterator<Item = bool>) -> Self {
        let own = all
            .into_iter()
            .fold(Self(0, 0), |Self(some, all), holds| Self(some + usize::from(holds), all + 1));
        *self = Self(self.0 + own.0, self.1 + own.1);
        own
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} of {}", self.0, self.1)
    }
}

fn audited(device: &Device, users: impl Iterator<Item = u64>, days: usize) -> AuditReport {
    let ((log, signals), mut options) =
        (device.log(users, days), Options { gate: GateRule::Fleet, ..logs::gate(LIMIT, AWAY) });
    options.log.columns = signals.iter().map(|&signal| ("action".into(), signal.into())).collect();
    options.log.time_zone = Some(jiff::tz::TimeZone::UTC);
    logs::audited_table(&log, &options)
}

fn alone(device: &Device, users: &[u64]) -> Vec<UserScore> {
    users[..LONE]
        .par_iter()
        .map(|&user| audited(device, user..=user, DAYS).scores().unwrap()[0].clone())
        .collect()
}

fn mean(scores: &[&UserScore]) -> f64 {
    scores.iter().filter_map(|score| score.figures.advantage_for(AWAY)).map(|it| it.value).sum::<f64>()
        / scores.len() as f64
}

/// Each figure's words, its count, and the least and the most that its target allows.
type Figures = Vec<(&'static str, Share, [f64; 2])>;

fn leaking(devices: &[Device]) -> Figures {
    let [mut fleets, mut lone_passes, mut holds_in_fleet, mut holds_alone] = [Share::default(); 4];
    for device in devices {
        let (truth, users) =
            (device.true_advantage(), Vec::from_iter((0..FLEET).filter(|&user| device.leaks_for(user))));
        let (report, lone) = (audited(device, 0..FLEET, DAYS), alone(device, &users));
        let scores = report.scores().unwrap();
        let own = Vec::from_iter(scores.iter().filter(|score| device.leaks_for(score.user.parse().unwrap())));
        // Users of one kind of life share a long-run figure.
        let of_kind = |kind| {
            audited(device, users.iter().copied().filter(|user| user / 3 % 3 == kind).take(1), LONG_RUN)
        };
        let long_runs: Vec<f64> =
            (0..3).into_par_iter().map(|kind| mean(&[&of_kind(kind).scores().unwrap()[0]])).collect();
        let holds = |score: &UserScore| {
            let long_run = long_runs[score.user.parse::<usize>().unwrap() / 3 % 3];
            score
                .figures
                .advantage_for(AWAY)
                .and_then(|it| it.interval)
                .is_none_or(|[_, high]| high + 0.005 >= long_run)
        };
        let held =
            [holds_in_fleet.count(own.iter().copied().map(holds)), holds_alone.count(lone.iter().map(holds))];
        let (outcome, passes) = (
            report.gate().unwrap().outcome,
            lone.iter().map(|score| score.gate(LIMIT, AWAY) == GateOutcome::Passed),
        );
        let passed = if truth >= 0.6 { lone_passes.count(passes) } else { Share::default().count(passes) };
        fleets.count((truth >= 0.6).then_some(outcome == GateOutcome::Failed));
        println!(
            "{:?} {:.1} {:?}, users {} and days {}: true {truth:.2}, long run {long_runs:.2?}; fleet {:.2}, {}, holds {}; alone {:.2}, passes {passed}, holds {}",
            device.property,
            device.strength,
            device.chain,
            device.users,
            device.days,
            mean(&own),
            outcome.name(),
            held[0],
            mean(&Vec::from_iter(&lone)),
            held[1]
        );
    }
    vec![
        ("Fleets that fail, where the true advantage is 0.6 or more", fleets, [1.0, 1.0]),
        ("Lone users who pass there", lone_passes, [0.0, 0.02]),
        ("High ends at or above the long-run figure, in a fleet", holds_in_fleet, [0.92, 1.0]),
        ("The same, alone", holds_alone, [0.92, 1.0]),
    ]
}

fn harmless(devices: &[Device]) -> Figures {
    let [mut called, mut called_alone, mut passes, mut passes_alone, mut fleets, mut passing_fleets] =
        [Share::default(); 6];
    for device in devices.iter().cloned().map(Device::harmless) {
        let (report, lone) = (audited(&device, 0..FLEET, DAYS), alone(&device, &Vec::from_iter(0..FLEET)));
        let is_called = |score: &UserScore| score.figures.verdict == Verdict::Leaks;
        let has_passed = |score: &UserScore| score.gate(LIMIT, AWAY) == GateOutcome::Passed;
        let outcome = report.gate().unwrap().outcome;
        fleets.count([outcome == GateOutcome::Failed]);
        passing_fleets.count([outcome == GateOutcome::Passed]);
        println!(
            "Harmless {:?} {:?}: {}, called {}, pass {}; alone called {}, pass {}",
            device.property,
            device.chain,
            outcome.name(),
            called.count(report.scores().unwrap().iter().map(is_called)),
            passes.count(report.scores().unwrap().iter().map(has_passed)),
            called_alone.count(lone.iter().map(is_called)),
            passes_alone.count(lone.iter().map(has_passed)),
        );
    }
    vec![
        ("Harmless users who are called `leaks`, in a fleet", called, [0.0, 0.06]),
        ("The same, alone", called_alone, [0.0, 0.06]),
        ("Harmless users who pass, in a fleet", passes, [0.8, 1.0]),
        ("The same, alone", passes_alone, [0.0, 1.0]),
        ("Harmless fleets that fail", fleets, [0.0, 0.0]),
        ("Harmless fleets that pass", passing_fleets, [0.0, 1.0]),
    ]
}

fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args().skip(1));
    let has = |word: &str| words.iter().any(|own| own == word);
    let (count, links) = (
        words.iter().find_map(|word| word.parse().ok()).unwrap_or(30),
        if has("tuned") { &TUNED_ON[..] } else { &LEFT_OUT },
    );
    let devices = Vec::from_iter((FIRST_SEED..FIRST_SEED + count).map(|seed| Device::draw(seed, links)));
    let parts = [(leaking as fn(&[Device]) -> Figures, "harmless"), (harmless, "leaking")];
    let figures =
        Vec::from_iter(parts.into_iter().filter(|(_, other)| !has(other)).flat_map(|(run, _)| run(&devices)));
    let mut is_met = true;
    for (words, share, [least, most]) in figures {
        let value = share.0 as f64 / share.1 as f64;
        let is_missed = value < least || value > most;
        println!(
            "| {words} | {share}, {:.1}%{} |",
            100.0 * value,
            if is_missed { ", which misses the target" } else { "" }
        );
        is_met &= !is_missed;
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
