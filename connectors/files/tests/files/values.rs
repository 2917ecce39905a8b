//! From a role and a text to a value.

use adaparl_files::{TemperatureUnit, Unusable, parse_value};
use adaparl_schemas::{Role, Value};

#[test]
fn each_role_takes_its_own_spellings() {
    let (on, off) = (Ok(Value::Switch(true)), Ok(Value::Switch(false)));
    for (role, texts, expected) in [
        (Role::Entrance, "on| ON |Open|true|1|1.0|yes|Detected|PRESENT", on.clone()),
        (Role::Entrance, "off|closed|CLOSE|False|0|0,0|no|Clear|ABSENT", off.clone()),
        (Role::Entrance, "2|home|ajar", Err(Unusable::NotASwitch)),
        (Role::Presence, "home|Home|on", on),
        (Role::Presence, "not_home|away|Office|off", off),
        (Role::Presence, "55|inf", Err(Unusable::NotASwitch)),
        (Role::Temperature, "20|20,0|+2e1|20 °C|20c|68 °F|68℉", Ok(Value::Number(20.0))),
        (Role::Outdoor, "-5|\u{2212}5,0|23F", Ok(Value::Number(-5.0))),
        (Role::Temperature, "70|-127", Err(Unusable::OutOfRange)),
        (Role::Temperature, "inf|warm|on|1,2,3", Err(Unusable::NotANumber)),
        (Role::Humidity, "45|45 %", Ok(Value::Number(45.0))),
        (Role::Activity, "Sleeping", Ok(Value::Name("sleeping".into()))),
        (Role::Control, "on", Err(Unusable::NotAState)),
        (Role::Ignore, "on", Err(Unusable::Ignored)),
    ] {
        for text in texts.split('|') {
            assert_eq!(parse_value(role, text, TemperatureUnit::Celsius), expected, "{role} {text:?}");
        }
    }
}

#[test]
fn no_role_reads_a_missing_value() {
    for role in [Role::Bed, Role::Presence, Role::Activity, Role::Temperature, Role::Humidity, Role::Control]
    {
        for text in ["", "unavailable", "Unknown", "NaN", "null", "#N/A", "#DIV/0!"] {
            assert_eq!(
                parse_value(role, text, TemperatureUnit::Auto),
                Err(Unusable::Missing),
                "{role} {text:?}"
            );
        }
    }
}
