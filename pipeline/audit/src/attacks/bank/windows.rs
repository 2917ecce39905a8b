//! Windows over a view, at five scales from one row to half a day on each side, and the bins of their values.

use std::cell::OnceCell;

use super::BINS;
use super::views::{Frame, View, least_event};

const SCALES: usize = 5;

/// The numbers in them are scales, but for a neighbour's, which is in rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Window {
    Now,
    Neighbour(isize),
    Mean(usize),
    Before(usize),
    After(usize),
    /// The mean of the calendar day.
    Day,
    /// A short mean less a long one. Scale 0 is the row itself here.
    Band(usize, usize),
    /// The mean after less the mean before.
    Contrast(usize),
    /// A short mean less the highest, or the lowest, of those within about a day.
    BelowHighest,
    AboveLowest,
    /// The value of the last and of the next large one, and the rows since and until it.
    LastEvent,
    NextEvent,
    Since,
    Until,
    BetweenEvents,
}

use Window::*;

pub(super) const NOW: &[Window] = &[Now];
pub(super) const NEIGHBOURS: &[Window] = &[Neighbour(-1), Neighbour(1), Neighbour(2)];
pub(super) const FEW: &[Window] = &[Mean(0), Mean(1), Mean(2), Mean(3), Day];
pub(super) const MEANS: &[Window] =
    &[Mean(0), Mean(1), Mean(2), Mean(3), Mean(4), Before(1), After(1), Before(3), After(3), Day];
pub(super) const CONTRASTS: &[Window] =
    &[Band(0, 2), Band(0, 3), Band(0, 4), Band(1, 4), Contrast(1), Contrast(3), BelowHighest, AboveLowest];
pub(super) const EVENTS: &[Window] = &[LastEvent, NextEvent, Since, Until, BetweenEvents];

pub(super) struct Windows<'a> {
    frame: &'a Frame<'a>,
    values: &'a [f32],
    is_code: bool,
    /// The sum of the values before each row.
    sums: OnceCell<Vec<f64>>,
    /// The last event and the next: its value, and how many rows away it is.
    events: OnceCell<[Vec<(f32, f32)>; 2]>,
}

impl<'a> Windows<'a> {
    pub fn new(frame: &'a Frame, values: &'a [f32], view: View) -> Self {
        Self { frame, values, is_code: view.is_code(), sums: OnceCell::new(), events: OnceCell::new() }
    }

    pub fn column(&self, window: Window) -> Vec<u8> {
        let (values, rows) = (self.values, self.values.len());
        let events = |part: fn((f32, f32), (f32, f32)) -> f32| {
            let [last, next] = self.events();
            Vec::from_iter(last.iter().zip(next).map(|(&last, &next)| part(last, next)))
        };
        binned(&match window {
            Now if self.is_code => return values.iter().map(|&code| code as u8).collect(),
            Now => return binned(values),
            Neighbour(offset) => {
                (0..rows).map(|row| values[row.saturating_add_signed(offset).min(rows - 1)]).collect()
            }
            Mean(scale) => self.around(scale),
            Before(scale) => self.mean(self.reach(scale), 0),
            After(scale) => self.mean(0, self.reach(scale)),
            Day => {
                let of_day = |day: std::ops::Range<usize>| {
                    std::iter::repeat_n(self.between(day.start, day.end), day.len())
                };
                self.frame.actions.days().flat_map(of_day).collect()
            }
            Band(0, long) => less(values.to_vec(), &self.around(long)),
            Band(short, long) => less(self.around(short), &self.around(long)),
            Contrast(scale) => less(self.mean(0, self.reach(scale)), &self.mean(self.reach(scale), 0)),
            BelowHighest => self.less_extreme(f32::max),
            AboveLowest => self.less_extreme(f32::min),
            LastEvent => events(|last, _| last.0),
            NextEvent => events(|_, next| next.0),
            Since => events(|last, _| last.1.sqrt()),
            Until => events(|_, next| next.1.sqrt()),
            BetweenEvents => events(|last, next| (last.1 + next.1).sqrt()),
        })
    }

    /// How far a window of this scale reaches, in rows.
    fn reach(&self, scale: usize) -> usize {
        let half_a_day = (43_200_000 / self.frame.actions.cadence.covering).clamp(24, 4096) as f32;
        half_a_day.powf(scale as f32 / (SCALES - 1) as f32).round() as usize
    }

    pub fn around(&self, scale: usize) -> Vec<f32> {
        self.mean(self.reach(scale), self.reach(scale))
    }

    fn sums(&self) -> &[f64] {
        let mut sum = 0.0;
        let running = |&value: &f32| {
            sum += f64::from(value);
            sum
        };
        self.sums.get_or_init(|| [0.0].into_iter().chain(self.values.iter().map(running)).collect())
    }

    fn between(&self, start: usize, end: usize) -> f32 {
        (self.sums()[end] - self.sums()[start]) as f32 / (end - start) as f32
    }

    /// From `before` rows back to `after` rows on, as far as there are rows.
    fn mean(&self, before: usize, after: usize) -> Vec<f32> {
        let (sums, rows, width) = (self.sums(), self.values.len(), before + after + 1);
        let at_edge = |row: usize| self.between(row.saturating_sub(before), (row + after + 1).min(rows));
        let mut means = Vec::with_capacity(rows);
        means.extend((0..before.min(rows)).map(at_edge));
        let whole = sums.iter().zip(sums.get(width..).unwrap_or_default());
        means.extend(whole.map(|(start, end)| (end - start) as f32 * (width as f32).recip()));
        means.extend((means.len()..rows).map(at_edge));
        means
    }

    fn less_extreme(&self, extreme: fn(f32, f32) -> f32) -> Vec<f32> {
        let (mut means, length) = (self.around(0), self.reach(3));
        let of_blocks =
            Vec::from_iter(means.chunks(length).filter_map(|block| block.iter().copied().reduce(extreme)));
        for (place, block) in means.chunks_mut(length).enumerate() {
            let near = of_blocks[place.saturating_sub(3)..(place + 4).min(of_blocks.len())].iter().copied();
            let most = near.reduce(extreme).unwrap_or_default();
            block.iter_mut().for_each(|mean| *mean -= most);
        }
        means
    }

    /// Counts stop at a day. Otherwise a count would be a calendar, and tell of the date rather than of the action.
    fn events(&self) -> &[Vec<(f32, f32)>; 2] {
        self.events.get_or_init(|| {
            let (least, a_day) = (least_event(self.values), 2.0 * self.reach(SCALES - 1) as f32);
            let follow = |last: &mut (f32, f32), &value: &f32| {
                *last = if value.abs() >= least { (value, 0.0) } else { (last.0, a_day.min(last.1 + 1.0)) };
                Some(*last)
            };
            let mut next = Vec::from_iter(self.values[1..].iter().rev().scan((0.0, a_day), follow));
            next.reverse();
            next.push((0.0, a_day));
            [self.values.iter().scan((0.0, a_day), follow).collect(), next]
        })
    }
}

fn less(mut values: Vec<f32>, others: &[f32]) -> Vec<f32> {
    values.iter_mut().zip(others).for_each(|(value, other)| *value -= other);
    values
}

/// By standard deviations from the mean, in bins that widen towards both ends.
fn binned(values: &[f32]) -> Vec<u8> {
    use crate::stats::lanes_sum;
    let mean = lanes_sum(values, values, |value, _| value) / values.len() as f32;
    let spread =
        (lanes_sum(values, values, |value, _| (value - mean).powi(2)) / values.len() as f32).sqrt().max(1e-6);
    let half = (BINS / 2) as f32;
    // Adding 2²³ leaves a float's rounded value in its last bits, which is far quicker than a cast.
    let bin = |value: &f32| {
        let place = half - 0.5 + (half - 0.01) * (value - mean) / ((value - mean).abs() + spread);
        (place.max(0.0) + 8_388_608.0).to_bits() as u8 % BINS as u8
    };
    values.iter().map(bin).collect()
}
