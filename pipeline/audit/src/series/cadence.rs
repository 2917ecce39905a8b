//! How evenly a user's rows are spaced.

/// The share of waits that lie near the usual one in a regular series. Lectures reach four in five.
const REGULAR_SHARE: f64 = 0.6;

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
        let lecture = in_lectures.then(|| self.usual_run(times));
        for pair in times.windows(2).filter(|_| self.regular) {
            steps += 1;
            let left_of_lecture = lecture.map_or(i64::MAX, |length| (length - steps % length) % length);
            let missing = self.steps_between(pair[0], pair[1]).clamp(0, left_of_lecture);
            (gaps, lacking, steps) =
                (gaps + u64::from(missing > 0), lacking + missing as u64, steps + missing);
        }
        (gaps, lacking)
    }

    fn steps_between(&self, earlier: i64, later: i64) -> i64 {
        (later - earlier + self.usual / 2) / self.usual - 1
    }

    /// The median number of rows from one break to the next.
    fn usual_run(&self, times: &[i64]) -> i64 {
        let runs = times.chunk_by(|&earlier, &later| self.steps_between(earlier, later) <= 0);
        let mut lengths: Vec<_> = runs.map(<[i64]>::len).collect();
        lengths.sort_unstable();
        lengths.get(lengths.len() / 2).map_or(1, |&length| length as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_break_within_a_lecture_is_a_gap_however_long_lectures_are() {
        for stages in [4, 5, 7] {
            let lecture = |day: i64| (0..stages).map(move |stage| day * 1440 + stage * 10);
            let mut times: Vec<i64> = (0..9).flat_map(lecture).collect();
            assert_eq!(Cadence::of(&times).gaps(&times, true), (0, 0));
            times.remove(2);
            assert_eq!(Cadence::of(&times).gaps(&times, true), (1, 1));
        }
    }
}
