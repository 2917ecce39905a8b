//! `adaparl serve` and `adaparl cloud`.

use std::sync::atomic::Ordering::Relaxed;

use adaparl_edge::Stage;
use adaparl_kafka::{Applicant, ArchiveTarget, Import, Service, Ticks};
use adaparl_monitor::Monitor;
use adaparl_runtime::status::Metric;
use anyhow::Result;

use crate::commands::archives;
use crate::config::{self, Config};
use crate::exit::bad_input;
use crate::monitor;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum StageName {
    Import,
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
    /// The stages that this process runs [default: infer,decide,archive, and import with kafka.import.topic]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    stage: Vec<StageName>,
    /// The archive, the same for every worker: a folder or s3://bucket/prefix [default: where the fleet last
    /// archived, or runs/archive-PREFIX]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
}

pub fn run(args: &Args, flags: &config::Args) -> Result<()> {
    let given = flags.load_unchecked()?;
    let has_import = given.fleet.kafka.import.topic.is_some();
    let runs = |name| {
        args.stage.contains(&name) || args.stage.is_empty() && (name != StageName::Import || has_import)
    };
    if runs(StageName::Import) && !has_import {
        return Err(bad_input("the stage import needs kafka.import.topic"));
    }
    let stages = [(StageName::Infer, Stage::Infer), (StageName::Decide, Stage::Decide)];
    let stages = Vec::from_iter(stages.into_iter().filter(|(name, _)| runs(*name)).map(|(_, stage)| stage));
    let advice = "serve needs a secret key: put 64 hex digits (`openssl rand -hex 32`) in ADAPARL_KEY, \
                  or name their file in key_file";
    let key = (!stages.is_empty()).then(|| given.key()?.ok_or_else(|| bad_input(advice))).transpose()?;
    let monitor = monitor::start(&given)?;

    // A worker with the default unit or step is not one of this fleet's, whatever the record could lend it.
    let is_own = |key: &str| {
        !stages.is_empty() && !key.starts_with("kafka.") || key == "kafka.ticks" && runs(StageName::Infer)
    };
    let (mut config, record) = flags.load_with_record(is_own)?;
    if !stages.is_empty() && config.fleet.kafka.ticks == Ticks::Live {
        let is_new = config.is_of_a_new_fleet(record.as_ref())?;
        check_time_zone(&config, is_new)?;
        if is_new {
            config = config.for_new_homes()?;
        }
    }
    let (kafka, edge) =
        (&config.fleet.kafka, key.map_or_else(|| config.keyless_edge(), |key| config.edge(key))?);
    let recorded = record.as_ref().and_then(|record| record.archive.clone());
    let place = runs(StageName::Archive)
        .then(|| archives::for_serve(args.out.as_deref(), recorded, &config))
        .transpose()?;
    place
        .iter()
        .zip(&record)
        .try_for_each(|(place, record)| archives::check_is_free(place, record, &config))?;
    let archive = place.map(|place| open_archive(place, &config, stages.is_empty())).transpose()?;
    let is_alone = stages.is_empty() && archive.is_none();
    let import = runs(StageName::Import)
        .then(|| anyhow::Ok(Import::new(kafka, config.json_readings()?, is_alone)?))
        .transpose()?;
    let place = archive.as_ref().map(|archive| archive.location.as_str());
    let admitted = Applicant {
        config: kafka,
        edge: &edge,
        stages: &stages,
        archive: place,
        is_given: &|key| config.is_set(key),
    }
    .admit()?;

    let mut service = service(&config)?;
    if let Some(import) = import {
        service.start_import(import);
    }
    stages.iter().for_each(|&stage| service.start_stage(stage, &edge, &admitted));
    archive.inspect(|archive| service.start_archive(archive));
    wait(service, monitor.as_ref())
}

pub fn cloud(config: &Config) -> Result<()> {
    config.locate(config.fleet.kafka.check())?;
    let limits = config.locate(config.fleet.cloud.limits())?;
    let monitor = monitor::start(config)?;
    let mut service = service(config)?;
    service.start_cloud(limits);
    wait(service, monitor.as_ref())
}

/// By UTC, a programme would heat at the wrong hours, and nothing would say so.
fn check_time_zone(config: &Config, is_new: bool) -> Result<()> {
    if config.is_set("time_zone") {
        return Ok(());
    }
    if is_new {
        return Err(bad_input(
            "time_zone must be given for a new fleet with live ticks, as in --set time_zone=Europe/Berlin",
        ));
    }
    tracing::warn!("time_zone is not given, so users with no zone of their own live by UTC");
    Ok(())
}

fn open_archive(location: String, config: &Config, is_alone: bool) -> Result<ArchiveTarget> {
    let times = config.locate(config.fleet.archive.times())?;
    let target = ArchiveTarget {
        longest_wait: times.longest_wait,
        keep_decisions: times.keep_decisions,
        location,
        // As in a run's folder, this tells the audit the application and the unit.
        settings: Some((Config::FILE, toml::to_string(&config.edge)?)),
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
