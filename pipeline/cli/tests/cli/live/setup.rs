//! What comes before the first reading: stored state and mistakes in the config.

use std::process::Command;

use adaparl_schemas::Decision;

use super::running::{Running, eventually};
use crate::sandbox::{Sandbox, in_repository};

pub fn tool(sandbox: &Sandbox, line: &str) {
    let words: Vec<_> = line.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_mistake_in_the_config_is_named_with_its_line_and_leaves_no_folder() {
    let sandbox = Sandbox::new();
    for (config, words) in [
        ("[homes.'../a']\ntoken_env = 'T'", "line 2: homes.../a must be a name"),
        ("[homes.a]\nzigbee2mqtt = 'z'", "line 2: homes.a.zigbee2mqtt needs a broker: set mqtt.host"),
        ("[homes.a]\nzigbee = 'z'", "line 2: unknown key homes.a.zigbee: did you mean homes.a.zigbee2mqtt?"),
        ("[homes.a]\ntoken_file = 'lost'", "line 2: homes.a.token_file lost cannot be read"),
        (
            "[mqtt]\nhost = 'mqtt://localhost'\n[homes.a]\nstatestream = 's'",
            "line 2: mqtt.host must be a name",
        ),
        ("[mqtt]\nhost = '127.0.0.1'", "homes is empty"),
        ("app = 'classroom'\n[homes.a]\ntoken_env = 'T'", "line 1: app must be thermostat"),
    ] {
        sandbox.write("home.toml", config);
        let printed = sandbox.exits(2, "run --config home.toml");
        assert!(printed.contains(words), "{printed}");
    }
    assert!(!sandbox.path("runs").exists());
}

pub fn unpack(sandbox: &Sandbox, fixture: &str) {
    std::fs::create_dir(sandbox.path("flat")).unwrap();
    std::fs::copy(in_repository("pipeline/cli/tests/cli/live").join(fixture), sandbox.path("state.tgz"))
        .unwrap();
    tool(sandbox, "tar -xzf state.tgz -C flat");
}

/// The fixture's home was left by the door, and its run was killed with rows waiting for their file.
#[test]
fn a_pipeline_in_the_first_format_goes_on() {
    let sandbox = Sandbox::new();
    unpack(&sandbox, "pipeline-v1.tar.gz");
    sandbox.write("token", "0f".repeat(16));
    let config = "thermostat.step_seconds = 1\narchive.flush_seconds = 0\nhttp.listen = '127.0.0.1:0'";
    sandbox.write("home.toml", format!("{config}\nhomes.flat.token_file = 'token'"));
    let run = Running::start(sandbox.command("run --config home.toml --out flat"));
    let (first, rows) = (1_798_220_145, || sandbox.rows::<Decision>("flat", "decisions"));
    eventually("a new step", || rows().iter().any(|row| row.step > first + 60).then_some(()));
    run.stop();
    assert!(rows().iter().all(|row| row.state.as_deref() == Some("away")));
    assert!(rows().iter().map(|row| row.step).take(3).eq(first..first + 3));
}
