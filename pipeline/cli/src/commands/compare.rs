//! `adaparl compare`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use adaparl_compare::{Comparison, Error, Limit, Lives, Paper, Study, use_papers_settings};
use adaparl_edge::{SecretKey, Shape};
use adaparl_files::read_epw;
use adaparl_schemas::Role;
use adaparl_sources::Source;
use anyhow::Result;

use super::audit::share;
use crate::config::Config;
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};
use crate::{out_dir, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl compare                                     three simulated homes
  adaparl compare flat.csv --secret away --max-advantage 0.1
  adaparl compare --seeds 10 --set 'compare.policies=[\"adaparl\", \"schedule\"]'
  adaparl compare --paper")]
pub struct Args {
    /// The files that `run` takes; with none, simulated users
    input: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// A new or empty folder for the report [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many seeds to average over, counting up from --seed [default: 3]
    #[arg(long, value_name = "N")]
    seeds: Option<u32>,
    /// Names the settings that hold every user's advantage to X, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share, allow_negative_numbers = true)]
    max_advantage: Option<f64>,
    /// The one state that --max-advantage is about [default: the whole state]
    #[arg(long, value_name = "STATE")]
    secret: Option<String>,
    /// Names the settings that give every user this time in comfort, quiz score or mean reward, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share, allow_negative_numbers = true, visible_alias = "min-comfort")]
    min_utility: Option<f64>,
    /// Repeats the paper's thermostat experiments under its own settings
    #[arg(long, conflicts_with = "input")]
    paper: bool,
}

pub fn run(args: Args, mut config: Config) -> Result<ExitCode> {
    out_dir::check(args.out.as_deref())?;
    config.run.sim = config.run.sim.for_sweeps();
    config.study.compare.seeds = args.seeds.unwrap_or(config.study.compare.seeds);

    config.edge.canary = Default::default();
    if args.paper {
        let changed = use_papers_settings(&mut config.edge, &mut config.run.sim);
        config.locate(changed)?;
    }
    let edge = config.edge(SecretKey::from_seed(config.run.seed))?;
    if config.edge.app == adaparl_edge::AppName::Custom {
        let problem = "must say what each action earns in each state: a recording cannot tell that of actions that were not taken";
        config.locate(adaparl_edge::BadSetting::unless(
            !config.edge.custom.rewards.is_empty(),
            "custom.rewards",
            problem,
        ))?;
        config.edge.sensors = config.edge.sensors.clone().with_custom();
        config
            .edge
            .sensors
            .0
            .values_mut()
            .filter(|role| **role == Role::Reward)
            .for_each(|role| *role = Role::Ignore);
    }
    let shape = edge.shape();
    let inputs = Inputs::open(&args.input, &args.read, &config, shape)?;
    let provenance = super::audit::provenance(&inputs, &config)?;
    let lives = lives(inputs.source, &config, shape)?;
    let cloud = config.locate(config.fleet.cloud.limits())?;
    let study = config.locate(Study::new(
        &config.edge,
        &config.study.compare,
        cloud,
        lives,
        args.secret.as_deref(),
    ))?;
    let paper = args.paper.then(|| paper(&config, shape)).transpose()?;

    let limit =
        Limit { max_advantage: args.max_advantage, secret: args.secret, min_utility: args.min_utility };
    let bar =
        progress::bar("Running and scoring", study.runs() + if args.paper { Paper::runs(&study) } else { 0 });
    let report = match Comparison::new(&study, paper.as_ref(), &limit, provenance, &|| bar.inc(1)) {
        Err(error @ Error::NoSteps) => return Err(bad_input(error)),
        report => report?,
    };
    drop(bar);
    let folder = out_dir::create(args.out.as_deref())?;
    report.write(&folder)?;
    println!("{report}\nReport: {}", folder.join("report.html").display());
    Ok(ExitCode::SUCCESS)
}

fn paper(config: &Config, shape: &Shape) -> Result<Paper> {
    // The paper's experiments have lengths of their own.
    let weather = config
        .run
        .sim
        .home
        .weather
        .as_deref()
        .map(|path| read_epw(path, config.run.sim.start, 365))
        .transpose()?;
    config.locate(Paper::new(&config.edge, &config.run.sim, shape, config.run.seed, weather))
}

/// Recordings are read once. Simulated users live another life under each seed.
fn lives(first: Source, config: &Config, shape: &Shape) -> Result<Vec<Lives>> {
    let first = Arc::new(first);
    let under = |seed| {
        let mut config = config.clone();
        config.run.seed = seed;
        let source = match *first {
            Source::Simulated(_) => Arc::new(Inputs::simulated(&config, shape)?.source),
            _ => Arc::clone(&first),
        };
        Ok(Lives { seed, source })
    };
    config.locate(config.study.compare.seeds_from(config.run.seed))?.into_iter().map(under).collect()
}
