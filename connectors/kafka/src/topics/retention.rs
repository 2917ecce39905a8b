//! Keeping replayed actions from Kafka's retention, which goes by a record's timestamp.

use super::{Cluster, DAY_MS};
use crate::{Error, Topic};

impl Cluster {
    /// How many milliseconds a topic keeps its records, unless it is for ever.
    pub fn retention(&self, topic: Topic) -> Result<Option<i64>, Error> {
        let span = self.describe(&[topic])?.pop().and_then(|settings| settings.number("retention.ms"));
        Ok(span.filter(|span| *span >= 0))
    }

    /// The fleet's `kafka.retention_days`, as its sensor topic shows it.
    pub fn retention_days(&self) -> Result<Option<u32>, Error> {
        let span = self.retention(Topic::SensorEvents)?.filter(|span| span % DAY_MS == 0);
        Ok(span.and_then(|span| u32::try_from(span / DAY_MS).ok()).filter(|days| *days > 0))
    }
}

/// The earliest timestamp that an action gets: by default, the start of yesterday in UTC.
///
/// An older action would be deleted before its time, or at once. The stamp is the same for every user and
/// all day, so it tells nothing about a decision, and it leaves at least half of the retention.
pub fn earliest_stamp(retention: Option<i64>, now: i64) -> i64 {
    let period = retention.map(|span| (span / 4).clamp(1, DAY_MS));
    // librdkafka puts the wall clock in place of a 0.
    period.map_or(0, |period| (now / period - 1) * period).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_action_outlives_half_the_retention_and_a_live_one_keeps_its_time() {
        for now in (20_000 * DAY_MS..20_002 * DAY_MS).step_by(1_234_567) {
            for retention in [1, 2, 7, 365].map(|days| days * DAY_MS) {
                let age = now - earliest_stamp(Some(retention), now);
                assert!((DAY_MS / 4..=retention / 2).contains(&age), "{age} of {retention}");
            }
            assert_eq!(earliest_stamp(Some(7 * DAY_MS), now) % DAY_MS, 0);
            assert_eq!(earliest_stamp(None, now), 1);
        }
    }
}
