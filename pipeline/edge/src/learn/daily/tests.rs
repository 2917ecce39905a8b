//! The guarantees of the daily plans.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::learn::Memory;
use crate::learn::rig::{ACTIONS, Rig, STATES, STEPS_A_DAY};
use crate::learn::table::Table;
use crate::{PolicyConfig, PolicyName};

fn rig(name: PolicyName, budget_bits: f64, stand_in: &[&str]) -> Rig {
    let stand_in = Some(stand_in.iter().map(ToString::to_string).collect());
    Rig::new(3, &PolicyConfig { budget_bits, stand_in, ..PolicyConfig::named(name) })
}

fn plan_of(rig: &Rig) -> Vec<u8> {
    let Memory::Daily(daily) = &rig.learner.memory else { unreachable!() };
    match &daily.kind {
        Kind::Shield(shield) => shield.plan.clone(),
        Kind::Routine(_) => unreachable!(),
    }
}

/// Days of states that last up to four hours.
fn days(count: usize) -> impl Strategy<Value = Vec<u8>> {
    vec((0..STATES as u8, 1..40usize), 12 * count).prop_map(move |runs| {
        let states = runs.iter().flat_map(|&(state, steps)| std::iter::repeat_n(state, steps));
        states.cycle().take(count * STEPS_A_DAY).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn states_that_share_an_action_can_be_exchanged_unseen(
        past in days(3), today in days(1), picks in vec(any::<prop::sample::Index>(), STEPS_A_DAY),
        budget_bits in 0.0..1.5, has_model: bool, dwell_steps in 1..6u32,
    ) {
        let [mut real, mut other] = [(); 2].map(|()| {
            let mut rig = rig(PolicyName::Shield, budget_bits, &[]);
            (rig.world.has_model, rig.world.dwell_steps) = (has_model, dwell_steps);
            rig.actions(&past);
            rig
        });
        let actions = real.actions(&today);
        let plan = plan_of(&real);
        let exchanged = today.iter().zip(&picks).map(|(&state, pick)| {
            let alike: Vec<u8> = (0..STATES as u8).filter(|&s| plan[usize::from(s)] == plan[usize::from(state)]).collect();
            *pick.get(&alike)
        });
        prop_assert_eq!(other.actions(&exchanged.collect::<Vec<_>>()), actions);
    }

    #[test]
    fn no_plan_passes_its_budget(
        values in vec(-1.0..1.0, 8 * ACTIONS), counts in vec(0.0..500.0f32, 8),
        current in vec(0..ACTIONS as u8, 8), budget_bits in prop_oneof![Just(0.0), 0.0..2.0],
    ) {
        let mut worth = Table::new(8, ACTIONS);
        worth.cells = values.into();
        let shares = plan::shares(&counts, |_| true);
        let mut of_action = [0.0; ACTIONS];
        for (action, share) in plan::revise(Some(&current), &worth, &shares, budget_bits).into_iter().zip(&shares) {
            of_action[usize::from(action)] += share;
        }
        let bits: f64 = of_action.iter().filter(|&&p| p > 0.0).map(|p: &f64| -p * p.log2()).sum();
        prop_assert!(bits <= budget_bits + 1e-6, "{bits} bits");
    }

    #[test]
    fn a_long_run_leaks_no_more_than_the_budget(life in days(40), budget_bits in prop::sample::select(&[0.0, 0.5, 1.0]), has_model: bool) {
        let mut rig = rig(PolicyName::Shield, budget_bits, &[]);
        rig.world.has_model = has_model;
        rig.actions(&life);
        let bits = rig.step(0).mi_bits.unwrap();
        prop_assert!(bits <= budget_bits + 0.1, "{bits} bits");
    }

    #[test]
    fn constant_and_routine_hide_today(past in days(3), one in days(1), other in days(1)) {
        for name in [PolicyName::Constant, PolicyName::Routine] {
            let [one, other] = [&one, &other].map(|today| {
                let mut rig = rig(name, 1.0, &[]);
                rig.actions(&past);
                rig.actions(today)
            });
            prop_assert_eq!(one, other);
        }
    }
}

#[test]
fn with_no_model_a_plan_is_learnt_from_rewards() {
    let mut rig = rig(PolicyName::Shield, 1.0, &[]);
    rig.actions(&[0, 1, 2, 3].repeat(5 * STEPS_A_DAY / 4));
    assert_eq!(plan_of(&rig), [1, 1, 5, 5]);
}

#[test]
fn routine_learns_the_hours() {
    let mut rig = rig(PolicyName::Routine, 0.0, &[]);
    rig.world.has_model = true;
    let day = [[0; 120], [3; 120]].concat();
    rig.actions(&day.repeat(3));
    let actions = rig.actions(&day);
    assert!(
        actions[..120].iter().all(|&action| action <= 1) && actions[120..].iter().all(|&action| action >= 5)
    );
}

#[test]
fn the_stand_in_keeps_the_persons_hours_through_a_long_holiday() {
    let mut rig = rig(PolicyName::Shield, 1.0, &["b"]);
    rig.world.has_model = true;
    let day = [[0; 80], [3; 80], [0; 80]].concat();
    let at_home = rig.actions(&day.repeat(10)).split_off(9 * STEPS_A_DAY);
    let away = rig.actions(&[1; 60 * STEPS_A_DAY]);
    let same = away.iter().zip(at_home.iter().cycle()).filter(|(a, b)| a == b).count();
    assert!((away.len() * 95 / 100..away.len()).contains(&same), "{same} of {} steps", away.len());
}
