//! What cannot reach the actions of `schedule` and `routine`.

use adaparl_edge::apps::thermostat::State;
use adaparl_edge::{PolicyConfig, PolicyName};
use adaparl_schemas::{Role, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::home::{Day, Home, STEPS_A_DAY, config};

fn state() -> impl Strategy<Value = (Role, Value)> {
    select(&State::NAMES).prop_map(|name| (Role::Activity, Value::Name(name.into())))
}

/// Anything that a sensor, a person or the guard can say.
fn reading() -> impl Strategy<Value = (Role, Value)> {
    use Role::*;
    let switches = &[Bed, Bedroom, Seat, Living, Kitchen, Bathroom, Entrance, Other, Presence];
    let number = (select(&[Temperature, Outdoor, Humidity, Comfort, Vote, Manual, Energy]), 0.0..=1.0)
        .prop_map(|(role, share): (Role, f64)| {
            let range = role.range().unwrap();
            (role, Value::Number(range.start() + share * (range.end() - range.start())))
        });
    prop_oneof![
        state(),
        number,
        (select(switches), any::<bool>()).prop_map(|(role, on)| (role, Value::Switch(on))),
        select(&["applied", "overridden", "shadow"]).prop_map(|basis| (Control, Value::Name(basis.into()))),
    ]
}

fn day_of(reading: impl Strategy<Value = (Role, Value)>, first: usize) -> impl Strategy<Value = Day> {
    vec((first..STEPS_A_DAY, reading).prop_map(|(step, (role, value))| (step, role, value)), 0..40)
}

/// With so great an ε nearly every answer is true, so a week that reached another would show.
fn policy(name: PolicyName, delay_days: usize) -> PolicyConfig {
    PolicyConfig { delay_days: delay_days as u16, epsilon: 10.0, ..PolicyConfig::named(name) }
}

/// A night's sleep with anything else around it, so that the sums are not empty.
fn day_with_sleep() -> impl Strategy<Value = Day> {
    (0..12usize, 14..24usize, day_of(reading(), 0)).prop_map(|(bed, wake, rest)| {
        let in_bed = |step, is_on| (step, Role::Bed, Value::Switch(is_on));
        let by_day = rest.into_iter().filter(|(step, ..)| !(bed..=wake).contains(step));
        [in_bed(bed, true), in_bed(wake, false)].into_iter().chain(by_day).collect()
    })
}

/// The life with other readings in its second week, which starts at noon on day 7.
fn with_another_week(life: &[Day], other: &[Day]) -> Vec<Day> {
    let is_in_it = |day: usize, step: usize| {
        (15 * STEPS_A_DAY / 2..29 * STEPS_A_DAY / 2).contains(&(day * STEPS_A_DAY + step))
    };
    let part = |days: &[Day], day: usize, inside: bool| {
        Day::from_iter(days[day].iter().filter(|it| is_in_it(day, it.0) == inside).cloned())
    };
    (0..life.len()).map(|day| [part(life, day, false), part(other, day, true)].concat()).collect()
}

fn lived(policy: &PolicyConfig, days: &[Day], restart_after: usize) -> Home {
    let config = config(policy.clone());
    let mut home = Home::new(&config);
    for (number, day) in days.iter().enumerate() {
        home.live(day);
        if number == restart_after {
            home.restart(&config);
        }
    }
    home
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_reading_vote_turn_or_silence_reaches_schedule(life in vec(day_of(reading(), 0), 9), restart in 0..9usize) {
        let silence = vec![Day::new(); life.len()];
        let same = |name| {
            let policy = policy(name, 1);
            lived(&policy, &life, restart).actions == lived(&policy, &silence, usize::MAX).actions
        };
        prop_assert!(same(PolicyName::Schedule));
        prop_assert!(!same(PolicyName::Adaparl), "these lives must be able to show a leak");
    }

    #[test]
    fn no_week_reaches_routine_within_the_delay(
        one in vec(day_with_sleep(), 25), other in vec(day_with_sleep(), 25), delay in 1..=9usize, restart in 0..25usize,
    ) {
        let (policy, other) = (policy(PolicyName::Routine, delay), with_another_week(&one, &other));
        let hidden = (29 + 2 * delay) * STEPS_A_DAY / 2;
        let [one, other] = [lived(&policy, &one, restart), lived(&policy, &other, usize::MAX)];
        prop_assert!(one.actions[..hidden] == other.actions[..hidden]);
    }

    /// With ε = 0 the questions stay the same, so the sums can be compared.
    #[test]
    fn one_weeks_readings_change_no_other_weeks_sums(one in vec(day_with_sleep(), 28), other in vec(day_of(reading(), 0), 28)) {
        let config = config(PolicyConfig { epsilon: 0.0, ..PolicyConfig::named(PolicyName::Routine) });
        let [one, other] = [one.clone(), with_another_week(&one, &other)].map(|life| {
            let mut home = Home::new(&config);
            Vec::from_iter(life.iter().map(|day| {
                home.live(day);
                home.decide.export("flat").unwrap()["learner"]["memory"]["routine"]["sums"].take()
            }))
        });
        prop_assert_eq!([&one[..7], &one[14..]], [&other[..7], &other[14..]]);
        prop_assert!(one[7..14] != other[7..14] && !one[27]["week"].is_null());
    }

    #[test]
    fn with_no_epsilon_routine_is_schedule(life in vec(day_with_sleep(), 30)) {
        let of = |name, epsilon| lived(&PolicyConfig { epsilon, ..policy(name, 1) }, &life, 9).actions;
        prop_assert!(of(PolicyName::Routine, 0.0) == of(PolicyName::Schedule, 0.0));
    }
}
