//! `adaparl serve` and `adaparl cloud`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use adaparl_edge::Stage;
use adaparl_fleet::{ArchiveTarget, Differ, FleetRecord, FleetSettings, Import, JoiningWorker, Service};
use adaparl_kafka::Ticks;
use adaparl_monitor::Monitor;
use adaparl_runtime::status::Metric;
use adaparl_settings::Group;
use anyhow::Result;

use crate::commands::archives;
use crate::commands::settings::retention_notice;
use crate::config::{self, Config, Store};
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
    /// The stages that this process runs [default: infer,decide,archive, and import if the fleet has a topic to import]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    stage: Vec<StageName>,
    /// The archive, the same for every worker: a folder or s3://bucket/prefix [default: where the fleet last
    /// archived, or runs/archive-PREFIX]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
}

pub fn run(args: &Args, flags: &config::Args) -> Result<()> {
    let given = flags.load_unchecked()?;
    let runs = |name| args.stage.contains(&name) || args.stage.is_empty();
    let stages = [(StageName::Infer, Stage::Infer), (StageName::Decide, Stage::Decide)];
    let stages = Vec::from_iter(stages.into_iter().filter(|(name, _)| runs(*name)).map(|(_, stage)| stage));
    let advice = "serve needs a secret key: put 64 hex digits (`openssl rand -hex 32`) in ADAPARL_KEY, \
                  or name their file in key_file";
    let key = (!stages.is_empty()).then(|| given.key()?.ok_or_else(|| bad_input(advice))).transpose()?;
    let monitor = monitor::start(&given)?;

    let (store, is_asked_to_import) = (Store::of_fleet(&given)?, args.stage.contains(&StageName::Import));

    let (settings, config, edge, archive) = loop {
        let (record, stored) = FleetRecord::read_with_settings(&given.fleet.kafka)?;
        let imports = runs(StageName::Import)
            && (given.fleet.kafka.import.has_work() || given.fleet.kafka.under(&stored)?.import.has_work());
        if is_asked_to_import && !imports {
            return Err(bad_input(
                "the stage import needs kafka.import.topic or kafka.import.settings_topic",
            ));
        }
        let groups = [
            (Group::Stages, !stages.is_empty()),
            (Group::Import, imports),
            (Group::Archive, runs(StageName::Archive)),
        ];
        let groups = Vec::from_iter(groups.into_iter().filter(|(_, is_run)| *is_run).map(|(group, _)| group));
        let settings = store.joined(&given, &stored, &groups)?;
        let config = given.under(&settings)?;
        let (kafka, edge) =
            (&config.fleet.kafka, key.clone().map_or_else(|| config.keyless_edge(), |key| config.edge(key))?);

        let place = runs(StageName::Archive)
            .then(|| archives::for_serve(args.out.as_deref(), record.archive.clone(), &config))
            .transpose()?;
        place.iter().try_for_each(|place| archives::check_is_free(place, &record, &config))?;
        let archive = place.map(|place| open_archive(place, &config, stages.is_empty())).transpose()?;
        imports.then(|| Import::new(kafka, &settings)).transpose()?;
        let place = archive.as_ref().map(|archive| archive.location.as_str());
        let worker = JoiningWorker {
            config: kafka,
            edge: &edge,
            stages: &stages,
            archive: place,
            settings: [&stored, &settings],
        };
        if worker.admit()? {
            break (settings, config, edge, archive);
        }
    };
    if !stages.is_empty() {
        store.warn_of_strays(&given, &settings);
        if config.fleet.kafka.ticks == Ticks::Live && !config.is_set("time_zone") {
            tracing::warn!("time_zone is not given, so users with no zone of their own live by UTC");
        }
    }
    retention_notice(&settings)?.inspect(|notice| tracing::info!("{notice}"));

    let (mut service, fleet) = (service(&config)?, FleetSettings::follow(&config.fleet.kafka, settings)?);
    if runs(StageName::Import) {
        service.start_import(&fleet, stages.is_empty() && archive.is_none());
    }
    let differ: Differ = Arc::new(move |settings| store.differing_keys(&given, settings));
    stages.iter().for_each(|&stage| service.start_stage(stage, (&edge, &fleet), Arc::clone(&differ)));
    archive.inspect(|archive| service.start_archive(archive, &fleet));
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

fn open_archive(location: String, config: &Config, is_alone: bool) -> Result<ArchiveTarget> {
    let target = ArchiveTarget {
        longest_wait: config.locate(config.fleet.archive.longest_wait())?,
        location,
        // As in a run's folder, this tells the audit the application and the unit.
        settings: Some((Config::FILE, |settings| {
            toml::to_string(&Config::default().under(settings).ok()?.edge).ok()
        })),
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
    for stage in status.iter().filter(|stage| !stage.is_dormant()) {
        let [records, aborts, dead_letters] =
            [Metric::Records, Metric::CommitFailures, Metric::DeadLetters].map(|metric| stage.get(metric));
        let [commits, restores] = [&stage.commits, &stage.restores].map(|timed| timed.count.load(Relaxed));
        tracing::info!(records, commits, aborts, restores, dead_letters, "{} has stopped", stage.name());
    }
    Ok(())
}
