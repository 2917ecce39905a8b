//! What votes and turns of the dial teach.

use adaparl_edge::apps::thermostat::{ComfortConfig, StateComfort};
use adaparl_edge::{EdgeConfig, PolicyConfig, PolicyName, Stage};
use adaparl_schemas::{Event, Reading, Role, Value};

use crate::home::{Home, at};

/// Someone who relaxes all the time, and gives each lesson a minute after the last.
fn taught(lessons: &[(Role, f64)]) -> Home {
    let mut config = EdgeConfig { policy: PolicyConfig::named(PolicyName::Shield), ..EdgeConfig::default() };
    config.thermostat.comfort = ComfortConfig::PMV;
    let mut home = Home::new(&config);
    home.play("18:00 activity relaxed, 18:30 room_temperature 23");
    for (minute, &(role, number)) in (31..).zip(lessons) {
        let time = at(&format!("18:{minute}"));
        let reading = Reading { sensor: "dial".into(), role: Some(role), value: Value::Number(number) };
        home.wait_until(time);
        home.submit("flat", time, Event::Reading(reading)).unwrap();
    }
    home
}

/// Sleeping, away, working and relaxed, in Celsius.
fn shifts(home: &mut Home) -> [f64; 4] {
    let kept = home.pipeline.task(Stage::Infer).export("flat").unwrap();
    [0, 1, 2, 3].map(|state| kept["senses"]["room"]["taste"]["shifts"][state].as_f64().unwrap_or(0.0))
}

#[test]
fn a_lesson_is_small_and_for_its_own_state_and_fades() {
    for (lesson, shift) in
        [((Role::Manual, 16.0), -0.5), ((Role::Vote, 1.0), -0.5), ((Role::Vote, -1.0), 0.5)]
    {
        let mut home = taught(&[lesson]);
        assert_eq!(shifts(&mut home), [0.0, 0.0, 0.0, shift]);
        home.wait_until(at("186:31"));
        assert!((shifts(&mut home)[3] - shift / 2.0).abs() < 0.001);
    }
}

#[test]
fn many_lessons_are_bounded_and_leave_the_other_states_set_points_alone() {
    let next_day = |lessons: &[(Role, f64)]| {
        let mut home = taught(lessons);
        let relaxed = home.decision("36:00").action;
        home.play("37:00 activity sleeping");
        (relaxed, home.decision("38:00").action)
    };
    let (relaxed, sleeping) = next_day(&[]);
    for lesson in [(Role::Manual, 16.0), (Role::Vote, 1.0), (Role::Vote, -1.0)] {
        assert!((1.49..=1.5).contains(&shifts(&mut taught(&[lesson; 20]))[3].abs()));
        let after = next_day(&[lesson; 20]);
        assert!((relaxed - after.0).abs() <= 3.0, "{after:?} after {relaxed}");
        assert!((sleeping - after.1).abs() <= 1.0, "{after:?} after {sleeping}");
    }
    assert!(next_day(&[(Role::Vote, -1.0); 3]).0 > relaxed);
}

/// The fixture holds the shift of -8 °C that version 1 learnt from one turn of the dial to 16 °C.
#[test]
fn comfort_that_version_1_rewrote_is_cut_back() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/thermostat-infer-dial.avro");
    let mut home = Home::new(&EdgeConfig::default());
    home.pipeline.task(Stage::Infer).restore(b"flat", Some(&std::fs::read(path).unwrap())).unwrap();
    assert_eq!(shifts(&mut home), [0.0, 0.0, 0.0, -0.5]);
}

#[test]
fn votes_move_the_range_around_an_asked_temperature_and_not_one_that_was_typed() {
    let after_votes = |relaxed, votes: i64| {
        let mut config =
            EdgeConfig { policy: PolicyConfig::named(PolicyName::Shield), ..EdgeConfig::default() };
        config.thermostat.comfort.relaxed = relaxed;
        let mut home = Home::new(&config);
        home.play("18:00 activity relaxed, 18:30 room_temperature 21");
        for vote in 0..votes {
            let reading =
                Reading { sensor: "vote".into(), role: Some(Role::Vote), value: Value::Number(-1.0) };
            home.submit("flat", at("18:31") + 1000 * vote, Event::Reading(reading)).unwrap();
        }
        home.wait_until(at("26:00"));
        home.released.last().unwrap().action.action
    };
    assert!(after_votes(None, 3) > after_votes(None, 0));
    let typed = Some(StateComfort::Range([69.0, 75.0]));
    assert_eq!(after_votes(typed, 3), after_votes(typed, 0));
}
