//! A fleet that lasts for one benchmark: its own topics, and a worker in a process of its own.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use adaparl_kafka::{KafkaConfig, Ticks, topics};
use anyhow::{Context, Result};
use sysinfo::{Pid, ProcessesToUpdate, System};
use tempfile::NamedTempFile;

use crate::config::{Config, FleetConfig};

pub struct Trial {
    pub kafka: KafkaConfig,
    /// Only its owner can read it, since it may hold the broker's password.
    config_file: NamedTempFile,
    worker: OnceLock<Mutex<Child>>,
}

/// What the worker has used so far.
pub struct Usage {
    pub cpu: Duration,
    pub memory_bytes: u64,
}

impl Trial {
    /// Its topics lie within `kafka.prefix`, so one prefixed ACL can cover them.
    pub fn new(config: &Config, name: &str, is_live: bool) -> Result<Self> {
        let prefix = format!("{}.{name}", config.fleet.kafka.prefix);
        // The topics that a fleet names for itself must be neither loaded nor deleted.
        let (ticks, max_users) = (if is_live { Ticks::Live } else { Ticks::Log }, 1_000_000_000);
        let kafka = KafkaConfig { ticks, max_users, ..config.fleet.kafka.of_prefix(&prefix) };
        let trial = Self { kafka, config_file: NamedTempFile::new()?, worker: OnceLock::new() };
        topics::ensure(&trial.kafka)?;
        Ok(trial)
    }

    pub fn start_worker(&self, config: &Config, stages: &str) -> Result<()> {
        let fleet = FleetConfig { kafka: self.kafka.clone(), ..config.fleet.clone() };
        std::fs::write(&self.config_file, toml::to_string(&config.edge)? + &toml::to_string(&fleet)?)?;
        // The file holds what they set, and they would win over it.
        let is_setting = |name: &str| name.starts_with("ADAPARL_") && name != "ADAPARL_LOG_FORMAT";
        let worker = Command::new(std::env::current_exe()?)
            .args(["serve", "--stage", stages])
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| !is_setting(&name.to_string_lossy())))
            .env("ADAPARL_CONFIG", self.config_file.path())
            .env("ADAPARL_KEY", format!("{:064x}", config.run.seed))
            .env("ADAPARL_LOG", std::env::var_os("ADAPARL_LOG").unwrap_or_else(|| "warn".into()))
            .stdin(Stdio::null())
            .spawn()
            .context("cannot start a worker")?;
        self.worker.get_or_init(|| Mutex::new(worker));
        Ok(())
    }

    fn with_worker<T>(&self, ask: impl FnOnce(&mut Child) -> Option<T>) -> Option<T> {
        ask(&mut *self.worker.get()?.lock().ok()?)
    }

    /// How the worker ended, if it has.
    pub fn failure(&self) -> Option<ExitStatus> {
        self.with_worker(|worker| worker.try_wait().ok()?)
    }

    pub fn usage(&self) -> Option<Usage> {
        let (pid, mut system) = (self.with_worker(|worker| Some(Pid::from_u32(worker.id())))?, System::new());
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
        let worker = system.process(pid)?;
        Some(Usage {
            cpu: Duration::from_millis(worker.accumulated_cpu_time()),
            memory_bytes: worker.memory(),
        })
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.with_worker(|worker| worker.kill().and_then(|()| worker.wait()).ok());
        if let Err(error) = topics::delete(&self.kafka) {
            tracing::warn!("the topics that start with {} are left: {error}", self.kafka.prefix);
        }
    }
}
