//! `archive`: carries one topic's rows, offsets and erasures to the archive.
//!
//! The archive is the truth about how far it has come. The group only shares out the partitions, and
//! its offsets only report.

mod archiver;
mod erasures;
mod feed;
mod progress;
mod target;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adaparl_runtime::status::{Metric, Status};
use adaparl_windows::Row;

use self::archiver::Archiver;
pub use self::archiver::LONGEST_TURN;
pub use self::progress::{Progress, archive_locations, group};
pub use self::target::ArchiveTarget;
use crate::{Carried, Error, KafkaConfig};

const RESTART_INTERVAL: Duration = Duration::from_secs(5);

/// Archives until `stop` is set. Beside stages that decide it never gives up, since that would end them too.
pub fn run<R: Row + Carried>(
    config: &KafkaConfig,
    target: &ArchiveTarget,
    status: &Arc<Status>,
    stop: &AtomicBool,
) -> Result<(), Error> {
    while !stop.load(Relaxed) {
        match Archiver::<R>::join(config, target, Arc::clone(status))
            .and_then(|mut archiver| archiver.run(stop))
        {
            Ok(()) => break,
            // A new start records the gap, or finds that the topic is another one.
            Err(Error::Lost(_)) => tracing::warn!("{} has lost its place in its topic", status.name()),
            Err(error) if target.is_alone => return Err(error),
            Err(error) => {
                tracing::error!("{} has failed, and will try again. Deciding goes on: {error}", status.name())
            }
        }
        status.add(Metric::CommitFailures, 1);
        let failed = Instant::now();
        while failed.elapsed() < RESTART_INTERVAL && !stop.load(Relaxed) {
            status.report(Default::default(), false);
            std::thread::sleep(Duration::from_millis(100));
        }
    }
    Ok(())
}
