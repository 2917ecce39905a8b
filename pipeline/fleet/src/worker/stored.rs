//! Loads what a stage has stored about one partition, and detects lost data by comparing it with the topics.

use adaparl_edge::{Edge, Task};
use adaparl_kafka::offsets::Committed;
use adaparl_kafka::{Error, REMEDY, Scanner, Ticks, Topic};
use adaparl_schemas::SensorEvent;

use super::changelog::Changelog;
use super::{Plan, bookmark, recovery};

pub struct Stored {
    pub log: Changelog,
    /// A task that holds the snapshots, before any recovery.
    pub task: Box<dyn Task>,
    committed: Committed,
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
    /// Input that was read, and that snapshots lack, is gone.
    Replay,
}

impl Stored {
    /// Reads the group's offset and the changelog. The result is incomplete if `is_wanted` has turned false.
    pub fn read(
        scanner: &Scanner,
        edge: &Edge,
        (plan, number): (Plan, i32),
        is_wanted: impl Fn() -> bool,
    ) -> Result<Self, Error> {
        // First the offset, which waits for the last owner's transaction; then all that it wrote.
        let (committed, mut task) = (scanner.committed(plan.input, number)?, edge.task(plan.stage));
        let restore =
            |user: &[u8], snapshot: Option<&[u8]>| Ok(task.restore(user, snapshot).map(|()| true)?);
        Ok(Self { log: Changelog::read(scanner, (plan, number), is_wanted, restore)?, task, committed })
    }

    /// The group's offset.
    pub fn committed(&self) -> Option<i64> {
        self.committed.as_ref().map(|(offset, _)| *offset)
    }

    /// Where to go on reading, unless the stage has never run.
    pub fn next(&self) -> Option<i64> {
        self.log.mark.map(|mark| mark.next_offset).max(self.committed())
    }

    /// Whether an operator has set the group's offset.
    pub fn was_moved(&self) -> bool {
        self.committed.as_ref().is_some_and(|(_, note)| bookmark::revision_in(note).is_none())
    }

    /// The erasures that may have been among the input that an operator has skipped.
    pub fn skipped_requests(&self) -> impl Iterator<Item = SensorEvent> {
        self.was_moved().then(|| self.log.erasures.requests()).into_iter().flatten()
    }

    pub fn loss(&self, scanner: &Scanner) -> Result<Option<Loss>, Error> {
        let (first, end) = scanner.cluster.span(self.log.plan.input, self.log.number)?;
        Ok(match self.next() {
            Some(next) if next > end || self.is_input_newer(scanner)? => Some(Loss::Recreated),
            _ if self.has_lost_state(scanner)? => Some(Loss::State),
            Some(next) if next < first => Some(Loss::Input),
            _ => self
                .log
                .mark
                .and_then(|mark| mark.replay)
                .filter(|span| span.from < first)
                .map(|_| Loss::Replay),
        })
    }

    /// Whether the input starts with a record that the stage should have read, but that came after all that it did.
    fn is_input_newer(&self, scanner: &Scanner) -> Result<bool, Error> {
        let Some(mark) = self.log.mark else { return Ok(false) };
        // Deleting a topic deletes its offsets. Only then is a timestamp from another broker's clock worth the risk.
        let marked_at = if self.committed.is_none() { self.log.marked_at } else { None };
        let Some(read_until) = mark.input_time.or(marked_at) else {
            return Ok(false);
        };
        let first = scanner.find(self.log.plan.input, self.log.number, 0, |_| true)?;
        Ok(first.is_some_and(|first| first.offset < mark.next_offset && first.timestamp > Some(read_until)))
    }

    fn has_lost_state(&self, scanner: &Scanner) -> Result<bool, Error> {
        let users = self.task.user_count();
        let ours = if self.was_moved() { None } else { self.committed() };
        let has_had_records = |topic: Topic| {
            let (first, end) = scanner.cluster.span(topic, self.log.number)?;
            let find =
                || scanner.find(topic, self.log.number, 0, |message| message.key() != Some(Ticks::KEY));
            Ok::<_, Error>(first > 0 || end > 0 && find()?.is_some())
        };
        Ok(match self.log.mark {
            Some(mark) => Some(mark.next_offset) < ours || mark.users != users,
            // Once its offsets have expired too, only its output shows that the stage has run.
            None => {
                users > 0
                    || ours.is_some()
                    || has_had_records(self.log.plan.outputs[0])? && has_had_records(self.log.plan.input)?
            }
        })
    }

    /// Fails, with the remedy, if there is a [loss](Self::loss).
    pub fn check(&self, scanner: &Scanner) -> Result<(), Error> {
        match self.loss(scanner)? {
            Some(loss) => Err(Error::Lost(format!("{}. {REMEDY}", self.describe(loss, scanner)))),
            None => Ok(()),
        }
    }

    pub fn describe(&self, loss: Loss, scanner: &Scanner) -> String {
        let (Plan { input, changelog, component, .. }, config) = (self.log.plan, &scanner.cluster.config);
        let (topic, what) = match loss {
            Loss::Recreated => {
                (input, format!("is not the one that {} last read: it was made anew", component.name()))
            }
            Loss::State => {
                (changelog, "has lost some of its users' state: it was deleted, or not compacted".into())
            }
            Loss::Replay => return recovery::lost_input(scanner, input, self.log.number),
            Loss::Input => {
                (input, format!("no longer has the records that {} must read next", component.name()))
            }
        };
        format!("partition {} of {} {what}", self.log.number, config.topic(topic))
    }
}
