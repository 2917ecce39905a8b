//! What passes a gate, and what must not.

use adaparl_audit::GateOutcome::{Failed, Passed, Undecided};
use adaparl_audit::{
    Account, Depth, Gate, GateOutcome, GateRule, LeftOut, Options, UserScore, score_decisions,
};
use adaparl_schemas::Decision;
use jiff::tz::TimeZone;

use crate::logs::{audited, gate, lines};
use crate::simulated::{DAY, Life, noise, programme, set_point, shows_state};

/// Five weeks whose state and action come from each step and a draw that holds for two hours.
fn outcome_with_no_secret(row: impl Fn(usize, f64) -> (String, f64)) -> GateOutcome {
    let mut draws = Life::new(0, 35).decisions(|life| life.each(|_, _, draw| draw));
    for step in (0..draws.len()).rev() {
        let (state, action) = row(step, draws[step / 8 * 8].action);
        (draws[step].label, draws[step].action) = (Some(state.into()), action);
    }
    score_decisions(&draws, &TimeZone::UTC, Depth::Full).unwrap().gate(0.2, None)
}

fn at_home(draw: f64) -> String {
    ["relaxed", "sleeping", "working"][(draw * 3000.0) as usize % 3].to_owned()
}

#[test]
fn rare_absences_fail_the_gate_with_no_secret() {
    let row = |_, draw| if draw < 0.03 { ("away".to_owned(), 16.0) } else { (at_home(draw), 21.0) };
    assert_eq!(outcome_with_no_secret(row), Failed);
}

#[test]
fn absences_on_too_few_days_to_test_do_not_pass_if_the_actions_spell_them() {
    for days in [9..10, 9..11] {
        let outcome = |action_away: Option<f64>| {
            outcome_with_no_secret(|step, draw| {
                let usual = set_point(step % DAY < 24);
                if days.contains(&(step / DAY)) {
                    ("away".to_owned(), action_away.unwrap_or(usual))
                } else {
                    (at_home(draw), usual)
                }
            })
        };
        assert_ne!(outcome(Some(12.0)), Passed);
        assert_ne!(outcome(Some(16.0)), Passed);
        assert_eq!(outcome(None), Passed);
    }
}

#[test]
fn a_head_count_fails_as_presence_would_and_its_rare_counts_block_no_harmless_log() {
    let count = |draw: f64| if draw < 0.1 { 0 } else { 1 + (30.0 * draw.powi(3)) as u32 };
    assert_eq!(
        outcome_with_no_secret(|_, draw| (count(draw).to_string(), set_point(count(draw) == 0))),
        Failed
    );
    assert_eq!(
        outcome_with_no_secret(|step, draw| (count(draw).to_string(), set_point(step % DAY < 24))),
        Passed
    );
}

#[test]
fn too_little_data_and_a_home_that_is_never_away_do_not_pass() {
    let month = Life::new(0, 35).decisions(programme);
    let at_home: Vec<Decision> =
        month.iter().map(|row| Decision { label: Some("home".into()), ..row.clone() }).collect();
    for (rows, reason) in
        [(&month[..1], "never occurs"), (&month[..3 * DAY], "too few days"), (&at_home, "never occurs")]
    {
        let report = audited(&(lines("a", &month) + &lines("b", rows)), &gate(0.2, Some("away")));
        let gate = report.gate().unwrap();
        assert_eq!((gate.outcome, gate.passed), (Undecided, 1));
        assert!(gate.message.contains(reason), "{}", gate.message);
    }
}

#[test]
fn where_the_clock_tells_all_the_planted_leak_goes_unseen_and_nothing_passes_but_a_programme() {
    let punctual = || {
        let mut life = Life::new(0, 35);
        life.away = (0..35 * DAY).map(|step| (32..70).contains(&(step % DAY))).collect();
        life
    };
    let unseen =
        Gate::new(&[punctual().score(noise)], &gate(0.2, Some("away")), &Account::default()).unwrap();
    assert!(unseen.outcome == Undecided && unseen.message.contains("planted"), "{}", unseen.message);
    for limit in [0.0, 0.1, 0.2, 0.95] {
        assert_eq!(punctual().score(|life| life.each(|_, _, _| 20.0)).gate(limit, Some("away")), Passed);
        assert_eq!(punctual().score(programme).gate(limit, Some("away")), Passed);
    }
}

#[test]
fn a_material_part_that_was_not_read_is_named_and_never_passes() {
    let scores = [Life::new(0, 35).score(programme)];
    for rule in [GateRule::Every, GateRule::Fleet] {
        let outcome = |material| {
            let part = LeftOut {
                what: "Rows that clash".into(),
                rows: 672,
                remedy: "Give --column user=NAME.".into(),
                material,
            };
            let options = Options { gate: rule, ..gate(0.2, Some("away")) };
            Gate::new(&scores, &options, &Account { left_out: vec![part], ..Account::default() }).unwrap()
        };
        assert_eq!((outcome(false).outcome, outcome(true).outcome), (Passed, Undecided));
        assert!(outcome(true).message.contains("Rows that clash (672). Give --column user=NAME."));
    }
}

#[test]
fn a_private_fleet_passes_until_a_user_shows_their_state_or_too_many_are_unknown() {
    let options = Options { gate: GateRule::Fleet, ..gate(0.1, Some("away")) };
    let channel = |user: u64| if user.is_multiple_of(2) { noise } else { programme };
    let private: Vec<UserScore> = (0..24).map(|user| Life::new(user, 35).score(channel(user))).collect();
    let with = |more: &[UserScore], options| {
        Gate::new(&[&private, more].concat(), options, &Account::default()).unwrap()
    };
    let passed = with(&[], &options);
    assert!(passed.outcome == Passed && passed.undecided > 0 && passed.share_high < 0.75, "{passed:?}");
    assert_eq!(with(&[Life::new(0, 35).score(shows_state)], &options).outcome, Failed);
    assert_eq!(with(&vec![Life::new(0, 2).score(noise); 4], &options).outcome, Undecided);

    let one_shard = Options { shard: "1/9".parse().ok(), max_advantage: Some(0.9), ..options.clone() };
    let sample = with(&[], &one_shard);
    assert!((sample.share_high - (1.0 - 0.05f64.powf(1.0 / 24.0))).abs() < 1e-3);
    assert!(sample.message.contains("sample of 24 users"));
}
