//! Users, order, labels and facts.

use std::fmt::Write;

use adaparl_files::{FileFormat, Recording, RoleOrigin, Unusable};
use adaparl_schemas::Role;

use crate::fixture::*;

#[test]
fn users_spread_over_files_come_out_by_id_and_by_time() {
    let folder = Folder::new();
    let table = "time,user,sensor,value\n\
        2026-01-05T09:00:00Z,zoe,bed,off\n2026-01-05T08:00:00Z,al,sofa,on\n2026-01-05T07:00:00Z,zoe,bed,on\n";
    let json = r#"{"time":"2026-01-05T09:00:00Z","sensor":"kitchen","value":true}"#;
    let paths = [folder.file("both.csv", table), folder.file("zoe.jsonl.gz", gzip(json.as_bytes()))];
    let recording = Recording::open(&paths, &options()).unwrap();
    assert_eq!(
        transcript(&recording),
        [
            "al 2026-01-05T08:00:00Z sofa:seat=on",
            "zoe 2026-01-05T07:00:00Z bed:bed=on",
            "zoe 2026-01-05T09:00:00Z bed:bed=off",
            "zoe 2026-01-05T09:00:00Z kitchen:kitchen=on",
        ]
    );
    let files = &recording.facts().files;
    assert_eq!([files[0].format, files[1].format], [FileFormat::EventCsv, FileFormat::JsonLines]);
    assert_eq!(files[0].blake3, blake3::hash(table.as_bytes()).to_string());
}

#[test]
fn only_usable_readings_make_the_span() {
    let rows =
        [",,away", "bed,unavailable,", "M01,on,", "bed,on,", "bed,off,", "temp,999,", "bed,1,", ",,working"];
    let recording = open(minutes(&rows) + "2062-01-05T07:00:00Z,,,away\n2026-01-05T08:00:00Z,temp,-999,\n");
    let user = &recording.users()[0];
    assert_eq!([user.first, user.last], ["2026-01-05T07:03:00Z", "2026-01-05T07:06:00Z"].map(millis));
}

#[test]
fn labels_map_by_name_and_by_the_config_and_the_rest_are_reported() {
    let mut options = options();
    options.labels.extend([("At work", "away"), ("relaxed", "unknown")].map(|(l, s)| (l.into(), s.into())));
    let rows = ["bed,on,SLEEPING", ",,sleeping", ",,AtWork.", ",,relaxed", ",,working", ",,Cook", ",,Cook"];
    let recording = open_with(minutes(&rows), &options).unwrap();
    assert_eq!(
        bodies(&recording, 0),
        ["bed:bed=on", "label=sleeping", "label=away", "label=unknown", "label=working", "label=unknown"]
    );
    assert_eq!(Vec::from_iter(recording.facts().unmapped_labels.keys()), ["Cook"]);
    assert_noted(&recording.notes(), &["\"Cook\"", "[labels]", ": 2 (", "line 7"]);
}

#[test]
fn labels_may_come_in_a_file_of_their_own() {
    let folder = Folder::new();
    let labels = "time,user,label\n2026-01-05T06:00:00Z,home,away\n2026-01-05T06:00:00Z,nobody,away\n";
    let paths = [folder.file("diary.csv", labels), folder.file("home.csv", minutes(&["bed,on"]))];
    let recording = Recording::open(&paths, &options()).unwrap();
    assert_eq!(
        transcript(&recording),
        ["home 2026-01-05T06:00:00Z label=away", "home 2026-01-05T07:00:00Z bed:bed=on"]
    );
    assert_noted(&recording.notes(), &["left out", "\"nobody\""]);
}

#[test]
fn each_sensor_says_how_it_came_by_its_role() {
    let mut options = options();
    options.sensors.0.insert("M*".into(), Role::Other);
    let recording =
        open_with(minutes(&["M01,on", "bed,on", "bed_battery,90", "x9,on", "BED,off"]), &options).unwrap();
    let sensors = recording.facts().sensors.iter().map(|sensor| (&*sensor.name, sensor.role, sensor.origin));
    assert_eq!(
        Vec::from_iter(sensors),
        [
            ("M01", Role::Other, RoleOrigin::Mapped),
            ("bed", Role::Bed, RoleOrigin::Guessed),
            ("bed_battery", Role::Ignore, RoleOrigin::Guessed),
            ("x9", Role::Ignore, RoleOrigin::Unrecognised),
        ]
    );
    assert_eq!(bodies(&recording, 0), ["M01:other=on", "bed:bed=on", "bed:bed=off"]);
    assert_noted(&recording.notes(), &["Ignored", "[sensors]", "\"x9\""]);
}

#[test]
fn unusable_readings_are_counted_by_cause_and_never_read_as_off() {
    let bad = ["bed,unavailable", "temp,NaN", "bed,maybe", "humidity,140", "activity,flying", ",on"];
    let recording = open(minutes(&[&bad[..], &["activity,Away"; 6]].concat()));
    assert_eq!(bodies(&recording, 0), ["activity:activity=away"; 6]);
    let counts =
        recording.facts().unusable.iter().map(|(cause, rows)| (*cause, rows.count, rows.first.line.unwrap()));
    assert_eq!(
        Vec::from_iter(counts),
        [
            (Unusable::Missing, 2, 2),
            (Unusable::NotASwitch, 1, 4),
            (Unusable::OutOfRange, 1, 5),
            (Unusable::NotAState, 1, 6),
            (Unusable::NoSensor, 1, 7),
        ]
    );
}

#[test]
fn a_column_that_is_not_read_is_named() {
    let recording = open("time,floor,sensor,value\n2026-01-05T07:00:00Z,a,bed,on\n");
    assert_noted(&recording.notes(), &["not read", "\"floor\""]);
}

#[test]
fn thousands_of_users_of_a_shuffled_file_are_read_at_once_from_two_threads() {
    const USERS: i64 = 2_000;
    const ROWS: i64 = 140_000;
    const START: i64 = 1_767_600_000;
    let mut text = "time,user,sensor,value\n".to_owned();
    for row in (0..ROWS).map(|row| row * 48_271 % ROWS) {
        writeln!(text, "{},u{:04},bed,on", START + row, row % USERS).unwrap();
    }
    let recording = open(text);
    let read_in_turns = || {
        let mut users: Vec<_> = (0..USERS as usize).map(|user| recording.events(user)).collect();
        for row in 0..ROWS {
            assert_eq!(users[(row % USERS) as usize].next().unwrap().unwrap().time, (START + row) * 1000);
        }
        assert!(users.iter_mut().all(|events| events.next().is_none()));
        users
    };
    std::thread::scope(|scope| drop([scope.spawn(read_in_turns), scope.spawn(read_in_turns)]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_pipe_is_read_like_a_file() {
    use std::os::fd::AsRawFd;
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, minutes(&["bed,on"]).as_bytes()).unwrap();
    drop(writer);
    let recording = Recording::open(&[format!("/dev/fd/{}", reader.as_raw_fd()).into()], &options()).unwrap();
    assert_eq!(bodies(&recording, 0), ["bed:bed=on"]);
}

#[test]
fn a_diary_labels_the_only_home_by_its_clock_and_is_refused_beside_two() {
    let folder = Folder::new();
    let diary = folder.file("diary.csv", "time,label,note\n2026-01-05 06:00,away,dentist\n");
    let home = |name| folder.file(name, "time,sensor,value\n2026-01-05T07:00+01:00,bed,on\n");
    let recording =
        Recording::open(&[diary.clone(), home("january.csv"), home("february.csv")], &options()).unwrap();
    assert_eq!(transcript(&recording)[1], "january 2026-01-05T05:00:00Z label=away");
    assert_eq!(recording.users().len(), 1);
    assert_refused(
        Recording::open(&[diary, home("al.csv"), home("bo.csv")], &options()),
        &["diary.csv", "whose", "\"al\""],
    );
}

#[test]
fn a_column_may_be_a_sensor_and_a_device_may_have_several() {
    let wide = open(
        "Date,Time,avg(temp),max(pir),Porch Temperature (F)\n2026-01-05,07:00,20.5,30.00,41\n2026-01-05,08:00,,0,\n",
    );
    assert_eq!(
        bodies(&wide, 0),
        [
            "avg(temp):temperature=20.5",
            "max(pir):other=on",
            "Porch Temperature (F):outdoor=5",
            "max(pir):other=off"
        ]
    );
    let mut options = options();
    options.read.columns = mapping(&[("time", "1"), ("sensor", "Thing")]);
    options.read.as_user = Some("flat".into());
    let long =
        "When,Thing,Event Name,Event Value\n1767600000,Hall,motion,active\n1767600001,Hall,illuminance,1\n";
    assert_eq!(
        transcript(&open_with(long, &options).unwrap()),
        ["flat 2026-01-05T08:00:00Z Hall motion:other=on"]
    );
}

#[test]
fn days_and_users_with_only_a_thermometer_get_no_steps() {
    let recording =
        open("time,user,sensor,value\n2026-01-01,a,temp,20\n2026-01-01,b,temp,20\n2026-01-11,a,bed,on\n");
    assert_eq!(transcript(&recording), ["a 2026-01-11T00:00:00Z bed:bed=on"]);
    assert_noted(&recording.notes(), &["Days left out", ": 10."]);
    assert_noted(&recording.notes(), &["Users left out", "\"b\""]);
}

#[test]
fn a_trackers_unknown_word_is_away_only_if_it_has_one_for_home() {
    let known = open(minutes(&["phone,anwesend", "phone,UNDEF", "phone,Office", "person.al,Gym"]));
    assert_eq!(bodies(&known, 0), ["phone:presence=on", "phone:presence=off", "person.al:presence=off"]);
    assert_refused(
        open_with(minutes(&["phone,kotona", "phone,poissa"]), &options()),
        &["line 2", "never at home"],
    );
}
