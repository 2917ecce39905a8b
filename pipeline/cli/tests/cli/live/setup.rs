//! What comes before the first reading: logins, TLS, stored state and mistakes in the config.

use std::process::Command;

use adaparl_schemas::Decision;

use super::mosquitto::{Mosquitto, free_port};
use super::running::{Running, eventually};
use super::story::{self, CONNECTED, STATUS};
use crate::sandbox::{Sandbox, in_repository};

fn tool(sandbox: &Sandbox, line: &str) {
    let words: Vec<_> = line.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn tls_and_a_password_are_checked_both_ways() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    let leaf =
        "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, signing) in [("ca", ""), ("other", ""), ("broker", leaf), ("client", leaf)] {
        tool(&sandbox, &format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.crt {signing}"));
    }
    let read = |name| std::fs::read(sandbox.path(name)).unwrap();
    sandbox.write("client.pem", [read("client.crt"), read("client.key")].concat());
    tool(&sandbox, "mosquitto_passwd -b -c passwords ana sesame-42");
    let folder = sandbox.path("").display().to_string();
    let _mosquitto = Mosquitto::with(&format!(
        "listener {port} 127.0.0.1\npassword_file {folder}passwords\nrequire_certificate true\n\
         cafile {folder}ca.crt\ncertfile {folder}broker.crt\nkeyfile {folder}broker.key\n"
    ));
    sandbox.write("password", "sesame-42\n");
    sandbox.write(
        "home.toml",
        format!(
            "homes.flat.zigbee2mqtt = 'z'\n[mqtt]\nhost = '127.0.0.1'\nport = {port}\nusername = 'ana'\n\
             password_file = 'password'\nca_file = 'ca.crt'\nidentity_file = 'client.pem'"
        ),
    );
    let run = |flags: &str| sandbox.command(&format!("run --config home.toml {flags}"));

    Running::start(run("")).prints(CONNECTED);
    assert!(
        Running::start(run("--set mqtt.ca_file=other.crt")).prints("keeps trying").contains("certificate")
    );
    let mut wrong_password = run("");
    wrong_password.env("ADAPARL_MQTT_PASSWORD", "sesame-43");
    let refused = Running::start(wrong_password);
    assert!(refused.prints("keeps trying").contains("NotAuthorized"));
    assert!(!refused.stop().contains("sesame"));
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

fn unpack(sandbox: &Sandbox, fixture: &str) {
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
    assert!(rows().iter().all(|row| row.state == "away"));
    assert!(rows().iter().map(|row| row.step).take(3).eq(first..first + 3));
}

/// The fixture's guard holds a manual change, and its ingest has heard `kitchen_motion`.
#[test]
fn state_in_the_first_format_opens() {
    let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
    unpack(&sandbox, "state-v1.tar.gz");
    // A folder with no pipeline in it is not taken for an earlier run's.
    sandbox.write("flat/state/pipeline.redb", "");
    sandbox.write("home.toml", story::config(&mosquitto));
    let listener = mosquitto.listen();
    let run = Running::start(
        sandbox.command("run --config home.toml --out flat --set homes.flat.thermostat.hold_minutes=0"),
    );
    assert_eq!(listener.nth(STATUS, 0)["guard"], "held");
    run.prints(CONNECTED);
    for device in ["kitchen_motion", "hall_motion"] {
        mosquitto.publish(&format!("zigbee2mqtt/{device}"), r#"{"occupancy":true}"#);
    }
    assert!(run.prints("found a sensor").contains("hall_motion"));
}

#[test]
fn two_deployments_on_one_broker_each_keep_a_session_of_their_own() {
    let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
    let start = |home: &str| {
        let config = format!(
            "mqtt = {{ host = '127.0.0.1', port = {} }}\nhomes.{home}.zigbee2mqtt = '{home}'",
            mosquitto.port
        );
        sandbox.write(&format!("{home}.toml"), config);
        let run = Running::start(sandbox.command(&format!("run --config {home}.toml --out {home}")));
        run.prints(CONNECTED);
        run
    };
    assert!(!start("flat").stop().contains("no connection"));
    let cabin = start("cabin");
    // The broker keeps this for the flat, whose session the cabin must not take.
    mosquitto.publish("flat/kitchen", r#"{"occupancy":true}"#);
    mosquitto.publish("cabin/hall", r#"{"occupancy":true}"#);
    assert!(cabin.prints("found a sensor").contains("hall"));
    let flat = start("flat");
    assert!(flat.prints("found a sensor").contains("kitchen"));
    assert!(![flat.stop(), cabin.stop()].concat().contains("no connection"));
}
