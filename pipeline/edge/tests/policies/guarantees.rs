//! What cannot reach the actions of `schedule` and `routine`.

use adaparl_edge::apps::thermostat::State;
use adaparl_edge::{PolicyConfig, PolicyName};
use adaparl_schemas::{Role, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::home::{Day, Home, STEPS_A_DAY, config, day};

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

/// A day whose states owe nothing to the day before.
fn day_of_states() -> impl Strategy<Value = Day> {
    (state(), day_of(state(), 1)).prop_map(|((role, value), rest)| [vec![(0, role, value)], rest].concat())
}

/// A thrifty plan hangs on small differences in a habit.
fn policy(name: PolicyName, delay_days: usize) -> PolicyConfig {
    PolicyConfig { delay_days: delay_days as u16, thrift: 0.9, ..PolicyConfig::named(name) }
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
    fn no_day_reaches_routine_within_the_delay(
        one in vec(day_of(reading(), 0), 20), other in vec(day_of(reading(), 0), 20),
        delay in 1..=5usize, changed in 0..9usize, restart in 0..20usize,
    ) {
        let (policy, other) = (policy(PolicyName::Routine, delay), [&one[..changed], &other[changed..]].concat());
        // The first changed day's period must end, and then another.
        let hidden = (changed / delay + 2) * delay * STEPS_A_DAY;
        let [one, other] = [lived(&policy, &one, restart), lived(&policy, &other, usize::MAX)];
        prop_assert!(one.actions[..hidden] == other.actions[..hidden]);
    }

    #[test]
    fn two_weekdays_of_one_period_can_change_places_unseen(
        life in vec(day_of_states(), 29), week in 0..2usize, first in 0..5usize, later in 1..5usize, restart in 0..29usize,
    ) {
        let (policy, mut swapped) = (policy(PolicyName::Routine, 7), life.clone());
        swapped.swap(7 * week + first, 7 * week + (first + later) % 5);
        let [one, other] = [lived(&policy, &life, restart), lived(&policy, &swapped, usize::MAX)];
        prop_assert!(one.actions == other.actions);
        let [one, other] = [one, other].map(|home| home.decide.export("flat").unwrap()["learner"]["memory"].take());
        prop_assert_eq!(one, other);
    }
}

#[test]
fn routine_starts_as_schedule_and_is_revised_only_as_a_period_starts() {
    let late = day(&[(0, "relaxed"), (4, "sleeping"), (13, "relaxed")]);
    let [mut schedule, mut routine] = [PolicyName::Schedule, PolicyName::Routine]
        .map(|name| Home::new(&config(PolicyConfig { delay_days: 7, ..PolicyConfig::named(name) })));
    let days: Vec<_> = (0..21).map(|_| (schedule.live(&late), routine.live(&late))).collect();
    assert!(days[..14].iter().all(|(schedule, routine)| schedule == routine));
    assert!(days[14..18].iter().all(|day| day.1 == days[14].1));
    let (given, learnt) = &days[14];
    assert!(learnt[2] > given[2] && learnt[9] < given[9], "{learnt:?} after {given:?}");
    assert_eq!(routine.decisions.last().unwrap().reason.as_deref(), Some("habit"));
}

#[test]
fn days_spent_wholly_away_teach_routine_nothing() {
    let [schedule, routine] = [PolicyName::Schedule, PolicyName::Routine]
        .map(|name| lived(&policy(name, 2), &vec![day(&[(0, "away")]); 9], 3).actions);
    assert!(schedule == routine);
}
