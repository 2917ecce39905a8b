//! Devices that do not heat, and numbers in the wrong unit.

use adaparl_edge::apps::thermostat::{Season, State};
use adaparl_edge::guard::{Alert, DeviceMode, DeviceStatus, GuardEvent};
use adaparl_schemas::{Basis, Unit};
use serde_json::json;

use crate::rig::{MINUTE, Outcome, QUIET, Rig, STEP};

fn entity(actions: Unit, device: Unit) -> Rig {
    Rig::of(json!({"entity": "climate.hall"}), actions, device)
}

fn standby(alert: Alert) -> Outcome {
    Outcome { write: None, basis: Some(Basis::Overridden), state: "standby", alert: Some(alert), ..QUIET }
}

#[test]
fn an_air_conditioner_gets_neither_a_control_nor_the_fallback() {
    let mut rig = entity(Unit::C, Unit::C);
    rig.says(Some(26.0), Some(DeviceMode::Other));
    assert_eq!(rig.step(0, 21.5), standby(Alert::NotHeating));
    assert_eq!(rig.says(Some(24.0), None), None, "a cooling set-point teaches nothing");
    assert_eq!(rig.wait(3000 * MINUTE), Outcome { basis: None, ..standby(Alert::NotHeating) });

    // Home Assistant tells the mode, and then the set-point that goes with it.
    rig.says(None, Some(DeviceMode::Heating));
    assert_eq!(rig.says(Some(20.0), None), None);
    assert_eq!(rig.step(STEP, 21.5).write, Some(21.5));
}

#[test]
fn an_entity_that_has_said_nothing_may_be_cooling() {
    let mut rig = entity(Unit::C, Unit::C);
    assert_eq!(rig.step(0, 21.5), standby(Alert::ModeUnknown));
    rig.says(None, Some(DeviceMode::Heating));
    assert_eq!(rig.wait(0).write, Some(21.5));
}

#[test]
fn controls_in_the_other_unit_are_refused_with_an_alert() {
    for (unit, wrong, right) in [(Unit::C, 60..=80, 21.0), (Unit::F, 16..=26, 69.8)] {
        let mut rig = Rig::of(json!({"control_timeout_minutes": 600}), unit, Unit::C);
        for control in wrong {
            assert!(!rig.control(rig.now, control.into()));
            let Outcome { write, alert, .. } = rig.wait(STEP);
            assert_eq!((write, alert), (None, Some(Alert::ImplausibleControl)));
        }
        let Outcome { write, alert, .. } = rig.step(STEP, right);
        assert_eq!((write, alert), (Some(21.0), None));
    }
}

#[test]
fn the_clouds_limits_do_not_hide_an_action_in_the_other_unit() {
    let mut rig = Rig::new(json!({}));
    rig.take(GuardEvent::Decided { due: rig.now, action: 68.0, state: None });
    assert!(!rig.control(rig.now, 26.0));
    assert_eq!(rig.wait(0).alert, Some(Alert::ImplausibleControl));
}

#[test]
fn an_entity_in_the_other_unit_is_left_alone() {
    for (unit, set_point) in [(Unit::C, 68.0), (Unit::F, 21.0)] {
        let mut rig = entity(Unit::C, unit);
        rig.shows(set_point);
        assert_eq!(rig.step(0, 24.0), standby(Alert::ImplausibleDevice));
    }
}

#[test]
fn an_entity_is_guarded_in_its_own_unit() {
    let mut rig = entity(Unit::C, Unit::F);
    assert_eq!(rig.shows(64.0), None);
    assert_eq!(rig.step(0, 20.5).write, Some(69.0));
    rig.now += MINUTE;
    assert_eq!([69.0, 77.0].map(|set_point| rig.shows(set_point)), [None, Some(25.0)]);
}

#[test]
fn a_range_gets_both_ends_and_only_if_cooling_is_wanted() {
    let range = DeviceStatus {
        mode: Some(DeviceMode::Range),
        low: Some(18.0),
        high: Some(27.0),
        ..DeviceStatus::default()
    };
    let mut rig = entity(Unit::C, Unit::C);
    rig.tells(range);
    assert_eq!(rig.step(0, 21.0), standby(Alert::Cooling));

    let mut rig = Rig::of(json!({"entity": "climate.hall", "cooling": {"enabled": true}}), Unit::C, Unit::C);
    rig.tells(range);
    let Outcome { write, write_high, .. } = rig.step(0, 21.0);
    assert_eq!((write, write_high), (Some(21.0), Some(25.0)));
    rig.now += MINUTE;
    rig.tells(DeviceStatus { low: Some(21.0), high: Some(25.0), ..range });
    assert_eq!(rig.wait(0).state, "active");
    let Outcome { write, write_high, state, .. } = rig.wait(60 * MINUTE);
    assert_eq!((write, write_high, state), (Some(19.0), Some(26.0), "fallback"));
}

#[test]
fn cooling_has_its_own_limits_and_fallback_and_is_set_back_upwards() {
    let keys = json!({"entity": "climate.hall", "setback": 3, "cooling": {"max": 28}});
    let mut rig = Rig::of(keys, Unit::C, Unit::C);
    rig.situation.plan.season = Season::Cooling;
    rig.wait(0);
    rig.says(Some(25.0), Some(DeviceMode::Cooling));
    let live = |rig: &mut Rig, state, action| {
        let writes: Vec<f64> = (0..12)
            .filter_map(|_| {
                let write = rig.step_in(state, STEP, action).write;
                write.inspect(|_| assert_eq!(rig.says(write, None), None))
            })
            .collect();
        writes
    };
    assert_eq!(live(&mut rig, State::Relaxed, 16.0), [22.0]);
    assert_eq!(live(&mut rig, State::Away, 24.0), [24.0, 27.0]);
    assert_eq!(live(&mut rig, State::Away, 26.0), [28.0]);
    assert_eq!(rig.wait(60 * MINUTE).write, Some(26.0));
}

#[test]
fn each_mode_gets_its_own_seasons_temperatures_through_every_change() {
    let mut rig =
        Rig::settled(json!({"entity": "climate.hall", "dwell_minutes": 0, "cooling": {"enabled": true}}));
    rig.says(Some(28.0), Some(DeviceMode::Cooling));
    assert_eq!(
        rig.live(State::Sleeping, 9, 18.0),
        [(1, 25.0)],
        "a night's set-back for heating cools no harder"
    );

    rig.situation.plan.season = Season::Cooling;
    assert_eq!(rig.writes(0), None, "the last control was for heating");
    assert_eq!(rig.live(State::Sleeping, 9, 26.0), [(1, 26.0)]);
    rig.says(Some(19.0), Some(DeviceMode::Heating));
    assert_eq!(rig.live(State::Relaxed, 9, 26.0), [(1, 21.0)]);

    rig.situation.plan.season = Season::Heating;
    assert_eq!(rig.writes(0), None, "the last control was for cooling");
    assert_eq!(rig.live(State::Relaxed, 9, 20.0), [(1, 20.0)]);
}
