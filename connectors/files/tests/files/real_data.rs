//! Public recordings, which lie beside the repository when they are there at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use adaparl_files::{Recording, read_epw};
use adaparl_schemas::Role;

use crate::fixture::*;

fn real(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    if !path.exists() {
        // Straight to the terminal: the test harness hides what `eprintln!` writes.
        let notice = format!("not run: the check on real data needs ../shared/data/{name}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    path.exists().then_some(path)
}

#[test]
fn the_published_casas_log_gives_the_events_of_its_event_file() {
    let (Some(log), Some(table)) = (real("casas/labelled-30-days.txt"), real("homes/casas.csv")) else {
        return;
    };
    let [log, table] = [log, table].map(|path| {
        let recording = Recording::open(&[path], &options()).unwrap();
        let seconds = times(&recording, 0).into_iter().map(|time| time / 1000);
        let mut events = Vec::from_iter(seconds.zip(bodies(&recording, 0)));
        // The event file has whole seconds, and each label after the readings of its second.
        events.sort_by_key(|(second, body)| (*second, body.starts_with("label")));
        events
    });
    assert_eq!(log.len(), table.len());
    assert_eq!(log.iter().zip(&table).find(|(ours, theirs)| ours != theirs), None);
}

#[test]
fn the_other_casas_forms_lose_no_reading() {
    let mut options = options();
    options.sensors.0.insert("M??".into(), Role::Other);
    for (name, readings) in [("casas/unlabelled-week.txt", 21_968), ("casas/begin-end-labels.txt", 4_217)] {
        let Some(path) = real(name) else { continue };
        let recording = Recording::open(&[path], &options).unwrap();
        assert_eq!(recording.facts().files[0].readings, readings);
        assert!(recording.facts().unmapped_labels.is_empty() && times(&recording, 0).is_sorted());
    }
}

#[test]
fn a_history_of_a_meter_has_no_usable_sensor() {
    let Some(path) = real("thermostats/home-assistant-meter.csv") else { return };
    assert_refused(Recording::open(&[path], &options()), &["no usable sensor", "electricity_meter"]);
}

#[test]
fn a_nest_export_is_read_to_its_end() {
    let Some(path) = real("thermostats/nest.csv") else { return };
    assert_eq!(open_logs(&[path], &[]).unwrap().facts().rows, 2_880);
}

#[test]
fn ten_months_of_an_ecobee_are_one_user() {
    let Some(folder) = real("thermostats/ecobee") else { return };
    let mut months: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    months.sort();
    for paths in [months, vec![folder]] {
        let log = open_logs(&paths, &[("state", "Bedroom2")]).unwrap();
        assert_eq!((log.users().len(), log.facts().rows / 1000), (1, 87));
    }
}

#[test]
fn weather_files_start_as_they_are_written() {
    for (name, first) in [("weather/chicago.epw", [-12.2, -11.7]), ("weather/mannheim.epw", [5.7, 7.2])] {
        let Some(path) = real(name) else { continue };
        assert_eq!(read_epw(&path, jiff::civil::date(2026, 1, 5), 365).unwrap()[1..3], first);
    }
}
