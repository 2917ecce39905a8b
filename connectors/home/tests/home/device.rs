use adaparl_edge::guard::{DeviceMode, DeviceStatus};
use adaparl_home::Homes;
use adaparl_home::config::Device;
use adaparl_home::sense::Message;
use adaparl_schemas::Unit;

use crate::{flat, homes_in};

fn device(homes: &Homes) -> &Device {
    homes.all()[0].device.as_ref().unwrap()
}

fn status(homes: &Homes, topic: &str, payload: &str) -> Option<(Option<f64>, Option<DeviceMode>)> {
    let status = device(homes).status(Message { topic, payload: payload.as_bytes(), retained: false });
    status.map(|DeviceStatus { set_point, mode }| (set_point, mode))
}

#[test]
fn only_a_heating_mode_is_heating() {
    let (trv, entity) = (flat("thermostat.device = 'trv'"), flat("thermostat.entity = 'climate.hall'"));
    let others =
        ["cool", "heat_cool", "auto", "dry", "fan_only", "new"].map(|word| (word, DeviceMode::Other));
    for (word, mode) in [("heat", DeviceMode::Heating), ("off", DeviceMode::Off)].into_iter().chain(others) {
        let payload = format!(r#"{{"system_mode":"{word}","occupied_heating_setpoint":20.5}}"#);
        assert_eq!(status(&trv, "z/trv", &payload), Some((Some(20.5), Some(mode))));
        assert_eq!(status(&entity, "s/climate/hall/state", word), Some((None, Some(mode))));
    }
    let valve = flat("thermostat = { device = 'trv', heating_modes = ['auto'] }");
    assert_eq!(status(&valve, "z/trv", r#"{"system_mode":"auto"}"#), Some((None, Some(DeviceMode::Heating))));
}

#[test]
fn an_entity_reports_by_attribute_and_each_kind_takes_its_own_command() {
    let entity = flat("thermostat.entity = 'climate.hall'");
    assert_eq!(status(&entity, "s/climate/hall/temperature", "64"), Some((Some(64.0), None)));
    assert_eq!(status(&entity, "s/climate/hall/temperature", "null"), Some((None, None)));
    assert_eq!(status(&entity, "s/climate/hall_2/temperature", "60"), None);
    assert_eq!(status(&entity, "s/climate/hall/state", "unavailable"), None);
    assert_eq!(device(&entity).command(69.0), ("adaparl/flat/set", "69.0".to_owned()));
    let payload = r#"{"occupied_heating_setpoint":20.5}"#.to_owned();
    assert_eq!(device(&flat("thermostat.device = 'trv'")).command(20.5), ("z/trv/set", payload));
}

#[test]
fn an_entity_inherits_the_thermostats_unit_and_zigbee2mqtt_keeps_celsius() {
    for (keys, unit) in [
        ("thermostat.entity = 'climate.hall'", Unit::F),
        ("thermostat.entity = 'climate.hall'\nunit = 'C'", Unit::C),
        ("thermostat.device = 'trv'", Unit::C),
    ] {
        let homes = homes_in(Unit::F, &format!("[flat]\nzigbee2mqtt = 'z'\nstatestream = 's'\n{keys}"));
        assert_eq!(homes.unwrap().all()[0].rules.unit(), unit, "{keys}");
    }
}
