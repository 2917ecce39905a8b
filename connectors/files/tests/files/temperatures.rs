//! Celsius against Fahrenheit.

use adaparl_files::{Recording, TemperatureUnit, Unusable};

use crate::fixture::*;

fn degrees(recording: &Recording, user: usize) -> Vec<String> {
    bodies(recording, user).iter().filter_map(|body| Some(body.split_once("temp:")?.1.to_owned())).collect()
}

#[test]
fn each_home_shows_its_own_unit_and_outdoors_follows_it() {
    let rows = [("eu", "30"), ("us", "68")].map(|(user, room)| {
        format!(
            "1767600000,{user},outside_temp,32\n1767600001,{user},temp,{room}\n1767600002,{user},bed,on\n"
        )
    });
    let recording = open(format!("time,user,sensor,value\n{}", rows.concat()));
    assert_eq!(degrees(&recording, 0), ["outdoor=32", "temperature=30"]);
    assert_eq!(degrees(&recording, 1), ["outdoor=0", "temperature=20"]);
    assert_noted(&recording.notes(), &["°F", "\"temp\""]);
}

#[test]
fn a_stray_70_among_celsius_is_left_out() {
    let recording = open(minutes(&["bed,on", "temp,21", "temp,21", "temp,21", "temp,21", "temp,70"]));
    assert_eq!(degrees(&recording, 0), ["temperature=21"; 4]);
    assert_eq!(recording.facts().unusable[&Unusable::OutOfRange].first.line, Some(7));
    assert_eq!(recording.users()[0].last, millis("2026-01-05T07:04:00Z"));
}

#[test]
fn values_that_fit_both_units_need_the_setting() {
    for rows in [["temp,41", "temp,45"], ["temp,21", "temp,70"], ["outside_temp,30", "outside_temp,28"]] {
        let text = minutes(&["bed,on", rows[0], rows[1]]);
        assert_refused(open_with(text, &options()), &["line 3", "temp\"", "input.temperature_unit"]);
    }
}

#[test]
fn the_setting_wins_over_the_values_and_a_written_unit_over_both() {
    let text = minutes(&["bed,on", "temp,41", "temp,70", "temp,21 °C", "temp,69.8F"]);
    for (unit, expected) in [
        (TemperatureUnit::Celsius, &["41", "21", "21"][..]),
        (TemperatureUnit::Fahrenheit, &["5", "21.111111", "21", "21"]),
    ] {
        let mut options = options();
        options.read.input.temperature_unit = unit;
        let expected = Vec::from_iter(expected.iter().map(|celsius| format!("temperature={celsius}")));
        assert_eq!(degrees(&open_with(&text, &options).unwrap(), 0), expected);
    }
}
