//! `archive`: carries the decision topic's rows, offsets and erasures to one data set of the archive.
//!
//! An action is archived from its decision, which the same transaction wrote. So the action topic can be the
//! cloud's own, with any partitions, and can outlive a fleet without its rows reaching the next one's archive.
//!
//! The archive is the truth about how far it has come. The group only shares out the partitions, and
//! its offsets only report.

mod archiver;
mod erasures;
mod feed;
mod progress;
mod target;
mod upgrade;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use adaparl_kafka::{Error, KafkaConfig};
use adaparl_runtime::SettingsInForce;
use adaparl_runtime::status::{Component, Status};
use adaparl_schemas::{Action, Decision};
use adaparl_windows::Row;

use self::archiver::Archiver;
pub use self::archiver::LONGEST_TURN;
pub use self::progress::{Progress, archive_locations, has_archived_all};
pub use self::target::ArchiveTarget;
use crate::restart::keep_running;

/// The groups, and the stages, that archive.
pub const GROUPS: [&str; 2] = [Component::ArchiveDecisions.name(), Component::ArchiveActions.name()];

/// A row of one data set.
pub trait Archived: Row {
    /// The stage that archives it.
    const COMPONENT: Component;

    fn of(decision: Decision) -> Self;
}

impl Archived for Action {
    const COMPONENT: Component = Component::ArchiveActions;

    fn of(decision: Decision) -> Self {
        decision.action()
    }
}

impl Archived for Decision {
    const COMPONENT: Component = Component::ArchiveDecisions;

    fn of(decision: Decision) -> Self {
        decision
    }
}

/// Archives until `stop` is set.
pub fn run<R: Archived>(
    config: &KafkaConfig,
    (target, settings): (&ArchiveTarget, &SettingsInForce),
    status: &Arc<Status>,
    stop: &AtomicBool,
) -> Result<(), Error> {
    // After a loss, a new start records the gap, or finds that the topic is another one.
    let is_fatal = |error: &Error| target.is_alone && !matches!(error, Error::Lost(_));
    keep_running(status, stop, is_fatal, || {
        Archiver::<R>::join(config, target, settings, Arc::clone(status))?.run(stop)
    })
}
