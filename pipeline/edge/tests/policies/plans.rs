//! What the planner makes of settings.

use adaparl_edge::apps::thermostat::{HouseKind, Season, StateComfort};
use adaparl_edge::{EdgeConfig, PolicyConfig, PolicyName};
use adaparl_schemas::{Measure, Unit};

use crate::home::{Day, Home, config, day};

fn schedule(wake: &str, bed: &str) -> EdgeConfig {
    let [wake, bed] = [wake, bed].map(|time| time.to_owned().try_into().unwrap());
    config(PolicyConfig { wake, bed, ..PolicyConfig::named(PolicyName::Schedule) })
}

fn plan(config: &EdgeConfig) -> Vec<f64> {
    Home::new(config).live(&Day::new())
}

/// The share of comfortable steps and the kWh on the third day of a life, in the modelled house.
fn third_day(config: &EdgeConfig, life: &Day) -> (f64, f64) {
    let mut home = Home::new(config);
    (0..3).for_each(|_| drop(home.live(life)));
    let measured = |measure| home.decisions[96..].iter().filter_map(move |row| row.measures[measure]);
    (
        measured(Measure::Pmv).filter(|vote| vote.abs() <= 0.5).count() as f64 / 48.0,
        measured(Measure::EnergyKwh).sum(),
    )
}

#[test]
fn any_house_is_comfortable_for_someone_who_keeps_their_times_and_changes_are_few() {
    let early = day(&[(0, "sleeping"), (7, "relaxed"), (23, "sleeping")]);
    let night_shift = day(&[(0, "relaxed"), (8, "sleeping"), (16, "relaxed")]);
    for house in [HouseKind::Light, HouseKind::Medium, HouseKind::Heavy, HouseKind::Paper] {
        for (mut config, life) in
            [(schedule("07:00", "23:00"), &early), (schedule("16:00", "08:00"), &night_shift)]
        {
            for (unit, step) in [(Unit::F, 1.0), (Unit::C, 0.2)] {
                (config.thermostat.house, config.thermostat.unit, config.thermostat.step) =
                    (house, unit, Some(step));
                let plan = plan(&config);
                let changes = (0..24).filter(|&hour| plan[hour] != plan[(hour + 1) % 24]).count();
                assert!(
                    third_day(&config, life).0 >= 0.9 && (2..=6).contains(&changes),
                    "{house:?}: {plan:?}"
                );
            }
        }
    }
}

#[test]
fn cooling_keeps_the_models_ranges_too() {
    let mut config = schedule("07:00", "23:00");
    config.thermostat.season = Season::Cooling;
    assert!(third_day(&config, &day(&[(0, "sleeping"), (7, "relaxed"), (23, "sleeping")])).0 >= 0.9);
}

#[test]
fn given_ranges_go_before_the_model() {
    let mut config = schedule("07:00", "23:00");
    let comfort = &mut config.thermostat.comfort;
    [comfort.sleeping, comfort.working, comfort.relaxed] =
        [[60.0, 66.0], [63.0, 70.0], [66.0, 71.0]].map(|range| Some(StateComfort::Range(range)));
    assert!((66.0..=68.0).contains(&plan(&config)[15]));
    assert!(third_day(&config, &day(&[(0, "sleeping"), (7, "relaxed"), (23, "sleeping")])).0 >= 0.9);
}

#[test]
fn weekend_times_hold_from_friday_night_to_sunday_morning() {
    let mut config = schedule("06:00", "21:00");
    [config.policy.weekend_wake, config.policy.weekend_bed] =
        ["11:00", "02:00"].map(|time| time.to_owned().try_into().ok());
    let mut home = Home::new(&config);
    let week: Vec<_> = (0..7).map(|_| home.live(&Day::new())).collect();
    let is_warm = |hour: usize| week.iter().map(|day| day[hour] >= 73.0).collect::<Vec<_>>();
    assert_eq!(is_warm(7), [true, true, true, true, true, false, false]);
    assert_eq!(is_warm(23), [false, false, false, false, true, true, false]);
}

#[test]
fn the_yardsticks_keep_to_the_clock_and_to_the_state() {
    let life = day(&[(0, "sleeping"), (7, "relaxed"), (9, "away"), (17, "working")]);
    let [timer, follow] = [PolicyName::Timer, PolicyName::Follow]
        .map(|name| Home::new(&config(PolicyConfig::named(name))).live(&life));
    assert_eq!([6, 7, 12, 23].map(|hour| timer[hour]), [66.0, 74.0, 74.0, 74.0]);
    assert_eq!([6, 7, 12, 23].map(|hour| follow[hour]), [66.0, 74.0, 63.0, 68.0]);
}
