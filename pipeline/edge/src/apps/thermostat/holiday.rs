//! The config's `[thermostat.holiday]`. The stages keep it with a person's other settings, and only a guard acts on it.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::BadSetting;

/// An absence with a known end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HolidayConfig {
    /// The time of return, or `off`. With no offset, it is on the person's clock.
    pub until: Option<String>,
    /// What the home is heated to meanwhile, in `thermostat.unit`: by default 12 °C or 54 °F.
    pub floor: Option<f64>,
}

impl HolidayConfig {
    /// The key of the time of return.
    pub const UNTIL: &str = "thermostat.holiday.until";
    /// The key of the floor.
    pub const FLOOR: &str = "thermostat.holiday.floor";
    /// In place of a time of return.
    pub const OFF: &str = "off";

    /// The time of return.
    pub fn end(&self, zone: &TimeZone) -> Result<Option<i64>, BadSetting> {
        let Some(text) =
            self.until.as_deref().map(str::trim).filter(|text| !text.eq_ignore_ascii_case(Self::OFF))
        else {
            return Ok(None);
        };
        let instant = (text.parse::<Timestamp>())
            .or_else(|_| text.parse::<ZonedDateTime>().map(|zoned| zoned.timestamp()))
            .or_else(|_| zone.to_timestamp(text.parse::<DateTime>()?));
        // The value is not quoted, since a refusal may be logged.
        let problem = "must be a time such as \"2027-01-10 18:00\", or \"off\"";
        instant
            .map(|instant| Some(instant.as_millisecond()))
            .map_err(|_| BadSetting::new(Self::UNTIL, problem))
    }
}
