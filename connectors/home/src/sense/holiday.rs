//! A request for a holiday, by MQTT or HTTP: the time of return or `off`, bare or as JSON with a floor.

use adaparl_edge::apps::thermostat::HolidayConfig;
use adaparl_edge::guard::Holiday;
use adaparl_files::{DateOrder, parse_time};
use adaparl_settings::Keys;
use jiff::Timestamp;
use jiff::tz::{TimeZone, offset};
use serde_json::json;

use crate::config::Home;

/// Why a request was refused. No message quotes it, since it tells when a home is empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum BadHoliday {
    #[error(
        "a holiday must be the time of return, as YYYY-MM-DD HH:MM, or off, or {{\"until\": TIME, \"floor\": DEGREES}}"
    )]
    Unreadable,
    #[error("the time of return must lie ahead, and within a year")]
    NotAhead,
}

/// The keys that a request gives the person. `zone` is that of a time with no offset, and the floor is in the home's unit.
pub fn read_holiday(payload: &[u8], home: &Home, zone: &TimeZone, now: i64) -> Result<Keys, BadHoliday> {
    let text = str::from_utf8(payload).map_err(|_| BadHoliday::Unreadable)?.trim();
    let HolidayConfig { until, floor } = match text.starts_with('{') {
        true => serde_json::from_str(text).map_err(|_| BadHoliday::Unreadable)?,
        false => HolidayConfig { until: Some(text.trim_matches('"').to_owned()), floor: None },
    };
    let until = time_of_return(&until.ok_or(BadHoliday::Unreadable)?, zone, now)?;
    let ours = home.edge().config().thermostat.unit;
    let floor = floor
        .map(|degrees| (100.0 * ours.from_celsius(home.rules.unit().to_celsius(degrees))).round() / 100.0);
    Ok(Keys::from_iter([(HolidayConfig::UNTIL, json!(until)), (HolidayConfig::FLOOR, json!(floor))]))
}

/// A typed time of return, or `off`, as a setting holds it. A time with no offset stays one, so that it is on the person's clock.
pub fn time_of_return(typed: &str, zone: &TimeZone, now: i64) -> Result<String, BadHoliday> {
    let end = |text: &str| HolidayConfig { until: Some(text.to_owned()), floor: None }.end(zone);
    let read = |zone| {
        parse_time(typed, zone, DateOrder::Auto).ok().and_then(|time| Timestamp::from_millisecond(time).ok())
    };
    let text = match (end(typed), read(&TimeZone::UTC), read(&TimeZone::fixed(offset(1)))) {
        (Ok(_), ..) => typed.to_owned(),
        (_, Some(instant), Some(same)) if instant == same => instant.to_string(),
        (_, Some(instant), _) => TimeZone::UTC.to_datetime(instant).to_string(),
        (_, None, _) => return Err(BadHoliday::Unreadable),
    };
    match end(&text) {
        Ok(until) if until.is_none_or(|until| Holiday::can_last(until, now)) => Ok(text),
        _ => Err(BadHoliday::NotAhead),
    }
}
