//! `ingest`, the live driver and `guard`, in one process.

use std::collections::HashSet;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::Duration;

use adaparl_edge::cloud::Limits;
use adaparl_runtime::live::{LiveDriver, keep_folder, keep_time, state_folder};
use adaparl_schemas::SmolStr;

use super::{Error, HttpServer, Site, TURN, run_guard, run_ingest};
use crate::config::Change;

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
    http: HttpServer,
    (driver, folder): (LiveDriver, &Path),
    cloud: Limits,
    longest_wait: Duration,
) -> Result<(), Error> {
    let changes = site.watch();
    let served = HashSet::<SmolStr>::from_iter(site.homes().iter().map(|home| home.name.clone()));
    driver.suspend(|user| !served.contains(user));
    let (driver, state) = (Arc::new(driver), state_folder(folder));
    let guard_feed = site.broker.is_some().then(|| driver.guard_feed(cloud));
    let services: [Box<dyn FnOnce() -> Result<(), Error> + Send>; 4] = [
        Box::new(|| Ok(keep_time(&driver, &site.status, &site.stop)?)),
        Box::new(|| Ok(keep_folder(&driver, folder, longest_wait, &site.status, &site.stop)?)),
        Box::new(|| run_ingest(site, http, (&state, None), driver.clone())),
        Box::new(|| {
            follow_homes(site, &driver, changes);
            Ok(())
        }),
    ];
    let guard =
        guard_feed.map(|feed| Box::new(|| run_guard(site, (&state, None), driver.clone(), feed)) as _);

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

/// A home that is taken out gets no more steps, until it is put back.
fn follow_homes(site: &Site, driver: &LiveDriver, changes: Receiver<Change>) {
    while site.is_running() {
        match changes.recv_timeout(TURN) {
            Ok(Change { new: Some(home), .. }) => driver.resume(&home.name),
            Ok(Change { old: Some(home), .. }) => driver.suspend(|user| user == home.name),
            _ => {}
        }
    }
}
