//! How evenly a user's rows are spaced.

/// The share of waits that lie near the usual one in a regular series. Lectures reach four in five.
const REGULAR_SHARE: f64 = 0.6;

const LECTURE_STEPS: i64 = 5;

/// Every length is in milliseconds, and at least 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cadence {
    /// The median wait between rows.
    pub usual: i64,
    /// A length of time that seldom passes without a row.
    pub covering: i64,
    pub regular: bool,
}

impl Cadence {
    pub fn of(times: &[i64]) -> Self {
        let mut waits: Vec<i64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        waits.sort_unstable();
        let quantile = |parts: usize, of: usize| waits.get(waits.len() * parts / of).copied().unwrap_or(1);
        let usual = quantile(1, 2);
        let near = waits.iter().filter(|wait| (**wait - usual).abs() * 10 <= usual).count();
        let regular = near as f64 >= REGULAR_SHARE * waits.len() as f64;
        Self { usual, covering: if regular { usual } else { quantile(4, 5) }, regular }
    }

    /// The breaks in a regular series, and the steps that they lack.
    pub fn gaps(&self, times: &[i64], in_lectures: bool) -> (u64, u64) {
        let (mut gaps, mut lacking, mut steps) = (0, 0, 0);
        for pair in times.windows(2).filter(|_| self.regular) {
            steps += 1;
            let left_of_lecture =
                if in_lectures { (LECTURE_STEPS - steps % LECTURE_STEPS) % LECTURE_STEPS } else { i64::MAX };
            let missing = ((pair[1] - pair[0] + self.usual / 2) / self.usual - 1).clamp(0, left_of_lecture);
            (gaps, lacking, steps) =
                (gaps + u64::from(missing > 0), lacking + missing as u64, steps + missing);
        }
        (gaps, lacking)
    }

    /// Whether a wait is so long that the state before it says little about the state after.
    pub fn is_break(&self, wait: i64) -> bool {
        wait > 4 * self.covering
    }
}
