//! Recovery after a crash: brings snapshots up to date by processing again the input that followed them. Nothing is
//! written. This is log-based rollback recovery (Elnozahy et al., 2002), with the input topic as the log.
//!
//! A user is saved at once when they are added or erased. So the changelog has exactly the users who exist, and a
//! record of any other user, refused or since erased, is skipped.

use std::cell::Cell;

use adaparl_edge::{Delivery, Edge, Outbox, Task, UserStatus};
use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Error, KafkaConfig, REMEDY, Scanner, Topic};
use adaparl_schemas::{Decision, Record};

use super::changelog::Changelog;
use super::intake::Intake;
use super::retries::SentActions;
use super::snapshots::SnapshotSchedule;

/// How far the brokers' clocks may differ.
const CLOCK_MARGIN_MS: i64 = 600_000;
const RECORDS_PER_MARK: u32 = 4096;

/// Recovers the users of `task`, which holds their snapshots. The input is processed under the settings that the
/// changelog names, where they can be found. Afterwards the task runs under `edge` again.
pub fn recover(
    scanner: &Scanner,
    log: &mut Changelog,
    (edge, task): (&Edge, &mut dyn Task),
    snapshots: &mut SnapshotSchedule,
    is_wanted: impl Fn() -> bool,
) -> Result<(), Error> {
    let Some((mark, span)) = log.mark.and_then(|mark| Some((mark, mark.replay?))) else { return Ok(()) };
    let Changelog { plan, number, .. } = *log;
    let offsets = log.take_offsets();
    if offsets.values().all(|&saved| saved >= span.until) {
        return Ok(());
    }
    let then = log.rules.as_ref().map(|rules| rules.settings(&scanner.cluster)).transpose()?.flatten();
    let is_faithful = then.is_some()
        && log.rules.as_ref().is_some_and(|rules| rules.chooses_as(edge))
        && span.from >= mark.retry_until;
    let mut config = scanner.cluster.config.clone();
    if let Some(settings) = then {
        task.reconfigure(&edge.under(&settings)?);
        let KafkaConfig { ticks, import, .. } = config.under(&settings)?;
        (config.ticks, config.import) = (ticks, import);
    }
    let needs_enrolment = config.import.settings_topic.is_some();
    let sent = match plan.input {
        Topic::Observations if !is_faithful => sent_actions(scanner, (number, span.from), task, &is_wanted)?,
        _ => SentActions::default(),
    };

    // A tick for everyone must not reach those whose snapshots have had it.
    let mut ahead = Vec::from_iter(offsets.iter().filter(|(_, saved)| **saved > span.from));
    ahead.sort_unstable_by_key(|(_, saved)| -**saved);
    task.suspend(&|user| offsets.get(user).is_some_and(|&saved| saved > span.from));

    let mut intake = Intake::new(&config, plan.stage, mark.partitions)?;
    let mut out = Outbox::muted();
    let is_done = Cell::new(false);
    let mut records = 0u32;
    scanner.scan_from(
        plan.input,
        number,
        span.from,
        || !is_done.get() && is_wanted(),
        |message| {
            let offset = message.offset();
            is_done.set(offset + 1 >= span.until);
            if offset >= span.until {
                return Ok(());
            }
            if records.is_multiple_of(RECORDS_PER_MARK) {
                snapshots.mark(&task.unsaved(), offset, message.timestamp().unwrap_or_default());
            }
            records = records.wrapping_add(1);
            while let Some((user, _)) = ahead.pop_if(|(_, saved)| **saved <= offset) {
                task.resume(user);
            }
            let user = message.key().and_then(|key| str::from_utf8(key).ok()).unwrap_or_default();
            let of_step = |step| sent.action(user.as_bytes(), step);
            let is_due = offsets.get(user).is_some_and(|&saved| saved <= offset);
            let how = Delivery {
                sent: (!sent.is_empty()).then_some(&of_step),
                needs_enrolment,
                ..Delivery::default()
            };
            intake.take(message, task, is_due.then_some(how), &mut out);
            Ok(())
        },
    )?;
    scanner.rest()?;
    ahead.iter().for_each(|(user, _)| task.resume(user));
    task.reconfigure(edge);
    snapshots.reset_change_count(&task.unsaved());

    if scanner.cluster.span(plan.input, number)?.0 > span.from {
        return Err(Error::Lost(format!("{}. {REMEDY}", lost_input(scanner, plan.input, number))));
    }
    Ok(())
}

pub fn lost_input(scanner: &Scanner, input: Topic, number: i32) -> String {
    let topic = scanner.cluster.config.topic(input);
    format!("partition {number} of {topic} no longer has the records since its users' last snapshots")
}

/// Reads the actions that were sent for each user since their snapshot. Another key or release would choose other
/// actions, and credit those with rewards that they never earned.
fn sent_actions(
    scanner: &Scanner,
    (number, from): (i32, i64),
    task: &dyn Task,
    is_wanted: impl Fn() -> bool,
) -> Result<SentActions, Error> {
    let first = scanner.find(Topic::Observations, number, from, |_| true)?.and_then(|stamp| stamp.timestamp);
    let start =
        scanner.offset_at(Topic::Decisions, number, first.map_or(0, |time| time - CLOCK_MARGIN_MS))?;
    let mut decoder = Decoder::new(&scanner.cluster.config, Decision::format())?;
    let mut sent = SentActions::default();
    scanner.scan_from(Topic::Decisions, number, start, is_wanted, |message| {
        let user = message.key().and_then(|key| str::from_utf8(key).ok()).unwrap_or_default();
        if let UserStatus::Known { last_step } = task.user_status(user)
            && let Ok(Decision { user, step, action, .. }) = decoder.decode(message.payload())
            && Some(step) > last_step
        {
            sent.add(user, step, action);
        }
        Ok(())
    })?;
    Ok(sent)
}
