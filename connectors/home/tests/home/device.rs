use adaparl_edge::guard::{DeviceMode, DeviceStatus, SetPoints};
use adaparl_home::Homes;
use adaparl_home::config::Home;
use adaparl_home::device::Keys;
use adaparl_home::sense::Message;
use adaparl_schemas::Unit;
use serde_json::json;

use crate::{flat, homes_in};

fn home(homes: &Homes) -> &Home {
    homes.get("flat").unwrap()
}

fn told(homes: &Homes, keys: &Keys, topic: &str, payload: &str) -> Option<DeviceStatus> {
    home(homes).devices[0].status(keys, Message { topic, payload: payload.as_bytes(), retained: false })
}

fn status(homes: &Homes, topic: &str, payload: &str) -> Option<(Option<f64>, Option<DeviceMode>)> {
    told(homes, &Keys::USUAL, topic, payload).map(|status| (status.set_point, status.mode))
}

fn commands(homes: &Homes, keys: &Keys, (main, high): (f64, Option<f64>)) -> Vec<String> {
    let commands = home(homes).devices[0].commands(home(homes), keys, false, SetPoints { main, high });
    commands.into_iter().map(|(topic, payload)| format!("{topic} {payload}")).collect()
}

#[test]
fn a_mode_that_is_not_understood_is_neither_heating_nor_cooling() {
    let (trv, entity) = (flat("thermostat.device = 'trv'"), flat("thermostat.entity = 'climate.hall'"));
    let others = ["auto", "dry", "fan_only", "new"].map(|word| (word, DeviceMode::Other));
    for (word, mode) in [("heat", DeviceMode::Heating), ("off", DeviceMode::Off)].into_iter().chain(others) {
        let payload = format!(r#"{{"system_mode":"{word}","occupied_heating_setpoint":20.5}}"#);
        assert_eq!(status(&trv, "z/trv", &payload), Some((Some(20.5), Some(mode))));
        assert_eq!(status(&entity, "s/climate/hall/state", word), Some((None, Some(mode))));
    }
    let cools = r#"{"system_mode":"cool","occupied_heating_setpoint":20,"occupied_cooling_setpoint":26}"#;
    assert_eq!(status(&trv, "z/trv", cools), Some((Some(26.0), Some(DeviceMode::Cooling))));
    assert_eq!(status(&entity, "s/climate/hall/state", "heat_cool"), Some((None, Some(DeviceMode::Range))));
    let valve = flat("thermostat = { device = 'trv', heating_modes = ['auto'] }");
    assert_eq!(status(&valve, "z/trv", r#"{"system_mode":"auto"}"#), Some((None, Some(DeviceMode::Heating))));
}

#[test]
fn an_entity_reports_by_attribute_and_each_kind_takes_its_own_command() {
    let entity = flat("thermostat.entity = 'climate.hall'");
    assert_eq!(status(&entity, "s/climate/hall/temperature", "64"), Some((Some(64.0), None)));
    assert_eq!(status(&entity, "s/climate/hall/temperature", "null"), Some((None, None)));
    assert_eq!(status(&entity, "s/climate/hall_2/temperature", "60"), None);
    assert!(told(&entity, &Keys::USUAL, "s/climate/hall/state", "unavailable").unwrap().is_unavailable);
    assert_eq!(
        commands(&entity, &Keys::USUAL, (69.0, None)),
        [r#"adaparl/flat/command {"entity_id":"climate.hall","temperature":69.0}"#, "adaparl/flat/set 69.0"]
    );
    let [range] = commands(&entity, &Keys::USUAL, (20.0, Some(24.0))).try_into().unwrap();
    assert!(range.contains(r#""target_temp_low":20.0"#) && range.contains(r#""target_temp_high":24.0"#));
    let valve = flat("thermostat.device = 'trv'");
    assert_eq!(
        commands(&valve, &Keys::USUAL, (20.5, None)),
        [r#"z/trv/set {"occupied_heating_setpoint":20.5}"#]
    );
}

#[test]
fn a_valve_is_read_and_written_by_the_key_that_zigbee2mqtt_lists() {
    let feature = json!({"name": "current_heating_setpoint", "property": "current_heating_setpoint_l1"});
    let listed = json!([
        {"friendly_name": "Coordinator", "definition": null},
        {"friendly_name": "lamp", "definition": {"exposes": [{"type": "light"}]}},
        {"friendly_name": "trv", "definition": {"exposes": [{"type": "climate", "features": [feature]}]}},
    ]);
    let [(name, keys)] = Keys::listed(listed.to_string().as_bytes()).try_into().unwrap();
    let valve = flat("thermostat.device = 'trv'");
    assert_eq!(name, "trv");
    assert_eq!(
        told(&valve, &keys, "z/trv", r#"{"current_heating_setpoint_l1":19}"#).unwrap().set_point,
        Some(19.0)
    );
    assert_eq!(commands(&valve, &keys, (20.5, None)), [r#"z/trv/set {"current_heating_setpoint_l1":20.5}"#]);
}

#[test]
fn an_entity_inherits_the_thermostats_unit_and_zigbee2mqtt_keeps_celsius() {
    for (keys, unit) in [
        ("thermostat.entity = 'climate.hall'", Unit::F),
        ("thermostat.entity = 'climate.hall'\nunit = 'C'", Unit::C),
        ("thermostat.device = 'trv'", Unit::C),
    ] {
        let homes = homes_in(Unit::F, &format!("[flat]\nzigbee2mqtt = 'z'\nstatestream = 's'\n{keys}"));
        assert_eq!(home(&homes.unwrap()).rules.unit(), unit, "{keys}");
    }
}

#[test]
fn a_valves_thermometer_window_and_regulating_mode_are_as_zigbee2mqtt_describes_them() {
    let features = json!([
        {"name": "local_temperature", "property": "local_temperature_l1"},
        {"name": "system_mode", "property": "system_mode", "description": "In `heat` it does not regulate."},
    ]);
    let binary =
        |name: &str, access: u8| json!({"type": "binary", "name": name, "property": name, "access": access});
    let exposes = json!([
        binary("open_window", 7), binary("window_detection", 1), binary("window_open_flag", 5),
        {"type": "climate", "features": features},
    ]);
    let listed = json!([{"friendly_name": "trv", "definition": {"exposes": exposes}}]);
    let [(_, keys)] = Keys::listed(listed.to_string().as_bytes()).try_into().unwrap();
    let told = |payload: serde_json::Value| {
        told(&flat("thermostat.device = 'trv'"), &keys, "z/trv", &payload.to_string()).unwrap()
    };

    let modes = ["heat", "auto"].map(|word| told(json!({"system_mode": word})).mode);
    assert_eq!(modes, [Some(DeviceMode::Unregulated), Some(DeviceMode::Heating)]);
    assert_eq!(told(json!({"local_temperature_l1": 4.5})).room, Some(4.5));
    let windows = ["opened", "not_opened"].map(|word| {
        told(json!({"open_window": "ON", "window_detection": "ON", "window_open_flag": word})).has_open_window
    });
    assert_eq!(windows, [Some(true), Some(false)]);
}
