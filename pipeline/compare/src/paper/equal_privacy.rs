//! The paper's policies side by side where k-means does equally well on them.
//!
//! The paper gives no size for its reward, so its ζ need not be ours, and a comparison at one ζ is unfair to it.

use adaparl_audit::Depth;
use adaparl_edge::{Parameter, PolicyConfig, PolicyName};
use adaparl_schemas::Summary;
use rayon::prelude::*;
use serde::Serialize;

use crate::measures::Measures;
use crate::setting::with_value;
use crate::{Error, Study};

/// The k-means accuracy that the paper gives for adaPARL.
pub(super) const PAPERS_ACCURACY: f64 = 0.5;
const ACCURACIES: [f64; 3] = [0.6, PAPERS_ACCURACY, 0.45];

/// Each policy's parameter, from weak protection to strong.
const SWEEPS: [(PolicyName, Parameter, &[f64]); 3] = [
    (PolicyName::Random, Parameter::P, &[0.2, 0.35, 0.5, 0.6, 0.7, 0.85]),
    (PolicyName::Fixed, Parameter::ZETA, ZETAS),
    (PolicyName::Adaparl, Parameter::ZETA, ZETAS),
];
const ZETAS: &[f64] = &[0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99];

/// One policy where it holds k-means to one accuracy, interpolated between the two nearest runs.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct EqualPrivacy {
    pub clustering_accuracy: f64,
    pub policy: PolicyName,
    pub parameter: &'static str,
    pub value: f64,
    pub time_in_comfort: f64,
    pub pmv_std: f64,
}

pub(super) fn runs(study: &Study) -> usize {
    SWEEPS.iter().map(|(.., values)| values.len()).sum::<usize>() * study.lives.len() * study.users()
}

/// An accuracy that a policy's sweep never reaches is left out.
pub(super) fn measure(study: &Study, ran: &(dyn Fn() + Sync)) -> Result<Vec<EqualPrivacy>, Error> {
    let mut rows = Vec::new();
    for (policy, parameter, values) in SWEEPS {
        let base = PolicyConfig { name: Some(policy), ..study.config.policy.clone() };
        let point = |&value: &f64| {
            let mut all = Vec::new();
            for (lives, user) in
                study.lives.iter().flat_map(|lives| (0..study.users()).map(move |user| (lives, user)))
            {
                all.push(study.measure(
                    &study.run(lives, user, &with_value(parameter, &base, value))?.decisions,
                    Depth::Cheap,
                )?);
                ran();
            }
            let mean = Measures::mean(all.iter());
            let figures = [
                mean.clustering_accuracy,
                Some(value),
                mean.get(&Summary::TIME_IN_COMFORT),
                mean.get(&Summary::PMV_STD),
            ];
            Ok(figures.map(|figure| figure.unwrap_or(f64::NAN)))
        };
        let points: Vec<[f64; 4]> = values.par_iter().map(point).collect::<Result<_, Error>>()?;
        for accuracy in ACCURACIES {
            rows.extend(first_crossing(&points, accuracy).map(|[_, value, time_in_comfort, pmv_std]| {
                EqualPrivacy {
                    clustering_accuracy: accuracy,
                    policy,
                    parameter: parameter.symbol,
                    value,
                    time_in_comfort,
                    pmv_std,
                }
            }));
        }
    }
    rows.sort_by(|a, b| b.clustering_accuracy.total_cmp(&a.clustering_accuracy));
    Ok(rows)
}

/// The point at which a line through `points` first falls to `level` in its first coordinate.
fn first_crossing(points: &[[f64; 4]], level: f64) -> Option<[f64; 4]> {
    let pair = points.windows(2).find(|pair| pair[0][0] > level && pair[1][0] <= level)?;
    let share = (pair[0][0] - level) / (pair[0][0] - pair[1][0]);
    Some(std::array::from_fn(|index| pair[0][index] + share * (pair[1][index] - pair[0][index])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_interpolated_and_never_extrapolated() {
        let points = [[8.0, 0.0, 4.0, 1.0], [4.0, 2.0, 0.0, 1.0], [6.0, 3.0, 0.0, 1.0]];
        assert_eq!(first_crossing(&points, 5.0), Some([5.0, 1.5, 1.0, 1.0]));
        assert_eq!([3.0, 9.0].map(|level| first_crossing(&points, level)), [None; 2]);
    }
}
