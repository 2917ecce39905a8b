//! Butterworth filters that keep 1 to 30 Hz, and the change to one common rate.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::{RATE_HZ, Window};

/// Below this lie the electrode's offset and drift.
const LOWEST_HZ: f64 = 1.0;
/// Above this lie muscles and the mains.
const HIGHEST_HZ: f64 = 30.0;

/// The damping, 1/Q, of the three sections of a sixth-order Butterworth filter: 2·cos of 15°, 45° and 75°.
const DAMPING: [f64; 3] = [1.931_851_652_578_136_6, 2.0 * FRAC_1_SQRT_2, 0.517_638_090_205_041_5];

/// A second-order section, by the bilinear transform, for both channels at once.
struct Section {
    forward: [f64; 3],
    back: [f64; 2],
    delays: [[f64; 2]; 2],
}

impl Section {
    /// `numerator` gets the square of the warped corner frequency.
    fn new(corner: f64, damping: f64, numerator: fn(f64) -> [f64; 3]) -> Self {
        let warped = libm::tan(PI * corner);
        let square = warped * warped;
        let scale = 1.0 + damping * warped + square;
        let back = [2.0 * (square - 1.0), 1.0 - damping * warped + square].map(|term| term / scale);
        Self { forward: numerator(square).map(|term| term / scale), back, delays: [[0.0; 2]; 2] }
    }

    #[inline(always)]
    fn pass(&mut self, input: [f64; 2]) -> [f64; 2] {
        let Self { forward, back, delays: [near, far] } = self;
        let mut output = [0.0; 2];
        for side in 0..2 {
            output[side] = forward[0] * input[side] + near[side];
            near[side] = forward[1] * input[side] + far[side] - back[0] * output[side];
            far[side] = forward[2] * input[side] - back[1] * output[side];
        }
        output
    }
}

/// Both channels without their means, filtered from rest, and brought to [`RATE_HZ`] by straight lines.
pub(super) fn band_pass(channels: [impl AsRef<[f32]>; 2], rate_hz: f64) -> [Window; 2] {
    let [left, right] = channels.each_ref().map(AsRef::as_ref);
    let mean = |samples: &[f32]| samples.iter().copied().map(f64::from).sum::<f64>() / samples.len() as f64;
    let means = [mean(left), mean(right)];
    let mut high_pass = Section::new(LOWEST_HZ / rate_hz, DAMPING[1], |_| [1.0, -2.0, 1.0]);
    let [mut first, mut second, mut third] = DAMPING
        .map(|damping| Section::new(HIGHEST_HZ / rate_hz, damping, |square| [square, 2.0 * square, square]));
    let centred = left.iter().zip(right).map(|(&l, &r)| [f64::from(l) - means[0], f64::from(r) - means[1]]);
    let filtered: Vec<_> =
        centred.map(|pair| third.pass(second.pass(first.pass(high_pass.pass(pair))))).collect();

    let (stride, last) = (rate_hz / RATE_HZ as f64, filtered.len() - 1);
    let mut windows = [[0.0; _]; 2];
    for index in 0..windows[0].len() {
        let position = f64::from(index as i32) * stride;
        let whole = position as i32;
        let (before, after) = (filtered[last.min(whole as usize)], filtered[last.min(whole as usize + 1)]);
        for (side, window) in windows.iter_mut().enumerate() {
            window[index] = before[side] + (position - f64::from(whole)) * (after[side] - before[side]);
        }
    }
    windows
}
