//! States by day and hour, as one path for each colour: a tenth of the size of a shape for each cell.

use std::collections::BTreeMap;

use adaparl_report::colour::{Colour, PALETTE};
use adaparl_report::{Value, context};

use crate::score::Calendar;

const UNMATCHED: Colour = Colour(0xd5, 0xd8, 0xdd);

/// What the template's `calendar` macro draws, or none if there are no lines.
pub(super) fn calendar(days: &Calendar, lines: &[String], colours: &[Colour]) -> Value {
    let Some(cells) = lines.first().map(String::len) else { return Value::from(()) };
    let mut paths = BTreeMap::<u8, String>::new();
    for (day, line) in lines.iter().enumerate() {
        let mut start = 0;
        for run in line.as_bytes().chunk_by(|a, b| a == b) {
            if run[0] != b' ' {
                *paths.entry(run[0]).or_default() += &format!("M{start} {day}h{}", run.len());
            }
            start += run.len();
        }
    }
    let paths = paths.into_iter().map(|(cell, path)| {
        let colour = cell.checked_sub(b'0').and_then(|state| colours.get(usize::from(state)));
        context! { colour => colour.unwrap_or(&UNMATCHED).to_string(), path }
    });
    let hour = |part: usize| {
        let minutes = (days.start_second + cells * days.cell_seconds * part / 4) / 60;
        format!("{:02}:{:02}", minutes / 60, minutes % 60)
    };
    let dates = days.dates.iter().step_by(7).map(|date| date.strftime("%a %-d %b").to_string());
    context! {
        cells,
        days => lines.len(),
        paths => paths.collect::<Vec<_>>(),
        hours => (0..=4).map(hour).collect::<Vec<_>>(),
        dates => dates.collect::<Vec<_>>(),
    }
}

/// A colour for each state. The thermostat's keep theirs, whichever of them occur.
pub(super) fn state_colours(states: &[&str]) -> Vec<Colour> {
    const THERMOSTAT: [&str; 5] = ["sleeping", "away", "relaxed", "working", "home"];
    let known: Option<Vec<usize>> =
        states.iter().map(|state| THERMOSTAT.iter().position(|s| s == state)).collect();
    let places = known.unwrap_or_else(|| (0..states.len()).collect());
    places.into_iter().map(|place| PALETTE[place % PALETTE.len()]).collect()
}
