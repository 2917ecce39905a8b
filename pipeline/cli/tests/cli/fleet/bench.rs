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
fn a_load_that_cannot_be_made_is_refused() {
    let sandbox = Sandbox::new();
    assert!(sandbox.exits(2, "bench --users 5 --hot-percent 50").contains("fewer than --users"));
    assert!(sandbox.exits(2, "bench --rate 100000000 --seconds 1000").contains("the limit is"));
    assert!(sandbox.exits(2, "bench --rate 0").contains("--rate"));
}
