//! k-means on windows of actions, in which noise that hides a single action averages out.

use linfa::prelude::*;
use linfa_clustering::KMeans;
use ndarray::Array2;

use crate::series::Overheard;

/// How many actions on each side of a row its window holds.
const REACH: usize = 4;
const WIDTH: usize = 2 * REACH + 1;

/// The centres are fitted to this many evenly spaced windows.
const SAMPLE: usize = 300;

/// Each row's cluster, of `k` at most.
pub(crate) fn clusters(heard: &Overheard, k: usize) -> Option<Vec<usize>> {
    let rows = heard.rows();
    // Sorted, so that a window stands for which actions it holds and not for their order.
    let window = |row: usize| {
        let mut window: [u8; WIDTH] =
            std::array::from_fn(|i| heard.symbol[(row + i).saturating_sub(REACH).min(rows - 1)]);
        window.sort_unstable();
        window
    };
    let mut sample: Vec<_> = (0..rows).step_by(rows.div_ceil(SAMPLE).max(1)).map(window).collect();
    let points = Array2::from_shape_fn((sample.len(), WIDTH), |(row, i)| f32::from(sample[row][i]));
    sample.sort_unstable();
    sample.dedup();
    // linfa needs at least as many distinct points as clusters.
    let params = KMeans::params(k.min(sample.len())).n_runs(3).max_n_iterations(15).tolerance(0.05);
    let model = params.fit(&DatasetBase::from(points)).ok()?;

    let centres: Vec<f32> = model.centroids().iter().copied().collect();
    let nearest = |window: [u8; WIDTH]| {
        let distance =
            |centre: &[f32]| centre.iter().zip(window).map(|(c, a)| (c - f32::from(a)).powi(2)).sum();
        let distances = centres.chunks(WIDTH).map(distance).enumerate();
        distances.min_by(|a: &(usize, f32), b| a.1.total_cmp(&b.1)).map_or(0, |(cluster, _)| cluster)
    };
    Some((0..rows).map(window).map(nearest).collect())
}
