//! Pools several attackers' evidence by a logistic regression with weights of no less than 0, on answers for unseen
//! days (Breiman, "Stacked regressions", 1996). Evidence that is only noise gets no weight, and costs nothing.

use super::chance;
use crate::series::{Answers, Secret, Step, spread_over};

/// The most answers that the weights are fitted on. The weights are few, so more are not needed.
const SAMPLE: usize = 3000;
const NEWTON_STEPS: usize = 10;
/// The least weight of the baseline. An overconfident baseline may be scaled down, but is never inverted.
const LEAST_BASELINE: f32 = 0.2;

/// The log odds of the secret at each of the `steps`.
pub(crate) fn stacked(
    steps: &[Step],
    secret: Secret,
    baseline: [&[f32]; 2],
    evidence: &[[&[f32]; 2]],
) -> Answers {
    let terms = Vec::from_iter([baseline].into_iter().chain(evidence.iter().copied()));
    let weights = if evidence.is_empty() { Vec::new() } else { weights(steps, secret, &terms) };
    if weights.iter().skip(2).all(|&weight| weight == 0.0) {
        return baseline.map(<[f32]>::to_vec);
    }
    [0, 1].map(|pass| {
        let mut sums = vec![weights[0]; steps.len()];
        for (term, weight) in terms.iter().zip(&weights[1..]) {
            sums.iter_mut().zip(term[pass]).for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    })
}

/// The intercept, and then each term's weight. Each Newton step is solved by coordinate descent within the bounds.
fn weights(steps: &[Step], secret: Secret, terms: &[[&[f32]; 2]]) -> Vec<f32> {
    let all = Vec::from_iter((0..steps.len()).flat_map(|step| [(step, 0), (step, 1)]));
    let sample = Vec::from_iter(spread_over(&all, SAMPLE).copied());
    let truth =
        Vec::from_iter(sample.iter().map(|&(step, _)| f32::from(secret.holds(steps[step].state.into()))));
    let column = |term: &[&[f32]; 2]| Vec::from_iter(sample.iter().map(|&(step, pass)| term[pass][step]));
    let columns = Vec::from_iter([vec![1.0; sample.len()]].into_iter().chain(terms.iter().map(column)));
    let mut weights = vec![0.0; columns.len()];
    weights[1] = 1.0;
    for _ in 0..NEWTON_STEPS {
        let score =
            |row: usize| columns.iter().zip(&weights).map(|(column, weight)| column[row] * weight).sum();
        let beliefs = Vec::from_iter((0..sample.len()).map(|row| chance(score(row))));
        let errors = Vec::from_iter(truth.iter().zip(&beliefs).map(|(truth, belief)| truth - belief));
        let mut gradient = Vec::from_iter(columns.iter().map(|column| super::dot(column, &errors)));
        let curvatures = |column: &Vec<f32>| {
            let weighted =
                Vec::from_iter(column.iter().zip(&beliefs).map(|(value, p)| value * (p * (1.0 - p) + 0.002)));
            Vec::from_iter(columns.iter().map(|other| super::dot(other, &weighted)))
        };
        let (hessian, before) = (Vec::from_iter(columns.iter().map(curvatures)), weights.clone());
        for term in (0..20).flat_map(|_| 0..columns.len()) {
            let least = [f32::MIN, LEAST_BASELINE].get(term).copied().unwrap_or(0.0);
            let wanted = weights[term] + gradient[term] / (hessian[term][term] + 1e-3);
            let moved = wanted.clamp(before[term] - 1.0, before[term] + 1.0 + before[term].abs()).max(least)
                - weights[term];
            weights[term] += moved;
            gradient
                .iter_mut()
                .zip(&hessian[term])
                .for_each(|(slope, curvature)| *slope -= moved * curvature);
        }
    }
    weights
}
