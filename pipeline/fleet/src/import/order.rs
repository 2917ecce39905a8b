//! The order of one transaction's readings.
//!
//! A home's readings may lie in several partitions, and only their own times say how those interleave. But a reading
//! with a wrong date must stay between its neighbours: it is by the next reading that `infer` knows it for wrong.

use adaparl_edge::DAY;
use adaparl_schemas::SensorEvent;
use foldhash::HashMap;

/// A reading, with the partition and the offset of its record.
pub type Imported<'a> = (&'a SensorEvent, (i32, i64));

/// Sorts by time, after a median filter of width three over each user's readings in each partition.
pub fn by_time(readings: Vec<Imported>) -> Vec<Imported> {
    let mut times = Vec::from_iter(readings.iter().map(|(event, _)| event.time));
    // The time of a user's last reading but one, and the place of their last.
    let mut latest = HashMap::<_, (Option<i64>, usize)>::default();
    for (place, (event, (partition, _))) in readings.iter().enumerate() {
        let previous = latest.insert((&event.user, partition), (None, place));
        let Some((before, middle)) = previous else { continue };
        let own = times[middle];
        let median = before
            .map_or(own.min(event.time), |before| own.clamp(before.min(event.time), before.max(event.time)));
        if (own - median).abs() > DAY {
            times[middle] = median;
        }
        latest.insert((&event.user, partition), (Some(times[middle]), place));
    }
    let mut keyed = Vec::from_iter(times.into_iter().zip(readings));
    keyed.sort_by_key(|(time, _)| *time);
    keyed.into_iter().map(|(_, reading)| reading).collect()
}

#[cfg(test)]
mod tests {
    use adaparl_schemas::Event;

    use super::*;

    #[test]
    fn partitions_interleave_and_a_wrong_date_keeps_its_place() {
        let written = [(0, 1), (0, 100 * DAY), (0, 3), (0, -DAY * 9), (0, 5), (1, 2), (1, 4), (1, 6)];
        let events = written.map(|(_, time)| SensorEvent { user: "flat".into(), time, body: Event::Tick {} });
        let sorted = by_time(
            events.iter().zip(written).map(|(event, (partition, _))| (event, (partition, 0))).collect(),
        );
        let times = Vec::from_iter(sorted.iter().map(|(event, _)| event.time));
        assert_eq!(times, [1, 2, 100 * DAY, 3, -DAY * 9, 4, 5, 6]);
    }
}
