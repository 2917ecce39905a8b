//! `adaparl compare`.

use serde_json::Value;

use crate::sandbox::{Sandbox, real_data};

const NO_SWEEPS: &str = "--set compare.budget_bits=[] --set compare.thrift=[] --set compare.epsilon=[]";

fn report(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.run(&format!("compare --out out {flags}"));
    serde_json::from_slice(&std::fs::read(sandbox.path("out/report.json")).unwrap()).unwrap()
}

fn trial<'a>(report: &'a Value, policy: &str) -> &'a Value {
    report["settings"].as_array().unwrap().iter().find(|trial| trial["policy"]["name"] == policy).unwrap()
}

fn mean(report: &Value, policy: &str, figure: &str) -> f64 {
    trial(report, policy)["mean"][figure].as_f64().unwrap()
}

/// Each home has its own two times, which were chosen with hindsight.
#[test]
fn in_real_homes_schedule_is_comfortable_on_less_energy_than_shield() {
    let Some(homes) = real_data("homes") else { return };
    let (mut comfort, mut saved_kwh) = (0.0, 0.0);
    for (home, wake, bed) in
        [("casas", "08:00", "23:00"), ("aras-a", "10:00", "02:30"), ("kasteren-a", "09:00", "00:00")]
    {
        let [csv, toml] = ["csv", "toml"].map(|extension| homes.join(home).with_extension(extension));
        let compare = |flags: &str| {
            let winter = "--seeds 1 --set compare.warm_up_days=7 --set thermostat.outdoor_celsius=5 --set thermostat.comfort={sleeping='pmv',working='pmv',relaxed='pmv'}";
            report(
                &Sandbox::new(),
                &format!("{} --config {} {winter} {NO_SWEEPS} {flags}", csv.display(), toml.display()),
            )
        };
        let timed = compare(&format!(
            r#"--set compare.policies=["schedule","shield"] --set policy.wake={wake} --set policy.bed={bed}"#
        ));
        let of = |policy, figure| mean(&timed, policy, figure);
        assert!(of("schedule", "changes_per_day") <= 6.0, "{home}");
        comfort += of("schedule", "time_in_comfort") / 3.0;
        saved_kwh += of("shield", "energy_kwh_per_day") - of("schedule", "energy_kwh_per_day");
    }
    assert!(comfort >= 0.93 && saved_kwh > 0.0, "{comfort}, and {saved_kwh} kWh");
}

#[test]
fn a_comparison_agrees_with_a_run_and_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    let events = sandbox.run("simulate --set sim.users=1 --set sim.days=4");
    sandbox.write("flat.csv", events.replace("H1", "<script>"));
    let report = report(&sandbox, "flat.csv --seeds 1 --seed 4 --max-advantage 0 --min-comfort 1");
    assert_eq!(report["settings"].as_array().unwrap().len(), 34);
    assert!(report["limit"]["message"].as_str().unwrap().starts_with("No setting"));
    let page = std::fs::read_to_string(sandbox.path("out/report.html")).unwrap();
    assert!(
        page.contains("&lt;script&gt;")
            && !page.contains("<script>")
            && page.contains("modelled, not measured")
    );

    sandbox.run("run flat.csv --seed 4 --policy random --set thermostat.house=medium --no-audit --out run");
    let actions: Vec<adaparl_schemas::Action> = sandbox.rows("run", "actions");
    let changes = actions.windows(2).filter(|pair| pair[0].action != pair[1].action).count();
    let per_day = 240.0 * changes as f64 / (actions.len() - 1) as f64;
    assert!((mean(&report, "random", "changes_per_day") - per_day).abs() < 1e-6);
}

#[test]
fn no_setting_is_approved_on_too_little_data() {
    let met_by = |days: u32| {
        let limit = r#"--seeds 1 --secret away --max-advantage 0.2 --set compare.policies=["none","timer"]"#;
        let report = report(&Sandbox::new(), &format!("{limit} {NO_SWEEPS} --set sim.days={days}"));
        report["limit"]["met_by"].to_string()
    };
    assert_eq!([met_by(3), met_by(34)], ["[]", r#"["timer"]"#]);
}

#[test]
fn wrong_usage_is_refused_by_name() {
    let sandbox = Sandbox::new();
    for (flags, message) in [
        ("--set compare.zeta=[0.5,7]", "compare.zeta must be from 0 to 1, not 7"),
        ("--seeds 0", "compare.seeds must be from 1"),
        ("--secret asleep", "--secret must be one of sleeping, away, working, relaxed"),
        ("--max-advantage 10", "--max-advantage <X>': it must be a number from 0 to 1"),
        ("--paper --set app=classroom", "app must be thermostat"),
    ] {
        let printed = sandbox.exits(2, &format!("compare {flags}"));
        assert!(printed.contains(message), "{flags}: {printed}");
    }
}
