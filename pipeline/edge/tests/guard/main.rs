//! The guard, under a virtual clock.

mod hands;
mod local;
mod modes;
mod rig;
mod safety;
mod winter;

use adaparl_edge::guard::{Alert, DeviceMode, GuardEvent};
use adaparl_schemas::{Basis, Unit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use self::rig::{MINUTE, Outcome, QUIET, Rig, SECOND, START, STEP};

#[test]
fn the_fallback_fires_from_a_timer_when_the_sensor_dies() {
    let mut rig = Rig::new(json!({"sensor_timeout_minutes": 60, "control_timeout_minutes": 600}));
    rig.wait(10 * MINUTE);
    rig.take(GuardEvent::Room(15.0));
    assert_eq!(rig.wait(60 * MINUTE - 1).write, None, "a reading counts when it arrives");
    let Outcome { write, state, alert, .. } = rig.wait(1);
    assert_eq!((write, state, alert), (Some(19.0), "fallback", Some(Alert::SensorSilent)));

    rig.shows(19.0);
    assert!(rig.control(rig.now, 22.0));
    assert_eq!(rig.wait(0).basis, Some(Basis::Overridden));
    let Outcome { write, alert, .. } = rig.step(30 * MINUTE, 22.0);
    assert_eq!((write, alert), (Some(22.0), None));
}

#[test]
fn a_thermometer_that_speaks_only_of_changes_may_be_steady_for_a_day() {
    let mut rig = Rig::new(json!({}));
    rig.step(0, 21.0);
    rig.shows(21.0);
    for _ in 0..240 {
        rig.now += STEP;
        assert!(rig.control(rig.now, 21.0));
        let Outcome { state, alert, .. } = rig.wait(0);
        assert_eq!((state, alert), ("active", None));
    }
}

#[test]
fn the_time_that_the_guard_was_down_is_nobodys_silence() {
    let mut rig = Rig::new(json!({}));
    rig.step(0, 22.0);
    rig.shows(22.0);
    rig.take(GuardEvent::Restarted);
    assert_eq!(rig.wait(3000 * MINUTE).write, None);
    assert_eq!(rig.wait(60 * MINUTE).write, Some(19.0));
    rig.take(GuardEvent::Restarted);
    assert_eq!(rig.wait(MINUTE).state, "fallback");
}

#[test]
fn a_clock_that_was_a_year_ahead_blocks_no_later_control() {
    let (mut rig, year) = (Rig::new(json!({})), 365 * 1440 * MINUTE);
    assert_eq!(rig.step(year, 22.0).write, Some(22.0));
    rig.shows(22.0);
    assert_eq!(rig.wait(-year).write, None);
    assert_eq!(rig.step(30 * MINUTE, 20.0).write, Some(20.0));
    rig.shows(20.0);
    assert_eq!(rig.wait(SECOND).basis, Some(Basis::Measured));
}

#[test]
fn a_home_that_never_reports_gets_the_fallback_and_an_alert() {
    let mut rig =
        Rig::of(json!({"sensor_timeout_minutes": 180, "control_timeout_minutes": 600}), Unit::C, Unit::C);
    assert_eq!(rig.wait(179 * MINUTE).alert, None);
    let fallback = Outcome {
        write: Some(19.0),
        basis: None,
        state: "fallback",
        alert: Some(Alert::SensorSilent),
        ..QUIET
    };
    assert_eq!(rig.wait(MINUTE), fallback);
}

#[test]
fn a_silent_cloud_does_not_leave_the_home_at_a_set_back() {
    let mut rig = Rig::new(json!({}));
    assert_eq!(rig.step(0, 16.0).write, Some(16.0));
    rig.shows(16.0);
    assert_eq!(rig.wait(SECOND).basis, Some(Basis::Measured));
    assert_eq!(rig.wait(2 * STEP).basis, Some(Basis::Modelled));
    let Outcome { write, alert, .. } = rig.wait(48 * MINUTE);
    assert_eq!((write, alert), (Some(19.0), Some(Alert::ControlsSilent)));
}

#[test]
fn home_away_home_gives_one_write_per_dwell_time() {
    let mut rig = Rig::new(json!({"dwell_minutes": 10}));
    assert_eq!(rig.step(0, 21.0).write, Some(21.0));
    rig.shows(21.0);
    assert_eq!([16.0, 21.0].map(|celsius| rig.step(MINUTE, celsius).write), [None, None]);
    assert_eq!(rig.step(8 * MINUTE - 1, 16.0).write, None);
    assert_eq!(rig.wait(1).write, Some(16.0));
}

#[test]
fn a_thermostat_that_is_switched_off_is_no_hold_and_teaches_nothing() {
    for (set_point, mode) in [(7.0, Some(DeviceMode::Off)), (5.0, None)] {
        let mut rig = Rig::new(json!({}));
        assert_eq!(rig.says(Some(set_point), mode), None);
        let left_alone =
            Outcome { write: None, basis: Some(Basis::Overridden), state: "off", alert: None, ..QUIET };
        assert_eq!(rig.step(STEP, 21.0), left_alone);
        assert_eq!(rig.shows(20.0), None);
        assert_eq!(rig.step(STEP, 21.0).write, Some(21.0));
    }
}

#[test]
fn fahrenheit_is_rounded_once_and_its_echo_is_no_manual_change() {
    let mut rig = Rig::new(json!({}));
    assert_eq!(rig.step(0, Unit::F.to_celsius(68.9)).write, Some(20.5));
    rig.now += MINUTE;
    assert_eq!(rig.shows(20.5), None);
    assert_eq!(
        rig.wait(0),
        Outcome { write: None, basis: Some(Basis::Measured), state: "active", alert: None, ..QUIET }
    );
    assert_eq!(Rig::new(json!({"step": 0.1})).step(0, 19.9).write, Some(19.9));
}

#[test]
fn a_device_that_rounds_or_lags_starts_no_hold() {
    let mut rig = Rig::new(json!({"dwell_minutes": 0}));
    rig.step(0, 20.5);
    assert_eq!([20.5, 18.0, 21.0].map(|set_point| rig.shows(set_point)), [None; 3]);
    assert_eq!([23.0, 24.0].map(|celsius| rig.step(STEP, celsius).write), [Some(23.0), Some(24.0)]);
    rig.now += MINUTE;
    assert_eq!([23.0, 24.0, 23.0].map(|set_point| rig.shows(set_point)), [None, None, Some(23.0)]);
}

#[test]
fn a_manual_change_wins_until_its_hold_expires() {
    let mut rig = Rig::new(json!({}));
    assert_eq!([23.0, 23.0].map(|set_point| rig.shows(set_point)), [Some(23.0), None]);
    let held = Outcome {
        write: None,
        basis: Some(Basis::Overridden),
        state: "held",
        until: Some(START + 120 * MINUTE),
        ..QUIET
    };
    assert_eq!(rig.step(STEP, 20.0), held);
    assert_eq!(rig.step(120 * MINUTE - STEP - 1, 20.0), Outcome { basis: None, ..held });
    assert_eq!(rig.wait(1).write, Some(20.0));
}

#[test]
fn a_hold_with_no_end_outlasts_the_fallback_until_it_is_resumed() {
    let mut rig = Rig::new(json!({"hold_minutes": 0}));
    rig.shows(23.0);
    let Outcome { write, state, alert, .. } = rig.wait(10_000 * MINUTE);
    assert_eq!((write, state, alert), (None, "held", Some(Alert::SensorSilent)));
    rig.take(GuardEvent::Resume);
    assert_eq!(rig.step(0, 20.0).write, Some(20.0));
}

#[test]
fn only_a_confirmed_action_is_reported_as_applied() {
    let mut rig = Rig::new(json!({"max": 22}));
    assert_eq!(rig.step(0, 21.0).basis, Some(Basis::Modelled), "written, and not yet confirmed");
    rig.shows(21.0);
    assert_eq!(rig.wait(SECOND).basis, Some(Basis::Measured));
    assert_eq!(rig.step(STEP, 21.0).basis, Some(Basis::Measured), "the device has it already");
    assert_eq!(rig.step(STEP, 20.0).basis, Some(Basis::Modelled), "kept back by the dwell");

    assert_eq!(rig.step(30 * MINUTE, 25.0).write, Some(22.0));
    rig.shows(22.0);
    assert_eq!(rig.wait(SECOND).basis, None, "changed by the guard's limits");
    rig.take(GuardEvent::Decided { due: rig.now, action: 25.0, state: None });
    rig.control(rig.now, 22.0);
    assert_eq!(rig.wait(0).basis, None, "changed by the cloud's limits");

    rig.step(26 * MINUTE, 20.0);
    assert_eq!(rig.wait(4 * MINUTE).write, Some(20.0));
    rig.shows(20.0);
    assert_eq!(rig.wait(0).basis, None, "written when most of its step was over");
}

#[test]
fn stale_repeated_and_senseless_controls_are_dropped() {
    let mut rig = Rig::new(json!({}));
    for (due, celsius) in
        [(START - 2 * STEP, 20.0), (START + STEP, 20.0), (i64::MIN, 20.0), (START, f64::NAN)]
    {
        assert!(!rig.control(due, celsius));
    }
    assert_eq!([START, START, START - 1].map(|due| rig.control(due, 20.0)), [true, false, false]);
    rig.situation.is_reachable = false;
    assert_eq!(rig.wait(0).write, None);
    rig.situation.is_reachable = true;
    assert_eq!(rig.wait(2 * STEP).write, None, "it went stale while the broker was away");
}

#[test]
fn a_write_is_repeated_only_if_it_was_never_confirmed() {
    let mut rig = Rig::new(json!({"dwell_minutes": 0}));
    assert_eq!([0, STEP].map(|span| rig.step(span, 21.0).write), [Some(21.0), None]);
    let Outcome { write, alert, .. } = rig.step(STEP, 21.0);
    assert_eq!((write, alert), (Some(21.0), Some(Alert::DeviceSilent)));
    rig.shows(21.0);
    let Outcome { write, alert, .. } = rig.step(10 * STEP, 21.0);
    assert_eq!((write, alert), (None, None));
}

#[test]
fn shadow_is_the_default_and_never_writes() {
    let mut rig = Rig::of(json!({"mode": "shadow"}), Unit::C, Unit::C);
    assert_eq!([18.0, 23.0].map(|set_point| rig.shows(set_point)), [None, None]);
    let shadow = Outcome { write: None, basis: Some(Basis::Modelled), state: "shadow", alert: None, ..QUIET };
    assert_eq!(rig.step(0, 23.0), shadow);
    assert_eq!(rig.wait(2000 * MINUTE), Outcome { basis: None, alert: Some(Alert::SensorSilent), ..shadow });
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn whatever_happens_writes_keep_to_the_limits_the_dwell_and_holds(
        happenings in prop::collection::vec((0..4, 0..40 * MINUTE, -20.0..60.0), 1..200),
    ) {
        let mut rig = Rig::new(json!({"min": 15.2, "max": 24.9}));
        let (mut written, mut held) = (None, None);
        for (kind, span, celsius) in happenings {
            if kind == 0 && rig.shows(celsius).is_some() {
                held = Some(rig.now);
            }
            let output = if kind < 2 { rig.wait(span) } else { rig.step(span, celsius) };
            let Some(set_point) = output.write else { continue };
            prop_assert!((15.5..=24.5).contains(&set_point) && (set_point * 2.0).fract() == 0.0);
            prop_assert!(written.replace(rig.now).is_none_or(|before| rig.now - before >= 30 * MINUTE));
            prop_assert!(held.is_none_or(|since| rig.now - since >= 120 * MINUTE));
            if kind == 3 {
                prop_assert_eq!(rig.shows(set_point), None);
            }
        }
    }
}
