//! How often the audit is right about simulated channels. It prints the tables of the manual, and fails
//! if a figure misses its target.
//!
//! `cargo bench --workspace --bench calibration -- [USERS] [leaking|harmless|drift|coverage]`

#[path = "../tests/audit/simulated.rs"]
mod simulated;

use std::process::ExitCode;

use adaparl_audit::{Account, Gate, GateOutcome, GateRule, Options, UserScore, Verdict};
use rayon::prelude::*;
use simulated::{HARMLESS, LEAKING, Life, STEADY, cold_holiday, revised_programme, shows_state};

const AWAY: Option<&str> = Some("away");

/// The tests use the users below this.
const FIRST_USER: u64 = 1000;

fn scores(users: u64, days: usize, channel: impl Fn(&mut Life) -> Vec<f64> + Sync) -> Vec<UserScore> {
    (FIRST_USER..FIRST_USER + users)
        .into_par_iter()
        .map(|user| Life::new(user, days).score(&channel))
        .collect()
}

fn mean(scores: &[UserScore], figure: impl Fn(&UserScore) -> f64) -> f64 {
    scores.iter().map(figure).sum::<f64>() / scores.len() as f64
}

/// Prints a row, and gives the shares called `leaks` and passed at 0.2, and the mean advantage.
fn row(name: &str, scores: &[UserScore]) -> [f64; 3] {
    let with = |outcome| mean(scores, |score| f64::from(score.gate(0.2, AWAY) == outcome));
    let leaks = mean(scores, |score| f64::from(score.figures.verdict == Verdict::Leaks));
    let advantage = mean(scores, |score| score.figures.advantage_for(AWAY).map_or(0.0, |it| it.value));
    let [called, failed, passed] =
        [leaks, with(GateOutcome::Failed), with(GateOutcome::Passed)].map(|share| 100.0 * share);
    println!("| {name} | {called:.0}% | {failed:.0}% | {passed:.0}% | {advantage:.3} |");
    [leaks, passed / 100.0, advantage]
}

fn leaking(users: u64) -> bool {
    let mut is_met = true;
    for (name, days, channel) in LEAKING {
        let [leaks, passed, _] = row(name, &scores(users.min(users * 60 / days as u64 + 1), days, channel));
        is_met &= leaks >= 0.8 && passed <= 0.1;
    }
    let [_, passed, _] =
        row("is a programme, with 12 °C on one day away", &scores(users, 30, |life| cold_holiday(life, 1)));
    is_met && passed <= 0.1
}

fn harmless(users: u64) -> bool {
    let options = Options {
        max_advantage: Some(0.1),
        gate: GateRule::Fleet,
        secret: AWAY.map(Into::into),
        ..Options::default()
    };
    let (mut is_met, mut fleet) = (true, Vec::new());
    for (name, channel) in HARMLESS {
        let scores = scores(users, 35, channel);
        let [leaks, passed, _] = row(name, &scores);
        let without_secret = mean(&scores, |score| f64::from(score.gate(0.2, None) == GateOutcome::Passed));
        println!("| (with no secret) | | | {:.0}% | |", 100.0 * without_secret);
        is_met &= leaks <= 0.07 && passed >= 0.7;
        fleet.extend(scores.into_iter().take(24));
    }
    for expected in [GateOutcome::Passed, GateOutcome::Failed] {
        let gate = Gate::new(&fleet, &options, &Account::default()).expect("there is a limit");
        println!("{}", gate.message);
        is_met &= gate.outcome == expected;
        fleet.extend(scores(2, 35, shows_state));
    }
    is_met
}

fn drift(users: u64) -> bool {
    row(
        "is a programme that is revised every few days, beside a holiday",
        &scores(users, 35, revised_programme),
    )[2] <= 0.03
}

fn coverage(users: u64) -> bool {
    let mut is_met = true;
    for (name, channel) in STEADY {
        // Users of one kind share a long-run figure. Every third has other office days.
        let long_run = |kind: u64| {
            let lives = [kind, kind + 3].map(|user| Life::new(user, 700).score(channel));
            mean(&lives, |score| score.figures.advantage_for(AWAY).map_or(0.0, |it| it.value))
        };
        let (long_runs, scores) = (rayon::join(|| long_run(0), || long_run(2)), scores(users, 30, channel));
        let (mut below, mut above) = (0.0, 0.0);
        for (user, score) in (FIRST_USER..).zip(&scores) {
            let long_run = if user % 3 == 2 { long_runs.1 } else { long_runs.0 };
            let [low, high] =
                score.figures.advantage_for(AWAY).and_then(|it| it.interval).unwrap_or([0.0, 1.0]);
            (below, above) = (
                below + f64::from(high < long_run) / users as f64,
                above + f64::from(low > long_run) / users as f64,
            );
        }
        row(name, &scores);
        println!(
            "  long run {long_runs:.2?}; interval too low {:.1}%, too high {:.1}%",
            100.0 * below,
            100.0 * above
        );
        is_met &= below + above <= 0.08;
    }
    is_met
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let users = words.iter().find_map(|word| word.parse().ok()).unwrap_or(100);
    let parts = [
        ("leaking", leaking as fn(u64) -> bool),
        ("harmless", harmless),
        ("drift", drift),
        ("coverage", coverage),
    ];
    let is_named = |name: &str| words.iter().any(|word| word == name);
    let all = !parts.iter().any(|(name, _)| is_named(name));
    println!(
        "| The action | Called `leaks` | Fails at 0.2 | Passes | Mean advantage |\n|---|---|---|---|---|"
    );
    let missed: Vec<&str> = parts
        .iter()
        .filter(|(name, run)| (all || is_named(name)) && !run(users))
        .map(|part| part.0)
        .collect();
    if missed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("Targets missed: {}.", missed.join(", "));
    ExitCode::FAILURE
}
