//! One user's zone: as a column names it, or as the offsets of their times show it.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::{Error, Place, Problem};

/// Short enough that an offset seldom comes, goes and comes again within it.
const PERIOD_MILLIS: i64 = 60 * 86_400_000;

/// Of the zones that fit equally well, these are named first.
const USUAL: &str = "America/New_York America/Chicago America/Denver America/Los_Angeles Europe/London \
    Europe/Berlin Europe/Athens Australia/Sydney Pacific/Auckland Asia/Kolkata";

static ALL: LazyLock<Vec<TimeZone>> = LazyLock::new(|| {
    let mut names: Vec<_> = jiff::tz::db().available().map(|name| name.to_string()).collect();
    names.retain(|name| name.contains('/') && name.starts_with(char::is_uppercase));
    names.sort_unstable();
    names.iter().filter_map(|name| TimeZone::get(name).ok()).collect()
});

/// The first and last time with one offset in one period.
struct Sighting {
    key: (i64, Offset),
    ends: [i64; 2],
    rows: u64,
}

#[derive(Default)]
pub(crate) struct UserZone {
    named: Option<TimeZone>,
    sightings: Vec<Sighting>,
    /// The zone of the sightings so far, once a local time has needed it.
    evident: Option<TimeZone>,
    /// The first local time that was read before anything showed a zone.
    taken_for_utc: Option<Place>,
}

impl UserZone {
    pub fn name(&mut self, name: &str) -> Result<(), Problem> {
        if self.named.as_ref().and_then(TimeZone::iana_name) != Some(name) {
            self.named = Some(TimeZone::get(name).map_err(|_| Problem::Zone(name.to_owned()))?);
        }
        Ok(())
    }

    pub(super) fn sight(&mut self, time: i64, offset: Offset) {
        let key = (time / PERIOD_MILLIS, offset);
        let at = self.sightings.binary_search_by_key(&key, |sighting| sighting.key).unwrap_or_else(|at| {
            self.sightings.insert(at, Sighting { key, ends: [time; 2], rows: 0 });
            self.evident = None;
            at
        });
        let Sighting { ends: [first, last], rows, .. } = &mut self.sightings[at];
        (*first, *last, *rows) = (time.min(*first), time.max(*last), *rows + 1);
    }

    /// The zone of a time with no offset. `configured` is the config's `time_zone`.
    pub(super) fn of_local_times(
        &mut self,
        configured: Option<&TimeZone>,
        place: impl FnOnce() -> Place,
    ) -> TimeZone {
        if let Some(zone) = self.named.as_ref().or(configured).or(self.evident.as_ref()) {
            return zone.clone();
        }
        self.evident = self.best_fit().map(|(zone, _)| zone);
        self.evident.clone().unwrap_or_else(|| {
            self.taken_for_utc.get_or_insert_with(place);
            TimeZone::UTC
        })
    }

    /// The user's own zone, if they have one, and whether it fits all their offsets.
    pub fn settle(&self, configured: Option<&TimeZone>) -> Result<Option<(TimeZone, bool)>, Error> {
        let named = self.named.clone().map(|zone| (zone, true));
        match (named.or_else(|| configured.is_none().then(|| self.best_fit())?), &self.taken_for_utc) {
            (Some((zone, _)), Some(place)) if zone != TimeZone::UTC => {
                Err(place.clone().refuse(Problem::NoOffset))
            }
            (own, _) => Ok(own),
        }
    }

    /// A fixed offset if that is enough, and else the first zone that fits the most rows. `None` for UTC.
    fn best_fit(&self) -> Option<(TimeZone, bool)> {
        let (_, offset) =
            self.sightings.iter().map(|sighting| sighting.key).find(|(_, offset)| !offset.is_zero())?;
        let misfits = |zone: &TimeZone| -> u64 {
            let at = |time| zone.to_offset(Timestamp::from_millisecond(time).unwrap_or_default());
            let each = self.sightings.iter().map(|Sighting { key: (_, offset), ends, rows }| {
                rows * ends.iter().filter(|&&time| at(time) != *offset).count() as u64
            });
            each.sum()
        };
        // These names have the sign that POSIX gives them.
        let fixed = format!("Etc/GMT{:+}", -offset.seconds() / 3600);
        let likely =
            || [&*fixed].into_iter().chain(USUAL.split(' ')).filter_map(|name| TimeZone::get(name).ok());
        let zone = likely().find(|zone| misfits(zone) == 0);
        let zone = zone.or_else(|| likely().chain(ALL.iter().cloned()).min_by_key(misfits))?;
        let fits = misfits(&zone) == 0;
        Some((zone, fits))
    }
}
