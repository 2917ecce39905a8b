//! Older Emotiv and OpenBCI text, which has no header. Its title tells the columns and the rate.

use adaparl_files::{DateOrder, parse_number, parse_time};

use crate::Options;

pub(crate) struct Title {
    pub lines: u64,
    pub columns: Vec<String>,
    pub rate_hz: Option<f64>,
    pub start: Option<i64>,
}

impl Title {
    pub fn of(head: &[String], options: &Options) -> Option<Self> {
        let lines = head.iter().position(|line| line.starts_with(|c: char| c.is_ascii_digit()))?;
        match &head[..lines] {
            [only] if only.contains("labels:") => emotiv(only, options),
            title @ [first, ..] if first.starts_with("%OpenBCI") => open_bci(title, &head[lines], options),
            _ => None,
        }
    }
}

/// `title:s1, recorded:02.02.26 09.00.00, sampling:128, labels:COUNTER AF3 F3`
fn emotiv(line: &str, options: &Options) -> Option<Title> {
    let field = |name| line.split(',').find_map(|field| field.trim().strip_prefix(name)).map(str::trim);
    Some(Title {
        lines: 1,
        columns: field("labels:")?.split_whitespace().map(str::to_owned).collect(),
        rate_hz: field("sampling:").and_then(parse_number),
        start: field("recorded:")
            .and_then(|time| parse_time(time, &options.time_zone, DateOrder::DayFirst).ok()),
    })
}

/// A row has the sample's number, the channels, perhaps an accelerometer, and perhaps the time.
fn open_bci(title: &[String], row: &str, options: &Options) -> Option<Title> {
    title.iter().all(|line| line.starts_with('%') || line.is_empty()).then_some(())?;
    let field = |name| {
        title
            .iter()
            .find_map(|line| parse_number(line.strip_prefix(name)?.trim_matches([' ', '=', 'H', 'z'])))
    };
    let cells: Vec<_> = row.split(',').collect();
    // Later versions count their channels from 0 too.
    let channels = (1..cells.len()).map(|column| format!("EXG Channel {}", column - 1));
    let mut columns: Vec<_> = ["Sample Index".to_owned()].into_iter().chain(channels).collect();
    // The file names no electrode, so with two channels there is no choice to make.
    if field("%Number of channels") == Some(2.0)
        && !options.channels.iter().any(|name| columns.contains(name))
    {
        columns.get_mut(1..3)?.clone_from_slice(&options.channels);
    }
    if parse_number(cells.last()?).is_some_and(|millis| millis > 1e12) {
        *columns.last_mut()? = "Timestamp".to_owned();
    }
    Some(Title { lines: title.len() as u64, columns, rate_hz: field("%Sample Rate"), start: None })
}
