//! What `routine` and a custom application cost in `decide`, in memory and in time: `cargo bench -p adaparl-benches --bench planning`.

use std::collections::BTreeMap;
use std::time::Instant;

use adaparl_edge::apps::thermostat::State;
use adaparl_edge::{Edge, EdgeConfig, Outbox, PolicyConfig, PolicyName, SecretKey, Stage, Task, Topic};
use adaparl_schemas::Record;
use adaparl_sim::{SimConfig, Simulation};
use adaparl_sources::Source;
use anyhow::{Context, Result};
use serde_json::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Observations = Vec<Vec<u8>>;

const DAYS: u32 = 365;
const ROUNDS: usize = 9;
const USERS: usize = 50_000;

fn edge(name: PolicyName) -> Result<Edge> {
    let policy = PolicyConfig::named(name);
    Ok(Edge::new(&EdgeConfig { policy, ..EdgeConfig::default() }, SecretKey::from_seed(0))?)
}

/// A simulated year of H3, the home with the least routine.
fn observations(name: PolicyName) -> Result<(Box<dyn Task>, Observations)> {
    let (edge, config) =
        (edge(name)?, EdgeConfig { policy: PolicyConfig::named(name), ..EdgeConfig::default() });
    let homes =
        Simulation::new(&SimConfig { days: DAYS, ..SimConfig::default() }, &config, edge.shape(), 0, None)?;
    let (mut infer, mut observed) = (edge.task(Stage::Infer), Outbox::default());
    Source::Simulated(homes).run(2, &edge, |events, _| {
        anyhow::Ok(events.iter().try_for_each(|event| infer.process(b"H3", &event.encode(), &mut observed))?)
    })?;
    let observations = observed.iter().filter(|it| it.topic == Topic::Observations).filter_map(|it| it.value);
    Ok((infer, observations.map(Vec::from).collect()))
}

/// The task after the year, and the microseconds of a decision in its quickest round.
fn decide(edge: &Edge, observations: &[Vec<u8>]) -> Result<(Box<dyn Task>, f64)> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (mut task, mut out, start) = (edge.task(Stage::Decide), Outbox::default(), Instant::now());
        for observation in observations {
            out.clear();
            task.process(b"H3", observation, &mut out)?;
        }
        rounds.push((task, start.elapsed().as_secs_f64() * 1e6 / observations.len() as f64));
    }
    rounds.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).context("no rounds")
}

/// A custom application with the thermostat's four states and 21 actions, so that the same observations serve it.
fn custom() -> Result<Edge> {
    let rewards =
        State::NAMES.map(|state| (state, Vec::from_iter((0..21).map(|action| f64::from(action) / 20.0))));
    let custom = json!({
        "states": State::NAMES, "actions": Vec::from_iter(60..=80), "step_seconds": 360, "rewards": BTreeMap::from(rewards),
    });
    let config = serde_json::from_value(
        json!({ "app": "custom", "custom": custom, "policy": { "name": "adaparl" } }),
    )?;
    Ok(Edge::new(&config, SecretKey::from_seed(0))?)
}

fn resident_bytes() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes: Option<usize> =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    Ok(1024 * kibibytes.context("no resident size")?)
}

/// The bytes of memory that each of many copies of the task's user takes. The copies are kept, so that no memory is used again.
fn bytes_a_user(name: PolicyName, stage: Stage, task: &mut dyn Task) -> Result<usize> {
    let mut saved = Outbox::default();
    task.checkpoint(&mut saved);
    let snapshot = saved.iter().next().and_then(|record| record.value).context("no snapshot")?;
    let (copies, before) = (Box::leak(edge(name)?.task(stage)), resident_bytes()?);
    (0..USERS).try_for_each(|user| copies.restore(format!("H{user}").as_bytes(), Some(snapshot)))?;
    Ok(resident_bytes()?.saturating_sub(before) / USERS)
}

fn main() -> Result<()> {
    let lives =
        [PolicyName::Schedule, PolicyName::Routine].map(|name| anyhow::Ok((name, observations(name)?)));
    let lives = lives.into_iter().collect::<Result<Vec<_>>>()?;
    let (_, (_, plain)) = &lives[0];
    let (_, adaparl) = decide(&edge(PolicyName::Adaparl)?, plain)?;
    println!("adaparl: {adaparl:.2} µs a decision");
    let (_, custom) = decide(&custom()?, plain)?;
    println!(
        "adaparl in a custom application: {custom:.2} µs, {:.2} times the thermostat's",
        custom / adaparl
    );
    let mut kept = Vec::new();
    for (name, (mut infer, observations)) in lives {
        let (mut task, micros) = decide(&edge(name)?, &observations)?;
        let bytes =
            bytes_a_user(name, Stage::Infer, &mut *infer)? + bytes_a_user(name, Stage::Decide, &mut *task)?;
        println!(
            "{name}: {micros:.2} µs, {:.2} times adaparl's. After a year a user takes {bytes} bytes in both stages",
            micros / adaparl
        );
        kept.push(observations);
    }
    Ok(())
}
