//! Cross-correlation at every lag at once, by the fast Fourier transform.

use std::sync::Arc;

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftDirection};

pub(super) struct Correlator {
    forward: Arc<dyn Fft<f32>>,
}

/// The transform of a sequence.
pub(super) struct Spectrum(Vec<Complex32>);

/// For each lag, the sum over time of a first sequence's conjugate and a second that many slots later.
pub(super) struct Correlation(Vec<Complex32>);

impl Correlator {
    /// Plans the transform for sequences of up to `slots` values.
    pub fn new(slots: usize) -> Self {
        Self { forward: Arc::new(Radix4::new((2 * slots).next_power_of_two(), FftDirection::Forward)) }
    }

    pub fn spectrum(&self, values: impl Iterator<Item = Complex32>) -> Spectrum {
        let mut values: Vec<Complex32> = values.collect();
        values.resize(self.forward.len(), Complex32::ZERO);
        self.forward.process(&mut values);
        Spectrum(values)
    }

    pub fn correlate(&self, first: &Spectrum, second: &Spectrum) -> Correlation {
        // The inverse transform is the forward one between two conjugations.
        let scale = 1.0 / self.forward.len() as f32;
        let products = first.0.iter().zip(&second.0).map(|(first, second)| first * second.conj() * scale);
        Correlation(self.spectrum(products).0)
    }
}

impl Correlation {
    pub fn at(&self, lag: isize) -> Complex32 {
        self.0[lag as usize & (self.0.len() - 1)].conj()
    }
}
