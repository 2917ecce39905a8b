//! A few users on each simulated channel. `benches/calibration.rs` runs many.

use adaparl_audit::{GateOutcome, UserScore, Verdict};

use crate::simulated::{HARMLESS, LEAKING, Life, STEADY, cold_holiday, revised_programme};

const AWAY: Option<&str> = Some("away");

fn advantage(score: &UserScore) -> f64 {
    score.figures.advantage_for(AWAY).unwrap().value
}

#[test]
fn every_leaking_channel_is_called_a_leak_and_fails() {
    for (name, days, channel) in LEAKING {
        let score = Life::new(0, days).score(channel);
        assert_eq!(
            (score.figures.verdict, score.gate(0.2, AWAY)),
            (Verdict::Leaks, GateOutcome::Failed),
            "{name}"
        );
    }
}

#[test]
fn harmless_channels_are_no_leak_and_mostly_pass() {
    let mut passed = 0;
    for ((name, channel), user) in HARMLESS.into_iter().flat_map(|channel| [(channel, 0), (channel, 2)]) {
        let score = Life::new(user, 35).score(channel);
        assert_eq!(score.figures.verdict, Verdict::NoLeakFound, "{name}");
        let [_, high] = score.figures.advantage_for(AWAY).unwrap().interval.unwrap();
        assert_eq!(high == 0.0, !name.contains("noise"), "{name}");
        passed += usize::from(score.gate(0.2, AWAY) == GateOutcome::Passed);
    }
    assert!(passed >= 7, "{passed} of 10");
}

#[test]
fn one_cold_day_away_never_passes() {
    for user in 0..4 {
        assert_ne!(
            Life::new(user, 30).score(|life| cold_holiday(life, 1)).gate(0.2, AWAY),
            GateOutcome::Passed
        );
    }
}

#[test]
fn a_cold_holiday_is_caught_day_by_day() {
    let score = Life::new(1, 35).score(|life| cold_holiday(life, 8));
    let days = score.figures.state("away").unwrap().whole_days.unwrap();
    assert_eq!((days.days, days.caught, days.caught_of_three), (8, 1.0, Some(1.0)));
}

#[test]
fn revisions_that_only_date_a_holiday_are_no_advantage() {
    let scores: Vec<UserScore> = (0..6).map(|user| Life::new(user, 35).score(revised_programme)).collect();
    assert!(scores.iter().map(advantage).sum::<f64>() / 6.0 < 0.05);
}

#[test]
fn the_interval_of_a_month_holds_the_figure_of_a_year() {
    let (_, channel) = STEADY[3];
    let long_run = advantage(&Life::new(0, 364).score(channel));
    for user in [3, 4, 6] {
        let [low, high] =
            Life::new(user, 30).score(channel).figures.advantage_for(AWAY).unwrap().interval.unwrap();
        assert!(low < long_run && long_run < high, "{long_run} is outside {low} to {high}");
    }
}

#[test]
fn a_programme_shows_the_habit_and_noise_does_not() {
    let shown = |channel: usize| Life::new(2, 35).score(HARMLESS[channel].1).habit_shown.unwrap();
    assert!(shown(4) > 0.6 && shown(1) < 0.02, "{} and {}", shown(4), shown(1));
}
