//! The homes, checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use adaparl_edge::EdgeConfig;
use adaparl_edge::guard::{Rules, Units};
use adaparl_schemas::{Role, SensorMap, SmolStr, Unit};
use jiff::tz::TimeZone;

use super::topics::{Routes, check_id, check_topic};
use super::{BadConfig, Device, Dialect, HomeConfig, MqttConfig};

/// One home.
pub struct Home {
    /// Its user id.
    pub name: SmolStr,
    /// Its table.
    pub config: HomeConfig,
    /// The base of adaparl's own topics for it.
    pub own_topic: String,
    /// Its thermostat.
    pub device: Option<Device>,
    /// What its guard enforces.
    pub rules: Rules,
    /// The zone of posted times that carry no offset.
    pub(crate) zone: TimeZone,
    /// The unit of temperatures from Home Assistant and HTTP.
    pub(crate) unit: Unit,
    shared_sensors: Arc<SensorMap>,
}

/// Every home, in the order of their names.
pub struct Homes {
    homes: Vec<Home>,
    routes: Routes,
}

impl Home {
    fn new(
        name: &str,
        config: &HomeConfig,
        mqtt: &MqttConfig,
        (edge, shared_sensors): (&EdgeConfig, Arc<SensorMap>),
        step_length: i64,
    ) -> Result<Self, BadConfig> {
        let topics = [
            ("zigbee2mqtt", &config.zigbee2mqtt),
            ("statestream", &config.statestream),
            ("discovery", &config.discovery),
        ];
        for (key, topic) in topics.iter().filter_map(|(key, topic)| Some((key, topic.as_ref()?))) {
            check_topic(key, topic)?;
            BadConfig::unless(mqtt.host.is_some(), key, "needs a broker: set mqtt.host")?;
        }
        let tokens = usize::from(config.token_file.is_some()) + usize::from(config.token_env.is_some());
        BadConfig::unless(tokens < 2, "token_env", "cannot be set beside token_file")?;
        let has_source = tokens > 0 || config.zigbee2mqtt.is_some() || config.statestream.is_some();
        let problem = "is not set, nor statestream, token_file or token_env: no reading could come";
        BadConfig::unless(has_source, "zigbee2mqtt", problem)?;
        let zone = adaparl_edge::time_zone(config.time_zone.as_deref().unwrap_or(&edge.time_zone))?;

        let own_topic = format!("{}/{name}", mqtt.base_topic);
        let in_table = |bad: BadConfig| bad.under("thermostat");
        let device = Device::new(config, &own_topic).map_err(in_table)?;
        let unit = config.unit.unwrap_or(edge.thermostat.unit);
        // zigbee2mqtt speaks Celsius, whatever a device's display shows.
        let only_zigbee =
            config.zigbee2mqtt.is_some() && config.statestream.is_none() && config.unit.is_none();
        let is_celsius = config.thermostat.device.is_some() || only_zigbee;
        let units = Units { actions: edge.thermostat.unit, device: if is_celsius { Unit::C } else { unit } };
        let rules = Rules::new(&config.thermostat, units, step_length).map_err(|bad| in_table(bad.into()))?;
        Ok(Self {
            name: name.into(),
            config: config.clone(),
            own_topic,
            device,
            rules,
            zone,
            unit,
            shared_sensors,
        })
    }

    /// The role that the home's own map gives, or else the config's `[sensors]`.
    pub(crate) fn mapped(&self, sensor: &str) -> Option<Role> {
        self.config.sensors.mapped(sensor).or_else(|| self.shared_sensors.mapped(sensor))
    }

    /// Whether a map spells out this very name.
    pub(crate) fn names(&self, sensor: &str) -> bool {
        [&self.config.sensors, &self.shared_sensors].iter().any(|map| map.0.contains_key(sensor))
    }

    /// Whether `sensor` is the thermostat's own thermometer, and no map names another.
    pub(crate) fn is_default_thermometer(&self, sensor: &str) -> bool {
        let mut roles = self.config.sensors.0.values().chain(self.shared_sensors.0.values());
        self.device.as_ref().is_some_and(|device| device.thermometer == sensor)
            && !roles.any(|&role| role == Role::Temperature)
    }
}

impl Homes {
    /// Checks every home. `step_length` is in milliseconds.
    pub fn new(
        configs: &BTreeMap<String, HomeConfig>,
        mqtt: &MqttConfig,
        edge: &EdgeConfig,
        step_length: i64,
    ) -> Result<Self, BadConfig> {
        let problem = "is empty: add a table such as [homes.flat], with zigbee2mqtt = \"zigbee2mqtt\"";
        BadConfig::unless(!configs.is_empty(), "homes", problem)?;
        check_topic("mqtt.base_topic", &mqtt.base_topic)?;
        mqtt.client_id.iter().try_for_each(|id| check_id("mqtt.client_id", id))?;

        let sensors = Arc::new(edge.sensors.clone());
        let (mut homes, mut bases) = (Vec::new(), Vec::new());
        for (index, (name, config)) in configs.iter().enumerate() {
            let table = format!("homes.{name}");
            check_id(&table, name)?;
            let home = Home::new(name, config, mqtt, (edge, Arc::clone(&sensors)), step_length)
                .map_err(|bad| bad.under(&table))?;
            bases.push((home.own_topic.clone(), "mqtt.base_topic".to_owned(), index, Dialect::Own));
            for (base, key, dialect) in [
                (&config.zigbee2mqtt, "zigbee2mqtt", Dialect::Zigbee2mqtt),
                (&config.statestream, "statestream", Dialect::Statestream),
            ] {
                bases.extend(base.clone().map(|base| (base, format!("{table}.{key}"), index, dialect)));
            }
            homes.push(home);
        }
        bases.sort_by_key(|(base, ..)| base.len());
        let mut routes = Routes::default();
        bases.iter().try_for_each(|(base, key, home, dialect)| routes.add(key, base, *home, *dialect))?;
        Ok(Self { homes, routes })
    }

    /// Every home.
    pub fn all(&self) -> &[Home] {
        &self.homes
    }

    /// The index of the home with this name.
    pub fn index(&self, name: &str) -> Option<usize> {
        self.homes.binary_search_by(|home| home.name.as_str().cmp(name)).ok()
    }

    /// The index of a topic's home, who speaks there, and the levels below their base topic.
    pub fn route<'a>(&self, topic: &'a str) -> Option<(usize, Dialect, &'a str)> {
        self.routes.find(topic)
    }
}
