//! The driver of a live `run`, with a test's ticks in place of the wall clock's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use adaparl_runtime::live::{LiveDriver, keep_folder};
use adaparl_runtime::status::{Component, Metric, Status};
use adaparl_runtime::{ArchiveConfig, SettingsInForce};
use adaparl_schemas::{Decision, SensorEvent};
use adaparl_settings::{Document, Keys};
use adaparl_windows::Archive;

use super::driver::Driver;
use crate::sandbox::Sandbox;

pub struct OneProcess {
    sandbox: Sandbox,
    driver: Arc<LiveDriver>,
    status: Status,
}

impl OneProcess {
    pub fn start() -> Self {
        Self::start_in(Sandbox::new())
    }

    fn start_in(sandbox: Sandbox) -> Self {
        let mut settings = Document::default();
        settings.apply(&Keys::from_iter([("policy.name", "schedule".into())]));
        let settings = SettingsInForce::new(settings);
        let driver = Arc::new(LiveDriver::open(&sandbox.path("run"), &settings, None).unwrap());
        Self { sandbox, driver, status: Status::new(Component::Run) }
    }
}

/// Ends a loop also when an assertion fails beside it.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Driver for OneProcess {
    fn append(&self, events: &[SensorEvent]) {
        self.driver.process(events).unwrap();
    }

    fn restart(self) -> Self {
        drop(self.driver);
        Self::start_in(self.sandbox)
    }

    fn decisions(&self) -> Vec<Decision> {
        self.driver.flush(&Archive::of_run(&self.sandbox.path("run")).unwrap()).unwrap();
        self.sandbox.rows("run", "decisions")
    }

    fn user(&self, status: i32, arguments: &str) -> String {
        let (folder, stop) = (self.sandbox.path("run"), AtomicBool::new(false));
        let times = ArchiveConfig::default().longest_wait().unwrap();
        thread::scope(|scope| {
            let _stop = StopOnDrop(&stop);
            scope.spawn(|| keep_folder(&self.driver, &folder, times, &self.status, &stop).unwrap());
            self.sandbox.exits(status, &format!("user {arguments} --out run"))
        })
    }

    fn counts(&self, metric: Metric, value: u64) {
        self.driver.count(&self.status);
        assert_eq!(self.status.get(metric), value, "{metric:?}");
    }
}
