//! `adaparl bench`.

mod trial;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use adaparl_edge::{SecretKey, Stage};

use adaparl_load::{BenchReport, Crowd, Error, Generator, Lives, Mix, Pace};
use adaparl_windows::StagedFile;
use anyhow::Result;
use clap::value_parser;

use self::trial::Trial;
use crate::config::Config;
use crate::exit::bad_input;
use crate::{out_dir, progress, signals};

/// A bit is kept for each step.
const MAX_STEPS: u64 = 10_000_000_000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum FirstStage {
    /// Readings and ticks go in, and pass both stages
    Infer,
    /// Observations go in
    Decide,
}

#[derive(clap::Args)]
#[command(after_help = "It makes topics and a worker of its own, and removes them at the end.
That takes the rights to create and delete topics.

Examples:
  adaparl bench --brokers localhost:9092
  adaparl bench --users 100000 --rate 5000,10000,20000 --out results
  adaparl bench --stage decide --hot-percent 80
  adaparl bench --attach --set kafka.prefix=staging    loads the workers that you run there")]
pub struct Args {
    /// How many simulated users
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..=100_000_000))]
    users: u64,
    /// Steps a second. Several rates are run in turn
    #[arg(long, value_name = "LIST", default_value = "1000", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000_000))]
    rate: Vec<u32>,
    /// How long each rate is timed
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// How long each rate runs before that
    #[arg(long, value_name = "SECONDS", default_value_t = 2)]
    warm_up: u32,
    /// The share of the steps that goes to the hot users
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = value_parser!(u64).range(0..100))]
    hot_percent: u64,
    /// How many users are hot
    #[arg(long, value_name = "N", default_value_t = 10)]
    hot_users: u64,
    /// Where the load enters
    #[arg(long, value_name = "NAME", default_value = "infer", ignore_case = true)]
    stage: FirstStage,
    /// How long the users have been learning when the load starts
    #[arg(long, value_name = "DAYS", default_value_t = 21, value_parser = value_parser!(u32).range(1..=365))]
    #[arg(conflicts_with = "attach")]
    age_days: u32,
    /// Stops the generator for this long in each run, which must show in the tail
    #[arg(long, value_name = "SECONDS", default_value_t = 0, value_parser = value_parser!(u32).range(0..=600))]
    stall: u32,
    /// Loads the topics of kafka.prefix and whichever workers serve them. Its users stay there
    #[arg(long)]
    attach: bool,
    /// Starts the users' ids [default: a new one each time]
    #[arg(long, requires = "attach")]
    name: Option<String>,
    /// For users who have had steps before: the last report's next_step
    #[arg(long, value_name = "STEP", requires = "name", value_parser = value_parser!(i64).range(1..))]
    first_step: Option<i64>,
    /// A new or empty folder for bench.json and bench.html [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    fn mix(&self) -> Result<Mix> {
        if self.hot_percent == 0 {
            return Ok(Mix::uniform(self.users));
        }
        Mix::with_hot_keys(self.users, self.hot_users, self.hot_percent)
            .ok_or_else(|| bad_input("--hot-users must be at least 1, and fewer than --users"))
    }

    fn paces(&self) -> impl Iterator<Item = Pace> {
        let [warm_up, timed, stall] =
            [self.warm_up, self.seconds, self.stall].map(|s| Duration::from_secs(s.into()));
        self.rate.iter().map(move |&rate| Pace { per_second: rate.into(), warm_up, timed, stall })
    }
}

pub fn run(args: &Args, config: &Config) -> Result<ExitCode> {
    config.locate(config.fleet.kafka.check())?;
    out_dir::check(args.out.as_deref())?;
    let report = measure(args, config).map_err(|error| match error.downcast() {
        Ok(Error::Kafka(error)) => error.into(),
        Ok(Error::Setting(setting)) => bad_input(setting),
        Ok(other) => other.into(),
        Err(other) => other,
    })?;
    let folder = out_dir::create(args.out.as_deref())?;
    let texts = [("bench.json", serde_json::to_string_pretty(&report)?), ("bench.html", report.html()?)];
    StagedFile::publish_texts(&folder, &texts, Vec::new())?;
    println!("{report}\nReport: {}", folder.join("bench.html").display());
    let is_exact = report.runs.iter().all(|run| run.lost + run.repeated == 0);
    anyhow::ensure!(is_exact, "some actions were lost or repeated");
    Ok(ExitCode::SUCCESS)
}

fn measure(args: &Args, config: &Config) -> Result<BenchReport> {
    let (mix, steps) = (args.mix()?, args.paces().map(Pace::steps).fold(0, u64::saturating_add));
    if steps > MAX_STEPS {
        return Err(bad_input(format!(
            "--rate and --seconds give {steps} steps, and the limit is {MAX_STEPS}"
        )));
    }
    if adaparl_kafka::have_live_ticks(&config.fleet.kafka)? && args.attach {
        return Err(bad_input("a worker there writes live ticks: run `serve` with --set kafka.ticks=log"));
    }
    let (seed, days) = (config.run.seed, if args.attach { 2 } else { args.age_days });
    let lives =
        Lives::simulate(&config.edge, &config.edge(SecretKey::from_seed(seed))?, args.users, days, seed)?;
    let unique = format!("bench-{:x}", jiff::Timestamp::now().as_microsecond() % (1 << 32));
    let name =
        args.name.clone().unwrap_or_else(|| if args.attach { unique.clone() } else { "home".to_owned() });
    let crowd = Crowd { first_step: args.first_step.unwrap_or(lives.next_step), lives, mix, name };
    if !crowd.fits_the_calendar(steps) {
        return Err(bad_input(
            "some user's steps would run past the year 2999: give more users, or a shorter run",
        ));
    }

    let (stages, stage_names): (&[_], _) = match args.stage {
        FirstStage::Infer => (&[Stage::Infer, Stage::Decide], "infer,decide"),
        FirstStage::Decide => (&[Stage::Decide], "decide"),
    };
    let stop = signals::stop_flag()?;
    let trial = (!args.attach).then(|| Trial::new(config, &unique)).transpose()?;
    if let Some(trial) = &trial {
        stages.iter().try_for_each(|&stage| crowd.seed(&trial.kafka, stage))?;
        trial.start_worker(config, stage_names)?;
    }
    let failure = || trial.as_ref().and_then(Trial::failure);
    let is_interrupted = || stop.load(Relaxed) || failure().is_some();
    let explain = |error: Error| match failure().filter(|_| !stop.load(Relaxed)) {
        Some(status) => anyhow::anyhow!("the benchmark's worker ended with {status}"),
        None => error.into(),
    };
    let kafka = trial.as_ref().map_or(&config.fleet.kafka, |trial| &trial.kafka);
    let mut generator = Generator::start(kafka, stages[0], &crowd, &is_interrupted).map_err(explain)?;

    let (mut runs, bar) = (Vec::new(), progress::bar("Offering rates", args.rate.len()));
    for pace in args.paces() {
        let usage = || trial.as_ref().and_then(Trial::usage);
        let (before, mut run) = (usage(), generator.run(pace).map_err(explain)?);
        if let Some((before, after)) = before.zip(usage()) {
            run.worker_cpu_seconds = Some((after.cpu - before.cpu).as_secs_f64());
            run.worker_memory_bytes = Some(after.memory_bytes);
        }
        runs.push(run);
        bar.inc(1);
    }
    Ok(BenchReport {
        version: env!("CARGO_PKG_VERSION"),
        stages: stage_names,
        users: args.users,
        hot_percent: args.hot_percent,
        next_step: generator.next_step(),
        runs,
    })
}
