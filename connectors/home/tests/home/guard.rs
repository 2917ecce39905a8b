use adaparl_edge::apps::thermostat::Unit;
use adaparl_home::Homes;
use adaparl_home::config::Home;
use adaparl_home::guard::{Alert, Guard, Orders, Standing};
use adaparl_home::sense::Message;
use adaparl_schemas::Basis;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sense::Listener;
use crate::{MINUTE, SECOND, START, STEP, flat, restarted};

/// A guard that is restarted before everything that it does.
struct Rig {
    homes: Homes,
    guard: Guard,
    now: i64,
}

impl Rig {
    /// A zigbee2mqtt thermostat that is written to, and has reported 18 °C.
    fn new(keys: &str) -> Self {
        let mut rig = Self::of(&format!("[flat.thermostat]\nmode = 'apply'\ndevice = 'trv'\n{keys}"));
        assert_eq!(rig.shows(18.0), None);
        rig
    }

    fn of(keys: &str) -> Self {
        let mut rig = Self { homes: flat(keys), guard: Guard::default(), now: START };
        rig.wait(0);
        rig
    }

    fn home(&self) -> &Home {
        &self.homes.all()[0]
    }

    fn wait(&mut self, span: i64) -> Orders {
        self.now += span;
        self.guard = restarted(&self.guard);
        self.guard.advance(&self.homes.all()[0].rules, true, self.now)
    }

    /// After `span`, a step whose action the cloud leaves as it is, in a room whose sensor lives.
    fn step(&mut self, span: i64, celsius: f64) -> Orders {
        self.now += span;
        self.guard.measured(self.now, self.now);
        self.guard.decided(self.now, celsius);
        self.control(self.now, celsius);
        self.wait(0)
    }

    fn control(&mut self, due: i64, celsius: f64) -> bool {
        self.guard.control(&self.homes.all()[0].rules, due, celsius, self.now)
    }

    fn says(&mut self, topic: &str, payload: &str) -> Option<f64> {
        let Home { device, rules, .. } = &self.homes.all()[0];
        let message = Message { topic, payload: payload.as_bytes(), retained: false };
        self.guard.report(rules, device.as_ref().unwrap().report(rules, message)?, self.now)
    }

    fn shows(&mut self, set_point: f64) -> Option<f64> {
        self.says("z/trv", &format!(r#"{{"system_mode":"heat","occupied_heating_setpoint":{set_point}}}"#))
    }
}

#[test]
fn the_fallback_fires_from_a_timer_when_the_sensor_dies() {
    let mut rig = Rig::new("sensor_timeout_minutes = 60\ncontrol_timeout_minutes = 600");
    let mut ingest = Listener::new("sensors = { 'sensor.room' = 'temperature' }");
    for (wait, payload, retained) in
        [(0, "15.0", false), (10, "unavailable", false), (20, "15.0", true), (20, "15.0", false)]
    {
        assert_eq!(rig.wait(wait * MINUTE).write, None);
        ingest.now = rig.now;
        for event in ingest.sense("s/sensor/room/state", payload, retained).events {
            rig.guard.measured(event.time, rig.now);
        }
    }
    assert_eq!(rig.wait(10 * MINUTE - 1).write, None);
    let Orders { write, standing, alert, .. } = rig.wait(1);
    assert_eq!((write, standing, alert), (Some(19.0), Standing::Fallback, Some(Alert::SensorSilent)));

    rig.shows(19.0);
    assert!(rig.control(rig.now, 22.0));
    assert_eq!(rig.wait(0).tell, Some(Basis::Overridden));
    let Orders { write, alert, .. } = rig.step(30 * MINUTE, 22.0);
    assert_eq!((write, alert), (Some(22.0), None));
}

#[test]
fn a_home_that_never_reports_gets_the_fallback_and_an_alert() {
    let mut rig = Rig::of("thermostat = { mode = 'apply', device = 'trv', control_timeout_minutes = 600 }");
    assert_eq!(rig.wait(179 * MINUTE).alert, None);
    let fallback = Orders {
        write: Some(19.0),
        tell: None,
        standing: Standing::Fallback,
        alert: Some(Alert::SensorSilent),
    };
    assert_eq!(rig.wait(MINUTE), fallback);
}

#[test]
fn a_silent_cloud_does_not_leave_the_home_at_a_set_back() {
    let mut rig = Rig::new("");
    assert_eq!(rig.step(0, 16.0).write, Some(16.0));
    rig.shows(16.0);
    assert_eq!(rig.wait(SECOND).tell, Some(Basis::Measured));
    assert_eq!(rig.wait(2 * STEP).tell, Some(Basis::Modelled));
    let Orders { write, alert, .. } = rig.wait(48 * MINUTE);
    assert_eq!((write, alert), (Some(19.0), Some(Alert::ControlsSilent)));
}

#[test]
fn home_away_home_gives_one_write_per_dwell_time() {
    let mut rig = Rig::new("dwell_minutes = 10");
    assert_eq!(rig.step(0, 21.0).write, Some(21.0));
    rig.shows(21.0);
    assert_eq!([16.0, 21.0].map(|celsius| rig.step(MINUTE, celsius).write), [None, None]);
    assert_eq!(rig.step(8 * MINUTE - 1, 16.0).write, None);
    assert_eq!(rig.wait(1).write, Some(16.0));
}

#[test]
fn a_thermostat_that_is_switched_off_is_no_hold_and_teaches_nothing() {
    for off in
        [r#"{"system_mode":"off","occupied_heating_setpoint":7}"#, r#"{"occupied_heating_setpoint":5}"#]
    {
        let mut rig = Rig::new("");
        assert_eq!(rig.says("z/trv", off), None);
        let left_alone =
            Orders { write: None, tell: Some(Basis::Overridden), standing: Standing::Off, alert: None };
        assert_eq!(rig.step(STEP, 21.0), left_alone);
        assert_eq!(rig.shows(20.0), None);
        assert_eq!(rig.step(STEP, 21.0).write, Some(21.0));
    }
}

#[test]
fn fahrenheit_is_rounded_once_and_its_echo_is_no_manual_change() {
    let mut rig = Rig::new("");
    assert_eq!(rig.step(0, Unit::F.to_celsius(68.9)).write, Some(20.5));
    let command = rig.home().device.as_ref().unwrap().command(20.5);
    assert_eq!(command, ("z/trv/set", r#"{"occupied_heating_setpoint":20.5}"#.to_owned()));
    rig.now += MINUTE;
    assert_eq!(rig.shows(20.5), None);
    assert_eq!(
        rig.wait(0),
        Orders { write: None, tell: Some(Basis::Measured), standing: Standing::Active, alert: None }
    );
    assert_eq!(Rig::new("step = 0.1").step(0, 19.9).write, Some(19.9));
}

#[test]
fn a_device_that_rounds_or_lags_starts_no_hold() {
    let mut rig = Rig::new("dwell_minutes = 0");
    rig.step(0, 20.5);
    assert_eq!([20.5, 18.0, 21.0].map(|set_point| rig.shows(set_point)), [None; 3]);
    assert_eq!([23.0, 24.0].map(|celsius| rig.step(STEP, celsius).write), [Some(23.0), Some(24.0)]);
    rig.now += MINUTE;
    assert_eq!([23.0, 24.0, 23.0].map(|set_point| rig.shows(set_point)), [None, None, Some(23.0)]);
}

#[test]
fn a_manual_change_wins_until_its_hold_expires() {
    let mut rig = Rig::new("");
    assert_eq!([23.0, 23.0].map(|set_point| rig.shows(set_point)), [Some(23.0), None]);
    let held = Orders { write: None, tell: Some(Basis::Overridden), standing: Standing::Held, alert: None };
    assert_eq!(rig.step(STEP, 20.0), held);
    assert_eq!(rig.step(120 * MINUTE - STEP - 1, 20.0), Orders { tell: None, ..held });
    assert_eq!(rig.wait(1).write, Some(20.0));
}

#[test]
fn a_hold_with_no_end_outlasts_the_fallback_until_it_is_resumed() {
    let mut rig = Rig::new("hold_minutes = 0");
    rig.shows(23.0);
    let Orders { write, standing, alert, .. } = rig.wait(10_000 * MINUTE);
    assert_eq!((write, standing, alert), (None, Standing::Held, Some(Alert::SensorSilent)));
    rig.guard.resume();
    assert_eq!(rig.step(0, 20.0).write, Some(20.0));
}

#[test]
fn only_a_confirmed_action_is_reported_as_applied() {
    let mut rig = Rig::new("max = 22");
    assert_eq!(rig.step(0, 21.0).tell, Some(Basis::Modelled), "written, and not yet confirmed");
    rig.shows(21.0);
    assert_eq!(rig.wait(SECOND).tell, Some(Basis::Measured));
    assert_eq!(rig.step(STEP, 21.0).tell, Some(Basis::Measured), "the device has it already");
    assert_eq!(rig.step(STEP, 20.0).tell, Some(Basis::Modelled), "kept back by the dwell");

    assert_eq!(rig.step(30 * MINUTE, 25.0).write, Some(22.0));
    rig.shows(22.0);
    assert_eq!(rig.wait(SECOND).tell, None, "changed by the guard's limits");
    rig.guard.decided(rig.now, 25.0);
    rig.control(rig.now, 22.0);
    assert_eq!(rig.wait(0).tell, None, "changed by the cloud's limits");

    rig.step(26 * MINUTE, 20.0);
    assert_eq!(rig.wait(4 * MINUTE).write, Some(20.0));
    rig.shows(20.0);
    assert_eq!(rig.wait(0).tell, None, "written when most of its step was over");
}

#[test]
fn stale_repeated_and_senseless_controls_are_dropped() {
    let mut rig = Rig::new("");
    for (due, celsius) in
        [(START - 2 * STEP, 20.0), (START + STEP, 20.0), (i64::MIN, 20.0), (START, f64::NAN)]
    {
        assert!(!rig.control(due, celsius));
    }
    assert_eq!([START, START, START - 1].map(|due| rig.control(due, 20.0)), [true, false, false]);
    assert_eq!(rig.guard.advance(&rig.homes.all()[0].rules, false, START).write, None);
    assert_eq!(rig.wait(2 * STEP).write, None, "it went stale while the broker was away");
}

#[test]
fn a_write_is_repeated_only_if_it_was_never_confirmed() {
    let mut rig = Rig::new("dwell_minutes = 0");
    assert_eq!([0, STEP].map(|span| rig.step(span, 21.0).write), [Some(21.0), None]);
    let Orders { write, alert, .. } = rig.step(STEP, 21.0);
    assert_eq!((write, alert), (Some(21.0), Some(Alert::DeviceSilent)));
    rig.shows(21.0);
    let Orders { write, alert, .. } = rig.step(10 * STEP, 21.0);
    assert_eq!((write, alert), (None, None));
}

#[test]
fn shadow_is_the_default_and_never_writes() {
    let mut rig = Rig::of("thermostat.device = 'trv'");
    assert_eq!([18.0, 23.0].map(|set_point| rig.shows(set_point)), [None, None]);
    let shadow = Orders { write: None, tell: Some(Basis::Modelled), standing: Standing::Shadow, alert: None };
    assert_eq!(rig.step(0, 23.0), shadow);
    assert_eq!(rig.wait(1000 * MINUTE), Orders { tell: None, alert: Some(Alert::SensorSilent), ..shadow });
}

#[test]
fn a_home_assistant_entity_is_guarded_in_the_homes_unit() {
    let mut rig = Rig::of("unit = 'F'\nthermostat = { mode = 'apply', entity = 'climate.hall' }");
    assert_eq!(rig.says("s/climate/hall/temperature", "64"), None);
    assert_eq!(rig.step(0, 20.5).write, Some(69.0));
    assert_eq!(rig.home().device.as_ref().unwrap().command(69.0), ("adaparl/flat/set", "69.0".to_owned()));
    rig.now += MINUTE;
    assert_eq!(rig.says("s/climate/hall/temperature", "69"), None);
    assert_eq!(rig.says("s/climate/hall_2/temperature", "60"), None);
    assert_eq!(rig.says("s/climate/hall/temperature", "77"), Some(25.0));
    rig.says("s/climate/hall/state", "off");
    rig.says("s/climate/hall/temperature", "null");
    rig.says("s/climate/hall/state", "unavailable");
    assert_eq!(rig.wait(0).standing, Standing::Off);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn whatever_happens_writes_keep_to_the_limits_the_dwell_and_holds(
        happenings in prop::collection::vec((0..4, 0..40 * MINUTE, -20.0..60.0), 1..200),
    ) {
        let mut rig = Rig::new("min = 15.2\nmax = 24.9");
        let (mut written, mut held) = (None, None);
        for (kind, span, celsius) in happenings {
            if kind == 0 && rig.shows(celsius).is_some() {
                held = Some(rig.now);
            }
            let orders = if kind < 2 { rig.wait(span) } else { rig.step(span, celsius) };
            let Some(set_point) = orders.write else { continue };
            prop_assert!((15.5..=24.5).contains(&set_point) && (set_point * 2.0).fract() == 0.0);
            prop_assert!(written.replace(rig.now).is_none_or(|before| rig.now - before >= 30 * MINUTE));
            prop_assert!(held.is_none_or(|since| rig.now - since >= 120 * MINUTE));
            if kind == 3 {
                prop_assert_eq!(rig.shows(set_point), None);
            }
        }
    }
}
