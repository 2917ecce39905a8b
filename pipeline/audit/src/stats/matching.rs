//! The assignment problem, by the Hungarian method.

use ndarray::Array2;

/// For each column, its row in the one-to-one matching with the greatest total weight.
pub(super) fn best_matching(weights: &Array2<f64>) -> Vec<Option<usize>> {
    let size = weights.nrows().max(weights.ncols());
    let cost = |row, column| -weights.get((row, column)).copied().unwrap_or(0.0);
    // Column `size` is where each new row starts its search for a free column.
    let mut row_of: Vec<Option<usize>> = vec![None; size + 1];
    let (mut row_price, mut column_price) = (vec![0.0; size], vec![0.0; size + 1]);
    for new_row in 0..size {
        row_of[size] = Some(new_row);
        let (mut slack, mut reached_from) = (vec![f64::INFINITY; size + 1], vec![size; size + 1]);
        let (mut visited, mut column) = (vec![false; size + 1], size);
        while let Some(row) = row_of[column] {
            visited[column] = true;
            let (mut least, mut next) = (f64::INFINITY, size);
            for other in (0..size).filter(|&other| !visited[other]) {
                let reduced = cost(row, other) - row_price[row] - column_price[other];
                if reduced < slack[other] {
                    (slack[other], reached_from[other]) = (reduced, column);
                }
                if slack[other] < least {
                    (least, next) = (slack[other], other);
                }
            }
            for other in 0..=size {
                match row_of[other].filter(|_| visited[other]) {
                    Some(row) => {
                        row_price[row] += least;
                        column_price[other] -= least;
                    }
                    None => slack[other] -= least,
                }
            }
            column = next;
        }
        while column != size {
            row_of[column] = row_of[reached_from[column]];
            column = reached_from[column];
        }
    }
    row_of[..weights.ncols()].iter().map(|row| row.filter(|&row| row < weights.nrows())).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn by_trying_all(weights: &Array2<f64>, column: usize, taken: u32) -> f64 {
        if column == weights.ncols() {
            return 0.0;
        }
        let free = (0..weights.nrows()).filter(|row| taken & (1 << row) == 0);
        free.map(|row| weights[(row, column)] + by_trying_all(weights, column + 1, taken | (1 << row)))
            .fold(by_trying_all(weights, column + 1, taken), f64::max)
    }

    #[test]
    fn no_matching_weighs_more() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        for _ in 0..200 {
            let shape = (random.random_range(1..6), random.random_range(1..6));
            let weights = Array2::from_shape_simple_fn(shape, || f64::from(random.random_range(0..20)));
            let matched = best_matching(&weights).into_iter().enumerate();
            let total: f64 = matched.filter_map(|(column, row)| Some(weights[(row?, column)])).sum();
            assert_eq!(total, by_trying_all(&weights, 0, 0), "{weights}");
        }
    }
}
