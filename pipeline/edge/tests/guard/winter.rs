//! What could leave a home cold: windows, a dead boiler, holidays, stops and upgrades.

use adaparl_edge::apps::thermostat::State::{Away, Relaxed};
use adaparl_edge::apps::thermostat::{House, HouseKind, Season};
use adaparl_edge::guard::{Alert, DeviceMode, DeviceStatus, GuardEvent, GuardV2, Holiday, Programmes};
use adaparl_edge::{DAY, EdgeConfig};
use adaparl_schemas::Unit;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::rig::{HOUR, MINUTE, Outcome, Rig, SECOND, START, STEP};

fn airing(keys: serde_json::Value) -> Rig {
    let mut rig = Rig::settled(keys);
    rig.window(true);
    assert_eq!(rig.writes(MINUTE), Some(12.0));
    rig
}

#[test]
fn a_window_that_is_never_heard_to_shut_pauses_for_an_hour_through_a_restart_and_then_alerts() {
    let mut rig = airing(json!({}));
    assert_eq!(rig.live(Relaxed, 5, 21.0), []);
    rig.take(GuardEvent::Restarted);
    assert_eq!(rig.live(Relaxed, 400, 21.0), [(5, 21.0)]);
    assert_eq!(rig.wait(0).alert, Some(Alert::WindowOpen));
    assert_eq!(rig.window(false).alert, None);
}

#[test]
fn resume_or_too_cold_ends_a_pause_even_with_no_control() {
    for event in [GuardEvent::Resume, GuardEvent::Vote { is_for_warmer: true, time: START + HOUR }] {
        let mut rig = airing(json!({}));
        rig.wait(20 * MINUTE);
        rig.take(event);
        assert_eq!(rig.writes(0), Some(21.0));
        assert_eq!((rig.live(Relaxed, 20, 21.0), rig.wait(0).alert), (vec![], None));
    }
}

#[test]
fn airing_gives_a_hold_back_as_far_as_the_limits_allow_and_never_turns_one_up() {
    for (dial, writes) in
        [(22.0, [Some(16.0), Some(22.0)]), (24.0, [Some(16.0), Some(23.0)]), (12.0, [None, None])]
    {
        let mut rig = Rig::settled(json!({"min": 16, "max": 23}));
        rig.shows(dial);
        rig.wait(MINUTE);
        rig.window(true);
        let during = rig.writes(MINUTE);
        rig.situation.is_window_open = false;
        assert_eq!([during, rig.writes(MINUTE)], writes);
    }
}

#[test]
fn a_cold_room_alerts_whatever_else_holds_and_by_either_thermometer() {
    let own = |celsius| GuardEvent::Reported(DeviceStatus { room: Some(celsius), ..DeviceStatus::default() });
    let thermometers: [&dyn Fn(f64) -> GuardEvent; 2] = [&GuardEvent::Room, &own];
    for (measure, mode) in thermometers.into_iter().flat_map(|it| [(it, "apply"), (it, "shadow")]) {
        for device in [DeviceMode::Off, DeviceMode::Other, DeviceMode::Heating] {
            let mut rig = Rig::settled(json!({"mode": mode}));
            rig.says(None, Some(device));
            let is_cold = [2.0, -1.0, 10.5, 11.0, 10.5].map(|celsius| {
                rig.take(measure(celsius));
                rig.wait(SECOND).alert == Some(Alert::Cold)
            });
            assert_eq!(is_cold, [true, true, true, false, false]);
        }
    }
}

#[test]
fn a_room_that_does_not_warm_alerts_and_one_that_warms_slowly_does_not() {
    for (kelvins_an_hour, alert) in [(0.0, Some(Alert::NotWarming)), (0.25, None)] {
        let mut rig = Rig::settled(json!({"control_timeout_minutes": 6000}));
        let alerts = (0..8).map(|hour| {
            rig.take(GuardEvent::Room(13.0 + kelvins_an_hour * f64::from(hour)));
            rig.wait(HOUR).alert
        });
        assert_eq!(alerts.flatten().next(), alert);
    }
}

#[test]
fn a_clean_stop_undoes_a_pause_or_a_set_back_and_nothing_else() {
    let stop = |mut rig: Rig| {
        rig.situation.is_stopping = true;
        rig.wait(SECOND).write
    };
    let after = |change: &dyn Fn(&mut Rig)| {
        let mut rig = Rig::settled(json!({"setback": 3}));
        change(&mut rig);
        stop(rig)
    };
    assert_eq!(stop(airing(json!({}))), Some(21.0));
    assert_eq!(after(&|rig| assert_eq!(rig.live(Away, 12, 21.0), [(11, 18.0)])), Some(21.0));
    assert_eq!(after(&|rig| _ = rig.shows(15.0)), None);
    assert_eq!(after(&|rig| assert_eq!(rig.vote(false), Some(20.0))), None);
    assert_eq!(
        after(&|rig| assert_eq!(rig.live(Relaxed, 1, 18.0), [])),
        None,
        "a write that waits for the dwell"
    );
    let holiday = Holiday { until: START + DAY, floor: 12.0, ahead: [(21.0, HOUR); 2] };
    let on_holiday = |rig: &mut Rig| {
        rig.situation.plan.holiday = Some(holiday);
        assert_eq!(rig.writes(0), Some(12.0));
    };
    assert_eq!(after(&on_holiday), None);
}

#[test]
fn a_holiday_keeps_its_floor_and_any_house_is_warm_at_the_return_with_no_cloud() {
    for kind in [HouseKind::Light, HouseKind::Medium, HouseKind::Heavy] {
        let mut config = EdgeConfig::default();
        let thermostat = &mut config.thermostat;
        (thermostat.unit, thermostat.house, thermostat.holiday.floor) = (Unit::C, kind, Some(14.0));
        thermostat.holiday.until = Some("2027-01-22 09:00".into());
        let programmes = Programmes::new(&config, TimeZone::fixed(jiff::tz::offset(1))).unwrap();

        let (mut rig, house) = (Rig::settled(json!({})), House::new(kind, Season::Heating).unwrap());
        let (mut now, mut writes) = (house.held_at(21.0, 0.0), Vec::new());
        while rig.now < START + 7 * DAY - STEP {
            rig.situation.plan = programmes.plan(rig.now);
            rig.take(GuardEvent::Room(now.room()));
            let Outcome { write, state, until, .. } = rig.wait(0);
            assert_eq!((state, until), ("holiday", Some(START + 7 * DAY)));
            writes.extend(
                write.inspect(|&set_point| _ = rig.shows(set_point)).map(|set_point| (rig.now, set_point)),
            );
            house.advance(&mut now, writes[writes.len() - 1].1, 0.0, 360.0);
            rig.now += STEP;
        }
        let [(_, floor), (start, awake)] = writes[..] else { panic!("{writes:?}") };
        assert_eq!((floor, awake), (14.0, 21.0));
        assert!(now.room() > 20.7 && start > START + 6 * DAY, "{kind:?}: {}", now.room());
    }
}

#[test]
fn what_0_2_0_stored_goes_on_and_its_endless_pause_ends() {
    let stored = |more: serde_json::Value| {
        let write = json!({"time": START - DAY, "set_point": 12.0, "replaced": 21.0});
        let mut old =
            json!({"dial": {"reported": 12.0, "told_mode": true, "last_write": write, "unanswered": []}});
        old.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let mut rig = Rig::of(json!({}), Unit::C, Unit::C);
        rig.guard = serde_json::from_value::<GuardV2>(old).unwrap().upgrade(&rig.rules, START);
        rig
    };
    let mut paused = stored(json!({"window_since": START - DAY, "was_paused": true}));
    assert_eq!(paused.window(true).state, "paused");
    assert_eq!(paused.live(Relaxed, 20, 21.0), [(10, 21.0)]);
    assert_eq!(
        stored(json!({"held_since": START - HOUR, "held_at": [12.0, null]})).live(Relaxed, 20, 21.0),
        [(10, 21.0)]
    );
    let votes = json!({"votes": {"origin": 13.0, "target": 12.0, "arrived": START - HOUR}});
    assert_eq!(stored(votes).live(Relaxed, 20, 21.0), [(10, 21.0)]);
}

#[test]
fn turning_the_dial_up_does_not_hide_a_dead_boiler() {
    let mut rig = Rig::settled(json!({"hold_minutes": 0}));
    rig.shows(24.0);
    for _ in 0..7 * 6 {
        rig.take(GuardEvent::Room(14.0));
        rig.step(10 * MINUTE, 21.0);
    }
    assert_eq!(rig.wait(0).alert, Some(Alert::NotWarming));
}

#[test]
fn a_new_holiday_ends_a_hold_and_a_vote() {
    let wishes: [fn(&mut Rig) -> Option<f64>; 2] = [|rig| rig.shows(23.0), |rig| rig.vote(true)];
    for wish in wishes {
        let mut rig = Rig::settled(json!({"hold_minutes": 0}));
        wish(&mut rig);
        rig.wait(MINUTE);
        rig.situation.plan.holiday =
            Some(Holiday { until: START + 9 * DAY, floor: 13.0, ahead: [(21.0, HOUR); 2] });
        assert_eq!(rig.writes(SECOND), Some(13.0));
    }
}

#[test]
fn a_typed_temperature_beyond_the_actions_is_written() {
    let config = json!({"thermostat": {"unit": "C", "heating": {"asleep": 14}}});
    let programmes = Programmes::new(&serde_json::from_value(config).unwrap(), TimeZone::UTC).unwrap();
    for (hour, action, written) in [(1, 16.0, 14.0), (1, 17.0, 17.0), (15, 16.0, 16.0)] {
        let mut rig = Rig::settled(json!({}));
        rig.situation.plan = programmes.plan(5 * DAY + hour * HOUR);
        assert_eq!(rig.live(Relaxed, 9, action).last().map(|write| write.1), Some(written));
    }
}
