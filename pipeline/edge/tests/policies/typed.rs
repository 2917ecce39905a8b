//! The programme is the one that was typed, and no policy strays far from it.

use adaparl_edge::apps::thermostat::{HolidayConfig, House, HouseKind, Season, Temperatures};
use adaparl_edge::guard::Programmes;
use adaparl_edge::{EdgeConfig, PolicyConfig, PolicyName, change_of};
use adaparl_schemas::{Event, Reading, Role, Unit, Value};
use adaparl_settings::Keys;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::home::{Home, config, day};

const MINUTES: usize = 24 * 60;

fn typed(wake: usize, bed: usize, [awake, asleep]: [f64; 2], season: Season) -> EdgeConfig {
    let [wake, bed] =
        [wake, bed].map(|minute| format!("{}:{:02}", minute / 60, minute % 60).try_into().unwrap());
    let mut config = EdgeConfig {
        policy: PolicyConfig { wake, bed, ..PolicyConfig::named(PolicyName::Schedule) },
        ..Default::default()
    };
    let own = Temperatures { awake: Some(awake), asleep: Some(asleep) };
    let thermostat = &mut config.thermostat;
    (thermostat.unit, thermostat.max, thermostat.season) = (Unit::C, Some(30.0), season);
    *(if season == Season::Heating { &mut thermostat.heating } else { &mut thermostat.cooling }) = own;
    config
}

/// The set-point in each minute of a day.
fn minutes(config: &EdgeConfig) -> Vec<f64> {
    let programmes = Programmes::new(config, TimeZone::UTC).unwrap();
    (0..MINUTES as i64)
        .map(|minute| programmes.plan(minute * 60_000).programme[config.thermostat.season as usize])
        .collect()
}

/// The room in each minute of the fifth day, and that day's kWh.
fn lived(config: &EdgeConfig) -> (Vec<f64>, f64) {
    let (thermostat, programme) = (&config.thermostat, minutes(config));
    let (house, outdoors) = (House::new(thermostat.house, thermostat.season).unwrap(), thermostat.outdoors());
    let mut now = house.held_at(programme[0], outdoors);
    let mut live = || {
        let minute = |&set_point| (now.room(), house.advance(&mut now, set_point, outdoors, 60.0));
        let (rooms, kwh): (Vec<f64>, Vec<f64>) = programme.iter().map(minute).unzip();
        (rooms, kwh.iter().sum())
    };
    (0..4).for_each(|_| drop(live()));
    live()
}

#[test]
fn half_past_six_to_half_past_ten_is_warm_from_then_to_then() {
    let config = typed(390, 1350, [21.0, 18.0], Season::Heating);
    let programme = minutes(&config);
    assert_eq!([120, 360, 390, 1349, 1350].map(|minute| programme[minute]), [18.0, 21.0, 21.0, 21.0, 18.0]);
    assert!(lived(&config).0[390] >= 20.9);
    let next =
        Programmes::new(&config, TimeZone::UTC).unwrap().next_change(Season::Heating, 720 * 60_000 + 1);
    assert_eq!(next, Some((1350 * 60_000, 18.0)));
}

#[test]
fn every_notch_of_thrift_saves_energy_and_no_night_costs_more_than_its_day() {
    for (season, temperatures) in [(Season::Heating, [21.0, 18.0]), (Season::Cooling, [25.0, 26.0])] {
        let kwh = Vec::from_iter((0..=10).map(|notch| {
            let mut config = typed(390, 1350, temperatures, season);
            config.policy.thrift = f64::from(notch) / 10.0;
            let programme = minutes(&config);
            let [day, night] = [programme[720], programme[60]];
            assert!((day - temperatures[0]).abs() <= 1.0 && (night - temperatures[1]).abs() <= 3.0);
            assert!(if season == Season::Heating { night <= day } else { night >= day }, "{notch}");
            lived(&config).1
        }));
        let is_smooth = |pair: &[f64]| pair[1] <= pair[0] && pair[1] > 0.88 * pair[0];
        assert!(kwh.windows(2).all(is_smooth) && kwh[0] > kwh[5] && kwh[5] > kwh[10], "{season:?}: {kwh:?}");
        assert!(season == Season::Cooling || kwh.is_sorted_by(|a, b| a > b), "{kwh:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_awake_temperature_is_reached_by_waking_and_kept_until_bed(
        wake in 0..MINUTES, night in 240..720usize, halves in 0..7, set_back in 0..7, cools: bool, outdoors in 0.0..20.0,
        house in select(&[HouseKind::Light, HouseKind::Medium, HouseKind::Heavy]),
    ) {
        let (season, sign) = if cools { (Season::Cooling, -1.0) } else { (Season::Heating, 1.0) };
        let awake = if cools { 23.0 } else { 19.5 } + f64::from(halves) / 2.0;
        let (asleep, bed) = (awake - sign * f64::from(set_back) / 2.0, (wake + MINUTES - night) % MINUTES);
        let mut config = typed(wake, bed, [awake, asleep], season);
        config.thermostat.house = house;
        config.thermostat.outdoor_celsius = Some(if cools { 28.0 + outdoors / 2.0 } else { outdoors - 5.0 });

        let (programme, (rooms, _)) = (minutes(&config), lived(&config));
        prop_assert!(programme.iter().all(|set_point| [awake, asleep].contains(set_point)));
        prop_assert!((wake..wake + MINUTES - night - 30).all(|minute| programme[minute % MINUTES] == awake));
        prop_assert!(sign * (awake - rooms[wake]) <= 0.25, "{} at waking", rooms[wake]);
        prop_assert!(house == HouseKind::Heavy || night < 420 || outdoors < 10.0 || programme[bed] == asleep);
    }
}

#[test]
fn no_policy_goes_beyond_the_margin_in_any_state() {
    let life = day(&[(0, "sleeping"), (7, "relaxed"), (9, "away"), (17, "working")]);
    for &name in PolicyName::ALL {
        let mut config = config(PolicyConfig { thrift: 1.0, ..PolicyConfig::named(name) });
        let thermostat = &mut config.thermostat;
        (thermostat.unit, thermostat.comfort) = (Unit::C, Default::default());
        thermostat.heating = Temperatures { awake: Some(21.5), asleep: Some(20.0) };
        let mut home = Home::new(&config);
        (0..10).for_each(|_| drop(home.live(&life)));
        let sent = || home.decisions.iter().map(|row| row.action);
        let span = (sent().fold(f64::MAX, f64::min), sent().fold(f64::MIN, f64::max));
        assert!(span.0 >= 18.0 && span.1 <= 23.5, "{name}: {span:?}");
        assert!(name != PolicyName::Random || span == (18.0, 23.5), "{span:?}");
    }
}

#[test]
fn a_holiday_changes_no_byte_of_any_action() {
    let life = day(&[(0, "sleeping"), (7, "relaxed"), (9, "away")]);
    let [with, without] = [true, false].map(|goes| {
        let mut home = Home::new(&config(PolicyConfig::named(PolicyName::Schedule)));
        for until in ["2026-01-08 18:00", "off", "2026-02-01T00:00:00Z"] {
            let keys =
                Keys::from_iter([(HolidayConfig::UNTIL, until.into()), (HolidayConfig::FLOOR, 50.into())]);
            if goes {
                home.send_now(Event::Settings(Box::new(change_of(&keys, []).unwrap()))).unwrap();
            }
            (0..3).for_each(|_| drop(home.live(&life)));
        }
        home.actions
    });
    assert_eq!(with, without);
}

#[test]
fn a_person_who_is_at_home_is_believed_from_the_first_day() {
    let mut home = Home::unheard(&config(PolicyConfig::named(PolicyName::Schedule)));
    for (sensor, role, on) in [
        ("person.ana", Role::Presence, true),
        ("person.ben", Role::Presence, true),
        ("hall", Role::Other, true),
        ("door", Role::Entrance, true),
        ("door", Role::Entrance, false),
    ] {
        home.send_now(Event::Reading(Reading {
            sensor: sensor.into(),
            role: Some(role),
            value: Value::Switch(on),
        }))
        .unwrap();
    }
    home.live(&Vec::new());
    assert!(home.decisions.iter().all(|row| row.state.as_deref() != Some("away")));
}
