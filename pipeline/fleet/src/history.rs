//! What the topics still hold of people's past.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Carried, Error, Ticks, Topic};
use adaparl_schemas::{BENCH_MARK, Control, Decision, Event, SensorEvent, SmolStr, partition_of};

use crate::Fleet;
use crate::erasure::{Ledger, Note};

/// How far a live record's arrival may lie from its own time, and still be looked for.
const ARRIVAL_MARGIN_MS: i64 = 3_600_000;

impl Fleet {
    /// Hands over the retained sensor events of `users`, or else of everyone, that are dated within `times`.
    /// Nothing from before a user's erasure is among them.
    pub fn events<E: From<Error>>(
        &self,
        users: &[SmolStr],
        times: &Range<i64>,
        mut each: impl FnMut(SensorEvent) -> Result<(), E>,
    ) -> Result<(), E> {
        let wanted = BTreeSet::from_iter(users.iter().map(SmolStr::as_str));
        let is_wanted =
            |user: &str| wanted.contains(user) || wanted.is_empty() && !user.starts_with(BENCH_MARK);
        let has_any = |number: &i32| {
            users.iter().any(|user| partition_of(user.as_bytes(), self.partition_count) == *number)
        };
        let numbers = BTreeSet::from_iter(
            (0..self.partition_count).filter(|number| users.is_empty() || has_any(number)),
        );
        // `infer` drops what comes after an erasure and is dated before it.
        let ledger = Ledger::of_partitions(&self.scanner("reader")?, &numbers | &BTreeSet::from([0]))?;
        for number in numbers {
            let (mut erased, mut failure) = (HashMap::new(), None);
            self.read(number, &(times.start..i64::MAX), is_wanted, |offset, event: SensorEvent| {
                erased.extend((event.body == Event::Erase {}).then_some((event.user, offset)));
                true
            })?;
            self.read(number, times, is_wanted, |offset, event: SensorEvent| {
                let is_later = erased.get(&event.user).is_none_or(|&erasure| offset > erasure);
                if times.contains(&event.time) && is_later && !ledger.covers(&event.user, event.time) {
                    failure = each(event).err();
                }
                failure.is_none()
            })?;
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// A user's retained records from around `times`, with their offsets.
    fn records<R: Carried>(&self, user: &str, times: &Range<i64>) -> Result<Vec<(i64, R)>, Error> {
        let number = partition_of(user.as_bytes(), self.cluster.partitions(R::TOPIC)?);
        let mut found = Vec::new();
        let each = |offset, record| {
            found.push((offset, record));
            true
        };
        self.read(number, times, |key| key == user, each).map(|()| found)
    }

    /// A user's retained controls from around `times`.
    pub fn controls(&self, user: &str, times: &Range<i64>) -> Result<Vec<Control>, Error> {
        Ok(self.records(user, times)?.into_iter().map(|(_, control)| control).collect())
    }

    /// The same for their decisions. None from before an erasure is among them.
    pub fn decisions(&self, user: &str, times: &Range<i64>) -> Result<Vec<Decision>, Error> {
        let first = match self.erasure_note(user)? {
            Some(Note::Requested { .. }) => return Ok(Vec::new()),
            Some(Note::Done { ends, .. }) => ends.decisions_end,
            Some(Note::Inherited { .. }) | None => 0,
        };
        let found = self.records(user, times)?.into_iter();
        Ok(found.filter(|(offset, _)| *offset >= first).map(|(_, decision)| decision).collect())
    }

    /// Reads for as long as `each` says so. In a live fleet, only what arrived around `times`.
    fn read<R: Carried>(
        &self,
        number: i32,
        times: &Range<i64>,
        is_wanted: impl Fn(&str) -> bool,
        mut each: impl FnMut(i64, R) -> bool,
    ) -> Result<(), Error> {
        let (scanner, config, topic): (_, _, Topic) =
            (self.scanner("reader")?, &self.cluster.config, R::TOPIC);
        let margin = if config.ticks == Ticks::Live { ARRIVAL_MARGIN_MS } else { i64::MAX };
        let start = scanner.offset_at(topic, number, times.start.saturating_sub(margin))?;
        let (mut decoder, goes_on) = (Decoder::new(config, R::format())?, Cell::new(true));
        scanner.scan_from(
            topic,
            number,
            start,
            || goes_on.get(),
            |message| {
                if message.timestamp() > Some(times.end.saturating_add(margin)) {
                    goes_on.set(false);
                } else if message.key().and_then(|key| str::from_utf8(key).ok()).is_some_and(&is_wanted)
                    && let Ok(record) = decoder.decode(message.payload())
                {
                    goes_on.set(each(message.offset(), record));
                }
                Ok(())
            },
        )
    }
}
