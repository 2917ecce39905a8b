//! How well `routine` learns: `cargo bench -p adaparl-benches --bench routine -- [--epsilon E] [HOME.csv]...`
//!
//! Each life is extended to a year by drawing its days at random, and is lived under many keys. A recording needs its
//! config beside it, as HOME.toml. With none, the lives are simulated. Comfort is by the PMV ranges, at 5 °C outdoors.

mod life;

use std::ops::Range;
use std::path::PathBuf;

use adaparl_edge::apps::thermostat::{Comfort, ComfortConfig, House, State};
use adaparl_edge::{DAY, Edge, EdgeConfig, Learnt, Outbox, PolicyName, SecretKey, Stage, TimeOfDay, Topic};
use adaparl_schemas::{Decision, Record};
use anyhow::{Context, Result};
use clap::Parser;
use rayon::prelude::*;

use self::life::{Change, Life, START};

/// As in `adaparl compare`.
const THERMOMETER_ERRORS: [f64; 5] = [-0.4, -0.2, 0.0, 0.2, 0.4];
const WEEKS: usize = 52;
/// Weeks 14 to 26, and the rest of the year.
const SETTLED: Range<usize> = 13..26;
const LATE: Range<usize> = 26..WEEKS;

#[derive(Parser)]
struct Args {
    recordings: Vec<PathBuf>,
    #[arg(long, default_value_t = 2.0)]
    epsilon: f64,
    #[arg(long, default_value_t = 50)]
    keys: u64,
    /// Runs only the first so many of the five cases.
    #[arg(long, default_value_t = 5)]
    cases: usize,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

/// By week, the sum of comfort over the steps at home, their number, and the revisions of the programme.
#[derive(Clone)]
struct Year([(f64, f64, f64); WEEKS]);

impl Year {
    fn comfort(&self, weeks: Range<usize>) -> f64 {
        self.0[weeks.clone()].iter().map(|week| week.0).sum::<f64>()
            / self.0[weeks].iter().map(|week| week.1).sum::<f64>()
    }

    fn revisions(&self, weeks: Range<usize>) -> f64 {
        self.0[weeks.clone()].iter().map(|week| week.2).sum::<f64>() / weeks.len() as f64
    }
}

fn live(config: &EdgeConfig, observations: &[Vec<u8>], key: u64) -> Result<Year> {
    let (thermostat, mut task) =
        (&config.thermostat, Edge::new(config, SecretKey::from_seed(key))?.task(Stage::Decide));
    let (house, comfort) =
        (House::new(thermostat.house, thermostat.season).context("no house")?, Comfort::new(thermostat)?);
    let (mut room, mut year, mut out) =
        (house.held_at(21.0, thermostat.outdoors()), [(0.0, 0.0, 0.0); WEEKS], Outbox::default());
    let (mut week, mut times) = (0, None);
    for observation in observations {
        out.clear();
        task.process(life::USER.as_bytes(), observation, &mut out)?;
        let Some(value) = out.iter().find(|it| it.topic == Topic::Decisions).and_then(|it| it.value) else {
            continue;
        };
        let decision = Decision::decode(value)?;
        let now = (((decision.time - START) / (7 * DAY)) as usize).min(WEEKS - 1);
        if std::mem::replace(&mut week, now) != now {
            let learnt = task.export(life::USER).as_ref().and_then(Learnt::of).map(|it| (it.wake, it.bed));
            year[now].2 =
                f64::from(std::mem::replace(&mut times, learnt).is_some_and(|before| Some(before) != learnt));
        }
        let state = decision.label.or(decision.state).as_deref().and_then(State::named);
        for vote in
            THERMOMETER_ERRORS.iter().filter_map(|error| comfort.vote(state?, room.room() + error, 0.0))
        {
            (year[now].0, year[now].1) = (year[now].0 + f64::from(vote.abs() <= 0.5), year[now].1 + 1.0);
        }
        house.advance(
            &mut room,
            thermostat.unit.to_celsius(decision.action),
            thermostat.outdoors(),
            thermostat.step_seconds.into(),
        );
    }
    Ok(Year(year))
}

fn with(config: &EdgeConfig, name: PolicyName, times: Option<[TimeOfDay; 2]>) -> EdgeConfig {
    let mut config = config.clone();
    config.policy.name = Some(name);
    [config.policy.wake, config.policy.bed] = times.unwrap_or([config.policy.wake, config.policy.bed]);
    config
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut config = EdgeConfig::default();
    (config.policy.name, config.policy.epsilon) = (Some(PolicyName::Routine), args.epsilon);
    (config.thermostat.comfort, config.thermostat.outdoor_celsius) = (ComfortConfig::PMV, Some(5.0));
    let lives = match args.recordings.is_empty() {
        true => Life::simulated(&config)?,
        false => args.recordings.iter().map(|path| Life::recorded(path, &config)).collect::<Result<_>>()?,
    };
    println!(
        "Comfort, as a mean over {} keys at ε = {}. Hindsight is schedule with the life's usual times.",
        args.keys, args.epsilon
    );
    for life in lives {
        let [wake, bed] = life.usual_times(0);
        println!("\n{}: up at {wake}, in bed at {bed}", life.name);
        for (what, change, typed, weeks) in [
            ("no times typed, weeks 14 to 26", Change::None, false, SETTLED),
            ("right times typed, weeks 14 to 26", Change::None, true, SETTLED),
            (
                "two hours later from week 27, weeks 49 to 52",
                Change::Later { hours: 2, from_week: 26 },
                false,
                48..WEEKS,
            ),
            (
                "nine hours later, none typed, weeks 27 to 52",
                Change::Later { hours: 9, from_week: 0 },
                false,
                LATE,
            ),
            ("no sleep seen, right times typed, weeks 27 to 52", Change::SleepUnseen, true, LATE),
        ]
        .into_iter()
        .take(args.cases)
        {
            let (observations, usual) = (life.year(&config, change)?, Some(life.usual_times(change.hours())));
            let [hindsight, untimed] = [usual, None]
                .map(|times| live(&with(&config, PolicyName::Schedule, times), &observations, 0));
            let learner = with(&config, PolicyName::Routine, usual.filter(|_| typed));
            let years = (0..args.keys)
                .into_par_iter()
                .map(|key| live(&learner, &observations, key))
                .collect::<Result<Vec<_>>>()?;
            let mean =
                |figure: &dyn Fn(&Year) -> f64| years.iter().map(figure).sum::<f64>() / years.len() as f64;
            println!(
                "  {what:50} routine {:.3}, hindsight {:.3}, default times {:.3}; revisions a week from week 27: {:.2}",
                mean(&|year| year.comfort(weeks.clone())),
                hindsight?.comfort(weeks.clone()),
                untimed?.comfort(weeks),
                mean(&|year| year.revisions(LATE)),
            );
        }
    }
    Ok(())
}
