//! The box-counting dimension of a signal's graph.

use super::{SAMPLES, Window, extremes};

/// Boxes along each side of the finest grid. A column is then four samples wide.
const FINEST: usize = 64;
/// Each grid has half as many, down to four.
const GRIDS: usize = 5;

/// The slope of log boxes touched over log boxes a side, with the graph stretched to fill a square.
///
/// Like every such estimate from few samples it runs low, so only its order means anything.
pub(super) fn dimension(window: &Window) -> f64 {
    let width = SAMPLES / FINEST;
    // A column reaches to the next one's first sample, since the graph is an unbroken line.
    let columns: [_; FINEST] = std::array::from_fn(|column| {
        extremes(&window[column * width..SAMPLES.min((column + 1) * width + 1)])
    });
    let (low, high) =
        (extremes(&columns.map(|column| column.0)).0, extremes(&columns.map(|column| column.1)).1);
    let scale = FINEST as f64 / (high - low);
    let row = |sample: f64| (((sample - low) * scale) as i32).min(FINEST as i32 - 1);
    let mut rows = columns.map(|(bottom, top)| (row(bottom), row(top)));

    let (mut covariance, mut variance) = (0.0, 0.0);
    for grid in 0..GRIDS {
        let side = FINEST >> grid;
        let boxes: i32 = rows[..side].iter().map(|(bottom, top)| top - bottom + 1).sum();
        let centred_log_side = (GRIDS - 1) as f64 / 2.0 - grid as f64;
        covariance += centred_log_side * libm::log2(f64::from(boxes));
        variance += centred_log_side * centred_log_side;
        for column in 0..side / 2 {
            let (left, right) = (rows[2 * column], rows[2 * column + 1]);
            rows[column] = (left.0.min(right.0) / 2, left.1.max(right.1) / 2);
        }
    }
    covariance / variance
}

#[cfg(test)]
mod tests {
    use super::super::tests::{noise, window};
    use super::*;

    #[test]
    fn a_line_is_simpler_than_a_walk_and_a_walk_than_noise() {
        let ramp = dimension(&window((0..).map(f64::from)));
        assert!((0.95..1.1).contains(&ramp), "{ramp}");
        for seed in 0..20 {
            let walk = noise(seed).scan(0.0, |sum, step| {
                *sum += step;
                Some(*sum)
            });
            let (walk, white) = (dimension(&window(walk)), dimension(&window(noise(seed))));
            assert!(ramp + 0.05 < walk && walk + 0.1 < white && white < 2.0, "{ramp} {walk} {white}");
        }
    }
}
