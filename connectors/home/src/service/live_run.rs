//! `ingest`, the live driver and `guard`, in one process.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use adaparl_edge::cloud::Limits;
use adaparl_runtime::ArchiveTimes;
use adaparl_runtime::live::{LiveDriver, keep_folder, keep_time, state_folder};

use super::{Error, HttpServer, Site, run_guard, run_ingest};

/// Stops the other services when one ends, however it ends.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Serves the site's homes from the `driver` of `folder`, until the site is stopped.
pub fn run_live(
    site: &Site,
    http: Option<HttpServer>,
    (driver, folder): (LiveDriver, &Path),
    cloud: Limits,
    times: ArchiveTimes,
) -> Result<(), Error> {
    driver.suspend(|user| site.homes.index(user).is_none());
    let (driver, state) = (Arc::new(driver), state_folder(folder));
    let guard_feed = site.broker.is_some().then(|| driver.guard_feed(cloud));
    let services: [Box<dyn FnOnce() -> Result<(), Error> + Send>; 3] = [
        Box::new(|| Ok(keep_time(&driver, &site.status, &site.stop)?)),
        Box::new(|| Ok(keep_folder(&driver, folder, times, &site.status, &site.stop)?)),
        Box::new(|| run_ingest(site, http, &state, driver.clone())),
    ];
    let guard = guard_feed.map(|feed| Box::new(|| run_guard(site, &state, driver.clone(), feed)) as _);

    thread::scope(|scope| {
        let threads = Vec::from_iter(services.into_iter().chain(guard).map(|service| {
            scope.spawn(|| {
                let _stop = StopOnDrop(&site.stop);
                service()
            })
        }));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })?;
    Ok(driver.flush_to(folder)?)
}
