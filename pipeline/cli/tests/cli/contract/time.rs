//! Ticks, outages and clocks.

use adaparl_runtime::status::Metric;
use adaparl_schemas::{Decision, Value};

use super::driver::{Driver, states_of};
use super::log::{DAY, HOUR, Log, MINUTE, STEP, at, reading, tick};

/// The states of a user's steps from `time` on.
fn states_from(time: i64, user: &str, decisions: &[Decision]) -> Vec<String> {
    states_of(user, decisions).into_iter().filter(|(due, _)| *due >= time).map(|(_, state)| state).collect()
}

pub fn an_outage_leaves_a_gap_and_no_false_absence(driver: impl Driver) {
    let mut log = Log::default();
    log.motion("heard", "living_motion", at(8.0)..at(21.0), |time| time);
    // As when `ingest`, or a whole live run, is down too.
    log.motion("unheard", "living_motion", at(8.0)..at(12.0), |time| time);
    log.motion("unheard", "living_motion", at(16.7)..at(21.0), |time| time);
    log.motion("gone", "living_motion", at(8.0)..at(13.0), |time| time);
    log.push(at(13.1), reading("gone", at(13.1), "front_door", Value::Switch(true)));
    log.ticks(at(8.0)..at(12.0));
    log.ticks(at(16.5)..at(21.0) + MINUTE);

    driver.append(&log.during(at(0.0)..at(14.0)));
    let driver = driver.restart();
    driver.append(&log.during(at(14.0)..at(24.0)));
    let decisions = driver.decisions();
    for (user, state) in [("heard", "relaxed"), ("unheard", "relaxed"), ("gone", "away")] {
        assert_eq!(states_from(at(16.5), user, &decisions), [state; 45], "{user}");
    }
    assert!(decisions.iter().all(|row| !(at(12.0)..at(16.4)).contains(&row.time)));
}

pub fn a_tick_from_the_future_costs_no_later_step(driver: impl Driver) {
    let mut log = Log::default();
    log.motion("old", "living_motion", at(8.0)..at(14.0), |time| time);
    log.motion("new", "living_motion", at(9.99)..at(14.0), |time| time);
    log.ticks(at(8.0)..at(14.0) + MINUTE);
    for (arrives, user, lead) in
        [(at(9.995), "new", DAY), (at(10.5), "old", 365 * DAY), (at(11.0), "", 700 * DAY)]
    {
        log.push(arrives, tick(user, arrives + lead));
    }

    driver.append(&log.during(at(0.0)..at(11.0) + 1));
    let driver = driver.restart();
    driver.append(&log.during(at(11.0) + 1..at(24.0)));
    let mut decisions = driver.decisions();
    driver.counts(Metric::Rewinds, 2);
    decisions.retain(|row| row.time < at(24.0));
    for user in ["old", "new"] {
        assert_eq!(states_from(at(10.0), user, &decisions), ["relaxed"; 40], "{user}");
    }
}

pub fn a_reading_counts_when_it_arrives_whatever_its_clock_says(driver: impl Driver) {
    type Clock = fn(i64) -> i64;
    let clocks: [(&str, Clock); 6] = [
        ("right", |time| time),
        ("set-back", |time| if time < at(10.0) { time } else { time - 8 * HOUR }),
        ("summer-time-ends", |time| if time < at(10.0) { time } else { time - HOUR }),
        ("a-day-slow", |time| time - DAY),
        ("a-year-fast", |time| time + 365 * DAY),
        ("in-seconds", |time| time / 1000),
    ];
    let mut log = Log::default();
    for (user, clock) in clocks {
        log.motion(user, "living_motion", at(8.0)..at(17.0), clock);
        log.motion(user, "kitchen_motion", at(17.0)..at(18.0), clock);
        log.motion(user, "front_door", at(18.0)..at(18.1), clock);
    }
    log.ticks(at(8.0)..at(20.0) + MINUTE);
    driver.append(&log.during(at(0.0)..at(18.5)));
    // A redelivery is no clock that was set back, and brings nobody home.
    let redelivered = log.during(at(17.5)..at(18.1));
    driver.append(&Vec::from_iter(redelivered.into_iter().filter(|event| !event.user.is_empty())));
    driver.append(&log.during(at(18.5)..at(24.0)));

    let decisions = driver.decisions();
    driver.counts(Metric::Repeats, 6 * 5);
    for (user, _) in clocks {
        for (time, state) in states_of(user, &decisions) {
            let expected = match time {
                _ if time < at(17.0) => "relaxed",
                _ if (at(17.0) + STEP..at(18.0)).contains(&time) => "working",
                _ if time >= at(18.0) + 3 * STEP => "away",
                _ => continue,
            };
            assert_eq!(state, expected, "{user}, {} minutes into the day", (time - at(0.0)) / MINUTE);
        }
        assert_eq!(states_from(at(8.0), user, &decisions).len(), 120, "{user}");
    }
}
