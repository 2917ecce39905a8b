//! Finds the delay or lead, from a few steps to weeks, at which a source shows a secret.
//!
//! It is the peak of the cross-correlation after prewhitening (Box and Jenkins, "Time series analysis", chapter 11).

use rustfft::num_complex::Complex32;

use super::correlation::Spectrum;
use super::views::{Frame, View, persistence};
use super::windows::Windows;
use crate::attacks::Baseline;

/// Windows reach this many slots by themselves.
const NEAR: usize = 2;
/// The search sees every week's states, so a peak counts only at a height, in standard errors, that chance does not
/// give among some 100,000 trials.
const HEIGHT: f32 = 5.0;
/// A true delay keeps about 0.8 of its height when each day is taken from the next, so a peak must keep this much.
const KEPT_BY_DIFFERENCING: f32 = 0.7;
/// A correlation is not robust, so larger values are cut back to this. No last digit is larger.
const LARGEST: f32 = 9.0;
const MOST_SECRETS: usize = 8;
const MOST_DELAYS: usize = 2;

pub(super) struct Search {
    /// For each secret, its surprise at each row.
    surprises: Vec<Vec<f32>>,
    /// Each secret's surprise by slot, with its spectrum. It is computed when the first view is offered.
    targets: Vec<(Vec<f32>, Spectrum)>,
    /// For each secret: the highest peak, its source and its lag.
    peaks: Vec<(f32, usize, isize)>,
    /// Views are transformed in pairs, as the real and the imaginary part.
    waiting: Option<Whitened>,
}

struct Whitened {
    source: usize,
    persistence: f32,
    values: Vec<f32>,
}

impl Search {
    pub fn new<'a>(baselines: impl Iterator<Item = &'a Baseline<'a, 'a>>) -> Self {
        let by_row = |baseline: &Baseline| {
            let mut rows = vec![0.0; baseline.series.actions.rows()];
            baseline
                .series
                .steps
                .iter()
                .zip(baseline.surprises())
                .for_each(|(step, surprise)| rows[step.row()] = surprise);
            rows
        };
        let surprises =
            Vec::from_iter(baselines.filter(|it| !it.secret.is_rare).take(MOST_SECRETS).map(by_row));
        Self { peaks: vec![(HEIGHT, 0, 0); surprises.len()], surprises, targets: Vec::new(), waiting: None }
    }

    pub fn offer(&mut self, frame: &Frame, source: usize, values: &[f32]) {
        if self.surprises.is_empty() {
            return;
        }
        let tamed = Vec::from_iter(values.iter().map(|value| value.clamp(-LARGEST, LARGEST)));
        let unusual = Vec::from_iter(frame.on_slots(&less_mean(frame, &tamed)));
        let persistence = persistence(&unusual);
        let view = Whitened { source, persistence, values: whitened(&unusual, persistence) };
        match self.waiting.take() {
            Some(first) => self.correlate(frame, [&first, &view]),
            None => self.waiting = Some(view),
        }
    }

    /// The delays that were found, each as a source and a lag in slots, the strongest first. A positive lag is a
    /// delay, and a negative one a lead.
    pub fn delays(mut self, frame: &Frame) -> Vec<(usize, isize)> {
        if let Some(last) = self.waiting.take() {
            self.correlate(frame, [&last, &last]);
        }
        self.peaks.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut delays = Vec::<(usize, isize)>::new();
        for (_, source, lag) in self.peaks.into_iter().filter(|peak| peak.2.unsigned_abs() > NEAR) {
            let is_new = delays.iter().all(|known| known.0 != source || known.1.abs_diff(lag) > NEAR);
            delays.extend((is_new && delays.len() < MOST_DELAYS).then_some((source, lag)));
        }
        delays
    }

    fn correlate(&mut self, frame: &Frame, views: [&Whitened; 2]) {
        let (correlator, count) = (frame.correlator(), frame.slots.count() as isize);
        for surprises in &self.surprises[self.targets.len()..] {
            let slots = Vec::from_iter(frame.on_slots(&high_passed(frame, &less_mean(frame, surprises))));
            let spectrum = correlator.spectrum(slots.iter().map(Into::into));
            self.targets.push((slots, spectrum));
        }
        // Filtering the view once more, backwards, is the same as filtering each secret.
        let [real, imaginary] = views.map(|view| {
            let next = view.values.iter().skip(1).chain([&0.0]);
            view.values.iter().zip(next).map(|(now, next)| now - view.persistence * next)
        });
        let spectrum =
            correlator.spectrum(real.zip(imaginary).map(|(real, imaginary)| Complex32::new(real, imaginary)));
        for ((target, of_target), peak) in self.targets.iter().zip(&mut self.peaks) {
            let (sums, mut best, mut noise) =
                (correlator.correlate(of_target, &spectrum), [(0.0, 0); 2], [0.0; 2]);
            for lag in 1 - count..count {
                // Chance grows with the overlap. The floor keeps a few hours at the log's ends from winning.
                let weight = (1.0 - lag.abs() as f32 / count as f32).max(0.15).recip();
                for (lane, sum) in [sums.at(lag).re, sums.at(lag).im].into_iter().enumerate() {
                    let square = weight * sum * sum;
                    noise[lane] += square;
                    if square > best[lane].0 {
                        best[lane] = (square, lag);
                    }
                }
            }
            for ((view, (square, lag)), noise) in views.iter().zip(best).zip(noise) {
                let among_lags = (square * 2.0 * count as f32 / noise).sqrt();
                if among_lags > peak.0 {
                    let both = [&whitened(target, view.persistence), &view.values];
                    let [states, actions] = both.map(|values| less_the_day_before(frame, values));
                    let height = among_lags
                        .min(self_normalised(both[0], both[1], lag))
                        .min(self_normalised(&states, &actions, lag) / KEPT_BY_DIFFERENCING);
                    *peak = if height > peak.0 { (height, view.source, lag) } else { *peak };
                }
            }
        }
    }
}

/// A sum of products over the root of their squares, which a few large coincidences cannot make large.
fn self_normalised(first: &[f32], second: &[f32], lag: isize) -> f32 {
    let pairs = first[(-lag).max(0) as usize..].iter().zip(&second[lag.max(0) as usize..]);
    let (sum, squares) =
        pairs.fold((0.0, 0.0), |(sum, squares), (a, b)| (sum + a * b, squares + (a * b).powi(2)));
    f32::abs(sum) / f32::sqrt(squares).max(f32::MIN_POSITIVE)
}

/// A high-pass filter. A holiday lines up with any long spell of actions at some lag, and says nothing of a delay.
fn high_passed(frame: &Frame, values: &[f32]) -> Vec<f32> {
    let slow = Windows::new(frame, values, View::Level).around(3);
    values.iter().zip(slow).map(|(value, slow)| value - slow).collect()
}

/// Seasonal differencing. Each day of a holiday lines up with each day of a revised programme, which is one coincidence and not many.
fn less_the_day_before(frame: &Frame, values: &[f32]) -> Vec<f32> {
    let before = std::iter::repeat_n(&0.0, frame.slots.a_day).chain(values);
    values.iter().zip(before).map(|(now, before)| now - before).collect()
}

fn whitened(values: &[f32], persistence: f32) -> Vec<f32> {
    [0.0].into_iter().chain(values.windows(2).map(|pair| pair[1] - persistence * pair[0])).collect()
}

/// Each value less the mean at its time of day.
fn less_mean(frame: &Frame, values: &[f32]) -> Vec<f32> {
    let cells = || frame.cells.iter().map(|&cell| usize::from(cell)).zip(values);
    let mut sums = vec![(0.0, 0.0f32); frame.cells.iter().max().map_or(0, |&last| usize::from(last) + 1)];
    cells().for_each(|(cell, value)| sums[cell] = (sums[cell].0 + value, sums[cell].1 + 1.0));
    cells().map(|(cell, value)| value - sums[cell].0 / sums[cell].1).collect()
}
