//! A live home that is left alone: its windows, its holiday, its cold room, and a stop.

use std::fmt::Write;
use std::thread::sleep;
use std::time::Duration;

use adaparl_runtime::state::{Changes, State};
use adaparl_schemas::Action;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::http::{Server, TOKEN};
use super::mosquitto::{Listener, Mosquitto};
use super::running::{Running, eventually};
use super::story::{CONNECTED, STATUS};
use crate::sandbox::Sandbox;

/// A flat with the valves `living` and `bedroom`, that keeps 21 °C by day and by night.
struct Flat {
    sandbox: Sandbox,
    mosquitto: Mosquitto,
    listener: Listener,
}

impl Flat {
    fn new(keys: &str) -> Self {
        let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
        sandbox.write("token", TOKEN);
        let config = format!(
            "time_zone = 'UTC'\nthermostat = {{ step_seconds = 1, unit = 'C', heating.asleep = 21 }}\n\
             mqtt = {{ host = '127.0.0.1', port = {} }}\nhttp.listen = '127.0.0.1:0'\n\
             [homes.flat]\nzigbee2mqtt = 'z'\nstatestream = 'ha'\ntoken_file = 'token'\n\
             [homes.flat.thermostat]\nmode = 'apply'\ndevice = 'living'\ndevices = ['bedroom']\ndwell_minutes = 0\n{keys}",
            mosquitto.port
        );
        sandbox.write("home.toml", config);
        Self { listener: mosquitto.listen(), sandbox, mosquitto }
    }

    fn run(&self) -> Running {
        let run = Running::start(self.sandbox.command("run --config home.toml --out flat"));
        run.prints(CONNECTED);
        run.prints("guard is connected");
        run
    }

    fn start(&self) -> Running {
        let run = self.run();
        self.mosquitto.publish("z/kitchen_motion", r#"{"occupancy":true}"#);
        ["living", "bedroom"].into_iter().for_each(|valve| self.gets(valve, 21.0));
        self.says("Keeping 21 °C.");
        run
    }

    fn shows(&self, valve: &str, degrees: f64, room: f64) {
        let state =
            json!({"system_mode": "heat", "occupied_heating_setpoint": degrees, "local_temperature": room});
        self.mosquitto.publish(&format!("z/{valve}"), &state.to_string());
    }

    /// Waits for a write, and confirms it.
    #[track_caller]
    fn gets(&self, valve: &str, degrees: f64) {
        self.listener.latest(&format!("z/{valve}/set"), |set| set["occupied_heating_setpoint"] == degrees);
        self.shows(valve, degrees, 20.0);
    }

    #[track_caller]
    fn says(&self, words: &str) -> Value {
        self.listener
            .latest(STATUS, |status| status["text"].as_str().is_some_and(|text| text.contains(words)))
    }
}

#[test]
fn a_window_turns_down_its_own_valve_until_a_stop_or_its_limit() {
    let flat = Flat::new("windows = [{ contact = 'window', valves = ['bedroom'] }]\nwindow_minutes = 0.2");
    let run = flat.start();
    flat.mosquitto.publish("z/window", r#"{"contact":false}"#);
    flat.gets("bedroom", 12.0);
    flat.says("bedroom: Paused until the window is shut");
    run.stop();
    flat.gets("bedroom", 21.0);

    let run = flat.run();
    assert!(flat.says("Problem: a window is still said to be open")["alert"].is_string());
    flat.gets("bedroom", 21.0);
    flat.mosquitto.publish("adaparl/flat/resume", "resume");
    flat.says("Keeping 21 °C.");
    assert_eq!(flat.listener.heard("z/living/set").len(), 1);
    assert!(!run.stop().contains("window is"), "a reading reached the log");
}

#[test]
fn the_status_tells_of_a_cold_room_a_set_back_and_an_away_preset() {
    let flat = Flat::new("");
    let run = flat.start();
    flat.shows("bedroom", 21.0, 2.0);
    assert_eq!(flat.says("Problem: the room is cold. bedroom: Set to 21 °C.")["absences_hidden"], "yes");
    flat.shows("bedroom", 21.0, 20.0);
    flat.mosquitto.publish("z/living", r#"{"preset":"away"}"#);
    assert_eq!(flat.says("leaves its preset")["absences_hidden"], "no");
    assert!(run.stop().contains("the room is cold"));

    let flat = Flat::new("setback = 3\nsetback_after_minutes = 0");
    let run = flat.start();
    let wearable = |state| {
        Server::of(&run).post("flat", TOKEN, &json!({"sensor": "activity", "value": state}).to_string()).0
    };
    flat.mosquitto.publish("ha/person/ana/state", "home");
    sleep(Duration::from_secs(1));
    assert_eq!(wearable("away"), 200);
    sleep(Duration::from_secs(3));
    assert_eq!(flat.listener.heard("z/living/set").len(), 1, "somebody is at home");
    flat.mosquitto.publish("ha/person/ana/state", "not_home");
    flat.gets("living", 18.0);
    flat.says("Nobody seems to be at home. Set to 18 °C. The programme has 21 °C.");
    run.stop();
    flat.gets("living", 21.0);
}

#[test]
fn a_holiday_comes_by_mqtt_or_http_outlasts_a_kill_and_changes_no_action() {
    let flat = Flat::new("");
    let (run, hours) = (flat.start(), |hours| Timestamp::now() + SignedDuration::from_hours(hours));
    flat.mosquitto.publish("adaparl/flat/holiday", &hours(200).strftime("%Y-%m-%d %H:%M").to_string());
    flat.gets("bedroom", 12.0);
    flat.gets("living", 12.0);
    assert_eq!(flat.says("On holiday until")["guard"], "holiday");
    sleep(Duration::from_secs(1));
    drop(run);

    let run = flat.run();
    let post = |body: &str| Server::of(&run).post_to("flat/holiday", TOKEN, body);
    assert_eq!(post(&json!({"until": hours(100), "floor": 15}).to_string()).0, 200);
    flat.gets("living", 15.0);
    for (body, cause) in [
        ("soon", "time of return"),
        ("2020-01-01", "must lie ahead"),
        ("2999-01-01", "within a year"),
        (r#"{"until":"off","floor":90}"#, "floor"),
    ] {
        let (status, answer) = post(body);
        assert!(status == 400 && answer.contains(cause), "{answer}");
    }
    flat.mosquitto.publish("adaparl/flat/holiday", "2020-01-01");
    flat.says("That holiday was refused");
    let past = flat
        .sandbox
        .command("user set flat --out flat --set thermostat.holiday.until=2020-01-01T10:00Z")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&past.stderr).contains("must lie ahead"), "{past:?}");
    flat.sandbox.run(&format!("user set flat --out flat --set thermostat.holiday.until={:.0}", hours(1)));
    flat.gets("living", 21.0);
    flat.says("Getting ready for your return");
    flat.mosquitto.publish("adaparl/flat/holiday", "off");
    assert!(flat.listener.latest(STATUS, |status| status["guard"] == "active")["holiday"].is_null());
    assert!(!run.stop().contains("holiday"));
    assert!(flat.sandbox.rows::<Action>("flat", "actions").iter().all(|row| row.action == 21.0));
}

#[test]
fn a_valve_that_is_let_go_of_gets_its_heat_back() {
    let edits = [
        ("mode = 'apply'", "mode = 'shadow'"),
        ("devices = ['bedroom']", ""),
        ("homes.flat", "homes.other"),
        ("", ""),
    ];
    for (old, new) in edits {
        let flat = Flat::new("");
        let run = flat.start();
        flat.mosquitto.publish(
            "adaparl/flat/holiday",
            &(Timestamp::now() + SignedDuration::from_hours(200)).to_string(),
        );
        ["bedroom", "living"].into_iter().for_each(|valve| flat.gets(valve, 12.0));
        assert_eq!(flat.says("On holiday")["turned_down"], json!(["living", "bedroom"]));
        if old.is_empty() {
            flat.sandbox.run("user erase flat --out flat");
        } else {
            let config = std::fs::read_to_string(flat.sandbox.path("home.toml")).unwrap();
            flat.sandbox.write("home.toml", config.replace(old, new));
            run.reload();
        }
        flat.gets("bedroom", 21.0);
        assert!(!run.stop().contains("no connection"));
    }
}

#[test]
fn an_unreadable_state_raises_an_alert_and_the_home_is_guarded_all_the_same() {
    let flat = Flat::new("");
    flat.start().stop();
    let mut changes = Changes::default();
    changes.put("homes", "flat", &json!({"version": 3, "first": "damaged"}));
    State::open(&flat.sandbox.path("flat/state"), "guard").unwrap().commit(changes).unwrap();
    let run = flat.run();
    flat.says("Problem: the guard's stored state was unreadable");
    run.prints("stored state was unreadable");
    flat.listener.nth("z/living/set", 1);
}

#[test]
fn no_retained_state_of_a_thousand_homes_is_dropped() {
    const HOMES: usize = 1000;
    let (sandbox, mosquitto) = (Sandbox::new(), Mosquitto::new());
    let mut config =
        format!("thermostat.unit = 'C'\nmqtt = {{ host = '127.0.0.1', port = {} }}\n", mosquitto.port);
    let mut retained = Vec::new();
    for home in 0..HOMES {
        writeln!(config, "homes.h{home} = {{ statestream = 's{home}', thermostat = {{ mode = 'apply', entity = 'climate.hall' }} }}").unwrap();
        let states = [
            ("state", "heat"),
            ("temperature", "20"),
            ("preset_mode", "none"),
            ("current_temperature", "19"),
        ];
        retained.extend(states.map(|(level, state)| (format!("s{home}/climate/hall/{level}"), state)));
    }
    mosquitto.retain_all(&retained);
    sandbox.write("home.toml", config);
    let (listener, _run) = (
        mosquitto.listen_to("adaparl/+/status"),
        Running::start(sandbox.command("run --config home.toml --out out")),
    );
    let has_heard =
        |line: &&str| line.contains(r#""device_set_point":20.0"#) && line.contains(r#""guard":"active""#);
    eventually("every home", || {
        let heard = listener.all();
        let homes = std::collections::BTreeSet::from_iter(
            heard.lines().filter(has_heard).filter_map(|line| line.split(' ').next()),
        );
        (homes.len() == HOMES).then_some(())
    });
}
