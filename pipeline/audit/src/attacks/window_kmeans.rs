//! k-means on windows of actions, in which noise that hides a single action averages out.
//!
//! A window is the count of each action in it, so that neither their order nor a stray one matters much.

use linfa::prelude::*;
use linfa_clustering::KMeans;
use ndarray::Array2;

use crate::series::ActionSeries;

/// How many actions on each side of a row its window holds.
const REACH: usize = 4;
const WIDTH: usize = 2 * REACH + 1;

/// The centres are fitted to this many evenly spaced windows.
const SAMPLE: usize = 300;

/// Each row's cluster, of `k` at most.
pub(crate) fn clusters(actions: &ActionSeries, k: usize) -> Option<Vec<usize>> {
    let rows = actions.rows();
    let window = |row: usize| -> [usize; WIDTH] {
        std::array::from_fn(|i| actions.symbol[(row + i).saturating_sub(REACH).min(rows - 1)].into())
    };
    let mut sample: Vec<_> = (0..rows).step_by(rows.div_ceil(SAMPLE).max(1)).map(window).collect();
    let mut points = Array2::<f32>::zeros((sample.len(), actions.symbols));
    for (point, window) in sample.iter_mut().enumerate() {
        window.iter().for_each(|&symbol| points[(point, symbol)] += 1.0);
        window.sort_unstable();
    }
    // linfa needs at least as many distinct points as clusters.
    sample.sort_unstable();
    sample.dedup();
    let params = KMeans::params(k.min(sample.len())).n_runs(3).max_n_iterations(12).tolerance(0.1);
    let model = params.fit(&DatasetBase::from(points)).ok()?;

    let centres = model.centroids().rows().into_iter();
    let centres: Vec<(f32, Vec<f32>)> =
        centres.map(|centre| (centre.dot(&centre), centre.to_vec())).collect();
    let nearest = |window: [usize; WIDTH]| {
        // The squared distance, less the window's own square, which is the same for every centre.
        let distances = centres
            .iter()
            .map(|(square, centre)| square - 2.0 * window.iter().map(|&s| centre[s]).sum::<f32>());
        distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(cluster, _)| cluster)
    };
    Some((0..rows).map(window).map(nearest).collect())
}
