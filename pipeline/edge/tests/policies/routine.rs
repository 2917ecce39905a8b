//! What `routine` learns, and that it answers each week at most once.

use std::collections::BTreeMap;

use adaparl_edge::{EdgeConfig, Learnt, Outbox, PolicyConfig, PolicyName};
use adaparl_schemas::{Role, Value};

use crate::home::{Day, Home, config, day};

fn routine(epsilon: f64) -> EdgeConfig {
    config(PolicyConfig { epsilon, ..PolicyConfig::named(PolicyName::Routine) })
}

fn sleeping(bed: usize, wake: usize) -> Day {
    day(&[(bed, "sleeping"), (wake, "relaxed")])
}

fn learnt(home: &Home) -> Learnt {
    Learnt::of(&home.decide.export("flat").unwrap()).unwrap()
}

fn after(config: &EdgeConfig, key: u64, days: usize, life: &Day) -> Home {
    let mut home = Home::new(config);
    home.key = key;
    home.restart(config);
    for _ in 0..days {
        home.live(life);
    }
    home
}

#[test]
fn it_learns_late_risers_and_night_workers() {
    for (bed, wake) in [(2, 10), (9, 17), (21, 5)] {
        let is_right = |key: &u64| {
            let mut home = after(&routine(2.0), *key, 280, &sleeping(bed, wake));
            let set_points = home.live(&sleeping(bed, wake));
            let at = |hour: usize| set_points[hour % 24];
            at(bed + 1).max(at(wake + 21)) < at(wake + 1).min(at(bed + 22))
        };
        assert!((0..5).filter(is_right).count() >= 4, "from {bed} to {wake}");
    }
}

#[test]
fn a_home_whose_sensors_see_no_sleep_keeps_its_times() {
    let life = vec![(20, Role::Temperature, Value::Number(20.0))];
    let times = |days, key| {
        let Learnt { wake, bed, .. } = learnt(&after(&routine(2.0), key, days, &life));
        (wake, bed)
    };
    assert!((0..10).filter(|&key| times(140, key) == times(1, key)).count() >= 9);
}

/// From readings to the belief, which all later actions follow from.
#[test]
fn opposite_weeks_make_no_outcome_more_than_e_to_the_epsilon_times_as_likely() {
    let log_ratio = |epsilon: f64, keys: u64| {
        let config = routine(epsilon);
        let mut counts = BTreeMap::<String, [f64; 2]>::new();
        for (side, life) in [day(&[(0, "sleeping")]), day(&[(0, "relaxed")])].iter().enumerate() {
            let mut home = after(&config, 0, 1, &Day::new());
            (1..7).for_each(|_| drop(home.live(life)));
            let (saved, now) = (home.saved(), home.now);
            for key in 0..keys {
                (home.key, home.now) = (key, now);
                home.restore(&config, &saved);
                home.live_steps(life, 0..26);
                let belief =
                    home.decide.export("flat").unwrap()["learner"]["memory"]["routine"]["belief"].take();
                counts.entry(belief.to_string()).or_default()[side] += 1.0;
            }
        }
        counts.values().map(|[one, other]| f64::ln((one + 0.5) / (other + 0.5)).abs()).fold(0.0, f64::max)
    };
    let measured = log_ratio(2.0, 4000);
    assert!((measured - 2.0).abs() < 0.1, "{measured}");
    assert!(log_ratio(10.0, 100) > 5.0, "with next to no noise the test must fail");
}

#[test]
fn a_new_key_zone_or_epsilon_opens_no_week_again() {
    let (life, mut home) = (sleeping(2, 10), Home::new(&routine(2.0)));
    for number in 0..43 {
        let mut config = routine(1.0 + f64::from(number % 3));
        config.time_zone = ["Pacific/Kiritimati", "Pacific/Pago_Pago"][number as usize % 2].into();
        home.key += 1;
        home.restart(&config);
        home.live(&life);
        // The first week ends at noon on the first day.
        assert_eq!(learnt(&home).weeks, 1 + number / 7);
    }
}

#[test]
fn a_restored_copy_skips_the_week_that_closed_since_its_backup() {
    let (config, life) = (routine(2.0), sleeping(2, 10));
    let mut home = after(&config, 1, 5, &life);
    let mut backup = home.saved();
    (0..3).for_each(|_| drop(home.live(&life)));
    assert_eq!(learnt(&home).weeks, 2);
    // A restored fleet starts at the present, so `decide` gets none of the steps between.
    backup[0] = home.saved()[0].clone();
    home.restore(&config, &backup);
    home.live(&life);
    assert_eq!(learnt(&home).weeks, 1);
}

#[test]
fn the_step_that_answers_a_week_is_committed_with_its_snapshot() {
    let mut home = after(&routine(2.0), 1, 7, &sleeping(2, 10));
    home.saved();
    // Each commit writes the snapshots that cannot wait.
    let urgent = [0..23, 23..26].map(|steps| {
        let mut out = Outbox::default();
        home.live_steps(&Day::new(), steps);
        home.decide.save(0, &mut out);
        out.iter().count()
    });
    assert_eq!(urgent, [0, 1]);
}

#[test]
fn a_long_holiday_keeps_what_was_learnt() {
    let mut home = after(&routine(10.0), 1, 140, &sleeping(2, 10));
    let before = learnt(&home).bed;
    for _ in 0..70 {
        home.live(&day(&[(0, "away")]));
        assert_eq!(learnt(&home).bed, before);
    }
}

#[test]
fn typed_weekend_times_stay() {
    let mut config = routine(10.0);
    [config.policy.weekend_bed, config.policy.weekend_wake] =
        ["22:00", "06:00"].map(|time| time.to_owned().try_into().ok());
    // The last of these days is a Friday.
    let saturday = after(&config, 1, 145, &sleeping(3, 11)).live(&sleeping(3, 11));
    assert!(saturday[23] < saturday[8] && saturday[1] < saturday[8], "{saturday:?}");
}

#[test]
fn new_times_do_not_raise_the_epsilon_of_the_open_week() {
    let mut home = after(&routine(0.5), 1, 2, &sleeping(2, 10));
    let mut config = routine(10.0);
    config.policy.wake = "09:00".to_owned().try_into().unwrap();
    home.restart(&config);
    home.live(&sleeping(2, 10));
    assert_eq!(home.decide.export("flat").unwrap()["learner"]["memory"]["routine"]["epsilon"], 0.5);
}
