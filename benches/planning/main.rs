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

const DAYS: u32 = 365;
const ROUNDS: usize = 9;
const USERS: usize = 50_000;

fn edge(name: PolicyName, delay_days: u16) -> Result<Edge> {
    let policy = PolicyConfig { delay_days, ..PolicyConfig::named(name) };
    Ok(Edge::new(&EdgeConfig { policy, ..EdgeConfig::default() }, SecretKey::from_seed(0))?)
}

/// A simulated year of H3, the home with the least routine.
fn observations() -> Result<Vec<Vec<u8>>> {
    let edge = edge(PolicyName::Schedule, 28)?;
    let config = EdgeConfig { policy: PolicyConfig::named(PolicyName::Schedule), ..EdgeConfig::default() };
    let homes =
        Simulation::new(&SimConfig { days: DAYS, ..SimConfig::default() }, &config, edge.shape(), 0, None)?;
    let (mut infer, mut observed) = (edge.task(Stage::Infer), Outbox::default());
    Source::Simulated(homes).run(2, &edge, |events, _| {
        anyhow::Ok(events.iter().try_for_each(|event| infer.process(b"H3", &event.encode(), &mut observed))?)
    })?;
    Ok(observed
        .iter()
        .filter(|it| it.topic == Topic::Observations)
        .filter_map(|it| it.value)
        .map(Vec::from)
        .collect())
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

fn main() -> Result<()> {
    let observations = observations()?;
    let (_, adaparl) = decide(&edge(PolicyName::Adaparl, 28)?, &observations)?;
    let (_, schedule) = decide(&edge(PolicyName::Schedule, 28)?, &observations)?;
    println!("adaparl: {adaparl:.2} µs a decision");
    println!("schedule: {schedule:.2} µs, {:.2} times adaparl's", schedule / adaparl);
    let (_, custom) = decide(&custom()?, &observations)?;
    println!(
        "adaparl in a custom application: {custom:.2} µs, {:.2} times the thermostat's",
        custom / adaparl
    );
    let mut saved = Outbox::default();
    for delay_days in [1, 7, 28] {
        let (mut task, routine) = decide(&edge(PolicyName::Routine, delay_days)?, &observations)?;
        let (ratio, added) = (routine / adaparl, routine - schedule);
        println!(
            "routine, {delay_days} days: {routine:.2} µs, {ratio:.2} times adaparl's; counting and planning add {added:.2} µs"
        );
        saved.clear();
        task.checkpoint(&mut saved);
    }

    let snapshot = saved.iter().next().and_then(|record| record.value).context("no snapshot")?;
    let (mut task, before) = (edge(PolicyName::Routine, 28)?.task(Stage::Decide), resident_bytes()?);
    (0..USERS).try_for_each(|user| task.restore(format!("H{user}").as_bytes(), Some(snapshot)))?;
    let each = (resident_bytes()? - before) / USERS;
    println!("a routine user after a year: {each} bytes of memory, and a snapshot of {}", snapshot.len());
    Ok(())
}
