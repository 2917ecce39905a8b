//! `adaparl serve` and `adaparl cloud`.

use std::sync::atomic::Ordering::Relaxed;

use adaparl_edge::Stage;
use adaparl_kafka::{ArchiveTarget, Service, Ticks, topics};
use adaparl_monitor::Monitor;
use adaparl_runtime::status::Metric;
use anyhow::Result;

use crate::commands::archives;
use crate::config::Config;
use crate::exit::bad_input;
use crate::monitor;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum StageName {
    Infer,
    Decide,
    Archive,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ADAPARL_KEY=$(cat key) adaparl serve --out archive
  adaparl serve --stage infer,decide --set key_file=key --set kafka.ticks=log
  adaparl serve --stage archive --out s3://bucket/adaparl")]
pub struct Args {
    /// The stages that this process runs
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "infer,decide,archive",
        ignore_case = true
    )]
    stage: Vec<StageName>,
    /// The archive, the same for every worker: a folder or s3://bucket/prefix [default: where the fleet last
    /// archived, or runs/archive-PREFIX]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
}

pub fn run(args: &Args, config: &Config) -> Result<()> {
    let stages = [(StageName::Infer, Stage::Infer), (StageName::Decide, Stage::Decide)];
    let mut workers = Vec::new();
    for (_, stage) in stages.into_iter().filter(|(name, _)| args.stage.contains(name)) {
        let advice = "serve needs a secret key: put 64 hex digits (`openssl rand -hex 32`) in ADAPARL_KEY, \
                      or name their file in key_file";
        workers.push((stage, config.edge(config.key()?.ok_or_else(|| bad_input(advice))?)?));
    }
    let monitor = monitor::start(config)?;
    if !workers.is_empty() {
        check_time_zone(config)?;
    }
    let archive = args
        .stage
        .contains(&StageName::Archive)
        .then(|| open_archive(args, config, workers.is_empty()))
        .transpose()?;

    let mut service = service(config)?;
    workers.iter().for_each(|(stage, edge)| service.start_stage(*stage, edge));
    archive.inspect(|archive| service.start_archive(archive));
    wait(service, monitor.as_ref())
}

pub fn cloud(config: &Config) -> Result<()> {
    let limits = config.locate(config.fleet.cloud.limits())?;
    let monitor = monitor::start(config)?;
    let mut service = service(config)?;
    service.start_cloud(limits);
    wait(service, monitor.as_ref())
}

/// By UTC, a programme would heat at the wrong hours, and nothing would say so.
fn check_time_zone(config: &Config) -> Result<()> {
    if config.fleet.kafka.ticks == Ticks::Log || config.is_set("time_zone") {
        return Ok(());
    }
    if topics::is_new(&config.fleet.kafka)? {
        return Err(bad_input(
            "time_zone must be given for a new fleet with live ticks, as in --set time_zone=Europe/Berlin",
        ));
    }
    tracing::warn!("time_zone is not given, so users with no zone of their own live by UTC");
    Ok(())
}

fn open_archive(args: &Args, config: &Config, is_alone: bool) -> Result<ArchiveTarget> {
    let times = config.locate(config.fleet.archive.times())?;
    let target = ArchiveTarget {
        longest_wait: times.longest_wait,
        keep_decisions: times.keep_decisions,
        location: archives::for_serve(args.out.as_deref(), config)?,
        // As in a run's folder, this tells the audit the application and the unit.
        settings: (Config::FILE, toml::to_string(&config.edge)?),
        is_alone,
    };
    match target.open() {
        // The archivers go on trying, and say why they fail.
        Err(adaparl_kafka::Error::Store(cause)) if cause.is_outage() && !is_alone => {}
        outcome => drop(outcome?),
    }
    tracing::info!("the archive is {}", target.location);
    Ok(target)
}

fn service(config: &Config) -> Result<Service> {
    Ok(Service::new(&config.fleet.kafka, crate::signals::stop_flag()?))
}

fn wait(service: Service, monitor: Option<&Monitor>) -> Result<()> {
    let status = service.status();
    if let Some(monitor) = monitor {
        service.watch_lag()?;
        monitor.watch(status.clone());
    }
    service.wait()?;
    for stage in status {
        let [records, aborts, dead_letters] =
            [Metric::Records, Metric::CommitFailures, Metric::DeadLetters].map(|metric| stage.get(metric));
        let [commits, restores] = [&stage.commits, &stage.restores].map(|timed| timed.count.load(Relaxed));
        tracing::info!(records, commits, aborts, restores, dead_letters, "{} has stopped", stage.name());
    }
    Ok(())
}
