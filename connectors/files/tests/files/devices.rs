//! What Home Assistant and ecobee export.

use adaparl_files::{FileFormat, Unusable};

use crate::fixture::*;

#[test]
fn home_assistant_history_is_ragged_and_grouped_by_entity() {
    let text =
        "\u{feff}entity_id,state,last_changed,current_temperature,hvac_action,temperature,current_temperature
binary_sensor.hall_motion,on,2026-01-05T07:00:00.000Z
binary_sensor.hall_motion,unavailable,2026-01-05T07:20:00.000Z
binary_sensor.hall_motion,off,2026-01-05T07:40:00.000Z
climate.living_room,heat,2026-01-05T07:10:00.000Z,68,heating,70
water_heater.tank,eco,2026-01-05T07:10:00.000Z,,,125,120
person.sam,home,2026-01-05T06:00:00.000Z
person.sam,Office,2026-01-05T08:00:00.000Z
person.sam,unknown,2026-01-05T09:00:00.000Z
sensor.kitchen_power,1432.5,2026-01-05T07:30:00.000Z
";
    let recording = open(text);
    assert_eq!(
        bodies(&recording, 0),
        [
            "person.sam:presence=on",
            "binary_sensor.hall_motion:other=on",
            "climate.living_room.current_temperature:temperature=20",
            "binary_sensor.hall_motion:other=off",
            "person.sam:presence=off",
        ]
    );
    assert_eq!(recording.facts().files[0].format, FileFormat::HomeAssistant);
    assert_eq!(recording.facts().unusable[&Unusable::Missing].count, 2);
}

fn ecobee(unit: char, rows: impl IntoIterator<Item = String>) -> String {
    format!(
        "#,Thermostat,identifier,1234\n#,Thermostat,name,Hall\n#,Start,date,2023-11-05\n#,End,date,2023-11-05\n\n\
         Date,Time,System Setting,Program Mode,Heat Set Temp ({unit}),Current Temp ({unit}),Current Humidity (%RH),\
         Heat Stage 2,Thermostat Motion,Bedroom ({unit}),Bedroom2\n{}",
        String::from_iter(rows)
    )
}

#[test]
fn ecobee_takes_its_unit_from_the_header_and_leaves_a_gap_when_offline() {
    let rows = ["2023-11-05,09:00:00,heat,Sleep,off,41,45,0,0,60,1,\n", "2023-11-05,09:05:00,,,,,,,,,\n"];
    for (unit, celsius) in [('F', 5), ('C', 41)] {
        let recording = open(ecobee(unit, rows.map(String::from)));
        assert_eq!(
            bodies(&recording, 0),
            [
                "Bedroom Occupancy:bedroom=on",
                "Current Humidity:humidity=45",
                &format!("Current Temp:temperature={celsius}"),
                "Thermostat Motion:other=off",
            ]
        );
        assert_eq!(recording.facts().files[0].format, FileFormat::Ecobee);
        assert_eq!(recording.facts().unusable[&Unusable::Missing].count, 4);
    }
}

#[test]
fn the_day_that_the_clocks_go_back_has_300_rising_rows() {
    let clock = [0, 1].into_iter().chain(1..24).flat_map(|hour| (0..12).map(move |row| (hour, row * 5)));
    let rows = clock
        .map(|(hour, minute)| format!("2023-11-05,{hour:02}:{minute:02}:00,heat,Home,68,70,45,0,1,69,0\n"));
    let mut options = options();
    options.read.time_zone = Some(new_york());
    let mut times = times(&open_with(ecobee('F', rows), &options).unwrap(), 0);
    times.dedup();
    assert_eq!(times, Vec::from_iter((0..300).map(|row| millis("2023-11-05T04:00:00Z") + row * 300_000)));
}

#[test]
fn an_ecobees_reports_are_one_user_and_anothers_a_second_however_they_were_joined() {
    let report = |day| ecobee('F', [format!("2023-11-0{day},09:00:00,heat,Home,68,70,45,0,1,69,0,")]);
    let folder = Folder::new();
    let paths = [folder.file("a.csv", report(1)), folder.file("b.csv", report(2))];
    for recording in
        [adaparl_files::Recording::open(&paths, &options()).unwrap(), open(report(1) + &report(2))]
    {
        assert_eq!((recording.users().len(), bodies(&recording, 0).len()), (1, 8));
    }
    let two = open(report(1) + "\n" + &report(2).replace("1234", "99"));
    assert_eq!(Vec::from_iter(two.users().iter().map(|user| &*user.id)), ["99", "home"]);
}

#[test]
fn home_assistants_json_is_read_with_its_units_in_arrays_too() {
    let text = r#"[[{"entity_id":"sensor.outdoor_temperature","state":"32","attributes":{"unit_of_measurement":"°F"},
        "last_changed":"2026-01-05T07:00:00+00:00"}], [{"entity_id":"person.a","state":"home","last_changed":1767600000}]]"#;
    assert_eq!(bodies(&open(text), 0), ["sensor.outdoor_temperature:outdoor=0", "person.a:presence=on"]);
}
