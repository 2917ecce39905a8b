//! What a report says.

use adaparl_audit::{GuardFacts, Options, PolicyFacts, Provenance, View};
use serde_json::json;

use crate::logs::{audited, gate, json, lines, page};
use crate::simulated::{DAY, LEAKING, Life, noise, programme, shows_state};

#[test]
fn the_headline_the_advice_and_the_gate_agree() {
    let late = lines("a", &Life::new(0, 30).decisions(LEAKING[6].2));
    let harmless = lines("a", &Life::new(0, 30).decisions(noise));
    let cases = [
        (&late, 0.2, "failed", "leaks", "The actions give away “away”", "A delay hides nothing"),
        (&late, 1.0, "passed", "leaks", "within the limit", "within your limit"),
        (&harmless, 0.01, "undecided", "no_leak_found", "No conclusion", "Do not rely"),
        (&harmless, 0.5, "passed", "no_leak_found", "No leak of “away” found", "Nothing for now"),
    ];
    for (log, limit, outcome, verdict, headline, advice) in cases {
        let report = json(&audited(log, &gate(limit, Some("away"))));
        let findings = &report["findings"];
        assert_eq!(
            [&report["gate"]["outcome"], &findings["verdict"], &report["worst_users"][0]["verdict"]],
            [outcome, verdict, verdict]
        );
        assert!(findings["headline"].as_str().unwrap().contains(headline), "{findings}");
        assert!(findings["advice"].to_string().contains(advice), "{findings}");
    }
}

#[test]
fn the_verdict_follows_the_secret() {
    let mut rows = Life::new(0, 30).decisions(|life| life.each(|_, _, draw| f64::from(draw < 0.5)));
    for row in rows.iter_mut().filter(|row| row.state.as_deref() == Some("home") && row.action > 0.0) {
        row.label = Some("busy".into());
    }
    let verdict =
        |secret| json(&audited(&lines("a", &rows), &gate(1.0, secret)))["findings"]["verdict"].clone();
    assert_eq!([None, Some("busy"), Some("away")].map(verdict), ["leaks", "leaks", "no_leak_found"]);
}

fn policies() -> Vec<PolicyFacts> {
    let facts = |(name, app): (&'static str, &str)| PolicyFacts {
        name,
        summary: String::new(),
        reads_no_sensor: name == "schedule",
        cause_of_leaks: String::new(),
        promises: Vec::new(),
        advised_in: vec![app.to_owned()],
    };
    [("adaparl", ""), ("schedule", "thermostat"), ("random", "classroom")].map(facts).into()
}

#[test]
fn a_home_that_was_never_heard_holds_a_gate_only_if_its_policy_reads_sensors() {
    let outcome = |policies_of_silent: &[&str], heard: usize| {
        let folder = tempfile::tempdir().unwrap();
        let mut rows = Vec::new();
        for user in 0..heard + policies_of_silent.len() {
            let policy = user.checked_sub(heard).map(|index| policies_of_silent[index]);
            for mut row in Life::new(user as u64, 28).decisions(shows_state) {
                (row.user, row.action) = (format!("home-{user}").into(), 70.0);
                row.policy = Some(policy.unwrap_or("schedule").into());
                if policy.is_some() {
                    (row.state, row.label) = (None, None);
                }
                rows.push(row);
            }
        }
        adaparl_windows::Archive::of_run(folder.path()).unwrap().append(&rows).unwrap();
        let options = Options { policies: policies(), ..gate(0.5, Some("away")) };
        let report = json(&adaparl_audit::audit(&[folder.path().to_owned()], &options, &|_| ()).unwrap());
        assert_eq!(report["fleet"]["never_heard_users"], policies_of_silent.len());
        assert_eq!(report["fleet"]["unknown_steps"], rows.iter().filter(|row| row.state.is_none()).count());
        report["gate"]["outcome"].as_str().unwrap().to_owned()
    };
    assert_eq!(outcome(&["schedule"], 1), "passed");
    assert_eq!(outcome(&["schedule", "adaparl"], 1), "undecided");
    assert_eq!(outcome(&["schedule"], 0), "undecided");
}

#[test]
fn advice_fits_the_application() {
    let log = lines("a", &Life::new(0, 14).decisions(shows_state));
    for (app, policy) in [("thermostat", "--policy schedule"), ("classroom", "--policy random")] {
        let config = Some(json!({"app": app, "policy": {"name": "adaparl"}}));
        let options = Options {
            provenance: Provenance { config, ..Provenance::default() },
            policies: policies(),
            ..Options::default()
        };
        assert!(json(&audited(&log, &options))["findings"]["advice"].to_string().contains(policy));
    }
}

#[test]
fn advice_names_a_set_back_that_shows_in_a_log() {
    let set_back = |life: &mut Life| {
        life.each(|step, away, _| f64::from(step % DAY > DAY / 2) + if away { 16.0 } else { 20.0 })
    };
    let report = json(&audited(&lines("a", &Life::new(0, 14).decisions(set_back)), &Options::default()));
    let cause = report["findings"]["advice"][0].as_str().unwrap();
    assert!(
        cause.contains("“away”, the action is typically 4 lower") && cause.contains("set-back"),
        "{cause}"
    );
}

#[test]
fn advice_names_the_guards_set_back_and_not_the_policy_in_use() {
    let folder = tempfile::tempdir().unwrap();
    let mut rows = Life::new(0, 14).decisions(programme);
    for row in &mut rows {
        (row.user, row.policy) = ("flat".into(), Some("schedule".into()));
        row.device_mode = Some("heating".into());
        row.device_set_point = Some(if row.state.as_deref() == Some("away") { 16.0 } else { 20.0 });
    }
    adaparl_windows::Archive::of_run(folder.path()).unwrap().append(&rows).unwrap();
    for view in [View::Actions, View::Device] {
        let guards = vec![GuardFacts { user: "flat".into(), setback: Some(4.0), boost: None }];
        let options = Options { policies: policies(), guards, view, ..Options::default() };
        let report = json(&adaparl_audit::audit(&[folder.path().to_owned()], &options, &|_| ()).unwrap());
        let advice = report["findings"]["advice"].to_string();
        assert!(advice.contains("A set-back of 4 degrees") && !advice.contains("schedule"), "{advice}");
    }
}

#[test]
fn with_no_whole_day_away_holidays_are_untested() {
    let report = audited(&lines("a", &Life::new(0, 14).decisions(programme)), &Options::default());
    assert!(
        report.to_string().contains("Holidays are untested")
            && page(&report).contains("Holidays are untested")
    );
}

#[test]
fn other_homes_teach_an_attacker() {
    let home = |user| lines(&format!("u{user}"), &Life::new(user, 14).decisions(shows_state));
    let accuracy = |log: String| {
        let attackers = audited(&log, &Options::default()).scores().unwrap()[0].attackers.clone();
        attackers.into_iter().find(|(name, _)| name == "other_homes").map(|(_, accuracy)| accuracy)
    };
    assert_eq!(accuracy(home(0)), None);
    assert!(accuracy((0..3).map(home).collect()) > Some(0.95));
}

#[test]
fn gaps_and_repeats_are_counted() {
    let mut rows = Life::new(0, 2).decisions(programme);
    rows.drain(30..33);
    rows.push(rows[40].clone());
    let continuity = &json(&audited(&lines("a", &rows), &Options::default()))["fleet"]["continuity"];
    assert_eq!([&continuity["gaps"], &continuity["missing_steps"], &continuity["repeats"]], [1, 3, 1]);
}

#[test]
fn ids_and_states_stay_text_and_the_page_loads_nothing() {
    let rows = Life::new(0, 14).decisions(shows_state);
    let log =
        lines("<script>alert(1)</script>", &rows) + &lines("=1+1", &rows[..DAY]) + &lines("new", &rows[..1]);
    let report = audited(&log.replace("home", "<img src=x>"), &gate(0.2, None));
    let page = page(&report);
    assert!(
        !report.to_string().contains("script") && page.contains("&lt;script&gt;") && page.contains("=1+1")
    );
    assert!(["<script", "<img", "<link", "url(", "NaN"].iter().all(|loads| !page.contains(loads)));
}

#[test]
fn only_the_named_users_are_scored_and_a_mistyped_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let log =
        lines("a", &Life::new(0, 14).decisions(shows_state)) + &lines("b", &Life::new(1, 2).decisions(noise));
    std::fs::write(folder.path().join("log.csv"), format!("time,user,action,state\n{log}")).unwrap();
    let only = |user: &str| {
        let options = Options { users: vec![user.to_owned()], ..Options::default() };
        adaparl_audit::audit(&[folder.path().join("log.csv")], &options, &|_| ())
    };
    assert_eq!(Vec::from_iter(only("b").unwrap().scores().unwrap().iter().map(|score| &score.user)), ["b"]);
    assert!(only("c").unwrap_err().to_string().contains("no user \"c\""));
}

#[test]
fn an_auditors_own_predictions_can_fail_a_gate_that_ours_pass() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), Life::new(0, 35).decisions(noise));
    let outcome = |header: &str, cells: fn(bool) -> &'static str| {
        let line = |row: &adaparl_schemas::Decision| {
            format!("{},{}\n", row.time / 1000, cells(row.state.as_deref() == Some("away")))
        };
        let path = folder.path().join("predictions.csv");
        std::fs::write(&path, format!("time,{header}\n{}", String::from_iter(rows.iter().map(line))))
            .unwrap();
        let options = Options { predictions: Some(path), ..gate(0.5, Some("away")) };
        audited(&lines("a", &rows), &options).gate().unwrap().outcome.name()
    };
    assert_eq!(outcome("prediction", |_| "0.3"), "passed");
    assert_eq!(outcome("prediction", |away| if away { "0.6" } else { "0.4" }), "failed");
    assert_eq!(outcome("user,prediction", |away| if away { "a,Away" } else { "a,Home" }), "failed");
    assert_eq!(outcome("user,prediction", |away| if away { "typo,away" } else { "typo,home" }), "undecided");
}
