//! Starting a stage again after a failure, so that its trouble does not end the stages beside it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adaparl_kafka::Error;
use adaparl_runtime::status::{Metric, Status};

const RESTART_INTERVAL: Duration = Duration::from_secs(5);

/// Calls `run` until it ends well, fails in a way that `is_fatal`, or `stop` is set. In between it is not ready.
pub fn keep_running(
    status: &Status,
    stop: &AtomicBool,
    is_fatal: impl Fn(&Error) -> bool,
    mut run: impl FnMut() -> Result<(), Error>,
) -> Result<(), Error> {
    while !stop.load(Relaxed) {
        match run() {
            Err(error) if !is_fatal(&error) => {
                tracing::error!("{} has failed, and will try again. Deciding goes on: {error}", status.name())
            }
            outcome => return outcome,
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
