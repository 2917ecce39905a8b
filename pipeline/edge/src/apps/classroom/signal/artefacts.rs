//! Finds dead and clipped windows, and mends spikes.

use std::borrow::Cow;

use super::Fault;

/// A window is saturated when more than this share of it lies at its very top or bottom.
const MAX_CLIPPED: f64 = 0.2;

/// A spike lies this many typical steps, from one sample to the next, away from its neighbours' median.
/// Bursts of muscle activity reach about 15, and a headset's glitches some hundreds.
const SPIKE_STEPS: f32 = 24.0;

/// That median reaches this far to each side, so a spike may be as many samples wide.
const REACH: usize = 4;

/// The window with a straight line across each spike, which a filter would smear over its neighbours.
pub(super) fn clean(samples: &[f32]) -> Result<Cow<'_, [f32]>, Fault> {
    if samples.len() <= 2 * REACH {
        return Err(Fault::Missing);
    }
    // The bits of numbers that are not negative sort as the numbers do, and faster.
    let mut steps: Vec<_> = samples.windows(2).map(|pair| (pair[1] - pair[0]).abs().to_bits()).collect();
    let largest = f32::from_bits(steps.iter().copied().max().unwrap_or_default());
    let middle = steps.len() / 2;
    let limit = SPIKE_STEPS * f32::from_bits(*steps.select_nth_unstable(middle).1);
    if limit == 0.0 {
        // Most of it stands still: at the rails if it also swings, and else for want of any signal.
        let swings = steps.iter().filter(|&&step| step > 0).count() > 2 * REACH;
        return Err(if swings && is_clipped(samples) { Fault::Saturated } else { Fault::Flat });
    }
    let samples = if largest > limit { Cow::Owned(mended(samples, limit)) } else { Cow::Borrowed(samples) };
    if is_clipped(&samples) { Err(Fault::Saturated) } else { Ok(samples) }
}

fn is_clipped(samples: &[f32]) -> bool {
    let (low, high) = super::extremes(samples);
    let clipped = samples.iter().filter(|&&sample| sample == low || sample == high).count();
    clipped as f64 > MAX_CLIPPED * samples.len() as f64
}

fn mended(samples: &[f32], limit: f32) -> Vec<f32> {
    let is_sound = |&index: &usize| {
        let first = index.saturating_sub(REACH).min(samples.len() - 2 * REACH - 1);
        let mut around: [f32; 2 * REACH + 1] = std::array::from_fn(|offset| samples[first + offset]);
        (samples[index] - *around.select_nth_unstable_by(REACH, f32::total_cmp).1).abs() <= limit
    };
    let sound: Vec<_> = (0..samples.len()).filter(is_sound).collect();
    let mut mended = samples.to_vec();
    if let (Some(&first), Some(&last)) = (sound.first(), sound.last()) {
        mended[..first].fill(samples[first]);
        mended[last..].fill(samples[last]);
    }
    for (&from, &to) in sound.iter().zip(sound.iter().skip(1)) {
        let slope = (samples[to] - samples[from]) / (to - from) as f32;
        (from + 1..to).for_each(|index| mended[index] = samples[from] + slope * (index - from) as f32);
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spikes_are_bridged_wherever_they_lie_and_nothing_else_changes() {
        let ramp: Vec<_> = (0..64).map(|index| index as f32).collect();
        assert_eq!(clean(&ramp).unwrap(), ramp);

        let (mut spiked, mut expected) = (ramp.clone(), ramp);
        for index in [0, 10, 30, 31, 32, 33, 63] {
            spiked[index] = if index == 10 { -300.0 } else { 7e5 };
        }
        (expected[0], expected[63]) = (1.0, 62.0);
        assert_eq!(clean(&spiked).unwrap(), expected);
    }
}
