//! Synthetic EEG: slow waves and an alpha rhythm that grow with fatigue, and a beta rhythm that takes
//! over from the slow waves with engagement. The headset adds an offset and rare spikes.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use adaparl_edge::apps::classroom::{WINDOW_SECONDS, measure};
use adaparl_schemas::{Eeg, EegWindow, Event};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use super::Signal;
use super::student::Condition;
use crate::streams::stream;

const RATE_HZ: u32 = 128;
const CHUNK_SECONDS: u32 = 4;
const OFFSET_MICROVOLTS: f32 = 4200.0;
const BYTE_VARIANCE: f64 = 256.0 * 256.0 / 12.0;
const SPIKE_MICROVOLTS: f32 = 2000.0;
const SPIKES_PER_SECOND: f64 = 0.02;

/// Engagement and fatigue show in the EEG in this many steps each, so that [`STOCK`] can cover them all.
const LEVELS: usize = 9;
const STOCK_WINDOWS: usize = 64;

/// What the real signal path measures at each level of engagement and of fatigue.
static STOCK: LazyLock<Vec<Vec<EegWindow>>> = LazyLock::new(|| {
    let mut headset = Headset::new(stream(0, 0, "stock"));
    let mut window = |levels| {
        let Eeg { rate_hz, f3, f4 } = headset.record(levels, WINDOW_SECONDS);
        measure(&f3, &f4, rate_hz).expect("synthetic EEG is neither flat nor clipped")
    };
    let cells = (0..LEVELS * LEVELS).map(|cell| [cell / LEVELS, cell % LEVELS]);
    cells.map(|levels| (0..STOCK_WINDOWS).map(|_| window(levels)).collect()).collect()
});

pub(super) struct Headset {
    random: ChaCha8Rng,
    /// For each channel and each rhythm, the last two values.
    swings: [[[f32; 2]; 3]; 2],
}

impl Headset {
    pub fn new(random: ChaCha8Rng) -> Self {
        Self { random, swings: Default::default() }
    }

    /// What it sends of `seconds` in one condition, each reading with the second at which it starts.
    pub fn readings(&mut self, condition: Condition, seconds: u32, signal: Signal) -> Vec<(u32, Event)> {
        let levels = [condition.engagement, condition.fatigue]
            .map(|level| (level * (LEVELS - 1) as f64).round() as usize);
        match signal {
            Signal::Raw => (0..seconds)
                .step_by(CHUNK_SECONDS as usize)
                .map(|second| (second, Event::Eeg(self.record(levels, CHUNK_SECONDS.min(seconds - second)))))
                .collect(),
            Signal::Features => {
                let stock = &STOCK[levels[0] * LEVELS + levels[1]];
                let windows = (0..seconds / WINDOW_SECONDS).filter_map(|_| stock.choose(&mut self.random));
                vec![(0, Event::EegFeatures { windows: windows.copied().collect() })]
            }
        }
    }

    fn record(&mut self, levels: [usize; 2], seconds: u32) -> Eeg {
        let [engagement, fatigue] = levels.map(|level| level as f64 / (LEVELS - 1) as f64 - 0.5);
        let rhythms = [
            Rhythm::new(2.0, 0.95, 20.0 * libm::exp(1.2 * fatigue - 2.0 * engagement)),
            Rhythm::new(10.5, 0.95, 8.0 * libm::exp(1.6 * fatigue)),
            Rhythm::new(22.0, 0.85, 4.0 * libm::exp(engagement)),
        ];
        let mut noise = vec![0; rhythms.len() * (seconds * RATE_HZ) as usize];
        let [f3, f4] = self.swings.each_mut().map(|kept| {
            self.random.fill_bytes(&mut noise);
            let mut swings = *kept;
            let sample = |noise: &[u8; 3]| {
                let waves = (0..3).map(|index| rhythms[index].next(&mut swings[index], noise[index]));
                OFFSET_MICROVOLTS + waves.sum::<f32>()
            };
            let mut samples: Vec<_> = noise.as_chunks().0.iter().map(sample).collect();
            *kept = swings;
            if self.random.random_bool(SPIKES_PER_SECOND * f64::from(seconds)) {
                let index = self.random.random_range(0..samples.len());
                samples[index] += SPIKE_MICROVOLTS;
            }
            samples
        });
        Eeg { rate_hz: RATE_HZ.into(), f3, f4 }
    }
}

/// A resonator that noise keeps swinging.
struct Rhythm {
    drive: f32,
    turn: f32,
    decay: f32,
}

impl Rhythm {
    /// `ring` is how much of a swing outlasts a sample, and `microvolts` the wave's standard deviation.
    fn new(hertz: f64, ring: f64, microvolts: f64) -> Self {
        let (turn, decay) = (2.0 * ring * libm::cos(TAU * hertz / f64::from(RATE_HZ)), ring * ring);
        let gain = (1.0 + decay) / ((1.0 - decay) * ((1.0 + decay) * (1.0 + decay) - turn * turn));
        let drive = microvolts / (gain * BYTE_VARIANCE).sqrt();
        Self { drive: drive as f32, turn: turn as f32, decay: decay as f32 }
    }

    fn next(&self, swing: &mut [f32; 2], noise: u8) -> f32 {
        let push = self.drive * (f32::from(noise) - 127.5);
        *swing = [push - self.decay * swing[1] + self.turn * swing[0], swing[0]];
        swing[0]
    }
}
