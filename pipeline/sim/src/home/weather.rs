//! The temperature outside.

use std::f64::consts::TAU;

use adaparl_edge::LocalTime;
use adaparl_schemas::Unit;
use jiff::Span;
use jiff::civil::date;

pub(super) enum Weather {
    /// As in MathWorks' example, a swing of 15 °F around a mean in Celsius, here warmest at 15:00.
    DailyCurve { mean: f64 },
    /// Celsius for each hour from the start of 1 January, repeated every year.
    Hourly(Vec<f64>),
}

impl Weather {
    pub fn celsius(&self, clock: LocalTime) -> f64 {
        match self {
            Self::DailyCurve { mean } => {
                mean + 15.0 / Unit::F.degrees_per_kelvin() * libm::cos((clock.hour() - 15.0) / 24.0 * TAU)
            }
            Self::Hourly(hours) => {
                let day = date(1970, 1, 1).saturating_add(Span::new().days(clock.day())).day_of_year() - 1;
                let at =
                    |later: usize| hours[(day as usize * 24 + clock.hour() as usize + later) % hours.len()];
                at(0) + (at(1) - at(0)) * clock.hour().fract()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn hourly_weather_is_found_by_date_and_interpolated() {
        let year = Weather::Hourly((0..8760).map(f64::from).collect());
        let time = "2027-02-01T06:30:00Z".parse::<Timestamp>().unwrap().as_millisecond();
        assert_eq!(year.celsius(LocalTime::new(time, &TimeZone::UTC)), 31.0 * 24.0 + 6.5);
    }
}
