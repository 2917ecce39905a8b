//! EEG as CSV: a column for each channel, and a row for each sample.

use adaparl_files::{Clock, Error, Row, Table, parse_number};
use adaparl_schemas::Eeg;

use crate::problem::Problem;
use crate::recording::{Recording, is_blank, pad};
use crate::title::Title;
use crate::{MAX_SAMPLES, Options, channels};

const TIME_COLUMNS: &[&str] = &["time", "timestamp", "timestamps", "time_s", "seconds", "datetime"];

/// A row with only these is an event between samples.
const EVENT_COLUMNS: &[&str] = &["elements", "event", "events", "marker", "markers", "annotation"];

/// A smaller number counts seconds from the start, and a larger one is Unix time.
const UNIX_SECONDS_FROM: f64 = 1e8;
/// Rows further apart have a gap between them. Some files give only whole seconds.
const GAP_SECONDS: f64 = 1.5;

/// What the rows' times say about the rate and the gaps.
#[derive(Default)]
struct Pace {
    /// The latest time, and the first row that had it.
    latest: Option<(f64, usize)>,
    /// Whether the rows that have that time may be only the last of their kind.
    is_partial: bool,
    samples: usize,
    seconds: f64,
    /// The row after each gap, and the seconds since the row before it.
    gaps: Vec<(usize, f64)>,
}

impl Pace {
    fn take(&mut self, row: usize, time: f64) -> Result<(), Problem> {
        let (before, since) = *self.latest.get_or_insert((time, row));
        let elapsed = time - before;
        if elapsed < -GAP_SECONDS {
            return Err(Problem::TimeGoesBack);
        } else if elapsed <= 0.0 {
            return Ok(());
        } else if elapsed > GAP_SECONDS {
            self.gaps.push((row, elapsed));
        } else if since > 0 && !self.is_partial {
            self.samples += row - since;
            self.seconds += elapsed;
        }
        (self.latest, self.is_partial) = (Some((time, row)), elapsed > GAP_SECONDS);
        Ok(())
    }

    /// `stated` is the title's rate. With a `start`, the times are real ones and not a count of samples.
    fn rate_hz(&self, stated: Option<f64>, start: Option<i64>, rows: usize) -> Result<f64, Problem> {
        let times = (self.samples as f64 / self.seconds).round();
        let overall =
            start.zip(self.latest).map(|(start, (last, _))| rows as f64 / (last - start as f64 / 1000.0));
        match (stated, overall) {
            (Some(title), _) if (times / title - 1.0).abs() > 0.1 => Err(Problem::TwoRates { title, times }),
            (Some(title), _) => {
                Some(title).filter(|rate| Eeg::RATES_HZ.contains(rate)).ok_or(Problem::Rate(title))
            }
            _ if Eeg::RATES_HZ.contains(&times) => Ok(times),
            (None, Some(rate)) if rate < *Eeg::RATES_HZ.start() => Err(Problem::TooFewSamples(rate)),
            _ => Err(Problem::NoRate("its times, taken as seconds, give no rate that a headset has")),
        }
    }

    fn with_gaps(&self, samples: &[f32], rate_hz: f64) -> Result<Vec<f32>, Problem> {
        let (mut channel, mut from) = (Vec::new(), 0);
        for &(row, seconds) in self.gaps.iter().chain([&(samples.len(), 0.0)]) {
            channel.extend(&samples[from..row]);
            let length = channel.len() as f64 + seconds * rate_hz - 1.0;
            pad(&mut channel, length)?;
            from = row;
        }
        Ok(channel)
    }
}

/// A row's time in seconds and, unless it counts from the recording's start, in Unix milliseconds.
fn time(row: &Row, column: usize, clock: &mut Clock) -> Result<(f64, Option<i64>), Error> {
    if let Some(seconds) = parse_number(row.get(column)).filter(|&seconds| seconds < UNIX_SECONDS_FROM) {
        return Ok((seconds, None));
    }
    clock.read(row.get(column), row.line(), 0).map(|time| (time as f64 / 1000.0, Some(time)))
}

fn sample(text: &str) -> Result<f32, Problem> {
    match parse_number(text).map(|sample| sample as f32) {
        Some(sample) if sample.abs() <= Eeg::MAX_SAMPLE => Ok(sample),
        None if is_blank(text) => Ok(f32::NAN),
        _ => Err(Problem::Sample(text.to_owned())),
    }
}

pub(crate) fn read(mut table: Table, title: Option<&Title>, options: &Options) -> Result<Recording, Error> {
    let place = table.place();
    let refuse = |problem: Problem| problem.at(place.clone());
    let [left, right] = options.channels.each_ref().map(|name| channels::find(name, table.header()));
    let columns = [left.map_err(refuse)?, right.map_err(refuse)?];
    let time_column = table.any_column(TIME_COLUMNS)?;
    let (event, marker) = (table.any_column(EVENT_COLUMNS)?, table.allow_marker());
    let stated_rate = title.and_then(|title| title.rate_hz);
    if time_column.is_none() && options.rate_hz.or(stated_rate).is_none() {
        return Err(refuse(Problem::NoRate("the file has no column of times")));
    }

    let mut clock = Clock::of(&table, options.time_zone.clone(), options.date_order);
    let (mut samples, mut pace, mut start) =
        ([Vec::new(), Vec::new()], Pace::default(), title.and_then(|title| title.start));
    let mut marked = Vec::new();
    while let Some(row) = table.next_row()? {
        let index = samples[0].len();
        let is_event = !row.optional(event).is_empty() || !row.get(marker).is_empty();
        if is_event && columns.iter().all(|&column| row.get(column).is_empty()) {
            continue;
        }
        marked.extend((!row.get(marker).is_empty()).then_some(row.line()));
        match (time_column, options.rate_hz) {
            (Some(column), None) => {
                let (seconds, instant) = time(&row, column, &mut clock)?;
                start = start.or(instant);
                pace.take(index, seconds).map_err(|problem| problem.at(row.place()))?;
            }
            // A given rate is the way to use a file whose times cannot be read.
            (Some(column), Some(_)) if index == 0 => {
                start = time(&row, column, &mut clock).ok().and_then(|time| time.1)
            }
            _ => {}
        }
        if index == MAX_SAMPLES {
            return Err(refuse(Problem::TooLong));
        }
        for (channel, column) in samples.iter_mut().zip(columns) {
            channel.push(sample(row.get(column)).map_err(|problem| problem.at(row.place()))?);
        }
    }
    if samples[0].is_empty() {
        return Err(place.refuse(adaparl_files::Problem::NoRows));
    }
    // Markers are rare. Decimal commas between commas are not.
    if marked.len() * 10 > samples[0].len() {
        return Err(Problem::ExtraCells.at(place.at(marked[0])));
    }
    let rate_hz = options
        .rate_hz
        .map_or_else(|| pace.rate_hz(stated_rate, start, samples[0].len()), Ok)
        .map_err(refuse)?;
    let [f3, f4] = samples.map(|channel| pace.with_gaps(&channel, rate_hz).map_err(refuse));
    Ok(Recording { eeg: Eeg { rate_hz, f3: f3?, f4: f4? }, start, is_cut_short: false })
}
