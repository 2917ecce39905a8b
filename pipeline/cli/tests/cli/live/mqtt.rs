//! `adaparl run`, live on MQTT.

use std::thread::sleep;
use std::time::Duration;

use adaparl_schemas::{Action, Decision};

use super::mosquitto::Mosquitto;
use super::running::{Running, eventually};
use super::story::{self, CONNECTED, SET, STATUS};
use crate::sandbox::Sandbox;

const RUN: &str = "run --config home.toml --out flat";

fn start(sandbox: &Sandbox, flags: &str) -> Running {
    let run = Running::start(sandbox.command(&format!("{RUN} {flags}")));
    run.prints(CONNECTED);
    run
}

fn decisions(sandbox: &Sandbox) -> Vec<Decision> {
    sandbox.rows("flat", "decisions")
}

#[test]
fn motion_reaches_the_thermostat_and_a_hold_outlasts_a_kill() {
    let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
    sandbox.write("home.toml", story::config(&mosquitto));
    let listener = mosquitto.listen();
    let run = start(&sandbox, "");
    story::motion_then_a_manual_change(&mosquitto, &listener);
    assert!(sandbox.exits(2, RUN).contains("another adaparl is running"));
    let printed = run.printed();
    assert!(!["working", "27.5", "held"].iter().any(|private| printed.contains(private)), "{printed}");

    let announced = |entity: &str| listener.nth(&format!("homeassistant/{entity}/config"), 0);
    for (entity, key) in [("set_point", "set_point"), ("leakage", "leakage_bits")] {
        let entity = announced(&format!("sensor/adaparl_flat/{entity}"));
        assert_eq!(entity["value_template"], format!("{{{{ value_json.{key} }}}}"));
        listener.latest(entity["state_topic"].as_str().unwrap(), |status| status[key].is_number());
    }

    drop(run);
    let (writes, statuses) = (listener.heard(SET).len(), listener.heard(STATUS).len());
    let run = start(&sandbox, "");
    assert_eq!(listener.nth(STATUS, statuses + 3)["guard"], "held");
    assert_eq!(listener.heard(SET).len(), writes);

    let resume = announced("button/adaparl_flat/resume");
    mosquitto.publish(resume["command_topic"].as_str().unwrap(), resume["payload_press"].as_str().unwrap());
    listener.nth(SET, writes);
    run.stop();
    let decisions = decisions(&sandbox);
    assert_eq!(decisions[0].state.as_deref(), Some("working"));
    assert!(decisions.iter().any(|held| !held.modelled && held.reward.is_none()));
    assert!(sandbox.run("audit flat --out audited").contains("report.html"));
}

/// Energy adds up, so a reading that was lost or taken twice shows in the sum.
#[test]
fn no_reading_or_row_is_lost_or_repeated_through_kills_and_a_brokers_restart() {
    let (sandbox, mut mosquitto) = (Sandbox::new(), Mosquitto::new());
    sandbox.write("home.toml", story::config(&mosquitto));
    let run = start(&sandbox, "--set archive.flush_seconds=0");
    // In shadow the energy is modelled. With the thermostat off it is the meter's.
    mosquitto.retain("zigbee2mqtt/trv", r#"{"system_mode":"off"}"#);
    mosquitto.publish("zigbee2mqtt/hall", r#"{"occupancy":true}"#);
    eventually("a measured step", || decisions(&sandbox).iter().find(|row| !row.modelled).map(drop));
    drop(run);

    // These steps' rows are still waiting for their file when the kill comes.
    let mut run = start(&sandbox, "");
    let started = jiff::Timestamp::now().as_millisecond();
    sleep(Duration::from_secs(3));
    for round in 0..6 {
        run = std::thread::scope(|scope| {
            scope.spawn(|| story::meter(&mosquitto, round * 150..(round + 1) * 150));
            sleep(Duration::from_millis(60 + 20 * u64::from(round)));
            drop(run);
            start(&sandbox, "")
        });
        if round == 3 {
            mosquitto.restart();
        }
    }
    drop(run);
    story::meter(&mosquitto, 900..1000);
    let run = start(&sandbox, "--set archive.flush_seconds=0");
    let metered = || {
        decisions(&sandbox)
            .iter()
            .filter(|row| !row.modelled)
            .filter_map(|row| row.measures[adaparl_schemas::Measure::EnergyKwh])
            .sum::<f64>()
    };
    eventually("every reading", || (metered() * 8.0 >= 499_500.0).then_some(()));
    run.stop();
    assert_eq!(metered() * 8.0, 499_500.0);

    let (actions, decisions) = (sandbox.rows::<Action>("flat", "actions"), decisions(&sandbox));
    assert!(
        actions
            .iter()
            .map(|row| (row.step, row.action))
            .eq(decisions.iter().map(|row| (row.step, row.action)))
    );
    assert!(actions.is_sorted_by(|earlier, later| earlier.step < later.step));
    assert_eq!(actions.iter().filter(|row| (started..started + 2000).contains(&row.time)).count(), 2);
}

#[test]
fn shadow_mode_proposes_from_home_assistants_states_and_writes_nothing() {
    let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
    let homes = "[homes.flat]\nzigbee2mqtt = 'z'\nstatestream = 'ha'\nthermostat.entity = 'climate.hall'";
    let port = mosquitto.port;
    sandbox.write(
        "home.toml",
        format!("thermostat.step_seconds = 1\nthermostat.unit = 'C'\n[mqtt]\nhost = '127.0.0.1'\nport = {port}\n{homes}"),
    );
    let listener = mosquitto.listen();
    // zigbee2mqtt's list of devices is far larger than any reading, and must not block those behind it.
    mosquitto.retain("z/bridge/devices", &format!("[{}0]", "0,".repeat(500_000)));
    mosquitto.retain("ha/person/ana/state", "not_home");
    let run = start(&sandbox, "");
    mosquitto.retain("ha/climate/hall/current_temperature", "70");
    assert!(run.prints("refused a reading").contains("out of range: check the home's unit"));
    assert_eq!(listener.latest(STATUS, |status| status["set_point"].is_number())["guard"], "shadow");
    assert!(!run.stop().contains("no connection"));
    assert!(decisions(&sandbox).iter().all(|row| row.modelled && row.state.as_deref() == Some("away")));
    assert_eq!(listener.heard("adaparl/flat/set").len(), 0);
}

#[test]
fn an_erased_home_leaves_no_trace_in_the_state_or_on_the_broker_and_nor_does_a_removed_one() {
    let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
    sandbox.write("home.toml", story::config(&mosquitto));
    let (listener, run) = (mosquitto.listen(), start(&sandbox, ""));
    story::motion_then_a_manual_change(&mosquitto, &listener);
    sandbox.run("user erase flat --out flat");
    story::is_forgotten(&mosquitto, &sandbox.path("flat/state"));

    mosquitto.publish("zigbee2mqtt/hall/motion", r#"{"occupancy":true}"#);
    mosquitto.listen().nth(STATUS, 0);
    run.stop();
    sandbox.run("user erase flat --out flat");
    sandbox.write("home.toml", story::config(&mosquitto).replace("homes.flat", "homes.house"));
    let _run = start(&sandbox, "");
    story::is_forgotten(&mosquitto, &sandbox.path("flat/state"));
}
