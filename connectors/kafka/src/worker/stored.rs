//! What a stage has stored about one partition, and whether the topics still agree with it.

use std::collections::BTreeMap;

use adaparl_edge::{Edge, Task};
use adaparl_schemas::SensorEvent;
use rdkafka::Message;

use super::bookmark::{self, Bookmark};
use super::{Plan, ticks};
use crate::erasure::Note;
use crate::offsets::Committed;
use crate::scan::Scanner;
use crate::{Error, Topic};

pub struct Stored {
    plan: Plan,
    number: i32,
    pub task: Box<dyn Task>,
    pub mark: Option<Bookmark>,
    /// The bookmark's own timestamp.
    marked_at: Option<i64>,
    committed: Committed,
    /// The erasures that the stage has yet to carry out, by their users' hashes.
    requests: BTreeMap<String, SensorEvent>,
}

/// Why a stage cannot simply go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// The input is another topic of the same name.
    Recreated,
    /// The changelog lacks something that it had.
    State,
    /// Input that was never read is gone.
    Input,
}

impl Stored {
    /// It is incomplete if `is_wanted` has turned false.
    pub fn read(
        scanner: &Scanner,
        edge: &Edge,
        (plan, number): (Plan, i32),
        is_wanted: impl Fn() -> bool,
    ) -> Result<Self, Error> {
        // First the offset, which waits for the last owner's transaction; then all that it wrote.
        let (committed, task) = (scanner.committed(plan.input, number)?, edge.task(plan.stage));
        let mut stored =
            Self { plan, number, task, mark: None, marked_at: None, committed, requests: BTreeMap::new() };
        scanner.scan(plan.changelog, number, is_wanted, |message| {
            match (message.key().unwrap_or_default(), message.payload(), Note::read(message)) {
                (.., Some((hash, note))) => {
                    stored.requests.remove(&hash);
                    stored.requests.extend(note.and_then(Note::request).map(|request| (hash, request)));
                }
                (bookmark::KEY, Some(json), _) => {
                    stored.mark = Some(Bookmark::read(json)?);
                    stored.marked_at = message.timestamp().to_millis();
                }
                (user, snapshot, _) => stored.task.restore(user, snapshot)?,
            }
            Ok(())
        })?;
        scanner.rest()?;
        Ok(stored)
    }

    /// The group's offset.
    pub fn committed(&self) -> Option<i64> {
        self.committed.as_ref().map(|(offset, _)| *offset)
    }

    /// Where to go on reading, unless the stage has never run.
    pub fn next(&self) -> Option<i64> {
        self.mark.map(|mark| mark.next_offset).max(self.committed())
    }

    /// Whether an operator has set the group's offset.
    pub fn was_moved(&self) -> bool {
        self.committed.as_ref().is_some_and(|(_, note)| note != bookmark::OFFSET_NOTE)
    }

    /// The erasures that may have been among the input that an operator has skipped.
    pub fn skipped_requests(&self) -> impl Iterator<Item = &SensorEvent> {
        self.requests.values().filter(|_| self.was_moved())
    }

    pub fn loss(&self, scanner: &Scanner) -> Result<Option<Loss>, Error> {
        let (first, end) = scanner.cluster.span(self.plan.input, self.number)?;
        Ok(match self.next() {
            Some(next) if next > end || self.is_input_newer(scanner)? => Some(Loss::Recreated),
            _ if self.has_lost_state(scanner)? => Some(Loss::State),
            next => next.filter(|next| *next < first).map(|_| Loss::Input),
        })
    }

    /// Whether the input starts with a record that the stage should have read, but that came after all that it did.
    fn is_input_newer(&self, scanner: &Scanner) -> Result<bool, Error> {
        let Some(mark) = self.mark else { return Ok(false) };
        // Deleting a topic deletes its offsets. Only then is a timestamp from another broker's clock worth the risk.
        let Some(read_until) = mark.input_time.or(self.marked_at.filter(|_| self.committed.is_none())) else {
            return Ok(false);
        };
        let first = scanner.find(self.plan.input, self.number, 0, |_| true)?;
        Ok(first.is_some_and(|first| first.offset < mark.next_offset && first.timestamp > Some(read_until)))
    }

    fn has_lost_state(&self, scanner: &Scanner) -> Result<bool, Error> {
        let (users, ours) = (self.task.counts().users, self.committed().filter(|_| !self.was_moved()));
        let has_had_records = |topic: Topic| {
            let (first, end) = scanner.cluster.span(topic, self.number)?;
            let find = || scanner.find(topic, self.number, 0, |message| message.key() != Some(ticks::KEY));
            Ok::<_, Error>(first > 0 || end > 0 && find()?.is_some())
        };
        Ok(match self.mark {
            Some(mark) => Some(mark.next_offset) < ours || mark.users != users,
            // Once its offsets have expired too, only its output shows that the stage has run.
            None => {
                users > 0
                    || ours.is_some()
                    || has_had_records(self.plan.outputs[0])? && has_had_records(self.plan.input)?
            }
        })
    }

    pub fn describe(&self, loss: Loss, scanner: &Scanner) -> String {
        let (Plan { input, changelog, component, .. }, config) = (self.plan, &scanner.cluster.config);
        let (topic, what) = match loss {
            Loss::Recreated => {
                (input, format!("is not the one that {} last read: it was made anew", component.name()))
            }
            Loss::State => {
                (changelog, "has lost some of its users' state: it was deleted, or not compacted".into())
            }
            Loss::Input => {
                (input, format!("no longer has the records that {} must read next", component.name()))
            }
        };
        format!("partition {} of {} {what}", self.number, config.topic(topic))
    }
}
