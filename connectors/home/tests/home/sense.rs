use adaparl_home::Homes;
use adaparl_home::sense::{Memory, Message, Refusal, Sensed, sense};
use adaparl_schemas::{Event, Role, SensorEvent, Unit, Value};

use crate::{MINUTE, START, flat, homes_in, restarted};

struct Listener {
    homes: Homes,
    memory: Memory,
    now: i64,
}

impl Listener {
    fn new(keys: &str) -> Self {
        Self { homes: flat(keys), memory: Memory::default(), now: START }
    }

    fn sense(&mut self, topic: &str, payload: &str, retained: bool) -> Sensed {
        let (home, dialect, levels) = self.homes.route(topic).unwrap();
        let message = Message { topic, payload: payload.as_bytes(), retained };
        self.memory = restarted(&self.memory);
        sense(home, (dialect, levels), message, &mut self.memory, self.now)
    }

    fn hear(&mut self, topic: &str, payload: &str) -> Vec<(Role, Value)> {
        readings(self.sense(topic, payload, false).events)
    }

    fn hear_retained(&mut self, topic: &str, payload: &str) -> Vec<(Role, Value)> {
        readings(self.sense(topic, payload, true).events)
    }
}

pub fn readings(events: Vec<SensorEvent>) -> Vec<(Role, Value)> {
    let reading = |event: SensorEvent| match event.body {
        Event::Reading(reading) => (reading.role.unwrap(), reading.value),
        other => panic!("{other:?}"),
    };
    events.into_iter().map(reading).collect()
}

const ON: Value = Value::Switch(true);
const OFF: Value = Value::Switch(false);

#[test]
fn a_cached_or_retained_repeat_is_no_second_opening() {
    let mut home = Listener::new("");
    assert_eq!(home.hear("z/front_door", r#"{"contact":false}"#), [(Role::Entrance, ON)]);
    assert_eq!(home.hear("z/front_door", r#"{"contact":false,"battery":90}"#), []);
    assert_eq!(home.hear_retained("z/front_door", r#"{"contact":false,"battery":90}"#), []);
    assert_eq!(home.hear("z/front_door", r#"{"contact":false,"last_seen":"2027-01-15T08:00:00Z"}"#), []);
    assert_eq!(home.hear("z/front_door", r#"{"contact":true,"battery":90}"#), [(Role::Entrance, OFF)]);
}

#[test]
fn a_retained_message_tells_how_things_stand_and_is_no_activity() {
    let mut home = Listener::new("sensors = { 'sensor.room' = 'temperature' }");
    assert_eq!(home.hear_retained("s/binary_sensor/kitchen_motion/state", "on"), []);
    assert_eq!(home.hear_retained("s/sensor/room/state", "21.5"), []);
    assert_eq!(home.hear_retained("adaparl/flat/vote", "too_warm"), []);
    assert_eq!(home.hear_retained("s/person/ana/state", "home"), [(Role::Presence, ON)]);
    assert_eq!(home.hear_retained("s/binary_sensor/kitchen_motion/state", "off"), [(Role::Kitchen, OFF)]);
}

#[test]
fn an_unchanged_temperature_is_a_reading_only_if_its_device_spoke_again() {
    let mut home = Listener::new("sensors = { room = 'temperature' }");
    let mut times = |payload: &str, retained| {
        home.now += 10 * MINUTE;
        let events = home.sense("z/room", payload, retained).events;
        events.iter().map(|event| (event.time - START) / MINUTE).collect::<Vec<_>>()
    };
    let (early, late) = (
        r#"{"temperature":20,"last_seen":"2027-01-15T08:05:00Z"}"#,
        r#"{"temperature":20,"last_seen":1800001500000}"#,
    );
    assert_eq!(times(early, true), [5]);
    assert_eq!(times(early, false), [0; 0]);
    assert_eq!(times(late, false), [25]);
    assert_eq!(times(late, false), [0; 0]);
}

#[test]
fn a_steady_thermometer_that_goes_on_speaking_shows_that_it_is_alive() {
    for (topic, payload) in [("z/room", r#"{"temperature":20}"#), ("s/sensor/room/state", "20")] {
        let mut home = Listener::new("sensors = { '*room' = 'temperature' }");
        let readings = [false, false, false, true, true, false].map(|retained| {
            home.now += 10 * MINUTE;
            home.sense(topic, payload, retained).events.len()
        });
        assert_eq!(readings, [1, 0, 1, 0, 0, 1], "{topic}");
    }
}

#[test]
fn a_home_inherits_the_thermostats_unit_and_celsius_is_not_taken_for_frost() {
    let table = "[flat]\nstatestream = 's'\nsensors = { 'sensor.room' = 'temperature' }";
    let mut home = Listener { homes: homes_in(Unit::F, table).unwrap(), ..Listener::new("") };
    assert_eq!(home.hear("s/sensor/room/state", "69.8"), [(Role::Temperature, Value::Number(21.0))]);
    assert_eq!(home.sense("s/sensor/room/state", "21", false).refused[0].1, Refusal::OutOfRange);
}

#[test]
fn one_sensors_times_rise_within_a_millisecond() {
    let mut home = Listener::new("");
    let time = |on| home.sense("z/hall", &format!(r#"{{"occupancy":{on}}}"#), false).events[0].time - START;
    assert_eq!([true, false, true].map(time), [0, 1, 2]);
}

#[test]
fn a_temperature_in_the_wrong_unit_or_nan_is_refused_with_its_cause() {
    let mut home = Listener::new("sensors = { 'sensor.room' = 'temperature', room = 'temperature' }");
    for (topic, payload, cause) in [
        ("s/sensor/room/state", "70", Refusal::OutOfRange),
        ("s/sensor/room/state", "NaN", Refusal::Missing),
        ("s/sensor/room/state", "inf", Refusal::WrongKind),
        ("s/sensor/room/state", "unavailable", Refusal::Missing),
        ("z/room", r#"{"temperature":70}"#, Refusal::OutOfRange),
        ("z/room", r#"{"temperature":null}"#, Refusal::Missing),
        ("z/room", r#"{"temperature":NaN}"#, Refusal::Malformed),
        ("z/room", &r#"{"a":"#.repeat(10_000), Refusal::Malformed),
    ] {
        let sensed = home.sense(topic, payload, false);
        assert_eq!((sensed.events.len(), sensed.refused[0].1), (0, cause), "{payload}");
    }
}

#[test]
fn the_homes_unit_is_that_of_home_assistant_and_never_that_of_zigbee2mqtt() {
    let mut home =
        Listener::new("unit = 'F'\nsensors = { 'sensor.room' = 'temperature', room = 'temperature' }");
    let expected = [(Role::Temperature, Value::Number(21.0))];
    assert_eq!(home.hear("s/sensor/room/state", "69.8"), expected);
    assert_eq!(home.hear("z/room", r#"{"temperature":21}"#), expected);
}

#[test]
fn only_a_named_thermometer_counts_or_else_the_thermostats_own() {
    let everything = r#"{"occupancy":true,"temperature":30,"local_temperature":19,"humidity":40}"#;
    let mut home = Listener::new("thermostat.device = 'trv'");
    assert_eq!(home.hear("z/kitchen", everything), [(Role::Kitchen, ON)]);
    assert_eq!(home.hear("s/sensor/attic_temperature/state", "5"), []);
    assert_eq!(home.hear("z/trv", r#"{"local_temperature":19}"#), [(Role::Temperature, Value::Number(19.0))]);

    let mut home =
        Listener::new("thermostat.device = 'trv'\nsensors = { 'kitchen.temperature' = 'temperature' }");
    assert_eq!(home.hear("z/trv", r#"{"local_temperature":19}"#), []);
    assert_eq!(
        home.hear("z/kitchen", everything),
        [(Role::Kitchen, ON), (Role::Temperature, Value::Number(30.0))]
    );

    let mut home = Listener::new("thermostat.entity = 'climate.hall'");
    assert_eq!(home.hear("s/climate/attic/current_temperature", "5"), []);
    assert_eq!(home.hear("s/climate/hall/current_temperature", "19.5").len(), 1);
}

#[test]
fn roles_come_from_the_map_and_then_from_the_name() {
    let motion = r#"{"occupancy":true,"battery":1}"#;
    let mut home = Listener::new("sensors = { '0x00*' = 'bed', garage = 'ignore' }");
    assert_eq!(home.hear("z/0x00158d", motion), [(Role::Bed, ON)]);
    assert_eq!(home.hear("z/upstairs/bathroom", motion), [(Role::Bathroom, ON)]);
    assert_eq!(home.hear("z/presence 2", r#"{"presence":true}"#), [(Role::Other, ON)]);
    assert_eq!(home.hear("z/garage", motion), []);
    assert_eq!(home.hear("z/kitchen window", r#"{"contact":false}"#), []);

    let mut home = Listener::new("sensors = { '*' = 'ignore', pir = 'living' }");
    assert_eq!(home.hear("z/pir", motion), [(Role::Living, ON)]);
    assert_eq!(home.hear("z/kitchen", motion), []);
}

#[test]
fn home_assistants_device_class_goes_before_the_name() {
    let (homes, mut memory) = (flat(""), Memory::default());
    let mut hear = |id: &str, level: &str, payload: &str| {
        let topic = format!("s/binary_sensor/{id}/{level}");
        let (home, dialect, levels) = homes.route(&topic).unwrap();
        let message = Message { topic: &topic, payload: payload.as_bytes(), retained: false };
        readings(sense(home, (dialect, levels), message, &mut memory, START).events)
    };
    assert_eq!(hear("x1", "device_class", "\"motion\""), []);
    assert_eq!(hear("x1", "state", "on"), [(Role::Other, ON)]);
    assert_eq!(hear("kitchen_left", "device_class", "\"window\""), []);
    assert_eq!(hear("kitchen_left", "state", "on"), []);
}

#[test]
fn what_is_no_sensor_is_passed_over() {
    let mut home = Listener::new("");
    for topic in ["bridge/event", "hall/set", "hall/set/occupancy", "hall/get", "hall/availability"] {
        let sensed = home.sense(&format!("z/{topic}"), r#"{"occupancy":true}"#, false);
        assert_eq!((sensed.events.len(), sensed.refused.len()), (0, 0), "{topic}");
    }
    assert_eq!(home.hear("z/bridge/state", "online"), []);
    assert_eq!(home.hear("s/binary_sensor/adaparl_kitchen_problem/state", "on"), []);
}

#[test]
fn every_vote_counts() {
    let mut home = Listener::new("");
    for (payload, vote) in [("too_warm", 1.0), ("too_warm", 1.0), ("too_cold", -1.0)] {
        assert_eq!(home.hear("adaparl/flat/vote", payload), [(Role::Vote, Value::Number(vote))]);
    }
}

#[test]
fn memory_is_bounded_however_many_devices_speak() {
    let mut home = Listener::new("");
    for device in 0..300 {
        home.now += 1;
        assert_eq!(home.hear(&format!("z/pir{device}"), r#"{"occupancy":true}"#).len(), 1);
    }
    assert_eq!(serde_json::to_value(&home.memory).unwrap().as_object().unwrap().len(), 256);
}

#[test]
fn a_thermostats_thermometer_is_found_under_its_endpoints_name() {
    let state =
        r#"{"local_temperature_calibration_l1":-1,"local_temperature_l2":17,"local_temperature_l1":19.5}"#;
    for (keys, payload, celsius) in [
        ("", r#"{"local_temperature_heat":20.5}"#, 20.5),
        ("", state, 19.5),
        (", set_point_key = 'occupied_heating_setpoint_l2'", state, 17.0),
    ] {
        let mut home = Listener::new(&format!("thermostat = {{ device = 'trv'{keys} }}"));
        assert_eq!(home.hear("z/trv", payload), [(Role::Temperature, Value::Number(celsius))]);
    }
}
