//! `ingest` and `guard`, around `serve` and `cloud`.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use adaparl_kafka::{KafkaConfig, Reader, Start};
use adaparl_schemas::{Action, Event, Reading, Role, SensorEvent, Value};

use super::http::{Server, TOKEN};
use super::mosquitto::Mosquitto;
use super::running::{Running, eventually};
use super::story::{self, CONNECTED, SET, STATUS};
use crate::fleet::broker::{self, OwnBroker};
use crate::probes::Probes;
use crate::sandbox::Sandbox;

struct Fleet {
    sandbox: Sandbox,
    kafka: KafkaConfig,
}

impl Fleet {
    fn new(brokers: &str, mosquitto: &Mosquitto) -> Self {
        let fleet =
            Self { sandbox: Sandbox::new(), kafka: KafkaConfig { partitions: 1, ..broker::config(brokers) } };
        fleet.sandbox.write("token", TOKEN);
        fleet.sandbox.write("key", "5a".repeat(32));
        fleet.sandbox.write(
            "home.toml",
            format!(
                "key_file = 'key'\nhttp.listen = '127.0.0.1:0'\nmonitor.listen = '127.0.0.1:0'{}token_file = 'token'",
                story::config(mosquitto)
            ),
        );
        fleet.sandbox.run(&format!("topics {}", broker::flags(&fleet.kafka)));
        fleet
    }

    fn start(&self, command: &str) -> Running {
        Running::start(
            self.sandbox.command(&format!("{command} --config home.toml {}", broker::flags(&self.kafka))),
        )
    }

    fn ingest(&self) -> Running {
        let ingest = self.start("ingest");
        ingest.prints(CONNECTED);
        ingest
    }

    /// The sensor topic's readings with their times, up to the first that is `last`.
    fn readings(&self, last: impl Fn(&Reading) -> bool) -> Vec<(i64, Reading)> {
        let (mut reader, mut readings) = (Reader::alone(&self.kafka, Start::Earliest).unwrap(), Vec::new());
        eventually("a reading", || {
            for SensorEvent { time, body, .. } in reader.poll(Duration::from_millis(50)).unwrap() {
                let Event::Reading(reading) = body else { continue };
                readings.push((time, reading.clone()));
                if last(&reading) {
                    return Some(());
                }
            }
            None
        });
        readings
    }
}

#[test]
fn motion_reaches_the_thermostat_and_a_hold_outlasts_a_kill() {
    let mosquitto = Mosquitto::new();
    let (fleet, listener) = (Fleet::new(broker::shared(), &mosquitto), mosquitto.listen());
    let (_serve, cloud) = (fleet.start("serve --stage infer,decide"), fleet.start("cloud"));
    let (guard, ingest) = (fleet.start("guard"), fleet.ingest());
    story::motion_then_a_manual_change(&mosquitto, &listener);
    for (stage, process) in [("ingest", &ingest), ("cloud", &cloud), ("guard", &guard)] {
        let probes = Probes::of(|| process.printed());
        assert!(probes.is_ready() && probes.value(&format!(r#"records_total{{stage="{stage}"}}"#)) > Some(0));
        assert!(!probes.get("/metrics").1.contains("flat"));
    }
    Probes::of(|| guard.printed()).reaches(r#"holds_total{stage="guard"}"#, 1);

    drop(guard);
    let (writes, statuses) = (listener.heard(SET).len(), listener.heard(STATUS).len());
    let guard = fleet.start("guard");
    assert_eq!(listener.nth(STATUS, statuses + 3)["guard"], "held");
    assert_eq!(listener.heard(SET).len(), writes);
    mosquitto.publish("adaparl/flat/resume", "resume");
    listener.nth(SET, writes);

    let readings = fleet.readings(|reading| reading.role == Some(Role::Manual));
    assert_eq!(readings.last().unwrap().1.value, Value::Number(27.5));
    assert!(readings.iter().any(|(_, reading)| reading.value == Value::Name("overridden".into())));
    let actions: Vec<Action> = broker::read(&fleet.kafka, 5);
    assert!(actions.iter().all(|action| (action.time - actions[0].time) % 1000 == 0));

    fleet.sandbox.run(&format!("user erase flat --config home.toml {}", broker::flags(&fleet.kafka)));
    story::is_forgotten(&mosquitto, &fleet.sandbox.path("adaparl-state"));
    guard.stop();
    ingest.stop();
}

#[test]
fn no_acknowledged_reading_is_lost_or_taken_anew_when_ingest_or_a_broker_restarts() {
    let (kafka, mut mosquitto) = (OwnBroker::new(), Mosquitto::new());
    let fleet = Fleet::new(&kafka.address, &mosquitto);
    let mut ingest = fleet.ingest();
    for round in 0..3 {
        ingest = std::thread::scope(|scope| {
            scope.spawn(|| story::meter(&mosquitto, round * 200..(round + 1) * 200));
            sleep(Duration::from_millis(80 + 30 * u64::from(round)));
            drop(ingest);
            fleet.ingest()
        });
    }
    let post = |ingest: &Running| {
        Server::of(ingest).post("flat", TOKEN, r#"{"sensor":"meter.energy","value":75}"#).0
    };
    assert_eq!(post(&ingest), 200);
    drop(ingest);
    let ingest = fleet.start("ingest --set kafka.client.message.timeout.ms=1000");
    ingest.prints(CONNECTED);

    // While Kafka is away nothing is acknowledged, so the broker sends all of these again.
    kafka.kill();
    story::meter(&mosquitto, 601..800);
    mosquitto.restart();
    eventually("a new connection", || (ingest.printed().matches(CONNECTED).count() == 2).then_some(()));
    story::meter(&mosquitto, 800..900);
    assert_eq!(post(&ingest), 503);
    let probes = Probes::of(|| ingest.printed());
    eventually("ingest to miss Kafka", || (!probes.is_ready()).then_some(()));
    assert_eq!(probes.get("/livez").0, 200);
    drop(ingest);
    story::meter(&mosquitto, 900..1000);
    kafka.start();
    let _ingest = fleet.ingest();

    // A reading may be written twice, but only with the same time, by which `infer` drops it.
    let number = |(time, reading): (i64, Reading)| match reading.value {
        Value::Number(number) => ((number * 8.0) as u32, time),
        other => panic!("{other:?}"),
    };
    let readings = fleet.readings(|reading| reading.value == Value::Number(999.0 / 8.0));
    let distinct: BTreeSet<_> = readings.into_iter().map(number).collect();
    assert_eq!(distinct.iter().map(|&(number, _)| number).collect::<Vec<_>>(), Vec::from_iter(0..1000));
}

/// A fleet whose one home, `cottage`, is registered, and has these further keys for its valve.
fn with_a_registered_home(brokers: &str, mosquitto: &Mosquitto, keys: &str) -> Fleet {
    let fleet = Fleet::new(brokers, mosquitto);
    let config = format!(
        "key_file = 'key'\nthermostat.step_seconds = 1\nmqtt = {{ host = '127.0.0.1', port = {} }}",
        mosquitto.port
    );
    let home = format!(
        "homes.cottage = {{ zigbee2mqtt = 'c', thermostat = {{ mode = 'apply', device = 'trv', {keys} }} }}"
    );
    fleet.sandbox.write("home.toml", &config);
    fleet.sandbox.write("cottage.toml", format!("{config}\n{home}"));
    fleet.sandbox.run(&format!("home add --all --config cottage.toml {}", broker::flags(&fleet.kafka)));
    fleet
}

#[test]
fn a_lost_connection_while_kafka_is_away_ends_no_guard() {
    let (kafka, mut mosquitto) = (OwnBroker::new(), Mosquitto::new());
    let fleet = with_a_registered_home(
        &kafka.address,
        &mosquitto,
        "dwell_minutes = 0, control_timeout_minutes = 0.05",
    );
    let guard =
        fleet.start("guard --set monitor.listen=127.0.0.1:0 --set kafka.client.session.timeout.ms=6000");
    guard.prints("guard is connected");
    kafka.kill();
    // By then its place in the group has lapsed.
    sleep(Duration::from_secs(9));
    mosquitto.restart();
    let listener = mosquitto.listen();
    eventually("a new connection", || {
        (guard.printed().matches("guard is connected").count() == 2).then_some(())
    });
    mosquitto.publish("c/trv", r#"{"system_mode":"off","occupied_heating_setpoint":19}"#);
    mosquitto.publish("c/trv", r#"{"system_mode":"heat","occupied_heating_setpoint":12}"#);
    assert_eq!(listener.nth("c/trv/set", 0)["occupied_heating_setpoint"], 19.0);
}

#[test]
fn a_hand_over_writes_nothing_and_the_last_replicas_stop_ends_a_pause() {
    let mosquitto = Mosquitto::new();
    let fleet =
        with_a_registered_home(broker::shared(), &mosquitto, "dwell_minutes = 0, windows = ['window']");
    let (listener, first) = (mosquitto.listen(), fleet.start("guard"));
    first.prints("guard is connected");
    let shows = |degrees| {
        mosquitto
            .publish("c/trv", &format!(r#"{{"system_mode":"heat","occupied_heating_setpoint":{degrees}}}"#))
    };
    shows(20);
    mosquitto.publish("c/window", r#"{"contact":false}"#);
    let second = fleet.start("guard --state second");
    assert_eq!(listener.nth("c/trv/set", 0)["occupied_heating_setpoint"], 12.0);
    shows(12);
    sleep(Duration::from_secs(1));

    // Either of the two may have the home.
    first.stop();
    second.prints("guard is connected");
    sleep(Duration::from_secs(3));
    assert_eq!(listener.heard("c/trv/set").len(), 1);
    second.stop();
    assert!(listener.nth("c/trv/set", 1)["occupied_heating_setpoint"].as_f64() >= Some(17.5));
}
