//! Finds the actions of aborted transactions, by reading with `read_uncommitted`, so that a retry can repeat them.
//!
//! The cloud can read aborted records. Under the same key and settings a retry draws the same action by itself.
//! Under others it would draw a second sample of the same state, so it takes the aborted action instead.
//! Three things make that complete:
//!
//! - `decide` commits its rules before it takes input, so an aborted action was made under the changelog's rules.
//! - It proves that it owns a partition before it writes an action, so none comes after the next owner has looked.
//! - The bookmark says up to where input is in doubt, so that a further owner looks too.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Error, Message, Scanner, Topic};
use adaparl_schemas::{Action, Observation, Record, SmolStr, partition_of};
use foldhash::{HashMap, HashSet};

use super::batch::MAX_RECORDS;

/// Actions that have been written, by their users and steps.
#[derive(Default)]
pub struct SentActions(HashMap<SmolStr, Vec<(i64, f64)>>);

impl SentActions {
    pub fn add(&mut self, user: SmolStr, step: i64, action: f64) {
        self.0.entry(user).or_default().push((step, action));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn action(&self, user: &[u8], step: i64) -> Option<f64> {
        let steps = self.0.get(str::from_utf8(user).ok()?)?;
        steps.iter().rfind(|(own, _)| *own == step).map(|(_, action)| *action)
    }

    /// Reads the actions that were written, committed or not, for the observations at these offsets.
    pub fn for_input(scanner: &Scanner, partition: i32, offsets: Range<i64>) -> Result<Self, Error> {
        let (cluster, mut released) = (&scanner.cluster, Self::default());
        let steps = waiting_steps(scanner, partition, offsets)?;
        let Some(earliest) = steps.iter().map(|(_, time)| *time).min() else { return Ok(released) };
        let count = cluster.partitions(Topic::Actions)?;
        let uncommitted = Scanner::uncommitted(Arc::clone(cluster))?;
        let mut decoder = Decoder::new(&cluster.config, Action::format())?;
        for number in BTreeSet::from_iter(steps.iter().map(|(user, _)| partition_of(user.as_bytes(), count)))
        {
            // An action's timestamp is never before its step.
            let start = uncommitted.offset_at(Topic::Actions, number, earliest)?;
            let each = |message: &Message| {
                if let Ok(Action { user, step, time, action }) = decoder.decode(message.payload())
                    && steps.contains(&(user.clone(), time))
                {
                    released.add(user, step, action);
                }
                Ok(())
            };
            uncommitted.scan_from(Topic::Actions, number, start, || true, each)?;
        }
        Ok(released)
    }
}

/// The user and the time of as many of the observations as one transaction can have taken.
fn waiting_steps(
    scanner: &Scanner,
    partition: i32,
    offsets: Range<i64>,
) -> Result<HashSet<(SmolStr, i64)>, Error> {
    let mut decoder = Decoder::new(&scanner.cluster.config, Observation::format())?;
    let (mut steps, goes_on) = (HashSet::default(), Cell::new(true));
    let each = |message: &Message| {
        steps.extend(
            decoder.decode(message.payload()).ok().map(|found: Observation| (found.user, found.time)),
        );
        goes_on.set(message.offset() + 1 < offsets.end && steps.len() < MAX_RECORDS);
        Ok(())
    };
    if !offsets.is_empty() {
        scanner.scan_from(Topic::Observations, partition, offsets.start, || goes_on.get(), each)?;
    }
    scanner.rest().map(|()| steps)
}
