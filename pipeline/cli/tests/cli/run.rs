//! `adaparl run` and the config.

use adaparl_schemas::{Action, Decision};

use crate::sandbox::{Sandbox, real_data};

fn agreement(decisions: &[Decision]) -> f64 {
    let labelled = || decisions.iter().filter(|row| row.label.is_some());
    labelled().filter(|row| row.label == row.state).count() as f64 / labelled().count() as f64
}

#[test]
fn every_user_gets_one_action_per_step_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    for threads in ["1", "2"] {
        let mut run =
            sandbox.command(&format!("run --no-audit --set sim.users=5 --set sim.days=2 --out {threads}"));
        assert!(run.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
    }
    let actions: Vec<Action> = sandbox.rows("1", "actions");
    assert_eq!(actions.len(), 5 * 480);
    for user in actions.chunks(480) {
        assert!(
            user.windows(2)
                .all(|pair| pair[0].user == pair[1].user && pair[1].time - pair[0].time == 360_000)
        );
        assert!(user.iter().all(|row| row.step == row.time / 360_000 && (60.0..=80.0).contains(&row.action)));
    }
    assert_eq!(sandbox.rows::<Decision>("1", "decisions"), sandbox.rows("2", "decisions"));
}

#[test]
fn the_key_and_not_the_seed_decides_the_noise_once_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("flat.csv", sandbox.run("simulate --set sim.users=1 --set sim.days=2"));
    sandbox.write("key", "0f".repeat(32) + "\n");
    let actions = |out: &str, flags: &str| {
        sandbox.run(&format!("run flat.csv --no-audit --out {out} {flags}"));
        sandbox.rows::<Action>(out, "actions")
    };
    assert_ne!(actions("a", "--seed 1"), actions("b", "--seed 2"));
    assert_eq!(actions("c", "--seed 1 --set key_file=key"), actions("d", "--seed 2 --set key_file=key"));
}

#[test]
fn a_recording_gets_a_random_key_that_repeats_it_and_results_are_private() {
    let sandbox = Sandbox::new();
    sandbox.write("flat.csv", sandbox.run("simulate --set sim.users=1 --set sim.days=2"));
    sandbox.write("defaults.toml", sandbox.run("config"));
    let actions = |out: &str, flags: &str| {
        sandbox.run(&format!("run flat.csv --no-audit --out {out} {flags}"));
        sandbox.rows::<Action>(out, "actions")
    };
    let (public, first) = (actions("public", "--seed 0"), actions("first", ""));
    assert!(
        first != public
            && first != actions("second", "")
            && public != actions("third", "--config defaults.toml")
    );
    assert_eq!(first, actions("again", "--config first/config.toml"));

    let printed = sandbox.run("run flat.csv --out audited");
    assert!(
        printed.contains("under the policy adaparl") && printed.contains("A deployment would use"),
        "{printed}"
    );
    sandbox.assert_private("audited");
    let key = std::fs::read_to_string(sandbox.path("audited/key")).unwrap();
    for name in ["report.json", "report.html", "config.toml"] {
        assert!(!std::fs::read_to_string(sandbox.path("audited").join(name)).unwrap().contains(key.trim()));
    }
}

#[test]
fn labels_change_nothing_but_the_label() {
    let sandbox = Sandbox::new();
    let events = sandbox.run("simulate --set sim.users=1 --set sim.days=3");
    let unlabelled: Vec<&str> = events.lines().filter(|line| !line.contains(",,,")).collect();
    sandbox.write("with.csv", &events);
    sandbox.write("without.csv", unlabelled.join("\n"));
    sandbox.run("run with.csv --seed 0 --no-audit --out with");
    sandbox.run("run without.csv --seed 0 --no-audit --out without");
    let mut labelled: Vec<Decision> = sandbox.rows("with", "decisions");
    assert!(labelled.iter_mut().all(|row| row.label.take().is_some()));
    assert_eq!(labelled, sandbox.rows("without", "decisions"));
}

#[test]
fn a_closing_label_belongs_to_the_recording_unless_its_year_is_mistyped() {
    let sandbox = Sandbox::new();
    for (year, steps) in [(2026, 20), (2062, 10)] {
        let rows = "2026-01-05T06:00Z,kitchen,on,\n2026-01-05T07:00Z,front_door,on,";
        sandbox.write("flat.csv", format!("time,sensor,value,label\n{rows}\n{year}-01-05T08:00Z,,,away\n"));
        sandbox.run(&format!("run flat.csv --no-audit --out {year}"));
        assert_eq!(sandbox.rows::<Action>(&year.to_string(), "actions").len(), steps);
    }
}

#[test]
fn a_runs_own_config_repeats_it() {
    let sandbox = Sandbox::new();
    sandbox
        .run("run --no-audit --out first --seed 9 --policy random --set sim.days=1 --set thermostat.unit=C");
    sandbox.run("run --no-audit --out again --config first/config.toml");
    let actions: Vec<Action> = sandbox.rows("first", "actions");
    assert!(actions.iter().all(|row| (16.0..=26.0).contains(&row.action)));
    assert_eq!(actions, sandbox.rows("again", "actions"));
}

#[test]
fn a_wrong_setting_is_refused_with_its_place_and_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.toml", "\u{feff}# mine\r\n[policy]\r\nzetta = 0.5\r\n");
    sandbox.write("range.toml", "[policy]\n\nzeta = 7\n");
    sandbox.write("comma.toml", "[policy]\nzeta = 0,5\n");
    for (flags, message) in [
        ("--config typo.toml", "typo.toml, line 3: unknown key policy.zetta: did you mean policy.zeta?"),
        ("--config range.toml", "range.toml, line 3: policy.zeta must be from 0 to 1, not 7"),
        ("--config comma.toml", "comma.toml, line 2: not TOML"),
        ("--config absent.toml", "absent.toml: No such file"),
        ("--set zeta=0.5", "did you mean policy.zeta?"),
        ("--set polcy.name=none", "did you mean policy.name?"),
        ("--set policy.zeta=nan", "--set: policy.zeta"),
        ("--set policy.zeta", "expected KEY=VALUE"),
        ("--set sensors.hall.motion=garage", "unknown variant `garage`"),
        ("--set sim.users=0", "sim.users must be from 1 to"),
        ("--set time_zone=Berlin", "time_zone must be an IANA name"),
        ("--policy best", "--policy: policy.name: unknown variant `best`"),
    ] {
        let printed = sandbox.exits(2, &format!("run {flags}"));
        assert!(printed.contains(message), "{flags}: {printed}");
    }
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn a_folder_that_holds_files_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.txt", "mine");
    assert!(sandbox.exits(2, "run --out .").contains("holds files already"));
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn a_killed_run_leaves_no_windows() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.command("run --set sim.users=100000 --out out").spawn().unwrap();
    while std::fs::read_dir(sandbox.path("out")).map_or(0, Iterator::count) == 0 {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    run.kill().unwrap();
    run.wait().unwrap();
    let mut left = std::fs::read_dir(sandbox.path("out")).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(left.all(|name| name.to_string_lossy().starts_with(".unfinished")));
    sandbox.run("run --no-audit --set sim.days=1 --out out");
    assert!(std::fs::read_dir(sandbox.path("out")).unwrap().count() == 3);
}

#[test]
fn inference_agrees_with_the_labels_of_real_homes() {
    let Some(homes) = real_data("homes") else { return };
    let sandbox = Sandbox::new();
    let shares = ["casas", "aras-a", "kasteren-a"].map(|home| {
        let mut run = sandbox.command(&format!("run --no-audit --out {home} --config"));
        run.args(["toml", "csv"].map(|extension| homes.join(home).with_extension(extension)));
        assert!(run.output().unwrap().status.success());
        agreement(&sandbox.rows(home, "decisions"))
    });
    assert!(shares.iter().zip([0.976, 0.8, 0.961]).all(|(&share, least)| share >= least), "{shares:?}");
}

#[test]
fn a_real_absence_is_found_with_no_config() {
    let Some(week) = real_data("casas/unlabelled-week.txt") else { return };
    let sandbox = Sandbox::new();
    assert!(sandbox.command("run --no-audit --out week").arg(week).output().unwrap().status.success());
    let decisions: Vec<Decision> = sandbox.rows("week", "decisions");
    let away_on = |date: &str| {
        let midnight = format!("{date}T00:00Z").parse::<jiff::Timestamp>().unwrap().as_millisecond();
        let day = decisions.iter().filter(|row| (midnight..midnight + 86_400_000).contains(&row.time));
        day.filter(|row| row.state.as_deref() == Some("away")).count()
    };
    assert!(away_on("2016-07-14") > 216 && away_on("2016-07-15") > 216 && away_on("2016-07-12") < 120);
}
