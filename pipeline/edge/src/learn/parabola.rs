//! A least-squares parabola through a series, from running sums.

use serde::{Deserialize, Serialize};

/// The sums are over each value's age, 0 for the newest, so that they stay well scaled for years.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parabola {
    /// Σ ageᵏ for k = 0 to 4.
    ages: [f64; 5],
    /// Σ value·ageᵏ for k = 0 to 2.
    values: [f64; 3],
}

/// Turns sums of ageᵏ into sums of (age + 1)ᵏ, by Pascal's triangle.
fn grow_older(sums: &mut [f64]) {
    for done in 1..sums.len() {
        for k in (done..sums.len()).rev() {
            sums[k] += sums[k - 1];
        }
    }
}

impl Parabola {
    pub fn add(&mut self, value: f64) {
        grow_older(&mut self.ages);
        grow_older(&mut self.values);
        self.ages[0] += 1.0;
        self.values[0] += value;
    }

    /// Halves the weight of the past.
    pub fn halve(&mut self) {
        self.ages.iter_mut().chain(&mut self.values).for_each(|sum| *sum /= 2.0);
    }

    /// The curve's highest value over the time that it remembers, which exists whichever way it opens.
    pub fn maximum(&self) -> f64 {
        let [n, s1, s2, s3, s4] = self.ages;
        let [y0, y1, y2] = self.values;
        if n < 3.0 {
            // Two points or fewer lie on the curve: the older one is y1.
            return y1.max(y0 - y1);
        }
        // The normal equations, with the constant eliminated.
        let (xx, xq, qq) = (s2 - s1 * s1 / n, s3 - s1 * s2 / n, s4 - s2 * s2 / n);
        let (xy, qy) = (y1 - s1 * y0 / n, y2 - s2 * y0 / n);
        let determinant = xx * qq - xq * xq;
        let slope = (xy * qq - qy * xq) / determinant;
        let bend = (qy * xx - xy * xq) / determinant;
        let at = |age: f64| (y0 - slope * s1 - bend * s2) / n + (slope + bend * age) * age;

        let oldest = n - 1.0;
        let vertex = if bend < 0.0 { (-slope / (2.0 * bend)).clamp(0.0, oldest) } else { 0.0 };
        at(vertex).max(at(oldest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn maximum(steps: u32, curve: impl Fn(f64) -> f64) -> f64 {
        let mut parabola = Parabola::default();
        (0..steps).for_each(|step| parabola.add(curve(f64::from(step) / f64::from(steps - 1))));
        parabola.maximum()
    }

    #[test]
    fn the_maximum_is_the_vertex_or_an_end_even_after_twenty_years() {
        for steps in [3, 100, 1_750_000] {
            assert!((maximum(steps, |x| 1.5 - (x - 0.3).powi(2)) - 1.5).abs() < 1e-6);
            assert!((maximum(steps, |x| x * x) - 1.0).abs() < 1e-6);
            assert!((maximum(steps, |x| (x - 0.9).powi(2)) - 0.81).abs() < 1e-6);
        }
    }
}
