//! Fanger's predicted mean vote, as ISO 7730 defines it.

use libm::{exp, sqrt};

/// A person in a room.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Conditions {
    /// The air, in Celsius.
    pub air: f64,
    /// The mean radiant temperature, in Celsius.
    pub radiant: f64,
    /// The air's speed past the body, in metres a second.
    pub air_speed: f64,
    /// Relative humidity, in percent.
    pub humidity: f64,
    /// The metabolic rate, in met.
    pub met: f64,
    /// The clothing's insulation, in clo.
    pub clo: f64,
}

/// How a large group would vote, from -3 (cold) to 3 (hot). It is computed outside the standard's
/// ranges too, since sleep lies there.
pub fn pmv(conditions: Conditions) -> f64 {
    let Conditions { air, radiant, air_speed, humidity, met, clo } = conditions;
    let metabolism = met * 58.15;
    let insulation = clo * 0.155;
    let area = if insulation <= 0.078 { 1.0 + 1.29 * insulation } else { 1.05 + 0.645 * insulation };
    let vapour_pascals = humidity * 10.0 * exp(16.6536 - 4030.183 / (air + 235.0));

    let fourth_power =
        |celsius: f64| ((celsius + 273.0) * (celsius + 273.0)) * ((celsius + 273.0) * (celsius + 273.0));
    let dry_loss = |surface: f64| {
        let convection = (2.38 * sqrt(sqrt((surface - air).abs()))).max(12.1 * sqrt(air_speed));
        area * (3.96e-8 * (fourth_power(surface) - fourth_power(radiant)) + convection * (surface - air))
    };

    // The clothing's surface lies between skin and room, where it passes on all the heat that reaches it.
    let skin = 35.7 - 0.028 * metabolism;
    let (mut low, mut high) = (skin.min(air).min(radiant), skin.max(air).max(radiant));
    while high - low > 1e-4 {
        let surface = (low + high) / 2.0;
        if surface < skin - insulation * dry_loss(surface) { low = surface } else { high = surface }
    }

    let diffusion = 3.05e-3 * (5733.0 - 6.99 * metabolism - vapour_pascals);
    let sweat = 0.42 * (metabolism - 58.15).max(0.0);
    let breath = 1.7e-5 * metabolism * (5867.0 - vapour_pascals) + 0.0014 * metabolism * (34.0 - air);
    (0.303 * exp(-0.036 * metabolism) + 0.028) * (metabolism - diffusion - sweat - breath - dry_loss(low))
}
