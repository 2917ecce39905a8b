//! New, bad and erased users.

use adaparl_runtime::status::Metric;
use adaparl_schemas::Value;

use super::driver::{Driver, states_of};
use super::log::{Log, MINUTE, STEP, at, reading, tick};

fn two_homes() -> Log {
    let mut log = Log::default();
    ["ann", "bob"].iter().for_each(|user| log.motion(user, "living_motion", at(8.0)..at(12.0), |time| time));
    log.ticks(at(8.0)..at(12.0) + MINUTE);
    log
}

pub fn a_person_can_be_shown_set_exported_and_erased_and_a_mistyped_one_cannot(driver: impl Driver) {
    let mut log = two_homes();
    driver.append(&log.during(at(0.0)..at(9.0) + 1));
    assert_eq!(driver.decisions().len(), 20);

    for command in ["set anne --policy none", "erase anne", "show anne", "export anne"] {
        assert!(driver.user(2, command).contains("holds nothing about the user \"anne\""), "{command}");
    }
    assert!(driver.user(0, "set ann --policy fixed").contains("has the new settings"));
    assert!(driver.user(0, "show ann").contains("\"fixed\" (the user's own)"));
    driver.user(0, "set cy --new --policy constant");
    assert!(driver.user(0, "show cy").contains("last step: none yet"));
    let export: serde_json::Value = serde_json::from_str(&driver.user(0, "export ann")).unwrap();
    assert_eq!(export["decisions"].as_array().map(Vec::len), Some(10));

    // These rows are still on their way to the archive.
    driver.append(&log.during(at(9.0) + 1..at(10.0) + 1));
    assert!(driver.user(0, "erase ann").contains("The state of ann is erased"));
    let driver = driver.restart();
    driver.append(&log.during(at(10.0) + 1..at(24.0)));
    let decisions = driver.decisions();
    assert_eq!(["ann", "bob"].map(|user| states_of(user, &decisions).len()), [0, 40]);
    driver.counts(Metric::ErasedReadings, 17);
    driver.user(2, "show ann");
    driver.user(0, "erase ann");

    let later = jiff::Timestamp::now().as_millisecond() + MINUTE;
    driver.append(&[reading("ann", later, "living_motion", Value::Switch(true)), tick("ann", later + STEP)]);
    assert_eq!(states_of("ann", &driver.decisions()).len(), 1);
    assert!(!driver.user(0, "show ann").contains("own"));
}

pub fn one_users_bad_readings_cost_nobody_a_step(driver: impl Driver) {
    let mut log = two_homes();
    for time in (at(9.0)..).take(5000) {
        log.push(time, reading("ann", time, "room_temperature", Value::Number(72.0)));
    }
    driver.append(&log.during(at(0.0)..at(24.0)));
    let decisions = driver.decisions();
    assert_eq!(["ann", "bob"].map(|user| states_of(user, &decisions).len()), [40, 40]);
}
