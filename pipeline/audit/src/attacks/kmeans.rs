//! The paper's attacker: k-means on single actions, with k by the elbow.
//!
//! On a line, the best clusters are intervals, and dynamic programming over the histogram finds
//! them exactly. No restart or seed is involved.

/// The largest k that the elbow considers.
pub(super) const ELBOW_CLUSTERS: usize = 8;

/// The best clusterings of one histogram, for every k up to some limit.
pub(crate) struct KMeans {
    /// How many levels there are, and those that occur.
    levels: usize,
    occurring: Vec<usize>,
    /// For k clusters, at `k - 1`: the inertia.
    inertia: Vec<f64>,
    /// For k clusters of the first n occurring levels, at `[k - 1][n]`: where the last cluster starts.
    last_start: Vec<Vec<usize>>,
}

impl KMeans {
    /// `uses` counts each level's rows, and `numbers` gives the rising levels' values.
    ///
    /// Names have no values: each is as far from every other, and the commonest get clusters of their own.
    pub fn fit(uses: &[u32], numbers: Option<&[f64]>, at_least: usize) -> Self {
        let mut occurring: Vec<usize> = (0..uses.len()).filter(|&level| uses[level] > 0).collect();
        let most = at_least.max(ELBOW_CLUSTERS).min(occurring.len());
        let (inertia, last_start) = match numbers {
            Some(numbers) => {
                on_a_line(&occurring.iter().map(|&l| (numbers[l], uses[l].into())).collect::<Vec<_>>(), most)
            }
            None => {
                occurring.sort_by_key(|&level| std::cmp::Reverse(uses[level]));
                one_hot(&occurring.iter().map(|&level| uses[level].into()).collect::<Vec<_>>(), most)
            }
        };
        Self { levels: uses.len(), occurring, inertia, last_start }
    }

    /// The inertia for k from 1 to 8, or to the number of distinct actions if that is less.
    pub fn inertia(&self) -> &[f64] {
        &self.inertia[..self.inertia.len().min(ELBOW_CLUSTERS)]
    }

    pub fn distinct(&self) -> usize {
        self.occurring.len()
    }

    /// Each level's cluster, of `k` or of as many as there are distinct actions.
    pub fn clusters(&self, k: usize) -> Vec<usize> {
        let (mut clusters, mut end) = (vec![0; self.levels], self.occurring.len());
        for (cluster, starts) in self.last_start.iter().enumerate().take(k).rev() {
            self.occurring[starts[end]..end].iter().for_each(|&level| clusters[level] = cluster);
            end = starts[end];
        }
        clusters
    }
}

/// The k whose log inertia lies farthest below the chord. If the inertia reaches 0, the k at which it does.
pub(crate) fn elbow(inertia: &[f64], distinct: usize) -> usize {
    if distinct <= ELBOW_CLUSTERS {
        return distinct;
    }
    let logs: Vec<f64> = inertia.iter().map(|inertia| inertia.max(f64::MIN_POSITIVE).ln()).collect();
    let slope = (logs[ELBOW_CLUSTERS - 1] - logs[0]) / (ELBOW_CLUSTERS - 1) as f64;
    let depth = |index: usize| logs[0] + slope * index as f64 - logs[index];
    1 + (0..ELBOW_CLUSTERS - 1).rev().max_by(|&a, &b| depth(a).total_cmp(&depth(b))).unwrap_or(0)
}

fn one_hot(uses: &[f64], most: usize) -> (Vec<f64>, Vec<Vec<usize>>) {
    let pooled = |rest: &[f64]| {
        let rows: f64 = rest.iter().sum();
        rows - rest.iter().map(|uses| uses * uses).sum::<f64>() / rows
    };
    (0..most).map(|alone| (pooled(&uses[alone..]), vec![alone; uses.len() + 1])).unzip()
}

fn on_a_line(points: &[(f64, f64)], most: usize) -> (Vec<f64>, Vec<Vec<usize>>) {
    // Sums are taken about the middle and within ±1, so that squares neither cancel nor overflow.
    let middle = points.get(points.len() / 2).map_or(0.0, |point| point.0 / 2.0);
    let scale = points.iter().map(|point| (point.0 / 2.0 - middle).abs()).fold(f64::MIN_POSITIVE, f64::max);
    let mut sums = vec![[0.0; 3]];
    for &(value, uses) in points {
        let ([rows, sum, squares], value) = (sums[sums.len() - 1], (value / 2.0 - middle) / scale);
        sums.push([rows + uses, sum + uses * value, squares + uses * value * value]);
    }
    let cost = |start: usize, end: usize| {
        let [rows, sum, squares]: [f64; 3] = std::array::from_fn(|i| sums[end][i] - sums[start][i]);
        if end - start <= 1 { 0.0 } else { (squares - sum * sum / rows).max(0.0) }
    };

    let count = points.len();
    let mut best: Vec<f64> = (0..=count).map(|end| cost(0, end)).collect();
    let (mut inertia, mut last_start) = (vec![best[count]], vec![vec![0; count + 1]]);
    for k in 2..=most {
        let (mut next, mut starts) = (best.clone(), vec![0; count + 1]);
        // The best start never moves left as the end moves right, which halves the search each time.
        let mut open = vec![(k..count + 1, k - 1, count - 1)];
        while let Some((ends, low, high)) = open.pop() {
            let end = ends.start.midpoint(ends.end);
            let totals = (low..=high.min(end - 1)).map(|start| (best[start] + cost(start, end), start));
            (next[end], starts[end]) = totals.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::MAX, low));
            let halves = [(ends.start..end, low, starts[end]), (end + 1..ends.end, starts[end], high)];
            open.extend(halves.into_iter().filter(|(ends, ..)| !ends.is_empty()));
        }
        inertia.push(next[count]);
        last_start.push(starts);
        best = next;
    }
    (inertia.iter().map(|inertia| (inertia * 4.0 * scale * scale).min(f64::MAX)).collect(), last_start)
}

#[cfg(test)]
mod tests {
    use linfa::prelude::*;
    use ndarray::Array2;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_exact_inertia_is_that_of_the_best_of_linfas_restarts() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let numbers: Vec<f64> = (60..=80).map(f64::from).collect();
        for k in 1..=5 {
            let uses: Vec<u32> = numbers.iter().map(|_| random.random_range(0..9)).collect();
            let rows: Vec<f64> =
                numbers.iter().zip(&uses).flat_map(|(&n, &uses)| vec![n; uses as usize]).collect();
            let points = Array2::from_shape_vec((rows.len(), 1), rows).unwrap();
            let theirs =
                linfa_clustering::KMeans::params(k).n_runs(60).fit(&DatasetBase::from(points.view()));
            let theirs = theirs.unwrap().inertia() * points.nrows() as f64;
            let ours = KMeans::fit(&uses, Some(&numbers), k).inertia()[k - 1];
            assert!(ours <= theirs + 1e-6 && ours > 0.98 * theirs, "k = {k}: {ours} against {theirs}");
        }
    }

    #[test]
    fn the_elbow_finds_three_groups_and_stops_where_the_inertia_is_zero() {
        let numbers = [0.0, 0.1, 0.2, 0.3, 10.0, 10.1, 10.2, 10.3, 20.0, 20.1, 20.2, 20.3];
        let groups = KMeans::fit(&[5; 12], Some(&numbers), 0);
        assert_eq!(elbow(groups.inertia(), groups.distinct()), 3);
        assert_eq!(groups.clusters(3), [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]);
        let two = KMeans::fit(&[5, 0, 1], Some(&numbers[..3]), 4);
        assert_eq!(elbow(two.inertia(), two.distinct()), 2);
    }

    #[test]
    fn the_commonest_names_get_their_own_clusters() {
        assert_eq!(KMeans::fit(&[1, 9, 2, 5], None, 0).clusters(3), [2, 0, 2, 1]);
    }
}
