//! The contract of the file formats: one life, written in each, gives the same decisions.

use std::collections::BTreeSet;

use adaparl_schemas::Decision;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::sandbox::Sandbox;

const ZONE: &str = "America/New_York";
const ROOMS: [&str; 3] = ["Bedroom", "Kitchen", "Lounge"];

/// What the sensors show at one instant. ecobee sets the pace, with one of these every five minutes.
struct Moment {
    time: Timestamp,
    room: Option<&'static str>,
    fahrenheit: f64,
    state: &'static str,
    activity: &'static str,
}

/// Two days, in the second of which the clocks go back.
fn life() -> Vec<Moment> {
    let start: Timestamp = "2025-11-01T04:00:00Z".parse().unwrap();
    let moment = |index: i64| {
        let (room, state, activity) = match index / 12 % 24 {
            7 | 18 => (Some("Kitchen"), "working", "Cook"),
            8..18 => (None, "away", "Leave_Home"),
            19..23 => (Some("Lounge"), "relaxed", "Watch_TV"),
            _ => (Some("Bedroom"), "sleeping", "Sleep"),
        };
        let fahrenheit = 64.0 + (index % 17) as f64 / 2.0;
        Moment { time: start + (5 * index).minutes(), room, fahrenheit, state, activity }
    };
    (0..49 * 12).map(moment).collect()
}

impl Moment {
    fn local(&self, layout: &str) -> String {
        self.time.to_zoned_datetime(TimeZone::get(ZONE).unwrap()).strftime(layout).to_string()
    }

    /// Each sensor's name and value, in a format's words for off and on.
    fn readings(&self, words: [&str; 2]) -> [(String, String); 4] {
        let [bedroom, kitchen, lounge] = ROOMS
            .map(|room| (format!("{room}Motion"), words[usize::from(self.room == Some(room))].to_owned()));
        [bedroom, ("Temperature".to_owned(), self.fahrenheit.to_string()), kitchen, lounge]
    }
}

/// A header, and then a line for each reading.
fn written(header: &str, words: [&str; 2], line: impl Fn(&Moment, &str, &str) -> String) -> String {
    let mut text = header.to_owned();
    for moment in life() {
        text.extend(moment.readings(words).map(|(sensor, value)| line(&moment, &sensor, &value) + "\n"));
    }
    text
}

fn event_csv() -> String {
    written("time,user,sensor,value,label\n", ["off", "on"], |at, sensor, value| {
        format!("{},flat,{sensor},{value},{}", at.time, at.state)
    })
}

fn spreadsheet() -> String {
    written("\u{feff}My flat\r\n\r\nLabel;Time;Sensor;Value\r\n", ["FALSE", "TRUE"], |at, sensor, value| {
        format!("{};{}; {sensor} ;{}\r", at.state, at.local("%d.%m.%Y %H:%M"), value.replace('.', ","))
    })
}

fn json_lines() -> String {
    written("", ["false", "true"], |at, sensor, value| {
        let (time, label) = (at.time.as_millisecond(), at.state);
        format!(r#"{{"time":{time},"sensor":"{sensor}","value":{value},"label":"{label}"}}"#)
    })
}

fn casas(rest: impl Fn(&Moment, &str, &str) -> String) -> String {
    written("", ["OFF", "ON"], |at, sensor, value| {
        format!("{}\t{}", at.local("%F %T%.6f"), rest(at, sensor, value))
    })
}

fn home_assistant() -> String {
    let text = written("", ["off", "on"], |at, sensor, value| {
        let domain = if sensor == "Temperature" { "sensor" } else { "binary_sensor" };
        let entity = sensor.replace("Motion", "_motion").to_lowercase();
        format!("{domain}.{entity},{value},{:.3}", at.time)
    });
    let mut by_entity = Vec::from_iter(text.lines());
    by_entity.sort_by_key(|line| line.split(',').next());
    format!("entity_id,state,last_changed\n{}", by_entity.join("\n"))
}

fn ecobee() -> String {
    let rooms = ROOMS.map(|room| format!("{room} (F),{room}2")).join(",");
    let rows = life().into_iter().map(|at| {
        let rooms = ROOMS.map(|room| format!("70,{}", u8::from(at.room == Some(room)))).join(",");
        format!("{},heat,Home,{},{rooms},\n", at.local("%F,%T"), at.fahrenheit)
    });
    let header = format!("Date,Time,System Setting,Program Mode,Current Temp (F),{rooms}");
    format!("#,Thermostat,name,Hall\n\n{header}\n{}", String::from_iter(rows))
}

/// Every file has the same name, so only its content can tell its format.
fn decisions(text: String) -> Vec<Decision> {
    let sandbox = Sandbox::new();
    sandbox.write("flat.txt", text);
    sandbox.run(&format!("run flat.txt --no-audit --seed 0 --set time_zone={ZONE} --out out"));
    sandbox.rows("out", "decisions")
}

#[test]
fn one_life_gives_the_same_decisions_in_every_format() {
    let labelled = decisions(event_csv());
    let states = BTreeSet::from_iter(labelled.iter().map(|row| &row.state));
    assert!(labelled.len().abs_diff(490) <= 1 && states.len() >= 3, "{} rows of {states:?}", labelled.len());
    assert!(labelled.iter().all(|row| row.label.is_some()));
    let unlabelled = Vec::from_iter(labelled.iter().map(|row| Decision { label: None, ..row.clone() }));
    for (format, text, expected) in [
        ("a spreadsheet's CSV", spreadsheet(), &labelled),
        ("JSON Lines", json_lines(), &labelled),
        ("CASAS, one name", casas(|_, name, value| format!("{name}\t{value}\t")), &unlabelled),
        (
            "CASAS, two names",
            casas(|at, name, value| format!("M01 {name} {value} {}", at.activity)),
            &labelled,
        ),
        ("CASAS, begin", casas(|at, name, value| format!("{name} {value} {} begin", at.activity)), &labelled),
        ("Home Assistant", home_assistant(), &unlabelled),
        ("ecobee", ecobee(), &unlabelled),
    ] {
        let actual = decisions(text);
        assert_eq!(actual.len(), expected.len(), "{format}");
        assert_eq!(actual.iter().zip(expected).find(|(ours, due)| ours != due), None, "{format}");
    }
}

#[test]
fn a_bad_file_is_named_and_leaves_no_results() {
    let sandbox = Sandbox::new();
    let good = event_csv();
    for (text, message) in [
        (String::new(), "flat.csv: the file is empty"),
        (good.replacen("2025-11-01T04:00:00Z", "soon", 1), "flat.csv, line 2: cannot read the time \"soon\""),
        (good.replacen("2025", "2052", 1), "flat.csv, line 2: the time 2052"),
        ("time,sensor,value\n2026-01-05,M08,on".to_owned(), "flat.csv: no usable sensor"),
    ] {
        sandbox.write("flat.csv", text);
        let printed = sandbox.exits(2, "run flat.csv --out out");
        assert!(printed.contains(message), "{printed}");
        assert!(!sandbox.path("out/windows").exists());
    }
}

#[test]
fn the_setting_that_a_refusal_names_cures_it() {
    let sandbox = Sandbox::new();
    sandbox.write("flat.csv", "time,sensor,value\n01/02/2026 07:00,bed,on\n01/02/2026 08:00,bed,off\n");
    assert!(sandbox.exits(2, "run flat.csv").contains("input.date_order"));
    sandbox.run("run flat.csv --no-audit --out out --set input.date_order=day_first");
    let first = Timestamp::from_millisecond(sandbox.rows::<Decision>("out", "decisions")[0].time).unwrap();
    assert_eq!(first.strftime("%F").to_string(), "2026-02-01");
}

#[test]
#[cfg(unix)]
fn a_machine_with_no_temporary_folder_is_a_failure_and_not_bad_input() {
    let sandbox = Sandbox::new();
    sandbox.write("flat.csv", event_csv());
    let output = sandbox.command("run flat.csv").env("TMPDIR", sandbox.path("absent")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("TMPDIR"));
}
