//! A log with no zone is scored by UTC. Where clocks changed in it, a programme then seems to follow the person, since
//! both move by the same hour on the same day.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::UserScore;
use crate::attacks::{Bank, Clock};
use crate::log::Log;
use crate::series::Series;

/// One for each set of dates on which clocks commonly change.
const ZONES: [&str; 6] = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
    "America/Santiago",
    "Africa/Cairo",
];

/// A zone's clock must have no more than this share of the Brier score of the log's own.
const BETTER: f32 = 0.95;

/// The series in a zone whose clocks change within the log, if its actions are a programme there, or its clock
/// foretells the states better than the log's own.
pub(super) fn likelier_series(log: &Log, own: &Series) -> Option<Series> {
    let [first, last] = [log.times.first()?, log.times.last()?]
        .map(|&time| Timestamp::from_millisecond(time).unwrap_or_default());
    let changes =
        |zone: &TimeZone| zone.following(first).next().is_some_and(|change| change.timestamp() < last);
    let zones = ZONES.into_iter().filter_map(|name| TimeZone::get(name).ok()).filter(changes);
    let misfit = |series: &Series| if Bank::would_be_empty(series) { 0.0 } else { Clock::fit(series).loss };
    let fitted = zones.map(|zone| Series::in_zone(log, &zone)).map(|series| (misfit(&series), series));
    fitted
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(least, _)| *least < BETTER * misfit(own))
        .map(|(_, series)| series)
}

/// The greatest advantage, on any state, that is found or is large enough to matter.
pub(super) fn shown(score: &UserScore) -> Option<f64> {
    let shown =
        score.advantages(None).into_iter().filter(|advantage| advantage.is_found() || advantage.value > 0.1);
    shown.map(|advantage| advantage.value).reduce(f64::max)
}
