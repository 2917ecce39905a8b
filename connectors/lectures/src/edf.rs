//! The European Data Format (Kemp et al., 1992), EDF+ (Kemp and Olivan, 2003), and BioSemi's BDF,
//! whose samples have three bytes in place of two.
//!
//! Headsets bend the header's rules, so only the fields that the samples need must be right.

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::{Range, RangeBounds};
use std::path::Path;

use adaparl_files::{DateOrder, Error, parse_number, parse_time};
use adaparl_schemas::Eeg;
use jiff::tz::TimeZone;

use crate::problem::{Problem, failed};
use crate::recording::{Recording, pad};
use crate::{MAX_SAMPLES, Options, channels};

/// The header has one block for the file, and then as much for each signal.
const BLOCK: usize = 256;
/// The format asks for at most 61,440.
const MAX_RECORD_BYTES: usize = 64 << 20;

struct Header(Vec<u8>);

/// Where one signal lies in a data record, and how its integers become physical values.
struct Signal {
    bytes: Range<usize>,
    gain: f64,
    offset: f64,
}

struct Layout {
    channels: [Signal; 2],
    rate_hz: f64,
    sample_bytes: usize,
    record_bytes: usize,
    /// `None` in a file whose recorder never finished it.
    records: Option<u64>,
    /// In a discontinuous file, the annotations that tell when each record starts.
    onsets: Option<Range<usize>>,
}

impl Header {
    fn text(&self, start: usize, width: usize) -> String {
        String::from_utf8_lossy(&self.0[start..start + width]).trim_matches([' ', '\0']).to_owned()
    }

    fn number(
        &self,
        field: &'static str,
        (start, width): (usize, usize),
        allowed: impl RangeBounds<f64>,
    ) -> Result<f64, Problem> {
        let text = self.text(start, width);
        parse_number(&text).filter(|number| allowed.contains(number)).ok_or(Problem::Header { field, text })
    }

    fn signals(&self) -> Result<usize, Problem> {
        if self.0.len() < BLOCK {
            return Err(Problem::ShortHeader);
        }
        Ok(self.number("number of signals", (252, 4), 1.0..=9999.0)? as usize)
    }

    /// `None` for a date that was blanked to hide who was recorded.
    fn start(&self, zone: &TimeZone) -> Option<i64> {
        let date: Vec<u8> =
            self.text(168, 8).split('.').map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
        let [day, month, year] = date[..] else { return None };
        let (century, time) = (if year >= 85 { 19 } else { 20 }, self.text(176, 8).replace('.', ":"));
        parse_time(&format!("{century}{year:02}-{month:02}-{day:02} {time}"), zone, DateOrder::Auto).ok()
    }

    fn layout(&self, names: &[String; 2]) -> Result<Layout, Problem> {
        let signals = self.signals()?;
        if self.0.len() < BLOCK * (1 + signals) {
            return Err(Problem::ShortHeader);
        }
        // Each field is given for all signals before the next begins; `before` is the width of those before it.
        let field = |before: usize, index: usize| (BLOCK + before * signals + 8 * index, 8);
        let labels: Vec<_> = (0..signals).map(|index| self.text(BLOCK + 16 * index, 16)).collect();
        let (mut ends, sample_bytes) = (vec![0], if self.0[0] == 0xff { 3 } else { 2 });
        for index in 0..signals {
            let room = (MAX_RECORD_BYTES - ends[index]) / sample_bytes;
            let samples =
                self.number("number of samples in a record", field(216, index), 0.0..=room as f64)?;
            ends.push(ends[index] + sample_bytes * samples as usize);
        }
        let signal = |name: &str| {
            let index = channels::find(name, &labels)?;
            let low = self.number("physical minimum", field(104, index), -1e7..=1e8)?;
            let high = self.number("physical maximum", field(112, index), -1e7..=1e8)?;
            let bottom = self.number("digital minimum", field(120, index), -1e7..=1e8)?;
            let top = self.number("digital maximum", field(128, index), bottom + 1.0..)?;
            let gain = (high - low) / (top - bottom);
            Ok(Signal { bytes: ends[index]..ends[index + 1], gain, offset: low - gain * bottom })
        };
        let channels = [signal(&names[0])?, signal(&names[1])?];
        if channels[0].bytes.len() != channels[1].bytes.len() {
            return Err(Problem::UnequalRates);
        }
        let rate_hz = (channels[0].bytes.len() / sample_bytes) as f64
            / self.number("record duration", (244, 8), 1e-6..)?;
        if !Eeg::RATES_HZ.contains(&rate_hz) {
            return Err(Problem::Rate(rate_hz));
        }
        let records = self.number("number of records", (236, 8), -1.0..)?;
        let onsets = self.text(193, 43).starts_with("DF+D").then(|| {
            let index = labels.iter().position(|label| label.ends_with("DF Annotations"));
            index.map_or(0..0, |index| ends[index]..ends[index + 1])
        });
        let records = (records > 0.0).then_some(records as u64);
        Ok(Layout { channels, rate_hz, sample_bytes, record_bytes: ends[signals], records, onsets })
    }
}

impl Layout {
    /// Appends one data record. `first_onset` is that of the file's first record, once it is known.
    fn append(
        &self,
        record: &[u8],
        number: u64,
        first_onset: &mut Option<f64>,
        eeg: &mut Eeg,
    ) -> Result<(), Problem> {
        if let Some(annotations) = self.onsets.clone() {
            let text = record[annotations].split(|&byte| byte == 0x14).next().unwrap_or_default();
            let onset = parse_number(&String::from_utf8_lossy(text)).ok_or(Problem::Onset(number))?;
            let position = (onset - *first_onset.get_or_insert(onset)) * self.rate_hz;
            if position + 1.0 < eeg.f3.len() as f64 {
                return Err(Problem::Onset(number));
            }
            pad(&mut eeg.f3, position)?;
            pad(&mut eeg.f4, position)?;
        }
        for (signal, channel) in self.channels.iter().zip([&mut eeg.f3, &mut eeg.f4]) {
            for bytes in record[signal.bytes.clone()].chunks(self.sample_bytes) {
                // The last byte has the sign.
                let (low, high) = bytes.split_at(bytes.len() - 1);
                let digital = low
                    .iter()
                    .rfold(i32::from(high[0] as i8), |digital, &byte| digital << 8 | i32::from(byte));
                let sample = (f64::from(digital) * signal.gain + signal.offset) as f32;
                if sample.abs() > Eeg::MAX_SAMPLE {
                    return Err(Problem::Sample(sample.to_string()));
                }
                channel.push(sample);
            }
        }
        if eeg.f3.len() > MAX_SAMPLES { Err(Problem::TooLong) } else { Ok(()) }
    }
}

pub(crate) fn read(file: File, path: &Path, options: &Options) -> Result<Recording, Error> {
    let mut file = BufReader::new(file);
    let mut read = |bytes: usize, into: &mut Vec<u8>| {
        file.by_ref().take(bytes as u64).read_to_end(into).map_err(failed(path))
    };
    let refuse = |problem: Problem| problem.of(path);
    let mut header = Header(Vec::new());
    read(BLOCK, &mut header.0)?;
    read(BLOCK * header.signals().map_err(refuse)?, &mut header.0)?;
    let layout = header.layout(&options.channels).map_err(refuse)?;

    let mut eeg = Eeg { rate_hz: layout.rate_hz, ..Eeg::default() };
    let (mut record, mut first_onset, mut is_cut_short) = (Vec::new(), None, false);
    for number in 1..=layout.records.unwrap_or(u64::MAX) {
        record.clear();
        if read(layout.record_bytes, &mut record)? < layout.record_bytes {
            is_cut_short = layout.records.is_some() || !record.is_empty();
            break;
        }
        layout.append(&record, number, &mut first_onset, &mut eeg).map_err(refuse)?;
    }
    if let Some(records) = layout.records
        && read(layout.record_bytes, &mut record)? == layout.record_bytes
    {
        return Err(refuse(Problem::MoreRecords(records)));
    }
    Ok(Recording { eeg, start: header.start(&options.time_zone), is_cut_short })
}
