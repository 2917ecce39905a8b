//! `adaparl audit`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_audit::{
    AuditReport, GateOutcome, GateRule, GuardFacts, InputHash, Options, PolicyFacts, Provenance, Shard, View,
};
use adaparl_edge::{AppName, PolicyName, Promise};
use adaparl_files::parse_time;
use adaparl_sources::Source;
use adaparl_windows::{Bytes, Store};
use anyhow::Result;
use jiff::Timestamp;

use crate::config::{self, Config};
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};
use crate::{out_dir, progress};

/// In a run's folder: where its rows came from, for later audits.
pub const PROVENANCE_FILE: &str = "provenance.json";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl audit results --secret away --max-advantage 0.2
  adaparl audit log.csv --column action=heating_target --column state=away
  adaparl audit s3://bucket/archive --shard 1/8 --out shards/1
  adaparl audit shards/*                       merges the shards' scores

Exit status with a gate: 0 passed, 3 failed, 4 undecided.")]
pub struct Args {
    /// A run's folder, an archive (a folder or s3://), a log (CSV, JSON or Parquet; files or a folder), or the results of shards
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// A new or empty folder for the report [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// A log's states, as `time,state` or `start,end,state`, each with an optional `user`; may be repeated
    #[arg(long, value_name = "FILE")]
    truth: Vec<PathBuf>,
    /// Your own attacker's `time,prediction`, with an optional `user`: a state or, with --secret, its probability
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// A log's column that the eavesdropper knows without the actions, such as the weather or a rota; may be repeated
    #[arg(long, value_name = "COLUMN")]
    given: Vec<String>,
    /// What the eavesdropper sees of a live home: the actions, or what its thermostat itself showed
    #[arg(long, default_value = "actions", value_parser = ["actions", "device"])]
    view: String,
    /// Scores only this user; may be repeated
    #[arg(long = "user", value_name = "ID")]
    users: Vec<String>,
    /// A gate: the greatest advantage over the clock that any user may give an attacker, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share, allow_negative_numbers = true)]
    max_advantage: Option<f64>,
    /// Who must keep the limit: every user, or the fleet, allowing for its size
    #[arg(long, value_name = "RULE", default_value = "every", value_parser = ["every", "fleet"], requires = "max_advantage")]
    gate: String,
    /// Gates and ranks users by this one state against the rest
    #[arg(long, value_name = "STATE")]
    secret: Option<String>,
    /// Scores from this date or time on, by the users' clock
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Scores up to this date or time, and not including it
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Prints report.json in place of the summary
    #[arg(long)]
    json: bool,
    /// Scores one of N parts of the users; I counts from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("it must be a number from 0 to 1")
}

pub fn run(args: Args, flags: &config::Args) -> Result<ExitCode> {
    out_dir::check(args.out.as_deref())?;
    let run_config = run_file(&args.paths, Config::FILE)?
        .map(|(name, bytes)| Config::of_stored(&bytes, name))
        .transpose()?;
    let config = flags.load_over(run_config.as_ref())?;
    let mut provenance = match run_file(&args.paths, PROVENANCE_FILE)? {
        Some((name, bytes)) => {
            serde_json::from_slice(&bytes).map_err(|cause| bad_input(format!("{name}: {cause}")))?
        }
        None => Provenance::default(),
    };
    if let Some(run_config) = run_config {
        provenance.config.get_or_insert(recorded(&run_config)?);
    }

    let mut log = args.read.options(&config)?;
    log.columns.extend(args.given.iter().map(|column| ("given".to_owned(), column.clone())));
    let instant = |flag: &str, text: Option<String>| {
        let parse = |text: String| {
            let millis = parse_time(&text, &log.zone_or_utc(), log.input.date_order);
            anyhow::Ok(Timestamp::from_millisecond(
                millis.map_err(|cause| bad_input(format!("{flag} {text}: {cause}")))?,
            )?)
        };
        text.map(parse).transpose()
    };
    let (from, to) = (instant("--from", args.from)?, instant("--to", args.to)?);
    let Args { paths, truth, predictions, users, out, shard, max_advantage, secret, json, .. } = args;
    let gate = if args.gate == "fleet" { GateRule::Fleet } else { GateRule::Every };
    let view = if args.view == "device" { View::Device } else { View::Actions };
    provenance.command = command(&config)?;
    let report = audit(
        &paths,
        &Options {
            log,
            truth,
            predictions,
            view,
            users,
            from,
            to,
            shard,
            max_advantage,
            gate,
            secret,
            provenance,
            policies: policies(),
            guards: guards(&paths, flags, &config),
        },
    )?;
    publish(&report, &out_dir::create(out.as_deref())?, json)
}

/// This command, without what the report adds by itself or what differs between shards. Of the keys that
/// it sets, only those that a report records are kept, since others may hold a password.
fn command(config: &Config) -> Result<Vec<String>> {
    let recorded = serde_json::to_value(config.recorded())?;
    let is_recorded = |setting: &str| setting == "time_zone" || recorded.get(setting).is_some();
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut command = vec!["adaparl".to_owned()];
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
        let mut value = || joined.map(str::to_owned).or_else(|| words.next()).unwrap_or_default();
        match flag {
            "--json" => {}
            "--out" | "--shard" | "--secret" | "--max-advantage" | "--gate" => drop(value()),
            "--set" => {
                let setting = value();
                if setting.split(['.', '=']).next().is_some_and(is_recorded) {
                    command.extend([flag.to_owned(), setting]);
                }
            }
            _ => command.push(word),
        }
    }
    Ok(command)
}

/// Audits the windows that `run` has just written to `folder`, and puts the report beside them.
pub fn after_run(folder: &Path, inputs: &Inputs, config: &Config) -> Result<ExitCode> {
    let options = Options {
        log: ReadFlags::default().options(config)?,
        provenance: provenance(inputs, config)?,
        policies: policies(),
        ..Options::default()
    };
    publish(&audit(&[folder.join("windows")], &options)?, folder, false)
}

/// Keeps in a run's folder what a later audit should say about its rows.
pub fn record_provenance(folder: &Path, inputs: &Inputs, config: &Config) -> Result<()> {
    let provenance = Provenance { config: None, ..provenance(inputs, config)? };
    Ok(fs::write(folder.join(PROVENANCE_FILE), serde_json::to_vec_pretty(&provenance)?)?)
}

/// Where the rows of a run came from.
pub fn provenance(inputs: &Inputs, config: &Config) -> Result<Provenance> {
    Ok(Provenance {
        config: Some(recorded(config)?),
        command: Vec::new(),
        simulated: matches!(inputs.source, Source::Simulated(_)),
        inputs: inputs.files.iter().cloned().map(|(path, blake3)| InputHash { path, blake3 }).collect(),
        notes: inputs.notes.clone(),
    })
}

fn recorded(config: &Config) -> Result<serde_json::Value> {
    Ok(serde_json::to_value(config.recorded())?)
}

/// The guards of the homes that a live run's folder keeps, or else of those in the config. They only sharpen the
/// advice, so an audit goes on without them if the folder's own cannot be read.
fn guards(paths: &[PathBuf], flags: &config::Args, config: &Config) -> Vec<GuardFacts> {
    let live_folder = paths.iter().find(|path| adaparl_runtime::live::has_run_in(path));
    let kept = live_folder.and_then(|folder| flags.load_with_services(folder).ok());
    let homes = kept.as_ref().unwrap_or(config).live.homes.iter();
    homes
        .map(|(user, home)| GuardFacts {
            user: user.clone(),
            setback: home.thermostat.setback,
            boost: home.thermostat.boost,
        })
        .collect()
}

/// What each policy says of itself.
pub fn policies() -> Vec<PolicyFacts> {
    let facts = |&policy: &PolicyName| PolicyFacts {
        name: policy.as_str(),
        summary: policy.summary().to_owned(),
        reads_no_sensor: policy.promise("thermostat") == Promise::ReadsNoSensor,
        cause_of_leaks: policy.promise("thermostat").cause_of_leaks().to_owned(),
        promises: AppName::ALL
            .iter()
            .map(|app| (app.as_str(), policy.promise(app.as_str()).statement()))
            .collect(),
        advised_in: AppName::ALL
            .iter()
            .filter(|app| app.advised_policy() == policy)
            .map(|app| app.as_str().to_owned())
            .collect(),
    };
    PolicyName::ALL.iter().map(facts).collect()
}

/// The name and the bytes of a file beside the first run's or archive's windows among the paths.
fn run_file(paths: &[PathBuf], name: &str) -> Result<Option<(String, Bytes)>> {
    let mut folders =
        paths.iter().filter_map(|path| if path.ends_with("windows") { path.parent() } else { Some(path) });
    let Some(folder) = folders.find(|folder| folder.starts_with("s3://") || folder.join("windows").is_dir())
    else {
        return Ok(None);
    };
    let location = if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy() };
    match Store::open(&location)?.get(name) {
        Err(adaparl_windows::Error::NotFound(_)) => Ok(None),
        found => Ok(Some((folder.join(name).display().to_string(), found?))),
    }
}

fn audit(paths: &[PathBuf], options: &Options) -> Result<AuditReport> {
    let bar = progress::bar("Auditing users", 0);
    let report = adaparl_audit::audit(paths, options, &|progress| {
        bar.set_length(progress.users as u64);
        bar.set_position(progress.scored as u64);
    });
    drop(bar);
    let report = report?;
    let new_notes = report.notes().iter().filter(|note| !options.provenance.notes.contains(note));
    new_notes.for_each(|note| eprintln!("{note}"));
    Ok(report)
}

fn publish(report: &AuditReport, folder: &Path, as_json: bool) -> Result<ExitCode> {
    report.write(folder)?;
    let [statement, page] =
        [AuditReport::STATEMENT_FILE, AuditReport::HTML_FILE].map(|name| folder.join(name));
    let summary = format!(
        "{report}Statement, to pass on: {}\nThe report and the scores are private: they name people and show their days.\nReport: {}",
        statement.display(),
        page.display()
    );
    let text = if as_json { serde_json::to_string_pretty(report)? } else { summary };
    // A reader that has gone must not turn a failed gate into a success.
    let _ = writeln!(std::io::stdout(), "{text}");
    Ok(ExitCode::from(match report.gate().map(|gate| gate.outcome) {
        None | Some(GateOutcome::Passed) => 0,
        Some(GateOutcome::Failed) => 3,
        Some(GateOutcome::Undecided) => 4,
    }))
}
