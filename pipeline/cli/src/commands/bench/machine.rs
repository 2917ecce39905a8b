//! The machine that a benchmark runs on, and what else uses it meanwhile.

use std::collections::HashMap;
use std::time::Instant;

use adaparl_load::Contention;
use sysinfo::{CpuRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// The processor, and the memory.
pub fn describe() -> String {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.refresh_memory();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let brand = system.cpus().first().map_or("", |cpu| cpu.brand());
    format!("{cores} cores of {}, {:.0} GiB", brand.trim(), system.total_memory() as f64 / f64::from(1 << 30))
}

/// The machine's counters of CPU time at the start of a run.
pub struct CpuWatch {
    cores: System,
    own_milliseconds: HashMap<Pid, u64>,
    started: Instant,
}

impl CpuWatch {
    pub fn start() -> Self {
        let own_milliseconds = own_milliseconds();
        let mut cores = System::new();
        cores.refresh_cpu_usage();
        Self { cores, own_milliseconds, started: Instant::now() }
    }

    /// `None` where the system does not tell its cores' use.
    pub fn stop(mut self) -> Option<Contention> {
        self.cores.refresh_cpu_usage();
        let used_percent = f64::from(self.cores.global_cpu_usage());
        let available = 1000.0 * self.started.elapsed().as_secs_f64() * self.cores.cpus().len() as f64;
        let since_start =
            |(pid, now): (Pid, u64)| now.saturating_sub(*self.own_milliseconds.get(&pid).unwrap_or(&0));
        let own: u64 = own_milliseconds().into_iter().map(since_start).sum();
        (used_percent > 0.0).then(|| Contention::new(used_percent, 100.0 * own as f64 / available))
    }
}

/// The CPU time so far of this process, and of each worker and broker on the machine.
fn own_milliseconds() -> HashMap<Pid, u64> {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let this = Pid::from_u32(std::process::id());
    let is_own = |process: &&Process| {
        process.pid() == this || process.parent() == Some(this) || is_worker_or_broker(process)
    };
    system.processes().values().filter(is_own).map(|own| (own.pid(), own.accumulated_cpu_time())).collect()
}

/// Nothing tells which of them serve the benchmark's topics, so all are taken to.
fn is_worker_or_broker(process: &Process) -> bool {
    let has_argument = |word: &str| process.cmd().iter().any(|argument| argument == word);
    let is_worker = process.name() == "adaparl" && has_argument("serve");
    is_worker || has_argument("kafka.Kafka") || process.name() == "redpanda"
}
