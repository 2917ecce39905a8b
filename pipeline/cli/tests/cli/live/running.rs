//! A process in the background, and waiting for what it does.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::fleet::broker::PATIENCE;

/// Killed when it is dropped.
pub struct Running {
    child: Child,
    output: NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let stream = || File::options().append(true).open(&output).unwrap();
        let child = command.stdout(stream()).stderr(stream()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program())), output }
    }

    pub fn printed(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    /// Waits until it has printed `words`, and gives the rest of that line.
    #[track_caller]
    pub fn prints(&self, words: &str) -> String {
        eventually(words, || Some(self.printed().split_once(words)?.1.split_once('\n')?.0.to_owned()))
    }

    /// Has it read its config again.
    pub fn reload(&self) {
        assert!(
            Command::new("kill").args(["-HUP", &self.child.id().to_string()]).status().unwrap().success()
        );
    }

    /// Asks it to end, which it must do with success, and gives all that it printed.
    #[track_caller]
    pub fn stop(mut self) -> String {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
        let status = eventually("the end", || self.child.try_wait().unwrap());
        assert!(status.success(), "{status}");
        self.printed()
    }

    /// Its greatest resident size so far, where the system tells.
    pub fn peak_kilobytes(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
        if std::thread::panicking() {
            eprintln!("--- process {} printed:\n{}", self.child.id(), self.printed());
        }
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "waited in vain for {what}");
        sleep(Duration::from_millis(25));
    }
}
