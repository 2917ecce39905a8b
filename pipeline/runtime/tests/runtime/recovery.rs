//! Snapshots hold all that matters, in a fixed size, and keep opening.

use std::collections::BTreeMap;

use adaparl_edge::{AppName, BadSnapshot, Edge, EdgeConfig, Outbox, PolicyConfig, PolicyName, Stage};
use adaparl_runtime::{Pipeline, Released};
use adaparl_schemas::{Record, Snapshot};
use adaparl_sim::{SimConfig, Simulation};

use crate::home::{Home, edge};

const STAGES: [Stage; 2] = [Stage::Infer, Stage::Decide];

/// Each stage's compacted changelog.
type Changelogs = [BTreeMap<String, Vec<u8>>; 2];

fn config(app: AppName, name: PolicyName) -> EdgeConfig {
    EdgeConfig { app, policy: PolicyConfig::named(name), ..EdgeConfig::default() }
}

fn checkpoint(pipeline: &mut Pipeline, changelogs: &mut Changelogs) {
    for (stage, changelog) in STAGES.into_iter().zip(changelogs) {
        let mut out = Outbox::default();
        pipeline.task(stage).checkpoint(&mut out);
        changelog.extend(out.iter().map(|record| (record.user.to_owned(), record.value.unwrap().to_vec())));
    }
}

fn restore(edge: &Edge, changelogs: &Changelogs) -> Result<Pipeline, BadSnapshot> {
    let mut pipeline = Pipeline::new(edge);
    for (stage, changelog) in STAGES.into_iter().zip(changelogs) {
        for (user, snapshot) in changelog {
            pipeline.task(stage).restore(user.as_bytes(), Some(snapshot))?;
        }
    }
    Ok(pipeline)
}

/// Runs simulated users through one pipeline, a step of one user a batch.
fn run(config: &EdgeConfig, users: u32, days: u32, crashing: bool) -> (Vec<Released>, Changelogs) {
    let edge = edge(config);
    let sim = SimConfig { users: Some(users), days, ..SimConfig::default() }.for_sweeps();
    let simulation = Simulation::new(&sim, config, edge.shape(), 5, None).unwrap();
    let mut feeds: Vec<_> = (0..simulation.users()).map(|user| simulation.world(user)).collect();
    let (mut pipeline, mut released, mut changelogs) =
        (Pipeline::new(&edge), Vec::new(), Changelogs::default());
    while !feeds.is_empty() {
        feeds.retain_mut(|feed| {
            let (mut batch, done) = (Vec::new(), released.len());
            let more = feed.live_step(&mut batch);
            batch.iter().for_each(|event| pipeline.submit(event, &mut released).unwrap());
            released[done..].iter().for_each(|step| feed.apply(step.action.action));
            if crashing {
                checkpoint(&mut pipeline, &mut changelogs);
                pipeline = restore(&edge, &changelogs).unwrap();
            }
            more
        });
    }
    checkpoint(&mut pipeline, &mut changelogs);
    (released, changelogs)
}

#[test]
fn a_crash_after_every_batch_changes_no_row_and_no_snapshot() {
    for app in [AppName::Thermostat, AppName::Classroom] {
        for config in PolicyName::ALL
            .iter()
            .filter(|name| name.check(app.as_str(), false).is_ok())
            .map(|&name| config(app, name))
        {
            let steady = run(&config, 2, 3, false);
            assert!(steady.0.len() >= 20);
            assert!(steady == run(&config, 2, 3, true), "{app:?} under {}", config.policy.name());
        }
    }
}

#[test]
fn ten_times_the_days_leave_snapshots_the_same_size() {
    for policy in [PolicyName::Adaparl, PolicyName::Routine, PolicyName::Shield] {
        let [short, long] = [5, 50].map(|days| {
            let (_, changelogs) = run(&config(AppName::Thermostat, policy), 1, days, false);
            changelogs.iter().flat_map(BTreeMap::values).map(Vec::len).sum::<usize>()
        });
        assert!(long < short + 150, "{policy}: {short} bytes, then {long}");
    }
}

/// Later versions may add fields, and must keep every value.
fn assert_holds(now: &serde_json::Value, released: &serde_json::Value, path: &str) {
    let at = |key: &dyn std::fmt::Display| format!("{path}/{key}");
    match released {
        serde_json::Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| assert_holds(&now[key], value, &at(key)))
        }
        serde_json::Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{path}");
            items.iter().enumerate().for_each(|(index, item)| assert_holds(&now[index], item, &at(&index)))
        }
        value => assert_eq!(now, value, "{path}"),
    }
}

/// Where the filter keeps what the rules of version 1 did. H1 is asleep.
fn move_into_the_filter(senses: &mut serde_json::Value) {
    let mut switches = Vec::new();
    for (number, sensor) in senses["sensors"].as_array_mut().unwrap().iter_mut().enumerate() {
        let releases = sensor.as_object_mut().unwrap().remove("releases");
        if serde_json::from_value::<adaparl_schemas::Role>(sensor["role"].clone()).unwrap().is_switch() {
            let (on, since) = (sensor["value"] == 1.0, &sensor["heard"]);
            switches
                .push(serde_json::json!({"sensor": number, "on": on, "since": since, "releases": releases}));
        }
    }
    let (rules, mut belief) = (&senses["occupancy"], [1e-7f32; 9]);
    belief[0] = 1.0;
    senses["occupancy"] = serde_json::json!({
        "belief": belief, "time": rules["asleep"], "last": rules["last"], "switches": switches,
    });
}

/// The fixtures hold H1, and the first student, after two simulated days. They are never remade.
#[test]
fn snapshots_of_format_1_open_whole() {
    for (app, name) in [(AppName::Thermostat, "thermostat"), (AppName::Classroom, "classroom")] {
        for policy in [PolicyName::Adaparl, PolicyName::Routine, PolicyName::Shield] {
            let mut pipeline = Pipeline::new(&edge(&config(app, policy)));
            for (stage, stem) in STAGES.into_iter().zip(["infer".to_owned(), format!("decide-{policy}")]) {
                let path = format!("{}/tests/fixtures/format-1/{name}-{stem}", env!("CARGO_MANIFEST_DIR"));
                let [snapshot, json] =
                    ["avro", "json"].map(|kind| std::fs::read(format!("{path}.{kind}")).unwrap());
                pipeline.task(stage).restore(b"someone", Some(&snapshot)).unwrap();
                let mut expected: serde_json::Value = serde_json::from_slice(&json).unwrap();
                if let Some(learner) = expected.get_mut("learner").and_then(|learner| learner.as_object_mut())
                {
                    let plan = learner.remove("planner").filter(|plan| !plan.is_null());
                    learner.insert(
                        "memory".into(),
                        plan.map_or("none".into(), |plan| serde_json::json!({"daily": plan})),
                    );
                }
                if let Some(senses) = expected.get_mut("senses").filter(|_| app == AppName::Thermostat) {
                    move_into_the_filter(senses);
                }
                assert_holds(&pipeline.task(stage).export("someone").unwrap(), &expected, &path);
            }
        }
    }
}

/// Each fixture is a simulated user under one policy, beside what 0.2.0 exported of them.
#[test]
fn snapshots_of_format_2_open_whole() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../dev/checks/fixtures/0.2.0/snapshots");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let snapshots = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "avro"));
    assert_eq!(snapshots.len(), 19);
    for path in snapshots {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let app = if name.starts_with("classroom") { AppName::Classroom } else { AppName::Thermostat };
        let stage = if name.ends_with("infer") { Stage::Infer } else { Stage::Decide };
        let mut task = edge(&config(app, PolicyName::Adaparl)).task(stage);
        task.restore(b"someone", Some(&std::fs::read(&path).unwrap())).unwrap();
        let released = serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
        assert_holds(&task.export("someone").unwrap(), &released, name);
    }
}

#[test]
fn a_snapshot_that_does_not_fit_is_fatal() {
    let mut config = config(AppName::Thermostat, PolicyName::Adaparl);
    let (_, changelogs) = run(&config, 1, 1, false);
    let altered = |change: fn(&mut Snapshot)| {
        let mut changelogs = changelogs.clone();
        for bytes in changelogs[1].values_mut() {
            let mut snapshot = Snapshot::decode(bytes).unwrap();
            change(&mut snapshot);
            *bytes = snapshot.encode();
        }
        restore(&edge(&config), &changelogs).err()
    };
    assert_eq!(altered(|_| ()), None);
    assert_eq!(altered(|snapshot| snapshot.version = 99), Some(BadSnapshot::UnknownVersion(99)));
    assert_eq!(altered(|snapshot| snapshot.body.truncate(100)), Some(BadSnapshot::Damaged));
    config.thermostat.step = Some(2.0);
    assert!(matches!(restore(&edge(&config), &changelogs), Err(BadSnapshot::OtherShape { .. })));
}

#[test]
fn a_stored_routine_starts_from_its_programme_and_not_from_its_counts() {
    let root = env!("CARGO_MANIFEST_DIR");
    for (path, reason) in
        [("tests/fixtures/format-1", "programme"), ("../../dev/checks/fixtures/0.2.0/snapshots", "habit")]
    {
        let mut home = Home::new(&config(AppName::Thermostat, PolicyName::Routine));
        let snapshot = std::fs::read(format!("{root}/{path}/thermostat-decide-routine.avro")).unwrap();
        home.pipeline.task(Stage::Decide).restore(b"flat", Some(&snapshot)).unwrap();
        home.play("2400:00 activity away");
        assert_eq!(home.decision("2401:00").reason.unwrap(), reason, "{path}");
        let kept = home.pipeline.task(Stage::Decide).export("flat").unwrap();
        assert_eq!(adaparl_edge::Learnt::of(&kept).unwrap().weeks, 0);
    }
}
