//! What a live run's folder keeps, and what a run does with no flag at all.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use adaparl_edge::AppName;
use adaparl_schemas::Decision;

use super::http::{Server, TOKEN};
use super::running::{Running, eventually};
use crate::sandbox::Sandbox;

const BOTH: &str = "homes.flat.token_file = 'token'\nhomes.loft.token_file = 'token'";

fn configure(sandbox: &Sandbox, homes: &str) {
    sandbox.write("token", TOKEN);
    let quick = "thermostat.step_seconds = 1\narchive.flush_seconds = 0\nhttp.listen = '127.0.0.1:0'";
    sandbox.write("home.toml", format!("{quick}\n{homes}"));
}

fn start(sandbox: &Sandbox, flags: &str, machines_zone: &str) -> (Running, Server) {
    let mut command = sandbox.command(&format!("run {flags}"));
    command.env("TZ", machines_zone);
    let run = Running::start(command);
    let server = Server::of(&run);
    (run, server)
}

fn walk(server: &Server, home: &str) {
    assert_eq!(server.post(home, TOKEN, r#"{"sensor":"kitchen_motion","value":"on"}"#).0, 200);
}

fn steps(sandbox: &Sandbox, out: &str, user: &str) -> usize {
    let is_there = sandbox.path(out).join("windows").exists();
    let rows: Vec<Decision> = if is_there { sandbox.rows(out, "decisions") } else { Vec::new() };
    rows.iter().filter(|row| row.user == user).count()
}

fn wait_for_steps(sandbox: &Sandbox, out: &str, user: &str, count: usize) {
    eventually("more steps", || (steps(sandbox, out, user) >= count).then_some(()));
}

#[test]
fn with_no_flag_it_has_the_advised_policy_the_machines_zone_and_one_private_place() {
    let sandbox = Sandbox::new();
    configure(&sandbox, BOTH);
    let (run, server) = start(&sandbox, "--config home.toml", "America/Denver");
    let advised = AppName::Thermostat.advised_policy();
    assert_eq!(run.prints("under the policy "), format!("{advised} and by the clock of America/Denver."));
    walk(&server, "flat");
    drop(run);

    let (run, _) = start(&sandbox, "--config home.toml", "Asia/Tokyo");
    wait_for_steps(&sandbox, "runs/live", "flat", 1);
    assert!(run.stop().contains("America/Denver"));
    assert_eq!(fs::read_dir(sandbox.path("runs")).unwrap().count(), 1);
    sandbox.assert_private("runs");

    assert!(sandbox.run("user erase flat").contains("Their rows are gone"));
    assert_eq!(steps(&sandbox, "runs/live", "flat"), 0);
}

#[test]
fn a_config_file_is_the_whole_config_and_a_stray_flag_changes_nothing() {
    let sandbox = Sandbox::new();
    configure(&sandbox, BOTH);
    let policy_with = |flags: &str| {
        let (run, _) = start(&sandbox, &format!("{flags} --out flat"), "UTC");
        run.prints("under the policy ").split(' ').next().unwrap().to_owned()
    };
    assert_eq!(policy_with("--config home.toml --policy shield"), "shield");
    assert_eq!(policy_with(""), "shield");
    assert!(sandbox.exits(2, "run --out flat --policy none").contains("adaparl config apply --out flat"));
    assert_eq!([policy_with("--config home.toml"), policy_with("")], ["schedule"; 2]);
    assert_eq!(policy_with("--config home.toml --policy adaparl"), "adaparl");

    // A folder of format 1 has only config.toml, where `adaparl` was the default, and is open to all.
    for name in ["services.toml", "settings.json"] {
        fs::remove_file(sandbox.path("flat/state").join(name)).unwrap();
    }
    for name in ["flat", "flat/state", "flat/state/pipeline.redb"] {
        fs::set_permissions(sandbox.path(name), Permissions::from_mode(0o755)).unwrap();
    }
    assert_eq!(policy_with("--config home.toml"), AppName::Thermostat.advised_policy().to_string());
    sandbox.assert_private("flat");
}

#[test]
fn a_home_that_is_taken_out_of_the_config_gets_no_step_and_can_be_erased() {
    let sandbox = Sandbox::new();
    configure(&sandbox, BOTH);
    let (run, server) = start(&sandbox, "--config home.toml --out out", "UTC");
    ["flat", "loft"].iter().for_each(|home| walk(&server, home));
    wait_for_steps(&sandbox, "out", "loft", 1);
    run.stop();
    let [flat, loft] = ["flat", "loft"].map(|home| steps(&sandbox, "out", home));

    configure(&sandbox, "homes.flat.token_file = 'token'");
    let (run, _) = start(&sandbox, "--config home.toml --out out", "UTC");
    wait_for_steps(&sandbox, "out", "flat", flat + 3);
    assert_eq!(steps(&sandbox, "out", "loft"), loft);
    assert!(sandbox.run("user show loft --out out").contains("last step: "));
    sandbox.run("user erase loft --out out");
    assert_eq!(steps(&sandbox, "out", "loft"), 0);
    run.stop();
    sandbox.exits(2, "user export loft --out out");
    assert!(sandbox.run("user export flat --out out").contains("\"decisions\""));
}
