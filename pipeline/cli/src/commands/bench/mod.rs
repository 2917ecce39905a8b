//! `adaparl bench`.

mod machine;
mod trial;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use adaparl_edge::{Edge, SecretKey, Stage};
use adaparl_fleet::Fleet;
use adaparl_kafka::topics;
use adaparl_load::{
    Baseline, BenchReport, Conditions, Crowd, Entry, Error, Generator, Lives, Mix, Naming, Pace, Run,
    Verdict, search,
};
use adaparl_schemas::BENCH_MARK;
use adaparl_windows::StagedFile;
use anyhow::Result;
use clap::value_parser;

use self::machine::CpuWatch;
use self::trial::Trial;
use crate::config::{self, Config};
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};
use crate::{out_dir, signals};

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
  adaparl bench --max-p99-ms 500 homes.csv             how many such homes a worker takes
  adaparl bench --baseline old/bench.json              exits 3 on a regression
  adaparl bench --live --users 1000000 --seconds 60    as a fleet lives
  adaparl bench --attach --set kafka.prefix=staging    loads the workers that you run there")]
pub struct Args {
    /// Recorded homes, as for `run`, whose last days the users repeat; with none, simulated ones
    input: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// How many users
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..=100_000_000))]
    users: u64,
    /// Steps a second. Several rates are run in turn
    #[arg(long, value_name = "LIST", default_value = "1000", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000_000))]
    rate: Vec<u32>,
    /// Searches, from the first rate on, for the greatest load whose p99 is within this
    #[arg(long, value_name = "MS", value_parser = value_parser!(u32).range(1..))]
    max_p99_ms: Option<u32>,
    /// How often it searches
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100), requires = "max_p99_ms")]
    repeats: u32,
    /// An earlier bench.json, made with the same flags on the same machine
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How much worse than the baseline a figure may be
    #[arg(long, value_name = "PERCENT", default_value_t = 50, requires = "baseline")]
    tolerance: u32,
    /// The worker ticks by the wall clock, so the users give the rate, and each reading comes at its own time
    #[arg(long, conflicts_with_all = ["rate", "max_p99_ms", "attach", "stage", "hot_percent", "stall"])]
    live: bool,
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
    /// Loads the topics of kafka.prefix and whichever workers serve them. Its users' ids start with `bench~`, no
    /// archive takes their rows, and they are erased at the end
    #[arg(long)]
    attach: bool,
    /// Leaves them there, for a later run with --first-step
    #[arg(long, requires = "name")]
    keep: bool,
    /// Follows `bench~` in the users' ids [default: a new one each time]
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

    fn pace(&self, per_second: f64) -> Pace {
        let [warm_up, timed, stall] =
            [self.warm_up, self.seconds, self.stall].map(|s| Duration::from_secs(s.into()));
        Pace { per_second, warm_up, timed, stall }
    }

    fn stages(&self) -> (&'static [Stage], &'static str) {
        match self.stage {
            FirstStage::Infer => (&[Stage::Infer, Stage::Decide], "infer,decide"),
            FirstStage::Decide => (&[Stage::Decide], "decide"),
        }
    }

    /// Users who have had steps before keep the settings that they have.
    fn sets_own_times(&self, conditions: &Conditions) -> bool {
        conditions.varied_homes && self.first_step.is_none()
    }

    fn conditions(
        &self,
        config: &Config,
        recorded: Option<&Inputs>,
        fleet: Option<&Fleet>,
    ) -> Result<Conditions> {
        let (kafka, hashes) = (&config.fleet.kafka, |inputs: &Inputs| {
            Vec::from_iter(inputs.files.iter().map(|(_, hash)| &**hash)).join(",")
        });
        Ok(Conditions {
            stages: self.stages().1.to_owned(),
            policy: config.edge.policy.name().to_string(),
            users: self.users,
            load: recorded.map_or("simulated".to_owned(), hashes),
            varied_homes: true,
            age_days: if self.attach { 0 } else { self.age_days },
            hot_percent: self.hot_percent,
            live: self.live,
            attached: self.attach,
            workers: fleet.map_or(1, Fleet::workers).max(1),
            partitions: fleet
                .map(|_| topics::partitions(kafka))
                .transpose()?
                .flatten()
                .unwrap_or(kafka.partitions),
            commit_ms: kafka.commit_ms,
            seconds: self.seconds,
            warm_up: self.warm_up,
            rates: if self.live { Vec::new() } else { self.rate.clone() },
            max_p99_ms: self.max_p99_ms.map(f64::from),
            machine: machine::describe(),
        })
    }
}

pub fn run(args: &Args, flags: &config::Args) -> Result<ExitCode> {
    let (mix, steps) = (
        args.mix()?,
        args.rate.iter().map(|&rate| args.pace(rate.into()).steps()).fold(0, u64::saturating_add),
    );
    if steps > MAX_STEPS {
        return Err(bad_input(format!(
            "--rate and --seconds give {steps} steps, and the limit is {MAX_STEPS}"
        )));
    }
    out_dir::check(args.out.as_deref())?;
    let config = if args.attach { flags.load_for_fleet()? } else { flags.load()?.deployed() };
    config.locate(config.fleet.kafka.check())?;
    let report = benchmark(args, &config, mix).map_err(|error| match error.downcast() {
        Ok(Error::Kafka(error)) => error.into(),
        Ok(error @ (Error::Setting(_) | Error::PastTheCalendar | Error::NoSteps)) => bad_input(error),
        Ok(other) => other.into(),
        Err(other) => other,
    })?;
    let folder = out_dir::create(args.out.as_deref())?;
    let texts = [("bench.json", serde_json::to_string_pretty(&report)?), ("bench.html", report.html()?)];
    StagedFile::publish_texts(&folder, &texts, Vec::new())?;
    println!("{report}\nReport: {}", folder.join("bench.html").display());
    anyhow::ensure!(
        report.runs.iter().all(|run| run.verdict != Verdict::NotExact),
        "some actions were lost or repeated"
    );
    Ok(ExitCode::from(if report.has_passed() { 0 } else { 3 }))
}

fn benchmark(args: &Args, config: &Config, mix: Mix) -> Result<BenchReport> {
    let (kafka, edge) = (&config.fleet.kafka, config.edge(SecretKey::from_seed(config.run.seed))?);
    let recorded = (!args.input.is_empty())
        .then(|| Inputs::open(&args.input, &args.read, config, edge.shape()))
        .transpose()?;
    let fleet = args.attach.then(|| Fleet::connect(kafka, &edge)).transpose()?;
    let mut conditions = args.conditions(config, recorded.as_ref(), fleet.as_ref())?;
    let read_baseline = |path: &PathBuf| {
        let text = std::fs::read(path).map_err(|cause| cause.to_string());
        text.and_then(|text| Baseline::read(&text, &conditions))
            .map_err(|cause| bad_input(format!("--baseline {}: {cause}", path.display())))
    };
    let baseline = args.baseline.as_ref().map(read_baseline).transpose()?;
    if baseline.as_ref().is_some_and(|baseline| !baseline.has_varied_homes()) {
        eprintln!(
            "The baseline's homes had no times of their own and gave their sensors' roles, so these do too"
        );
        conditions.varied_homes = false;
    }

    let lives = match &recorded {
        Some(inputs) => Lives::of(&inputs.source, &edge, Naming::AsGiven)?,
        None => {
            let days = if args.attach { 2 } else { args.age_days };
            let naming = if conditions.varied_homes { Naming::HomeAssistant } else { Naming::AsGiven };
            Lives::simulate_named(&edge, args.users, days, config.run.seed, naming)?
        }
    };
    let unique = format!("{:x}", jiff::Timestamp::now().as_microsecond() % (1 << 32));
    let name = if args.attach {
        format!("{BENCH_MARK}{}", args.name.as_ref().unwrap_or(&unique))
    } else {
        "home".to_owned()
    };
    let crowd = Crowd { first_step: args.first_step.unwrap_or(lives.next_step), lives, mix, name };
    let (stages, stage_names) = args.stages();

    let mut report = match &fleet {
        None => {
            let trial = Trial::new(config, &format!("bench-{unique}"), args.live)?;
            stages.iter().try_for_each(|&stage| crowd.seed(&trial.kafka, stage))?;
            // Before the worker starts, since a live one decides everyone's first step at once.
            if args.sets_own_times(&conditions) {
                crowd.set_own_times(&Entry::connect(&trial.kafka, stages[0])?)?;
            }
            trial.start_worker(config, stage_names)?;
            measure(args, (config, &edge), &crowd, Some(&trial), conditions)?
        }
        Some(fleet) => {
            let erase = || crowd.erase(&Entry::connect(kafka, stages[0])?);
            // A run of that name may have been killed, or told to keep its users.
            if args.name.is_some() && args.first_step.is_none() {
                erase()?;
            }
            if args.sets_own_times(&conditions) {
                crowd.set_own_times(&Entry::connect(kafka, stages[0])?)?;
            }
            let report = measure(args, (config, &edge), &crowd, None, conditions);
            let is_settled = args.keep || erase().is_ok() && fleet.catch_up(stages)?;
            if !is_settled {
                tracing::warn!(
                    "the erasure of the benchmark's users is not confirmed: the workers carry it out when they reach it"
                );
            }
            report?
        }
    };
    report.gate = baseline.map(|baseline| baseline.judge(&report, args.tolerance));
    Ok(report)
}

fn measure(
    args: &Args,
    (config, edge): (&Config, &Edge),
    crowd: &Crowd,
    trial: Option<&Trial>,
    conditions: Conditions,
) -> Result<BenchReport> {
    let (stop, failure) = (signals::stop_flag()?, || trial.and_then(Trial::failure));
    let is_interrupted = || stop.load(Relaxed) || failure().is_some();
    let explain = |error: Error| match failure().filter(|_| !stop.load(Relaxed)) {
        Some(status) => anyhow::anyhow!("the benchmark's worker ended with {status}"),
        None => error.into(),
    };
    let with_usage = |run: &mut dyn FnMut() -> Result<Run, Error>| {
        let before = trial.and_then(Trial::usage);
        let watch = CpuWatch::start();
        let mut run = run().map_err(explain)?;
        run.contention = watch.stop();
        if let Some((before, after)) = before.zip(trial.and_then(Trial::usage)) {
            run.worker_cpu_seconds = Some((after.cpu - before.cpu).as_secs_f64());
            run.worker_memory_bytes = Some(after.memory_bytes);
        }
        anyhow::Ok(run)
    };
    let kafka = trial.map_or(&config.fleet.kafka, |trial| &trial.kafka);
    let (mut capacity, mut next_step) = (None, crowd.first_step);
    let runs = if args.live {
        let Pace { warm_up, timed, .. } = args.pace(0.0);
        crowd.wait_for_the_present(kafka, &is_interrupted).map_err(explain)?;
        vec![with_usage(&mut || crowd.live(kafka, [warm_up, timed], &is_interrupted))?]
    } else {
        // A worker plans a user's programme at their first step, which a running fleet has long behind it.
        let first_steps = if args.sets_own_times(&conditions) { args.users } else { 0 };
        let mut generator = Generator::start(kafka, args.stages().0[0], crowd, first_steps, &is_interrupted)
            .map_err(explain)?;
        let mut offer = |rate: f64| {
            eprintln!("Offering {rate} steps a second");
            let mut run = with_usage(&mut || generator.run(args.pace(rate)))?;
            if let Some(limit) = conditions.max_p99_ms {
                run.hold_to(limit);
            }
            eprintln!("  {}", run.summary());
            anyhow::Ok(run)
        };
        let runs = match conditions.max_p99_ms {
            Some(_) => {
                let step_seconds = edge.shape().step_length as f64 / 1000.0;
                let (found, runs) = search(&conditions, args.repeats, step_seconds, offer)?;
                capacity = Some(found);
                runs
            }
            None => args.rate.iter().map(|&rate| offer(rate.into())).collect::<Result<_>>()?,
        };
        next_step = generator.next_step();
        runs
    };
    let (version, readings_per_step) =
        (env!("CARGO_PKG_VERSION").to_owned(), crowd.lives.readings_per_step());
    Ok(BenchReport { version, conditions, readings_per_step, next_step, runs, capacity, gate: None })
}
