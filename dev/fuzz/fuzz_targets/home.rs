//! Any bytes as a posted body, and as lines of MQTT topics and payloads: whatever comes of them is a
//! reading of that home which `infer` takes, and no report leads the guard outside its limits.
#![no_main]

use std::sync::LazyLock;

use adaparl_edge::apps::thermostat::Season;
use adaparl_edge::guard::{Guard, GuardEvent, Plan, Situation};
use adaparl_edge::{Edge, EdgeConfig, Outbox, SecretKey, Stage};
use adaparl_home::device::Keys;
use adaparl_home::sense::{Memory, Message, read_posted, sense};
use adaparl_home::{Homes, MqttConfig};
use adaparl_schemas::Record;
use serde_json::json;

const NOW: i64 = 1_800_000_000_000;

static EDGE: LazyLock<Edge> =
    LazyLock::new(|| Edge::new(&EdgeConfig::default(), SecretKey::from_seed(0)).expect("the defaults"));

static HOMES: LazyLock<Homes> = LazyLock::new(|| {
    let sensors = json!({"air": "temperature", "watch.state": "activity", "*.energy": "energy"});
    let configs = json!({
        "a": {"zigbee2mqtt": "z", "sensors": sensors, "time_zone": "America/New_York",
              "thermostat": {"mode": "apply", "device": "trv", "min": 12, "max": 27}},
        "b": {"statestream": "s", "unit": "F",
              "thermostat": {"mode": "apply", "entity": "climate.hall", "min": 54, "max": 80}},
    });
    let mqtt = MqttConfig { host: Some("localhost".into()), ..MqttConfig::default() };
    let configs = serde_json::from_value(configs).expect("two homes");
    Homes::new(&configs, &mqtt, &EDGE).expect("two valid homes")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut events = read_posted(HOMES.get("a").expect("a home"), bytes, NOW)
        .map(|posted| posted.events)
        .unwrap_or_default();
    assert!(events.iter().all(|event| event.user == "a"));

    let mut states: [(Memory, Guard); 2] = Default::default();
    for (line, now) in bytes.split(|&byte| byte == b'\n').zip((NOW..).step_by(3_600_000)) {
        let Some(space) = line.iter().position(|&byte| byte == b' ') else { continue };
        let Ok(topic) = str::from_utf8(&line[..space]) else { continue };
        let Some((home, dialect, levels)) = HOMES.route(topic) else { continue };
        let message = Message { topic, payload: &line[space + 1..], retained: line.len() % 4 == 0 };
        let index = usize::from(home.name == "b");
        let (memory, guard) = &mut states[index];
        let sensed = sense(home, (dialect, levels), message, memory, now);
        assert!(sensed.events.iter().all(|event| event.user == home.name));
        events.extend(sensed.events);

        if let Some(status) = home.devices[0].status(&Keys::USUAL, message) {
            guard.take(&home.rules, GuardEvent::Reported(status), now);
        }
        let plan =
            Plan { season: Season::Heating, programme: [21.0, 25.0], last_action: None, holiday: None };
        let written =
            guard.advance(&home.rules, &Situation::under(plan), now).write.map(|written| written.main);
        assert!(written.is_none_or(|set_point| [12.0..=27.0, 54.0..=80.0][index].contains(&set_point)));
    }

    let stored = serde_json::to_vec(&states).expect("states are JSON");
    assert_eq!(serde_json::from_slice::<[(Memory, Guard); 2]>(&stored).expect("states read back"), states);
    let mut infer = EDGE.task(Stage::Infer);
    for event in events {
        infer
            .process(event.user.as_bytes(), &event.encode(), &mut Outbox::default())
            .expect("a usable reading");
    }
});
