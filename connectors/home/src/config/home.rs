//! One home, checked. A fleet holds hundreds of thousands, so what many have in common is shared.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use adaparl_edge::guard::{Mode, Rules, Units, WindowConfig};
use adaparl_edge::{AppName, Edge, EdgeConfig};
use adaparl_schemas::{Role, SensorMap, SmolStr, Unit};
use jiff::tz::TimeZone;

use super::topics::{check_id, check_topic};
use super::{Dialect, HomeConfig};
use adaparl_edge::BadSetting;

/// What all homes have in common.
pub(super) struct Common {
    pub edge: Edge,
    pub base_topic: String,
}

/// One home.
pub struct Home {
    /// Its user id.
    pub name: SmolStr,
    /// Whether it is from the registry, and not from the config.
    pub is_registered: bool,
    /// The base topic of its zigbee2mqtt.
    pub zigbee2mqtt: Option<SmolStr>,
    /// That of its statestream.
    pub statestream: Option<SmolStr>,
    /// Its Home Assistant's discovery prefix.
    pub discovery: Option<SmolStr>,
    /// Its thermostats. The first speaks for the home.
    pub devices: Box<[Device]>,
    /// The windows that pause them.
    pub windows: Box<[Window]>,
    /// What its guards enforce.
    pub rules: Arc<Rules>,
    pub(crate) zone: TimeZone,
    pub(crate) has_own_zone: bool,
    /// The unit of temperatures from Home Assistant and HTTP, if it is not `thermostat.unit`.
    pub(crate) own_unit: Option<Unit>,
    pub(crate) token: Option<Box<TokenSource>>,
    sensors: Option<Box<SensorMap>>,
    common: Arc<Common>,
}

/// Where a home of the config keeps its token.
#[derive(PartialEq)]
pub(crate) enum TokenSource {
    File(PathBuf),
    Variable(String),
}

/// Where a thermostat is found on the broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Device {
    /// Who speaks for it.
    pub(crate) dialect: Dialect,
    /// Its friendly name, or its entity id.
    pub(crate) name: SmolStr,
    /// Where it reports: one topic, or for an entity the level above its attributes.
    pub(crate) topic: Box<str>,
    /// The key of its heating set-point, if the config gives one.
    pub(crate) set_point_key: Option<SmolStr>,
    /// What it calls the modes in which it heats.
    pub(crate) heating_modes: Box<[SmolStr]>,
}

/// Where a window's contact reports.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    pub(crate) dialect: Dialect,
    pub(crate) topic: String,
    /// The thermostats that it pauses, by their places among the home's.
    pub(crate) valves: Box<[usize]>,
}

impl Home {
    pub(super) fn new(
        name: &str,
        config: &HomeConfig,
        is_registered: bool,
        common: &Arc<Common>,
    ) -> Result<Self, BadSetting> {
        let edge = common.edge.config();
        for (key, topic) in config.topics() {
            check_topic(key, topic)?;
        }
        let token = match (&config.token_file, &config.token_env) {
            (Some(_), Some(_)) => {
                return Err(BadSetting::new("token_env", "cannot be set beside token_file"));
            }
            (Some(path), _) => Some(TokenSource::File(path.clone())),
            (_, variable) => variable.clone().map(TokenSource::Variable),
        };
        let is_custom = edge.app == AppName::Custom;
        let has_devices = config.topics().next().is_some() || config.thermostat != Default::default();
        let problem = "and a home's other devices are for the thermostat: a custom application takes its readings as JSON";
        BadSetting::unless(!(is_custom && has_devices), "thermostat", problem)?;
        let has_source = is_custom
            || is_registered
            || token.is_some()
            || config.zigbee2mqtt.is_some()
            || config.statestream.is_some();
        let problem = "is not set, nor statestream, token_file or token_env: no reading could come";
        BadSetting::unless(has_source, "zigbee2mqtt", problem)?;

        let in_table = |bad: BadSetting| bad.under("thermostat");
        let devices = devices(config).map_err(in_table)?;
        // zigbee2mqtt speaks Celsius, whatever a device's display shows.
        let only_zigbee =
            config.zigbee2mqtt.is_some() && config.statestream.is_none() && config.unit.is_none();
        let is_celsius =
            devices.first().is_some_and(|device| device.dialect == Dialect::Zigbee2mqtt) || only_zigbee;
        let device = if is_celsius { Unit::C } else { config.unit.unwrap_or(edge.thermostat.unit) };
        let units = Units { actions: edge.thermostat.unit, device };
        let rules = Rules::new(&config.thermostat, units, common.edge.shape().step_length);
        let windows = windows(config, &devices).map_err(in_table)?;
        let [zigbee2mqtt, statestream, discovery] =
            [&config.zigbee2mqtt, &config.statestream, &config.discovery]
                .map(|topic| topic.as_deref().map(SmolStr::new));
        Ok(Self {
            name: name.into(),
            is_registered,
            zigbee2mqtt,
            statestream,
            discovery,
            devices,
            windows,
            rules: Arc::new(rules.map_err(in_table)?),
            zone: adaparl_edge::time_zone(config.time_zone.as_deref().unwrap_or(&edge.time_zone))?,
            has_own_zone: config.time_zone.is_some(),
            own_unit: config.unit,
            token: token.map(Box::new),
            sensors: (!config.sensors.0.is_empty()).then(|| Box::new(config.sensors.clone())),
            common: Arc::clone(common),
        })
    }

    pub(super) fn check_name(name: &str) -> Result<(), BadSetting> {
        check_id(&format!("homes.{name}"), name)
    }

    /// The fleet's settings.
    pub fn edge(&self) -> &Edge {
        &self.common.edge
    }

    fn fleet(&self) -> &EdgeConfig {
        self.common.edge.config()
    }

    /// One of adaparl's own topics for it.
    pub fn own_topic(&self, levels: &str) -> String {
        format!("{}/{}/{levels}", self.common.base_topic, self.name)
    }

    /// The unit of temperatures from Home Assistant and HTTP.
    pub(crate) fn unit(&self) -> Unit {
        self.own_unit.unwrap_or(self.fleet().thermostat.unit)
    }

    fn maps(&self) -> impl Iterator<Item = &SensorMap> {
        self.sensors.as_deref().into_iter().chain([&self.fleet().sensors])
    }

    /// The role that the home's own map gives, or else the config's `[sensors]`.
    pub(crate) fn mapped(&self, sensor: &str) -> Option<Role> {
        static CUSTOM: LazyLock<SensorMap> = LazyLock::new(|| SensorMap::default().with_custom());
        self.maps().chain(self.is_custom().then(|| &*CUSTOM)).find_map(|map| map.mapped(sensor))
    }

    /// Whether it belongs to a custom application, and so has states and actions in place of sensors and a thermostat.
    pub fn is_custom(&self) -> bool {
        self.fleet().app == AppName::Custom
    }

    /// Whether a map spells out this very name.
    pub(crate) fn names(&self, sensor: &str) -> bool {
        self.maps().any(|map| map.0.contains_key(sensor))
    }

    /// Whether `sensor` is the first thermostat's own thermometer, and no map names another.
    pub(crate) fn is_default_thermometer(&self, sensor: &str) -> bool {
        let is_its_own = |device: &Device| {
            let key = sensor.strip_prefix(device.name.as_str()).and_then(|rest| rest.strip_prefix('.'));
            match device.dialect {
                Dialect::Zigbee2mqtt => key.is_some_and(is_local_temperature),
                _ => key == Some("current_temperature"),
            }
        };
        self.devices.first().is_some_and(is_its_own)
            && !self.maps().flat_map(|map| map.0.values()).any(|&role| role == Role::Temperature)
    }
}

/// Whether a key of zigbee2mqtt's is a thermostat's thermometer. A device with several endpoints adds the
/// endpoint's name, as in `local_temperature_l1`.
pub(crate) fn is_local_temperature(key: &str) -> bool {
    let is_endpoint = |name: &str| {
        let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
        ["heat", "cool"].contains(&name) || word != name && word.len() <= 2
    };
    key.strip_prefix("local_temperature")
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('_').is_some_and(is_endpoint))
}

impl HomeConfig {
    pub(super) fn topics(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("zigbee2mqtt", &self.zigbee2mqtt),
            ("statestream", &self.statestream),
            ("discovery", &self.discovery),
        ];
        all.into_iter().filter_map(|(key, topic)| Some((key, topic.as_deref()?)))
    }

    /// Where the device or entity that `key` names reports.
    fn place(&self, key: &str, name: &str, dialect: Dialect, domain: &str) -> Result<String, BadSetting> {
        let (base, base_key, levels) = match dialect {
            Dialect::Zigbee2mqtt => (&self.zigbee2mqtt, "zigbee2mqtt", name.to_owned()),
            _ => {
                let id = name
                    .strip_prefix(domain)
                    .and_then(|rest| rest.strip_prefix('.'))
                    .filter(|id| !id.contains('/'));
                let id =
                    id.ok_or_else(|| BadSetting::new(key, format!("must be an id such as {domain}.hall")))?;
                (&self.statestream, "statestream", format!("{domain}/{id}"))
            }
        };
        check_topic(key, &levels)?;
        let base = base
            .as_ref()
            .ok_or_else(|| BadSetting::new(key, format!("needs the home's {base_key} topic")))?;
        Ok(format!("{base}/{levels}"))
    }
}

fn devices(home: &HomeConfig) -> Result<Box<[Device]>, BadSetting> {
    let (config, mut devices) = (&home.thermostat, Vec::<Device>::new());
    let lists = [
        ("device", config.device.as_slice(), Dialect::Zigbee2mqtt),
        ("devices", &config.devices, Dialect::Zigbee2mqtt),
        ("entity", config.entity.as_slice(), Dialect::Statestream),
        ("entities", &config.entities, Dialect::Statestream),
    ];
    for (key, names, dialect) in lists {
        for name in names {
            // The two may differ in their unit, which is that of every limit.
            BadSetting::unless(
                devices.iter().all(|other| other.dialect == dialect),
                key,
                "cannot be set beside device",
            )?;
            BadSetting::unless(
                devices.iter().all(|other| other.name != *name),
                key,
                format_args!("names {name} twice"),
            )?;
            devices.push(Device {
                dialect,
                name: name.into(),
                topic: home.place(key, name, dialect, "climate")?.into(),
                set_point_key: config.set_point_key.as_deref().map(SmolStr::new),
                heating_modes: config.heating_modes.iter().map(SmolStr::new).collect(),
            });
        }
    }
    BadSetting::unless(
        config.mode == Mode::Shadow || !devices.is_empty(),
        "mode",
        "is apply, which needs a device or an entity",
    )?;
    Ok(devices.into())
}

fn windows(home: &HomeConfig, devices: &[Device]) -> Result<Box<[Window]>, BadSetting> {
    let valve = |name: &String| {
        let problem =
            || BadSetting::new("windows", format!("names the valve {name}, which is none of the home's"));
        devices.iter().position(|device| device.name == name).ok_or_else(problem)
    };
    let window = |window: &WindowConfig| {
        let (name, valves) = match window {
            WindowConfig::Beside(contact) => (contact, [0].into()),
            WindowConfig::Of { contact, valves } => {
                (contact, valves.iter().map(valve).collect::<Result<_, _>>()?)
            }
        };
        if name.starts_with("binary_sensor.") || home.zigbee2mqtt.is_none() {
            let place = home.place("windows", name, Dialect::Statestream, "binary_sensor")?;
            return Ok(Window { dialect: Dialect::Statestream, topic: format!("{place}/state"), valves });
        }
        Ok(Window {
            dialect: Dialect::Zigbee2mqtt,
            topic: home.place("windows", name, Dialect::Zigbee2mqtt, "")?,
            valves,
        })
    };
    home.thermostat.windows.iter().map(window).collect()
}
