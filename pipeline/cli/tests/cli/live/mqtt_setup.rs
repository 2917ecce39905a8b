//! What comes before the first MQTT message: logins, TLS, sessions and stored state.

use super::mosquitto::{Mosquitto, free_port};
use super::running::Running;
use super::setup::{tool, unpack};
use super::story::{self, CONNECTED, STATUS};
use crate::sandbox::Sandbox;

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
