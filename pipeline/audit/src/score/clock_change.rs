//! A log with no zone is scored by UTC. Where clocks changed in it, a programme then seems to follow the person, since
//! both move by the same hour on the same day.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::attacks::Clock;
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

/// The series in the zone whose clock foretells the states best, if it changes within the log and beats the log's own.
pub(super) fn likelier_series(log: &Log, own: &Series) -> Option<Series> {
    let [first, last] = [log.times.first()?, log.times.last()?]
        .map(|&time| Timestamp::from_millisecond(time).unwrap_or_default());
    let changes =
        |zone: &TimeZone| zone.following(first).next().is_some_and(|change| change.timestamp() < last);
    let zones = ZONES.into_iter().filter_map(|name| TimeZone::get(name).ok()).filter(changes);
    let fitted =
        zones.map(|zone| Series::in_zone(log, &zone)).map(|series| (Clock::fit(&series).loss, series));
    fitted
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(loss, _)| *loss < Clock::fit(own).loss)
        .map(|(_, series)| series)
}
