//! What moves a set-point and is no hand on the dial.

use adaparl_edge::guard::{DeviceMode, DeviceStatus, GuardEvent, GuardOutput, Preset};
use serde_json::json;

use crate::rig::{HOUR, MINUTE, Outcome, Rig, SECOND, STEP};

fn preset(preset: Preset) -> DeviceStatus {
    DeviceStatus { preset: Some(preset), ..DeviceStatus::default() }
}

fn set_point(celsius: f64) -> DeviceStatus {
    DeviceStatus { set_point: Some(celsius), ..DeviceStatus::default() }
}

#[test]
fn a_preset_or_a_valves_window_mode_is_a_pause_whichever_message_comes_first() {
    let away = |is_on| preset(if is_on { Preset::Away } else { Preset::Ordinary });
    let window = |is_on| DeviceStatus { has_open_window: Some(is_on), ..DeviceStatus::default() };
    let causes: [&dyn Fn(bool) -> DeviceStatus; 2] = [&away, &window];
    for (cause, order) in causes.into_iter().flat_map(|cause| [(cause, [0, 1]), (cause, [1, 0])]) {
        let mut rig = Rig::settled(json!({}));
        let messages = [cause(true), set_point(12.0)];
        order.into_iter().for_each(|index| _ = rig.take(GuardEvent::Reported(messages[index])));
        let GuardOutput { write, turned, state, .. } = rig.advance(MINUTE);
        assert_eq!((write, turned, state.name()), (None, None, "paused"));

        rig.now += MINUTE;
        rig.tells(cause(false));
        let Outcome { write, state, .. } = rig.wait(0);
        assert_eq!((write, state), (Some(21.0), "active"), "and it ends at once");
    }
}

#[test]
fn the_set_point_that_comes_with_a_mode_is_no_hold() {
    let mut rig = Rig::settled(json!({"cooling": {"enabled": true}}));
    rig.says(Some(26.0), None);
    rig.says(None, Some(DeviceMode::Cooling));
    assert_eq!(rig.says(Some(26.0), None), None);
    let Outcome { write, state, .. } = rig.wait(3 * SECOND);
    assert_eq!((write, state), (Some(25.0), "active"));
}

#[test]
fn what_a_restart_of_home_assistant_resets_is_written_again() {
    let mut rig = Rig::settled(json!({}));
    rig.take(GuardEvent::Hub { is_online: false });
    rig.now += MINUTE;
    assert_eq!(rig.shows(17.0), None);
    rig.take(GuardEvent::Hub { is_online: true });
    assert_eq!([SECOND, 5 * SECOND].map(|span| rig.wait(span).write), [None, Some(21.0)]);
    assert_eq!(rig.shows(21.0), None);
    rig.now += MINUTE;
    assert_eq!(rig.shows(23.0), Some(23.0), "a hand counts again");
}

#[test]
fn a_device_that_rounds_more_than_its_step_says_is_neither_held_nor_written_again() {
    let mut rig = Rig::settled(json!({"step": 0.1, "dwell_minutes": 0}));
    assert_eq!(rig.step(STEP, 19.3).write, Some(19.3));
    rig.now += MINUTE;
    assert_eq!(rig.shows(19.5), None);
    let Outcome { write, state, alert, .. } = rig.step(3 * STEP, 19.3);
    assert_eq!((write, state, alert), (None, "active", None));
}

#[test]
fn an_open_window_turns_the_heat_down_until_it_is_shut() {
    let mut rig = Rig::settled(json!({}));
    rig.window(true);
    assert_eq!(rig.wait(10 * SECOND).write, None, "someone may only be leaning out");
    let output = rig.wait(MINUTE);
    assert_eq!((rig.confirm(output), output.state), (Some(12.0), "paused"));
    assert_eq!(rig.window(false).write, Some(21.0));
}

#[test]
fn a_set_point_of_ours_that_equals_eco_is_no_pause_and_away_after_it_is_one() {
    for (delay, order) in [0, MINUTE].into_iter().flat_map(|delay| [(delay, [0, 1]), (delay, [1, 0])]) {
        let mut rig = Rig::settled(json!({"entity": "climate.hall"}));
        let arrive = |rig: &mut Rig, messages: [DeviceStatus; 2]| {
            for index in order {
                rig.take(GuardEvent::Reported(messages[index]));
                assert_eq!(rig.wait(1).write, None);
            }
        };
        assert_eq!(rig.step(HOUR, 18.0).write, Some(18.0));
        rig.now += delay;
        arrive(&mut rig, [set_point(18.0), preset(Preset::Eco)]);
        assert_eq!(rig.step(STEP, 18.0).state, "active");

        arrive(&mut rig, [set_point(14.0), preset(Preset::Away)]);
        for _ in 0..50 {
            let Outcome { write, state, .. } = rig.step(STEP, 21.0);
            assert_eq!((write, state), (None, "paused"));
        }
    }
}

#[test]
fn the_fallback_that_the_blueprint_wrote_is_no_hold() {
    for (shown, state) in [(19.0, "active"), (23.0, "held")] {
        let mut rig = Rig::settled(json!({"entity": "climate.hall"}));
        rig.now += HOUR;
        rig.take(GuardEvent::Restarted);
        rig.shows(shown);
        assert_eq!(rig.step(STEP, 21.0).state, state);
    }
}
