//! One home's day, which goes the same way with Kafka and without.

use std::fs::{self, DirEntry};
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::mosquitto::{Listener, Mosquitto};
use super::running::eventually;

pub const SET: &str = "zigbee2mqtt/trv/set";
pub const STATUS: &str = "adaparl/flat/status";
pub const CONNECTED: &str = "ingest is connected";

pub fn config(mosquitto: &Mosquitto) -> String {
    format!(
        r#"
        thermostat.step_seconds = 1
        time_zone = "UTC"
        policy.name = "random"
        mqtt = {{ host = "127.0.0.1", port = {} }}

        [homes.flat]
        zigbee2mqtt = "zigbee2mqtt"
        discovery = "homeassistant"
        time_zone = "Europe/Berlin"
        sensors = {{ "meter.energy" = "energy" }}
        thermostat = {{ mode = "apply", device = "trv", min = 17, max = 23, dwell_minutes = 0 }}
        "#,
        mosquitto.port
    )
}

fn thermostat_shows(mosquitto: &Mosquitto, set_point: &Value) {
    mosquitto.publish(
        "zigbee2mqtt/trv",
        &format!(r#"{{"system_mode":"heat","occupied_heating_setpoint":{set_point}}}"#),
    );
}

/// Motion leads to a set-point. Then someone turns the dial, and the guard holds.
pub fn motion_then_a_manual_change(mosquitto: &Mosquitto, listener: &Listener) {
    listener.nth("zigbee2mqtt/trv/get", 0);
    thermostat_shows(mosquitto, &12.into());
    mosquitto.publish("zigbee2mqtt/kitchen/motion", r#"{"occupancy":true,"battery":97}"#);
    let set_point = &listener.nth(SET, 0)["occupied_heating_setpoint"];
    assert!((34..=46).any(|halves| *set_point == f64::from(halves) / 2.0), "{set_point}");
    thermostat_shows(mosquitto, set_point);
    thermostat_shows(mosquitto, &27.5.into());
    listener.latest(STATUS, |status| status["guard"] == "held");
}

/// The meter reports each of these numbers once, as eighths of a kilowatt-hour, which add up exactly.
pub fn meter(mosquitto: &Mosquitto, numbers: Range<u32>) {
    let payloads: String =
        numbers.map(|number| format!("{{\"energy\":{}}}\n", f64::from(number) / 8.0)).collect();
    mosquitto.publish("zigbee2mqtt/meter", &payloads);
}

/// Waits until neither the broker nor a file in `state` has the home's name.
pub fn is_forgotten(mosquitto: &Mosquitto, state: &Path) {
    let names_it = |file: DirEntry| {
        let is_config = file.path().extension().is_some_and(|extension| extension == "toml");
        !is_config && fs::read(file.path()).is_ok_and(|bytes| bytes.windows(4).any(|four| four == b"flat"))
    };
    eventually("the state to go", || (!state.read_dir().unwrap().flatten().any(names_it)).then_some(()));
    eventually("the retained topics to go", || {
        let listener = mosquitto.listen();
        mosquitto.publish("last", "1");
        listener.nth("last", 0);
        (!listener.all().contains("flat")).then_some(())
    });
}
