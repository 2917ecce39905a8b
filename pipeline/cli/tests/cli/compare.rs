//! `adaparl compare`, and what it shows about the policies.

use serde_json::Value;

use crate::sandbox::{Sandbox, real_data};

const NO_SWEEPS: &str =
    "--set compare.zeta=[] --set compare.lambda_percent=[] --set compare.p=[] --set compare.budget_bits=[]";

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

#[test]
fn the_papers_policy_fools_k_means_but_not_an_attacker_who_reads_the_sequence() {
    let policies = r#"--set compare.policies=["none","random","adaparl","shield"]"#;
    let limit = "--secret away --max-advantage 0.5";
    let report = report(&Sandbox::new(), &format!("{policies} {NO_SWEEPS} --seeds 2 {limit}"));
    let mean = |policy, figure| mean(&report, policy, figure);
    let k_means = |policy| mean(policy, "clustering_accuracy_known_k");
    assert!(k_means("none") >= 0.75 && k_means("adaparl") <= k_means("none") - 0.15);
    assert!(mean("adaparl", "time_in_comfort") > mean("random", "time_in_comfort"));
    assert!(mean("shield", "time_in_comfort") >= mean("adaparl", "time_in_comfort"));
    assert!(mean("adaparl", "secret_advantage") > 0.5);
    assert_eq!(report["limit"]["met_by"], serde_json::json!(["shield, budget 1"]));
}

/// Over ten seeds, because one month of one home gives a noisy advantage.
#[test]
fn the_shield_hides_the_absences_of_simulated_homes() {
    let report =
        report(&Sandbox::new(), &format!(r#"--set compare.policies=["shield"] {NO_SWEEPS} --seeds 10"#));
    assert!(mean(&report, "shield", "secret_advantage") <= 0.1);
    assert!(mean(&report, "shield", "changes_per_day") <= 24.0);
    for user in trial(&report, "shield")["users"].as_array().unwrap() {
        assert!(user["secret_advantage"].as_f64().unwrap() <= 0.25, "{user}");
    }
}

#[test]
fn the_shield_hides_the_absences_of_real_homes() {
    let Some(homes) = real_data("homes") else { return };
    for home in ["casas", "aras-a", "kasteren-a"] {
        let sandbox = Sandbox::new();
        for extension in ["csv", "toml"] {
            std::fs::copy(
                homes.join(home).with_extension(extension),
                sandbox.path(&format!("{home}.{extension}")),
            )
            .unwrap();
        }
        let policies = r#"--set compare.policies=["adaparl","shield"]"#;
        let report = report(&sandbox, &format!("{home}.csv --config {home}.toml {policies} {NO_SWEEPS}"));
        assert!(mean(&report, "shield", "secret_advantage") <= 0.25, "{home}");
        assert!(
            mean(&report, "shield", "time_in_comfort") >= mean(&report, "adaparl", "time_in_comfort"),
            "{home}"
        );
    }
}

#[test]
fn the_shield_learns_someone_four_degrees_fahrenheit_from_the_model() {
    for warmth in [-2.22, 2.22] {
        let flags = format!(
            r#"--set compare.policies=["shield"] --set sim.days=14 --set sim.home.warmth_celsius={warmth}"#
        );
        let report = report(&Sandbox::new(), &format!("{flags} {NO_SWEEPS} --seeds 1"));
        assert!(mean(&report, "shield", "time_in_comfort") > 0.85);
    }
}

#[test]
fn the_shield_learns_that_a_room_lies_below_its_set_point() {
    let flags = r#"--set compare.policies=["shield"] --set sim.days=7 --set sim.home.band_celsius=2.5"#;
    assert!(
        mean(
            &report(&Sandbox::new(), &format!("{flags} {NO_SWEEPS} --seeds 1")),
            "shield",
            "time_in_comfort"
        ) > 0.8
    );
}

#[test]
fn a_comparison_agrees_with_a_run_and_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    let events = sandbox.run("simulate --set sim.users=1 --set sim.days=4");
    sandbox.write("flat.csv", events.replace("H1", "<script>"));
    let report = report(&sandbox, "flat.csv --seeds 1 --seed 4 --max-advantage 0 --min-comfort 1");
    assert_eq!(report["settings"].as_array().unwrap().len(), 31);
    assert!(report["limit"]["message"].as_str().unwrap().starts_with("No setting"));
    let page = std::fs::read_to_string(sandbox.path("out/report.html")).unwrap();
    assert!(
        page.contains("&lt;script&gt;")
            && !page.contains("<script>")
            && page.contains("modelled, not measured")
    );

    sandbox.run("run flat.csv --seed 4 --policy random --no-audit --out run");
    let actions: Vec<adaparl_schemas::Action> = sandbox.rows("run", "actions");
    let changes = actions.windows(2).filter(|pair| pair[0].action != pair[1].action).count();
    let per_day = 240.0 * changes as f64 / (actions.len() - 1) as f64;
    assert!((mean(&report, "random", "changes_per_day") - per_day).abs() < 1e-6);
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
