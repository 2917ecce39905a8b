//! An eavesdropper who looks for the state in later or earlier actions, at any distance that the log allows.
//!
//! The lag is the peak of the cross-correlation of states and actions, each less what is usual at its time.

use std::cell::OnceCell;
use std::ops::Range;

use rustfft::num_complex::Complex32;

use super::correlation::{Correlation, Correlator, Spectrum};
use super::features::{self, Feature};
use super::markov::UNKNOWN;
use super::{Attack, Attacker, Observed, TrainingSet, views};
use crate::series::ActionSeries;

pub(crate) const ATTACK: Attack = Attack {
    name: "delayed",
    description: "Looks for the state in later or earlier actions",
    remedy: Some("The state shows at another time. A delay hides nothing from someone who keeps the log."),
    is_trained: true,
    reads_values: true,
    prepare: |seen| seen.varies().then(|| Box::new(Delayed(seen)) as _),
};

/// Actions are correlated in up to this many groups, and only so many of the commonest states.
const GROUPS: usize = 6;
const STATES: usize = 8;

/// What is correlated is the change over this part of a day. Otherwise one odd day would outweigh all
/// comings and goings, and fit any other odd day.
const CHANGES_A_DAY: usize = 32;

/// The other attackers read this many slots on each side.
const NEAR: usize = 2;

/// A second state's own lag is used too if its peak has this share of the first one's height.
const SECOND_PEAK: f32 = 0.5;

struct Delayed<'a>(&'a Observed<'a>);

impl Attacker for Delayed<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let Observed { actions, slots, .. } = self.0;
        let shifted = |&lag: &isize| -> Feature {
            let symbol = |&slot: &usize| slots.row_after(slot, lag).map(|row| actions.symbol[row]);
            slots.of_row.iter().map(|slot| symbol(slot).unwrap_or(UNKNOWN)).collect()
        };
        views::update_clock(actions, &training.lags.iter().map(shifted).collect::<Vec<_>>(), training)
    }
}

/// Finds the lags at which one signal shows the states.
pub(crate) struct LagSearch<'a> {
    seen: &'a Observed<'a>,
    correlator: Correlator,
    /// Two groups of actions in each, as the real and the imaginary part.
    spectra: OnceCell<Vec<Spectrum>>,
}

impl<'a> LagSearch<'a> {
    pub fn new(seen: &'a Observed<'a>) -> Self {
        Self { seen, correlator: Correlator::new(seen.slots.count()), spectra: OnceCell::new() }
    }

    /// Up to two lags in slots, the strongest first. A positive one is a delay.
    pub fn lags(&self, training: &TrainingSet) -> Vec<isize> {
        let (known, prior) = (outside_spells(self.seen.actions, &training.state), training.prior());
        let mut states: Vec<usize> = (0..training.states).collect();
        states.sort_by(|&a, &b| prior[b].total_cmp(&prior[a]));
        states.truncate(if training.states == 2 { 1 } else { STATES });
        let mut peaks: Vec<(isize, f32)> =
            states.iter().filter_map(|&state| self.peak(&known, state)).collect();
        peaks.retain(|(lag, _)| lag.unsigned_abs() > NEAR);
        peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
        let Some(&(first, height)) = peaks.first() else { return Vec::new() };
        let second =
            peaks.iter().find(|peak| peak.0.abs_diff(first) > NEAR && peak.1 >= SECOND_PEAK * height);
        [first].into_iter().chain(second.map(|peak| peak.0)).collect()
    }

    fn peak(&self, known: &[Option<u8>], state: usize) -> Option<(isize, f32)> {
        let Observed { actions, slots, .. } = self.seen;
        let in_state = known.iter().map(|known| Some(f32::from(usize::from((*known)?) == state)));
        let unusual = features::less_usual(actions, in_state, false);
        let energy: f32 = unusual.iter().map(|value| value * value).sum();
        let of_slot = |row: &Option<u32>| row.map_or(0.0, |row| unusual[row as usize]).into();
        let spectrum = self.correlator.spectrum(slots.row.iter().map(of_slot));
        let spectra = self.spectra.get_or_init(|| self.action_spectra());
        let correlations: Vec<_> =
            spectra.iter().map(|actions| self.correlator.correlate(&spectrum, actions)).collect();
        let (count, reach) = (slots.count() as isize, (slots.a_day / CHANGES_A_DAY).max(1) as isize);
        let height = |lag: isize| {
            // Chance grows with the overlap. The floor keeps a few hours at the log's ends from winning.
            let overlap = (1.0 - lag.abs() as f32 / count as f32).max(0.15);
            let sharp =
                |sums: &Correlation| sums.at(lag) - (sums.at(lag - reach) + sums.at(lag + reach)) / 2.0;
            correlations.iter().map(|sums| sharp(sums).norm_sqr()).sum::<f32>() / (overlap * energy)
        };
        let heights = (1 - count..count).map(|lag| (lag, height(lag)));
        heights.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, height)| energy > 0.0 && height > 1e-3)
    }

    fn action_spectra(&self) -> Vec<Spectrum> {
        let Observed { actions, slots, .. } = self.seen;
        let groups = actions.symbols.min(GROUPS);
        let by_weekday = slots.count() >= 21 * slots.a_day;
        let unusual = |group: usize| {
            let is_in =
                |&symbol: &u8| Some(f32::from(usize::from(symbol) * groups / actions.symbols == group));
            features::less_usual(actions, actions.symbol.iter().map(is_in), by_weekday)
        };
        let spectrum = |group: usize| {
            let (real, imaginary) = (unusual(group), unusual(group + 1));
            let of_row = |row: u32| Complex32::new(real[row as usize], imaginary[row as usize]);
            self.correlator.spectrum(slots.row.iter().map(|row| row.map_or(Complex32::ZERO, of_row)))
        };
        (0..groups).step_by(2).map(spectrum).collect()
    }
}

/// The states without those of two known days running in one state. A holiday lines up with any long
/// spell of actions at some lag, and so says nothing about a delay.
fn outside_spells(actions: &ActionSeries, states: &[Option<u8>]) -> Vec<Option<u8>> {
    let (mut kept, mut last) = (states.to_vec(), None::<(u8, Range<usize>)>);
    for rows in actions.days() {
        let mut known = states[rows.clone()].iter().flatten();
        let Some(&first) = known.next() else { continue };
        let is_steady = known.all(|&state| state == first);
        if let Some((_, before)) = last.take().filter(|(state, _)| is_steady && *state == first) {
            kept[rows.clone()].fill(None);
            kept[before].fill(None);
        }
        last = is_steady.then_some((first, rows));
    }
    kept
}
