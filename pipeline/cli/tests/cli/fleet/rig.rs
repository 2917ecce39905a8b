//! A test's own fleet: its topics, its folder and its processes.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use adaparl_kafka::KafkaConfig;
use adaparl_windows::Row;

use super::broker::{self, PATIENCE};
use crate::sandbox::Sandbox;

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub struct Rig {
    pub sandbox: Sandbox,
    pub config: KafkaConfig,
    flags: String,
    processes: Cell<u32>,
}

impl Rig {
    /// Creates the topics. Every command gets a key, `kafka.ticks=log`, short waits, and then `flags`.
    pub fn new(address: &str, flags: &str) -> Self {
        let (sandbox, config) = (Sandbox::new(), broker::config(address));
        sandbox.write("key", "5a".repeat(32));
        let settings = [
            "key_file=key",
            "kafka.ticks=log",
            "archive.flush_seconds=1",
            "kafka.client.session.timeout.ms=3000",
            "kafka.client.max.poll.interval.ms=30000",
            "kafka.client.transaction.timeout.ms=5000",
        ];
        let flags = format!("{} --set {} {flags}", broker::flags(&config), settings.join(" --set "));
        let rig = Self { sandbox, config, flags, processes: Cell::new(0) };
        rig.run("topics");
        rig
    }

    /// A command's own `--set` flags come last, and so win.
    fn line(&self, arguments: &str) -> String {
        let (command, own) = arguments.split_at(arguments.find(" --set").unwrap_or(arguments.len()));
        format!("{command} {}{own}", self.flags)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.exits(0, arguments)
    }

    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &str) -> String {
        self.sandbox.exits(status, &self.line(arguments))
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.sandbox.command(&self.line(arguments))
    }

    pub fn start(&self, arguments: &str) -> Process {
        self.spawn(&mut self.command(arguments))
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let log = self.sandbox.path(&format!("{}.log", self.processes.replace(self.processes.get() + 1)));
        let file = File::create(&log).unwrap();
        Process { child: command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), log }
    }

    /// The rows of a run or an archive: by user, and for each user in the files' order.
    pub fn rows<R: Row + adaparl_kafka::Carried>(&self, out: &str) -> Vec<R> {
        let mut rows: Vec<R> = self.sandbox.rows(out, R::DATA_SET);
        rows.sort_by(|a, b| a.user().cmp(b.user()));
        rows
    }

    /// How many rows the shorter of the two data sets in `archive` has.
    pub fn archived(&self) -> usize {
        let count = |data_set| {
            self.sandbox.read_windows("archive", data_set, |file| vec![file.row_count()]).iter().sum::<u64>()
        };
        count("actions").min(count("decisions")) as usize
    }

    #[track_caller]
    pub fn wait_for_archive(&self, rows: usize) {
        // Patience starts again with each new file.
        let mut seen = 0;
        while seen < rows {
            let before = seen;
            eventually("more rows in the archive", || {
                seen = self.archived();
                seen > before
            });
        }
    }
}

/// A running command. It is killed when dropped, and shows its log if the test has failed.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        eventually(words, || self.log().contains(words));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn ended(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Sends SIGTERM, and expects a clean end.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal("TERM");
        eventually("the process to end", || self.ended().is_some());
        let status = self.ended().unwrap();
        assert!(status.success(), "{status}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("--- {}\n{}", self.log.display(), self.log());
        }
    }
}
