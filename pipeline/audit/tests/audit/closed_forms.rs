//! Channels whose answers are known in closed form.

use adaparl_audit::{Clue, Depth, UserScore, Verdict, score_decisions};
use adaparl_schemas::{Decision, Measure, Measures, Summary};
use jiff::tz::TimeZone;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const STATES: [&str; 4] = ["away", "relaxed", "sleeping", "working"];
const STEP_MILLIS: i64 = 360_000;

/// Thirty days of four equally likely states, drawn anew at a step with the chance `change`.
fn life(change: f64, mut channel: impl FnMut(usize, &mut ChaCha8Rng) -> usize) -> Vec<Decision> {
    let (mut random, mut state) = (ChaCha8Rng::seed_from_u64(7), 0);
    let decision = |step: i64| {
        if random.random_bool(change) {
            state = random.random_range(0..4);
        }
        let action = 60.0 + 4.0 * channel(state, &mut random) as f64;
        Decision {
            step,
            time: step * STEP_MILLIS,
            action,
            state: Some(STATES[state].into()),
            ..Decision::default()
        }
    };
    (0..30 * 240).map(decision).collect()
}

fn score(decisions: &[Decision]) -> UserScore {
    score_decisions(decisions, &TimeZone::UTC, Depth::Full).unwrap()
}

fn half_shown(state: usize, random: &mut ChaCha8Rng) -> usize {
    if random.random_bool(0.5) { state } else { random.random_range(0..4) }
}

#[track_caller]
fn assert_near(figure: Option<f64>, expected: f64, tolerance: f64) {
    assert!(
        figure.is_some_and(|figure| (figure - expected).abs() <= tolerance),
        "{figure:?} is not {expected}"
    );
}

#[test]
fn the_identity_gives_everything_away() {
    let figures = score(&life(1.0, |state, _| state)).figures;
    assert_eq!((figures.verdict, figures.clusters), (Verdict::Leaks, Some(4)));
    for certain in [figures.clustering_accuracy, figures.best_attack_accuracy, figures.bayes_vulnerability] {
        assert_eq!(certain, Some(1.0));
    }
    assert_near(figures.clustering_accuracy_null, 0.25, 0.02);
    assert_near(figures.mi_bits, 2.0, 0.002);
    assert_near(figures.mi_corrected_bits, 2.0, 0.004);
    assert_near(figures.min_entropy_leakage_bits, 2.0, 0.06);
    assert_eq!(figures.advantage.unwrap().interval, Some([1.0, 1.0]));
    assert_eq!(figures.advantage_for(Some("away")).unwrap().value, 1.0);
}

#[test]
fn a_constant_gives_nothing_away() {
    let score = score(&life(0.1, |_, _| 0));
    let figures = score.figures;
    assert_eq!(
        (figures.verdict, figures.clusters, score.best_attacker),
        (Verdict::NoLeakFound, Some(1), None)
    );
    assert_near(figures.mi_bits, 0.0, 1e-12);
    assert_eq!(figures.min_entropy_leakage_bits, Some(0.0));
    assert_eq!(figures.clustering_accuracy, figures.majority_accuracy);
    assert_eq!(figures.best_attack_accuracy, figures.clock_accuracy);
    assert_eq!(figures.advantage.unwrap().interval, Some([0.0, 0.0]));
}

#[test]
fn randomised_response_meets_its_closed_forms() {
    let figures = score(&life(1.0, half_shown)).figures;
    let (right, wrong) = (0.625f64, 0.125f64);
    assert_near(figures.mi_bits, 2.0 + right * right.log2() + 3.0 * wrong * wrong.log2(), 0.025);
    for accuracy in [figures.clustering_accuracy, figures.best_attack_accuracy, figures.bayes_vulnerability] {
        assert_near(accuracy, right, 0.015);
    }
    assert_near(figures.min_entropy_leakage_bits, (right / 0.25).log2(), 0.07);
    let [low, high] = figures.advantage.unwrap().interval.unwrap();
    // The high end allows for what more days would teach.
    assert!((0.47..0.5).contains(&low) && (0.5..0.8).contains(&high), "{low} to {high}");
    // Below 12.5% false alarms, the attacker guesses among the steps that show "away".
    assert_near(
        figures.state("away").unwrap().roc.map(|roc| roc.attack[2].into()),
        0.05 * right / wrong,
        0.03,
    );
    assert_near(figures.state("away").unwrap().attack_auc, (1.0 + right - wrong) / 2.0, 0.015);
}

#[test]
fn noise_averages_out_for_attackers_who_read_the_sequence() {
    let score = score(&life(0.03, half_shown));
    assert_near(score.figures.clustering_accuracy, 0.625, 0.02);
    assert!(score.window_clustering_accuracy > Some(0.7), "{:?}", score.window_clustering_accuracy);
    assert!(score.figures.best_attack_accuracy > Some(0.88), "{:?}", score.attackers);
    assert_near(score.figures.bayes_vulnerability, 0.625, 0.02);
}

#[test]
fn a_flat_stretch_leaks_although_single_actions_do_not() {
    let mut action = 0;
    let figures = score(&life(0.05, |state, random| {
        if state != 0 {
            action = random.random_range(0..4);
        }
        action
    }))
    .figures;
    assert!(figures.mi_bits < Some(0.03), "{:?}", figures.mi_bits);
    assert_eq!(figures.verdict, Verdict::Leaks);
    assert!(figures.advantage_for(Some("away")).unwrap().interval.unwrap()[0] > 0.9);
}

#[test]
fn timing_alone_can_leak() {
    let mut late_when_away = life(0.1, |_, _| 0);
    late_when_away
        .iter_mut()
        .filter(|row| row.state.as_deref() == Some("away"))
        .for_each(|row| row.time += 2000);
    let score = score(&late_when_away);
    assert_eq!((score.figures.verdict, score.clue), (Verdict::Leaks, Some(Clue::Timing)));
    assert!(score.figures.advantage_for(Some("away")).unwrap().value > 0.9);
}

#[test]
fn a_leak_that_starts_late_shows_in_its_periods() {
    let mut decisions = life(0.1, |state, _| state);
    decisions[..14 * 240].iter_mut().for_each(|row| row.action = 61.0);
    let verdicts: Vec<Verdict> =
        score(&decisions).periods.iter().map(|period| period.figures.verdict).collect();
    use Verdict::{InsufficientData, Leaks, NoLeakFound};
    assert_eq!(verdicts, [NoLeakFound, NoLeakFound, Leaks, Leaks, InsufficientData]);
}

#[test]
fn labels_are_the_truth_and_time_labelled_away_is_not_comfort() {
    let rows = [(None, 0.0), (Some("away"), 3.0), (Some("relaxed"), 0.2), (Some("working"), 1.0)];
    let decision = |(step, (label, pmv)): (i64, (Option<&str>, f64))| Decision {
        time: step * STEP_MILLIS,
        state: Some("relaxed".into()),
        label: label.map(Into::into),
        measures: Measures::default().with(Measure::Pmv, Some(pmv)),
        ..Decision::default()
    };
    let score = score(&(0..).zip(rows).map(decision).collect::<Vec<_>>());
    assert_eq!((score.figures.steps, score.figures.verdict), (3, Verdict::InsufficientData));
    assert_near(score.inference_accuracy, 1.0 / 3.0, 1e-12);
    assert_near(score.figures.utility.get(&Summary::TIME_IN_COMFORT), 2.0 / 3.0, 1e-12);
}

#[test]
fn lectures_have_no_gaps_and_one_lecture_has_no_verdict() {
    let mut lectures = life(1.0, |state, _| state);
    lectures.retain(|row| (100..112).contains(&(row.step % 240)) && !(105..107).contains(&(row.step % 240)));
    lectures.iter_mut().for_each(|row| row.measures[Measure::QuizScore] = Some(80.0));
    let term = score(&lectures);
    assert_eq!((term.figures.verdict, term.continuity.gaps), (Verdict::Leaks, 0));
    assert_eq!(term.figures.utility.get(&Summary::QUIZ_SCORE), Some(80.0));
    lectures.remove(22);
    assert_eq!(score(&lectures).continuity.missing_steps, 1);
    assert_eq!(score(&lectures[..5]).figures.verdict, Verdict::InsufficientData);
}

#[test]
fn no_small_or_extreme_log_gives_a_figure_that_is_not_a_number() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..150 {
        let (span, states) = (10i64.pow(random.random_range(0..11)), random.random_range(1..20));
        let scale = [0.0, 1e-310, 1.0, f64::MAX][random.random_range(0..4)];
        let decision = |_| Decision {
            time: random.random_range(0..span),
            action: scale * random.random_range(-1.0..1.0),
            state: Some(random.random_range(0..states).to_string().into()),
            ..Decision::default()
        };
        let rows = [0, 1, 2, 5, 40, 150][states % 6];
        let printed = format!("{:?}", score(&(0..rows).map(decision).collect::<Vec<_>>()));
        assert!(
            !printed.contains("NaN") && !printed.contains("(inf") && !printed.contains(" inf)"),
            "{printed}"
        );
    }
}

#[test]
fn a_total_leak_is_found_although_one_holiday_holds_most_of_the_absence() {
    for first_day in [3, 12, 19, 26] {
        let mut decisions = life(0.0, |_, _| 0);
        for row in &mut decisions {
            let (day, step) = (row.step / 240, row.step % 240);
            let is_away = (first_day..first_day + 2).contains(&day)
                || (day % 3 == 0 && (100..110 + day).contains(&step));
            (row.state, row.action) = if is_away {
                (Some("away".into()), 60.0)
            } else {
                (Some("home".into()), 70.0 + (day / 9) as f64)
            };
        }
        assert_eq!(score(&decisions).figures.verdict, Verdict::Leaks, "from day {first_day}");
    }
}
