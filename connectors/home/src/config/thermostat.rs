//! A home's `thermostat` table.

use adaparl_edge::apps::thermostat::Unit;
use adaparl_edge::within;
use serde::{Deserialize, Serialize};

use super::topics::check_topic;
use super::{BadConfig, Dialect, HomeConfig};
use crate::guard::Rules;

const WEEK_MINUTES: f64 = 7.0 * 24.0 * 60.0;

/// Whether the thermostat is written to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Set-points are only proposed.
    #[default]
    Shadow,
    /// They reach the device.
    Apply,
}

/// A home's `thermostat` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeviceConfig {
    /// Whether the thermostat is written to.
    pub mode: Mode,
    /// Its friendly name in zigbee2mqtt.
    pub device: Option<String>,
    /// The key of that device's set-point.
    pub set_point_key: String,
    /// Or its entity in Home Assistant, such as `climate.hall`.
    pub entity: Option<String>,
    /// The lowest set-point, in the device's unit: by default 12 °C or 54 °F.
    pub min: Option<f64>,
    /// The highest: by default 27 °C or 80 °F.
    pub max: Option<f64>,
    /// The device's resolution: by default 0.5 °C or 1 °F.
    pub step: Option<f64>,
    /// The set-point while the room's sensor or the cloud is silent: by default 19 °C or 66 °F.
    pub fallback: Option<f64>,
    /// The least time from one write to the next.
    pub dwell_minutes: f64,
    /// How long a manual change stands. With 0 it stands until it is resumed.
    pub hold_minutes: f64,
    /// How long the room's thermometer may be silent.
    pub sensor_timeout_minutes: f64,
    /// How long the cloud may be silent. Three steps are always allowed.
    pub control_timeout_minutes: f64,
}

impl Default for DeviceConfig {
    fn default() -> Self {
        Self {
            mode: Mode::Shadow,
            device: None,
            set_point_key: "occupied_heating_setpoint".to_owned(),
            entity: None,
            min: None,
            max: None,
            step: None,
            fallback: None,
            dwell_minutes: 30.0,
            hold_minutes: 120.0,
            sensor_timeout_minutes: 180.0,
            control_timeout_minutes: 60.0,
        }
    }
}

impl DeviceConfig {
    pub(super) fn rules(&self, home_unit: Option<Unit>, step_length: i64) -> Result<Rules, BadConfig> {
        let span = |key, minutes, least| {
            within(key, minutes, least..=WEEK_MINUTES).map(|minutes| (minutes * 60_000.0) as i64)
        };
        // zigbee2mqtt speaks Celsius, whatever a device's display shows.
        let unit = home_unit.filter(|_| self.device.is_none()).unwrap_or(Unit::C);
        // The coldest lies above the set-points by which devices mean "off".
        let ((min, max, step, fallback), (coldest, hottest)) = match unit {
            Unit::C => ((12.0, 27.0, 0.5, 19.0), (8.0, 35.0)),
            Unit::F => ((54.0, 80.0, 1.0, 66.0), (46.0, 95.0)),
        };
        let step = within("step", self.step.unwrap_or(step), 0.1..=5.0)?;
        let min = within("min", self.min.unwrap_or(min), coldest..=hottest - step)?;
        let max = within("max", self.max.unwrap_or(max), min + step..=hottest)?;
        Ok(Rules {
            mode: self.mode,
            unit,
            limits: min..=max,
            step,
            fallback: within("fallback", self.fallback.unwrap_or(f64::clamp(fallback, min, max)), min..=max)?,
            dwell: span("dwell_minutes", self.dwell_minutes, 0.0)?,
            hold: Some(span("hold_minutes", self.hold_minutes, 0.0)?).filter(|&hold| hold > 0),
            sensor_timeout: span("sensor_timeout_minutes", self.sensor_timeout_minutes, 0.01)?,
            control_timeout: span("control_timeout_minutes", self.control_timeout_minutes, 0.01)?
                .max(3 * step_length),
            step_length,
        })
    }
}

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
