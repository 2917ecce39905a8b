//! Micro-benchmarks of the codecs, the learner and the attackers: `cargo bench -p adaparl-benches`.

use adaparl_audit::{Depth, score_decisions};
use adaparl_edge::{Edge, EdgeConfig, Outbox, PolicyConfig, PolicyName, SecretKey, Stage, Task};
use adaparl_schemas::{Decision, Observation, Record, SensorEvent};
use adaparl_sim::{SimConfig, Simulation};
use adaparl_sources::Source;
use divan::Bencher;
use divan::counter::ItemsCount;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    divan::main();
}

/// One simulated home's 34 days, as each stage meets them.
struct Home {
    edge: Edge,
    events: Vec<SensorEvent>,
    observations: Vec<Observation>,
    decisions: Vec<Decision>,
}

impl Home {
    fn under(name: PolicyName) -> Self {
        let config = EdgeConfig { policy: PolicyConfig::named(name), ..EdgeConfig::default() };
        let edge = Edge::new(&config, SecretKey::from_seed(0)).unwrap();
        let homes = Simulation::new(&SimConfig::default(), &config, edge.shape(), 0, None).unwrap();
        let (mut events, mut decisions) = (Vec::new(), Vec::new());
        let keep = |sensed: &[_], released: &[adaparl_runtime::Released]| {
            events.extend_from_slice(sensed);
            decisions.extend(released.iter().map(|step| step.decision.clone()));
            anyhow::Ok(())
        };
        Source::Simulated(homes).run(0, &edge, keep).unwrap();
        let observed = process(edge.task(Stage::Infer).as_mut(), &encoded(&events));
        let observations =
            observed.iter().map(|output| Observation::decode(output.value.unwrap()).unwrap()).collect();
        Self { edge, events, observations, decisions }
    }

    fn new() -> Self {
        Self::under(PolicyName::default())
    }
}

fn encoded(records: &[impl Record]) -> Vec<Vec<u8>> {
    records.iter().map(Record::encode).collect()
}

fn process(task: &mut dyn Task, records: &[Vec<u8>]) -> Outbox {
    let mut outbox = Outbox::default();
    records.iter().for_each(|record| task.process(b"H1", record, &mut outbox).unwrap());
    outbox
}

trait Sampled: Record + Sync {
    fn samples() -> Vec<Self>;
}

macro_rules! sampled {
    ($($record:ty => $field:ident),*) => {$(
        impl Sampled for $record {
            fn samples() -> Vec<Self> {
                Home::new().$field
            }
        }
    )*};
}
sampled!(SensorEvent => events, Observation => observations, Decision => decisions);

#[divan::bench(types = [SensorEvent, Observation, Decision])]
fn encode<R: Sampled>(bencher: Bencher) {
    let (records, mut bytes) = (R::samples(), Vec::new());
    bencher.counter(ItemsCount::new(records.len())).bench_local(|| {
        bytes.clear();
        records.iter().for_each(|record| record.encode_into(&mut bytes));
    });
}

#[divan::bench(types = [SensorEvent, Observation, Decision])]
fn decode<R: Sampled>(bencher: Bencher) {
    let records = encoded(&R::samples());
    let decode_all = || records.iter().map(|bytes| R::decode(bytes).unwrap()).for_each(divan::black_box_drop);
    bencher.counter(ItemsCount::new(records.len())).bench(decode_all);
}

#[divan::bench]
fn infer(bencher: Bencher) {
    let home = Home::new();
    let events = encoded(&home.events);
    let counted = bencher.counter(ItemsCount::new(events.len()));
    counted.bench(|| process(home.edge.task(Stage::Infer).as_mut(), &events));
}

#[divan::bench(args = [PolicyName::None, PolicyName::Adaparl, PolicyName::Shield, PolicyName::Schedule, PolicyName::Routine])]
fn decide(bencher: Bencher, policy: PolicyName) {
    let home = Home::under(policy);
    let observations = encoded(&home.observations);
    let counted = bencher.counter(ItemsCount::new(observations.len()));
    counted.bench(|| process(home.edge.task(Stage::Decide).as_mut(), &observations));
}

#[divan::bench(args = [PolicyName::Adaparl, PolicyName::Shield])]
fn restore_a_learner(bencher: Bencher, policy: PolicyName) {
    let home = Home::under(policy);
    let (mut task, mut saved) = (home.edge.task(Stage::Decide), Outbox::default());
    process(task.as_mut(), &encoded(&home.observations));
    task.checkpoint(&mut saved);
    let snapshot = saved.iter().next().unwrap().value;
    bencher.bench_local(|| task.restore(b"H1", snapshot).unwrap());
}

/// `Cheap` is k-means and the mutual information. `Full` adds every other attacker.
#[divan::bench(args = [Depth::Cheap, Depth::Full], sample_count = 20)]
fn attack_a_home(bencher: Bencher, depth: Depth) {
    let decisions = Home::new().decisions;
    bencher.bench(|| score_decisions(&decisions, &jiff::tz::TimeZone::UTC, depth).unwrap());
}
