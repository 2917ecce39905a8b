//! The shape of a log changes neither its scores nor its gate.

mod shapes;

use adaparl_audit::{GateOutcome, Options, audit};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shapes::{Files, STEP_SECONDS, Shape, Step, Storage, Truth, new_york};

/// How far a share or an advantage may move.
const TOLERANCE: f64 = 0.02;

/// Midnight of 2 March 2026 in New York, whose clocks change six days later.
const MONDAY: i64 = 1_772_427_600;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Channel {
    Programme,
    SetBack,
    BlankWhileAway,
}

/// Two users of two weeks. The first always has a programme.
fn steps(channel: Channel, seed: u64) -> Vec<Step> {
    let (mut random, mut steps, mut is_away) = (ChaCha8Rng::seed_from_u64(seed), Vec::new(), false);
    for (user, channel) in [("al", Channel::Programme), ("bo", channel)] {
        for time in (MONDAY..MONDAY + 14 * 86_400).step_by(STEP_SECONDS as usize) {
            let hour = new_york().to_datetime(jiff::Timestamp::from_second(time).unwrap()).hour();
            let is_night = !(7..22).contains(&hour);
            is_away ^= random.random_bool(if is_away { 0.2 } else { 0.1 });
            let set_point = match channel {
                Channel::SetBack if is_away => "12",
                Channel::BlankWhileAway if is_away => "",
                _ if is_night => "17.5",
                _ => "21",
            };
            let mode = if channel == Channel::SetBack && is_away { "eco" } else { "heat" };
            steps.push(Step { user, time, set_point, mode, state: if is_away { "away" } else { "home" } });
        }
    }
    steps
}

/// The gate's outcome, and each user's figures.
fn audited(steps: &[Step], shape: Shape) -> (GateOutcome, Vec<f64>) {
    let folder = tempfile::tempdir().unwrap();
    let (log, truth) = shape.write(steps, folder.path());
    let mut options =
        Options { truth: Vec::from_iter(truth), max_advantage: Some(0.2), ..Options::default() };
    options.log.columns = ["a_set_point", "mode"].map(|name| ("action".into(), name.into())).into();
    let report = audit(&[log], &options, &|_| {}).unwrap();
    report.write(folder.path()).unwrap();
    let json: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    let mut users = json["worst_users"].as_array().unwrap().clone();
    users.sort_by_key(|user| user["user"].to_string());
    let names = ["steps", "clock_accuracy", "best_attack_accuracy", "clustering_accuracy", "mi_bits"];
    let figures = users.iter().flat_map(|user| names.map(|name| user[name].as_f64().unwrap()));
    (report.gate().unwrap().outcome, figures.collect())
}

fn shapes() -> impl Strategy<Value = Shape> {
    let storage = select(&[Storage::Csv, Storage::Json, Storage::Parquet]);
    let truth = select(&[Truth::Inline, Truth::OwnRows, Truth::Changes, Truth::Intervals]);
    let files = select(&[Files::One, Files::ByWeek, Files::ByUser, Files::Partitioned]);
    (storage, any::<[bool; 2]>(), truth, files).prop_map(
        |(storage, [only_changes, is_long], truth, files)| Shape {
            storage,
            only_changes,
            is_long,
            truth,
            files,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 8,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_log_scores_the_same_in_any_shape(
        channel in select(&[Channel::Programme, Channel::SetBack, Channel::BlankWhileAway]),
        seed: u64,
        shapes in prop::collection::vec(shapes(), 6),
    ) {
        let steps = steps(channel, seed);
        let (gate, figures) = audited(&steps, Shape::PLAIN);
        prop_assert_eq!(figures.len(), 10);
        prop_assert_eq!(gate == GateOutcome::Failed, channel != Channel::Programme);
        for shape in shapes {
            let reshaped = audited(&steps, shape);
            let is_near = figures.iter().zip(&reshaped.1).all(|(one, other)| (one - other).abs() <= TOLERANCE);
            prop_assert!(is_near && reshaped.1.len() == 10 && reshaped.0 == gate, "{shape:?}: {reshaped:?}, not {figures:?}");
        }
    }
}
