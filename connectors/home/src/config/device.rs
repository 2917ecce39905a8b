//! Where a home's thermostat is found on the broker.

use adaparl_edge::guard::Mode;

use super::topics::check_topic;
use super::{BadConfig, Dialect, HomeConfig};

/// Where a thermostat is found on the broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Device {
    /// Who speaks for it.
    pub(crate) dialect: Dialect,
    /// Where it reports: one topic, or for an entity the level above its attributes.
    pub(crate) topic: String,
    /// Where it takes set-points.
    pub(crate) set_topic: String,
    /// The key or the attribute that holds its set-point.
    pub(crate) set_point_key: String,
    /// What it calls the modes in which it heats.
    pub(crate) heating_modes: Vec<String>,
    /// The sensor name of its own thermometer.
    pub(crate) thermometer: String,
}

impl Device {
    pub(super) fn new(home: &HomeConfig, own_topic: &str) -> Result<Option<Self>, BadConfig> {
        let config = &home.thermostat;
        let needs = |key, base: &Option<String>, base_key| {
            base.clone().ok_or_else(|| BadConfig::new(key, format!("needs the home's {base_key} topic")))
        };
        match (&config.device, &config.entity) {
            (Some(_), Some(_)) => Err(BadConfig::new("entity", "cannot be set beside device")),
            (Some(name), None) => {
                check_topic("device", name)?;
                let topic = format!("{}/{name}", needs("device", &home.zigbee2mqtt, "zigbee2mqtt")?);
                Ok(Some(Self {
                    dialect: Dialect::Zigbee2mqtt,
                    set_topic: format!("{topic}/set"),
                    topic,
                    set_point_key: config.set_point_key.clone(),
                    heating_modes: config.heating_modes.clone(),
                    thermometer: format!("{name}.local_temperature"),
                }))
            }
            (None, Some(entity)) => {
                let id = entity.strip_prefix("climate.").filter(|id| !id.contains('/'));
                let id = id.ok_or_else(|| BadConfig::new("entity", "must be an id such as climate.hall"))?;
                check_topic("entity", id)?;
                Ok(Some(Self {
                    dialect: Dialect::Statestream,
                    topic: format!("{}/climate/{id}", needs("entity", &home.statestream, "statestream")?),
                    // Statestream only speaks, so an automation carries the set-point from here.
                    set_topic: format!("{own_topic}/set"),
                    set_point_key: "temperature".to_owned(),
                    heating_modes: config.heating_modes.clone(),
                    thermometer: format!("{entity}.current_temperature"),
                }))
            }
            (None, None) if config.mode == Mode::Apply => {
                Err(BadConfig::new("mode", "is apply, which needs a device or an entity"))
            }
            (None, None) => Ok(None),
        }
    }
}
