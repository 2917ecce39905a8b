//! What a live run does by the clock. The archive has a thread of its own, so its trouble stops no step.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use adaparl_schemas::{Event, SensorEvent, SmolStr};
use adaparl_windows::Archive;

use super::driver::LiveDriver;
use super::requests;
use crate::status::{Metric, Pulse, Status};
use crate::{ArchiveConfig, Error, WallClock};

const TURN: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(10);

/// Writes ticks from the wall clock until `stop` is set.
pub fn keep_time(driver: &LiveDriver, status: &Status, stop: &AtomicBool) -> Result<(), Error> {
    let (mut clock, pulse) = (WallClock::default(), status.new_pulse(Pulse::PATIENCE));
    while !stop.load(Relaxed) {
        pulse.beat();
        driver.process(&[SensorEvent {
            user: SmolStr::default(),
            time: clock.now(),
            body: Event::Tick {},
        }])?;
        driver.count(status);
        sleep(TURN);
    }
    Ok(())
}

/// Until `stop` is set, moves rows to the archive in `folder`, and answers `adaparl user`.
pub fn keep_folder(
    driver: &LiveDriver,
    folder: &Path,
    longest_wait: Duration,
    status: &Status,
    stop: &AtomicBool,
) -> Result<(), Error> {
    requests::clear_answers(folder);
    let (mut archive, mut next_flush, mut needs_care) = (None, Instant::now(), true);
    let (mut changes, mut retention) =
        (driver.settings().follow(), ArchiveConfig::retention_in(&driver.settings().get())?);
    let mut turn = |is_urgent: bool| {
        if let Some(settings) = changes.news() {
            (retention, needs_care) = (ArchiveConfig::retention_in(&settings)?, true);
        }
        if !is_urgent && Instant::now() < next_flush && !needs_care {
            return Ok(());
        }
        let archive: &Archive = match &mut archive {
            Some(archive) => archive,
            none => none.insert(Archive::of_run(folder)?),
        };
        // The wait runs from the last row written, so a row that comes later than it does not wait.
        if (is_urgent || Instant::now() >= next_flush) && driver.flush(archive)? {
            (next_flush, needs_care) = (Instant::now() + longest_wait, true);
        }
        needs_care = needs_care && archive.maintain(retention)?;
        Ok::<_, Error>(())
    };
    let mut failed = None::<Instant>;
    while !stop.load(Relaxed) {
        // An export must see every row.
        let is_asked = requests::are_waiting(folder);
        if (is_asked || failed.is_none_or(|time| time.elapsed() >= RETRY))
            && let Err(cause) = turn(is_asked)
        {
            tracing::warn!("rows are waiting, since the archive cannot be written: {cause}");
            status.add(Metric::CommitFailures, 1);
            failed = Some(Instant::now());
        }
        if is_asked {
            requests::answer_all(folder, driver)?;
        }
        sleep(TURN);
    }
    Ok(())
}
