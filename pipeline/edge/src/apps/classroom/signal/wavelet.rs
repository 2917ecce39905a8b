//! Power in the alpha band, by Daubechies-4 wavelet packets with a periodic boundary.

use std::ops::Range;

use super::{RATE_HZ, SAMPLES, Window};

const ALPHA_HZ: Range<usize> = 8..14;

const TAPS: usize = 8;
const LOW_PASS: [f64; TAPS] = [
    0.230_377_813_308_896_5,
    0.714_846_570_552_915_7,
    0.630_880_767_929_858_9,
    -0.027_983_769_416_859_854,
    -0.187_034_811_719_093_09,
    0.030_841_381_835_560_764,
    0.032_883_011_666_885_2,
    -0.010_597_401_785_069_032,
];

/// The mean square of what the window holds from 8 to 14 Hz.
pub(super) fn alpha_power(window: &Window) -> f64 {
    energy(window, 0..RATE_HZ / 2, false) / SAMPLES as f64
}

/// The alpha energy of the packet that covers `band`. A `mirrored` packet has its frequencies reversed.
///
/// The transform keeps energy, so a packet that lies within the band is split no further, and
/// only 6 of the tree's 126 packets are ever computed.
fn energy(packet: &[f64], band: Range<usize>, mirrored: bool) -> f64 {
    if ALPHA_HZ.start <= band.start && band.end <= ALPHA_HZ.end {
        return packet.iter().map(|coefficient| coefficient * coefficient).sum();
    }
    let middle = band.start.midpoint(band.end);
    // Whichever filter yields it, the upper half comes out mirrored and the lower half does not.
    [(band.start..middle, false), (middle..band.end, true)]
        .into_iter()
        .filter(|(half, _)| half.start < ALPHA_HZ.end && ALPHA_HZ.start < half.end)
        .map(|(half, upper)| energy(&halve(packet, upper != mirrored), half, upper))
        .sum()
}

/// Filters a packet and keeps every second value, in the phase that PyWavelets uses.
fn halve(packet: &[f64], high_pass: bool) -> Vec<f64> {
    let mirror = |tap: usize| LOW_PASS[TAPS - 1 - tap] * if tap.is_multiple_of(2) { 1.0 } else { -1.0 };
    let taps = if high_pass { std::array::from_fn(mirror) } else { LOW_PASS };
    let overhang = TAPS / 2 - 1;
    let wrapped = [&packet[packet.len() - overhang..], packet, &packet[..overhang]].concat();
    let filtered = |values: &[f64]| (0..TAPS).map(|tap| values[tap] * taps[tap]).sum();
    (0..packet.len() / 2).map(|index| filtered(&wrapped[2 * index..][..TAPS])).collect()
}

#[cfg(test)]
mod tests {
    use super::super::tests::{sine, window};
    use super::*;

    #[test]
    fn the_band_takes_alpha_and_leaves_its_neighbours() {
        let share = |hertz| alpha_power(&window(sine(hertz, 128.0))) / 0.5;
        // With the packets in their natural order in place of that of frequency, 10.5 Hz would give 0.15.
        assert!((0.8..0.9).contains(&share(10.5)), "{}", share(10.5));
        for hertz in [2.0, 4.5, 22.0, 30.0] {
            assert!(share(hertz) < 0.15, "{hertz} Hz: {}", share(hertz));
        }
    }
}
