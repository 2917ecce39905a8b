//! The migration of an actions stream whose offsets are those of the action topic, as before 0.3.0.

use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Error, Message, Scanner, Topic};
use adaparl_schemas::{Action, Decision, Record};
use adaparl_windows::{Row, Stream};

use super::erasures::Erasures;

/// How far a decision's timestamp may lie before its step, by the difference between two machines' clocks.
const CLOCK_MARGIN_MS: i64 = 600_000;

/// Moves the stream to the decision of the first action that it lacks.
pub fn move_to_decisions<R: Row>(
    stream: &mut Stream<R>,
    scanner: &Scanner,
    erasures: &mut Erasures,
    partition: i32,
) -> Result<(), Error> {
    let (first, end) = scanner.cluster.span(Topic::Decisions, partition)?;
    // This waits for the transactions that have written a decision before `end`, and so for their actions.
    scanner.find(Topic::Decisions, partition, end - 1, |_| true)?;
    let next_offset = match first_action(scanner, partition, stream.position().next_offset)? {
        None => end,
        Some(action) => match decision_of(&action, scanner, partition)? {
            Some(offset) => offset,
            None => {
                let cause = "the decisions of some actions were deleted before they were archived";
                stream.skip_to(stream.position().next_offset, cause.to_owned())?;
                first
            }
        },
    };
    erasures.catch_up(scanner)?;
    stream.erase(erasures.of(partition).map(|(hash, ends)| (hash, ends.actions_end)))?;
    Ok(stream.move_to_decisions(next_offset)?)
}

fn first_action(scanner: &Scanner, partition: i32, offset: i64) -> Result<Option<Action>, Error> {
    let mut decoder = Decoder::new(&scanner.cluster.config, Action::format())?;
    let mut found = None;
    scanner.find(Topic::Actions, partition, offset, |message| {
        found = decoder.decode(message.payload()).ok();
        found.is_some()
    })?;
    Ok(found)
}

fn decision_of(action: &Action, scanner: &Scanner, partition: i32) -> Result<Option<i64>, Error> {
    let mut decoder = Decoder::new(&scanner.cluster.config, Decision::format())?;
    let mut is_it = |message: &Message| {
        message.key() == Some(action.user.as_bytes())
            && decoder.decode(message.payload()).is_ok_and(|found: Decision| found.step == action.step)
    };
    // A live step is decided when it is due, and a replayed one at any time.
    for start in [scanner.offset_at(Topic::Decisions, partition, action.time - CLOCK_MARGIN_MS)?, 0] {
        if let Some(found) = scanner.find(Topic::Decisions, partition, start, &mut is_it)? {
            return Ok(Some(found.offset));
        }
    }
    Ok(None)
}
