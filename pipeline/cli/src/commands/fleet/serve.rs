//! `adaparl serve` and `adaparl cloud`.

use std::sync::atomic::Ordering::Relaxed;

use adaparl_edge::Stage;
use adaparl_kafka::{Archive, Service};
use adaparl_monitor::Monitor;
use anyhow::Result;

use crate::config::Config;
use crate::exit::bad_input;
use crate::{monitor, out_dir};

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
    /// The archive, the same for every worker: a folder or s3://bucket/prefix [default: a new folder under runs/]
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
    let longest_wait = config.locate(config.fleet.archive.longest_wait())?;
    let monitor = monitor::start(config)?;
    let archive = args.stage.contains(&StageName::Archive).then(|| open_archive(args, config)).transpose()?;

    let mut service = service(config)?;
    workers.iter().for_each(|(stage, edge)| service.start_stage(*stage, edge));
    archive.inspect(|archive| service.start_archive(archive, longest_wait));
    wait(service, monitor.as_ref())
}

pub fn cloud(config: &Config) -> Result<()> {
    let limits = config.locate(config.fleet.cloud.limits())?;
    let monitor = monitor::start(config)?;
    let mut service = service(config)?;
    service.start_cloud(limits);
    wait(service, monitor.as_ref())
}

fn open_archive(args: &Args, config: &Config) -> Result<Archive> {
    let location = match &args.out {
        Some(location) => location.clone(),
        None => out_dir::create(None)?.display().to_string(),
    };
    let archive = Archive::open_or_create(&location)?;
    // As in a run's folder, this tells the audit the application and the unit.
    archive.keep(Config::FILE, toml::to_string(&config.edge)?)?;
    tracing::info!("the archive is {location}");
    Ok(archive)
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
        let [records, commits, aborts, restores, dead_letters] =
            [&stage.records, &stage.commits.count, &stage.aborts, &stage.restores.count, &stage.dead_letters]
                .map(|counter| counter.load(Relaxed));
        tracing::info!(records, commits, aborts, restores, dead_letters, "{} has stopped", stage.name);
    }
    Ok(())
}
