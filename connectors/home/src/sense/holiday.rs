//! A request for a holiday, by MQTT or HTTP: the time of return or `off`, bare or as JSON with a floor.

use adaparl_edge::apps::thermostat::HolidayConfig;
use adaparl_edge::guard::Holiday;
use adaparl_files::{DateOrder, parse_time};
use adaparl_settings::Keys;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

/// Why a request was refused. No message quotes it, since it tells when a home is empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum BadHoliday {
    #[error(
        "a holiday must be the time of return, such as 2027-01-10 18:00, or off, or {{\"until\": TIME, \"floor\": DEGREES}}"
    )]
    Unreadable,
    #[error("the time of return must lie ahead, and within a year")]
    NotAhead,
}

/// The keys that a request gives the person. `zone` is that of a time with no offset.
pub fn read_holiday(payload: &[u8], zone: &TimeZone, now: i64) -> Result<Keys, BadHoliday> {
    let text = str::from_utf8(payload).map_err(|_| BadHoliday::Unreadable)?.trim();
    let mut holiday = match text.starts_with('{') {
        true => serde_json::from_str(text).map_err(|_| BadHoliday::Unreadable)?,
        false => HolidayConfig { until: Some(text.trim_matches('"').to_owned()), floor: None },
    };
    let typed = holiday.until.clone().ok_or(BadHoliday::Unreadable)?;
    let until = holiday.end(zone).or_else(|_| {
        let time = parse_time(&typed, zone, DateOrder::Auto).map_err(|_| BadHoliday::Unreadable)?;
        holiday.until = Timestamp::from_millisecond(time).ok().map(|instant| instant.to_string());
        Ok(Some(time))
    })?;
    if until.is_some_and(|until| !Holiday::can_last(until, now)) {
        return Err(BadHoliday::NotAhead);
    }
    Ok(Keys::from_iter([
        (HolidayConfig::UNTIL, json!(holiday.until)),
        (HolidayConfig::FLOOR, json!(holiday.floor)),
    ]))
}
