//! `adaparl bench`, against a real broker. No test here asks for speed.

use serde_json::Value;

use super::broker;
use super::rig::Rig;
use crate::sandbox::Sandbox;

const SMALL: &str = "bench --users 40 --warm-up 0 --out out";

fn report(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&std::fs::read(sandbox.path("out/bench.json")).unwrap()).unwrap()
}

#[test]
fn a_stall_of_the_generator_shows_in_the_tail() {
    let (sandbox, flags) = (Sandbox::new(), broker::flags(&broker::config(broker::shared())));
    let printed = sandbox
        .run(&format!("{SMALL} --age-days 2 --rate 200 --seconds 3 --stall 2 --hot-percent 50 {flags}"));
    let run = &report(&sandbox)["runs"][0];
    assert_eq!([&run["steps"], &run["lost"], &run["repeated"]], [600, 0, 0], "{printed}");
    // A third of the steps fell due in the stall's first second.
    assert!(
        run["latency_ms"]["max"].as_f64() >= Some(2000.0) && run["latency_ms"]["p90"].as_f64() > Some(1000.0)
    );
    assert!(run["max_lag"].as_u64() >= Some(299) && run["worker_memory_bytes"].as_u64() > Some(0), "{run}");
    assert!(std::fs::read_to_string(sandbox.path("out/bench.html")).unwrap().contains("<svg"));
}

#[test]
fn it_loads_workers_that_run_already_with_a_sweep() {
    let rig = Rig::new(broker::shared(), "");
    let _worker = rig.start("serve --stage decide");
    rig.run(&format!(
        "{SMALL} --attach --stage decide --name flat --first-step 100 --rate 100,300 --seconds 1"
    ));
    let report = report(&rig.sandbox);
    assert_eq!([&report["runs"][0]["steps"], &report["runs"][1]["steps"]], [100, 300]);
    // With the 1,000 first steps, each of 40 users has had 35.
    assert_eq!(report["next_step"], 135);
    let last =
        broker::read::<adaparl_schemas::Action>(&rig.config, 1400).iter().map(|action| action.step).max();
    assert_eq!(last, Some(134));
}

#[test]
fn each_rate_is_told_as_it_comes_and_a_baseline_without_the_newer_fields_is_read() {
    let (sandbox, flags) = (Sandbox::new(), broker::flags(&broker::config(broker::shared())));
    let bench = format!("bench --users 40 --warm-up 0 --age-days 2 --rate 100,200 --seconds 1 {flags}");
    let printed = sandbox.run(&format!("{bench} --out out"));
    let (_, after_first) = printed.split_once("Offering 100 steps").unwrap();
    let (between, _) = after_first.split_once("Offering 200 steps").unwrap();
    assert!(between.contains("achieved") && between.contains("p99"), "{printed}");

    let mut old = report(&sandbox);
    assert_eq!(old.as_object_mut().unwrap().remove("varied_homes").unwrap(), true);
    for run in old["runs"].as_array_mut().unwrap() {
        let contention = run.as_object_mut().unwrap().remove("contention").unwrap();
        assert!(contention["others_percent"].as_f64().is_some_and(|share| share <= 100.0), "{contention}");
    }
    std::fs::write(sandbox.path("old.json"), old.to_string()).unwrap();
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    sandbox.run(&format!("{bench} --baseline old.json --tolerance 100000 --out out"));
    assert_eq!(report(&sandbox)["varied_homes"], false);
}

#[test]
fn its_users_have_times_of_their_own() {
    let rig = Rig::new(broker::shared(), "");
    let _worker = rig.start("serve --stage infer,decide");
    rig.run(&format!("{SMALL} --attach --name flat --keep --rate 100 --seconds 1"));
    let stored = rig.run("user export bench~flat-0000007");
    assert!(stored.contains("policy.weekend_wake"), "{stored}");
}

#[test]
fn a_load_that_cannot_be_made_is_refused() {
    let sandbox = Sandbox::new();
    assert!(sandbox.exits(2, "bench --users 5 --hot-percent 50").contains("fewer than --users"));
    assert!(sandbox.exits(2, "bench --rate 100000000 --seconds 1000").contains("the limit is"));
    assert!(sandbox.exits(2, "bench --rate 0").contains("--rate"));
}
