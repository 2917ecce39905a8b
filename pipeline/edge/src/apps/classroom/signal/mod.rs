//! From two seconds of raw EEG to two numbers.
//!
//! Each window is measured on its own, so the result does not depend on how samples were chunked.

mod artefacts;
mod filter;
mod fractal;
mod wavelet;

use adaparl_schemas::EegWindow;
use serde::{Deserialize, Serialize};

/// The length of a window.
pub const WINDOW_SECONDS: u32 = 2;

/// Every headset is brought to this rate, at which six levels of wavelet packets are 1 Hz wide each.
const RATE_HZ: usize = 128;
const SAMPLES: usize = WINDOW_SECONDS as usize * RATE_HZ;

/// A filtered window at [`RATE_HZ`].
type Window = [f64; SAMPLES];

/// Why EEG cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Fault {
    #[error("flat")]
    Flat,
    #[error("saturated")]
    Saturated,
    #[error("missing")]
    Missing,
}

/// Measures [`WINDOW_SECONDS`] of both channels. A fault in either is a fault of the window.
pub fn measure(f3: &[f32], f4: &[f32], rate_hz: f64) -> Result<EegWindow, Fault> {
    let [left, right] = filter::band_pass([artefacts::clean(f3)?, artefacts::clean(f4)?], rate_hz);
    let alpha_power = (wavelet::alpha_power(&left) * wavelet::alpha_power(&right)).sqrt();
    if !alpha_power.is_normal() {
        return Err(Fault::Flat);
    }
    Ok(EegWindow { dimension: (fractal::dimension(&left) + fractal::dimension(&right)) / 2.0, alpha_power })
}

/// The lowest and the highest of some numbers, none of which is NaN.
fn extremes<T: Copy + PartialOrd>(samples: &[T]) -> (T, T) {
    samples.iter().fold((samples[0], samples[0]), |(low, high), &sample| {
        (if sample < low { sample } else { low }, if sample > high { sample } else { high })
    })
}

#[cfg(test)]
pub(super) mod tests {
    use std::f64::consts::TAU;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    pub fn sine(hertz: f64, rate_hz: f64) -> impl Iterator<Item = f64> {
        (0..).map(move |index| (TAU * hertz * f64::from(index) / rate_hz).sin())
    }

    pub fn noise(seed: u64) -> impl Iterator<Item = f64> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        std::iter::repeat_with(move || random.random_range(-1.0..1.0))
    }

    pub(super) fn window(samples: impl Iterator<Item = f64>) -> Window {
        samples.take(SAMPLES).collect::<Vec<_>>().try_into().unwrap()
    }

    fn measured(samples: impl Iterator<Item = f64>, rate_hz: f64) -> Result<EegWindow, Fault> {
        let samples: Vec<_> = samples.take(2 * rate_hz as usize).map(|sample| sample as f32).collect();
        measure(&samples, &samples, rate_hz)
    }

    #[test]
    fn headsets_of_any_rate_agree() {
        let power = |rate_hz| measured(sine(10.5, rate_hz), rate_hz).unwrap().alpha_power;
        for rate_hz in [100.0, 160.0, 250.0, 256.0, 500.0, 2048.0] {
            assert!((power(rate_hz) / power(128.0) - 1.0).abs() < 0.1, "{rate_hz} Hz");
        }
    }

    #[test]
    fn mains_hum_is_filtered_out() {
        let with_hum = |size: f64| {
            let samples = sine(10.5, 256.0).zip(sine(50.0, 256.0)).map(|(alpha, hum)| alpha + size * hum);
            measured(samples, 256.0).unwrap()
        };
        let (clean, humming) = (with_hum(0.0), with_hum(1.0));
        assert!((humming.alpha_power / clean.alpha_power - 1.0).abs() < 0.01);
        assert!((humming.dimension - clean.dimension).abs() < 0.02);
    }

    #[test]
    fn gain_and_offset_change_only_the_power() {
        let plain = measured(noise(1), 128.0).unwrap();
        let scaled = measured(noise(1).map(|sample| 4200.0 + 50.0 * sample), 128.0).unwrap();
        assert!((scaled.dimension - plain.dimension).abs() < 1e-3);
        assert!((scaled.alpha_power / plain.alpha_power / 2500.0 - 1.0).abs() < 1e-3);
    }

    #[test]
    fn dead_and_clipped_signals_are_faults() {
        assert_eq!(measured(std::iter::repeat(4200.0), 128.0), Err(Fault::Flat));
        assert_eq!(measured(sine(10.5, 128.0).map(|sample| sample.min(0.5)), 128.0), Err(Fault::Saturated));
        assert_eq!(measure(&[], &[], 128.0), Err(Fault::Missing));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_samples_give_finite_features_or_a_fault(
            digits in prop::collection::vec((-9.0f32..9.0, -40..12), 128..400),
        ) {
            let samples: Vec<_> = digits.iter().map(|&(digit, power)| digit * 10f32.powi(power)).collect();
            if let Ok(window) = measure(&samples, &samples, samples.len() as f64 / 2.0) {
                prop_assert!((0.0..=3.0).contains(&window.dimension) && window.alpha_power.is_normal());
            }
        }
    }
}
