//! The learner against the paper's Algorithm 1 as it is written: whole histories, and every
//! quantity computed anew at every step.

use std::collections::BTreeMap;

use rand::RngExt;

use super::*;
use crate::key::Purpose;

use super::rig::{ACTIONS, Rig, STATES, reward};

fn mutual_information(history: &[Choice]) -> f64 {
    let (mut joint, mut states, mut actions) = (BTreeMap::new(), [0.0; STATES], [0.0; ACTIONS]);
    let weight = 1.0 / history.len() as f64;
    for choice in history {
        let (state, action) = (usize::from(choice.state), usize::from(choice.action));
        *joint.entry((state, action)).or_insert(0.0) += weight;
        states[state] += weight;
        actions[action] += weight;
    }
    joint
        .iter()
        .map(|(&(state, action), p): (_, &f64)| p * (p / states[state] / actions[action]).log2())
        .sum()
}

/// Projects the series on the orthogonal polynomials of degree 0 to 2, and searches the result.
fn fitted_maximum(series: &[f64]) -> f64 {
    let n = series.len() as f64;
    let centred = |x: f64| x - (n - 1.0) / 2.0;
    let basis: [&dyn Fn(f64) -> f64; 3] =
        [&|_| 1.0, &centred, &|x| centred(x).powi(2) - (n * n - 1.0) / 12.0];
    let weights = basis.map(|polynomial| {
        let points = || (0..).map(|x| polynomial(f64::from(x))).zip(series);
        let norm: f64 = points().map(|(p, _)| p * p).sum();
        if norm == 0.0 { 0.0 } else { points().map(|(p, y)| p * y).sum::<f64>() / norm }
    });
    let fitted = |x| basis.iter().zip(weights).map(|(polynomial, weight)| weight * polynomial(x)).sum();
    (0..=1000).map(|i| fitted(f64::from(i) / 1000.0 * (n - 1.0))).fold(f64::MIN, f64::max)
}

#[test]
fn running_sums_match_the_literal_algorithm() {
    let mut rig = Rig::new(7, &PolicyConfig::default());
    let mut life = rig.key.stream("life", 0, Purpose::Choice);

    let mut q = [[0.0f64; ACTIONS]; STATES];
    let (mut history, mut series, mut shaped, mut penalised) = (Vec::<Choice>::new(), Vec::new(), 0.0, 0);
    let mut state = 0;
    for step in 0..1500 {
        if life.random_bool(0.1) {
            state = life.random_range(0..STATES as u8);
        }
        let outcome = rig.step(state);

        if let Some(last) = history.last() {
            let best = q[usize::from(state)].into_iter().fold(f64::MIN, f64::max);
            let value = &mut q[usize::from(last.state)][usize::from(last.action)];
            *value += 0.01 * (shaped + 0.001 * best - *value);
        }
        history.push(outcome.choice);
        let information = mutual_information(&history);
        series.push(information);
        let lambda = 0.8 * fitted_maximum(&series);
        let reached = information >= lambda - 1e-12;
        shaped =
            if reached { 0.4 * reward(outcome.choice) - 0.6 * information } else { reward(outcome.choice) };
        penalised += u32::from(reached);

        assert!((outcome.mi_bits.unwrap() - information).abs() < 1e-9, "information at step {step}");
        assert!((outcome.lambda_bits.unwrap() - lambda).abs() < 1e-5, "lambda at step {step}");
        for (ours, literal) in rig.learner.q.values.cells.iter().zip(q.as_flattened()) {
            assert!((f64::from(*ours) - literal).abs() < 1e-5, "Q at step {step}");
        }
    }
    assert!((5..1495).contains(&penalised), "both branches must run, but {penalised} steps were penalised");
}

#[test]
fn with_forgetting_lambda_follows_a_change_after_two_years() {
    let lambda_after_the_change = |memory_steps| {
        let config = LearnerConfig { memory_steps, ..LearnerConfig::default() };
        let mut learner = Rig::new(0, &PolicyConfig::default()).learner;
        for step in 0..175_200 + 43_200 {
            // Four states give two bits; after the change two states give one.
            let state = (step % if step < 175_200 { 4 } else { 2 }) as u8;
            learner.count(Choice { state, action: state }, &config);
        }
        learner.growth.maximum()
    };
    assert!(lambda_after_the_change(0) > 1.95);
    assert!(lambda_after_the_change(LearnerConfig::default().memory_steps) < 1.4);
}
