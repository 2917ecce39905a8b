//! Each refusal names the file, the line and the cause.

use adaparl_files::{InputConfig, Recording};

use crate::fixture::*;

#[test]
fn a_file_that_cannot_be_replayed_says_why() {
    let good = minutes(&["bed,on"]);
    let after = |row: &str| format!("{good}{row}\n");
    let json = |line: &str| format!("{{\"time\":1767600000,\"sensor\":\"bed\",\"value\":1}}\n{line}\n");
    for (text, parts) in [
        (String::new(), &["home.csv: the file is empty"][..]),
        ("\u{feff} \r\n".into(), &["the file is empty"]),
        (minutes(&[]), &["no rows"]),
        (after("yesterday,bed,on"), &["line 3", "\"yesterday\""]),
        (after(",bed,on"), &["line 3", "no time"]),
        (after("2026-01-05T08:00:00Z,temp,20,5,away"), &["line 3", "5 cells", "quote"]),
        (after("2026-01-05T08:00:00Z,\"bed,on\n2026-01-05T09:00:00Z,bed,on"), &["line 3", "quote"]),
        (good.replace("value", "reading"), &["line 1", "no column \"value\"", "\"reading\""]),
        (good.replace("label", "value"), &["two columns", "\"value\""]),
        ("when,sensor,value\n2026-01-05 07:00:00,bed,on".into(), &["no column \"time\"", "\"when\""]),
        ("2026-01-05 07:00:00,flat-4,bed,on".into(), &["no column \"time\"", "starts with a header"]),
        (minutes(&["M01,on", "M02,on,away"]), &["no usable sensor", "\"M01\", \"M02\"", "[sensors]"]),
        (minutes(&["temp,20"]), &["no usable sensor", "\"temp\""]),
        (
            minutes(&["bed,on", "sofa,7", "sofa,8"]),
            &["line 3", "2 of the file's 3", "\"sofa\"", "on nor off"],
        ),
        (json("{\"time\":"), &["line 2", "JSON"]),
        (json("{\"sensor\":\"bed\"}"), &["line 2", "no time"]),
        (json("{\"time\":1,\"time\":2}"), &["line 2", "duplicate"]),
        (r#"{"topic":"t","partition":0,"offset":0,"payload":"{}"}"#.into(), &["Kafka", "without -J"]),
        ("CreateTime:1767571200000\tkey\t{}".into(), &["Kafka", "bare values"]),
        ("SQLite format 3\0".into(), &["SQLite", "History"]),
        ("PK\u{3}\u{4}sheet".into(), &["spreadsheet"]),
    ] {
        assert_refused(open_with(text, &options()), parts);
    }
}

#[test]
fn broken_bytes_are_refused() {
    let good = minutes(&["bed,on"]);
    let latin_1 = [good.as_bytes(), b"2026-01-05T08:00:00Z,K\xfcche,on\n"].concat();
    assert_refused(open_with(latin_1, &options()), &["line 3", "UTF-8"]);
    let packed = gzip(good.as_bytes());
    assert_refused(open_with(&packed[..packed.len() - 12], &options()), &["home.csv: cannot be read"]);
}

#[test]
fn a_path_that_is_no_file_is_bad_input() {
    let file = Folder::new().file("gone.csv", "");
    assert_refused(Recording::open(&[file], &options()), &["gone.csv: cannot be read"]);
    assert_refused(Recording::open(&[Folder::new().path()], &options()), &["holds no table"]);
}

#[test]
fn a_mistyped_year_is_blamed_on_its_own_line_wherever_it_stands() {
    let good = minutes(&["bed,on"; 3]);
    for year in ["2025", "2027", "2062", "2006"] {
        for row in 0..3 {
            let time = format!("-01-05T07:0{row}");
            let text = good.replace(&format!("2026{time}"), &format!("{year}{time}"));
            let place = format!("home.csv, line {}: the time {year}", row + 2);
            assert_refused(open_with(text, &options()), &[&place, "input.max_gap_days"]);
        }
    }
    assert_refused(open_with(good + "0226-01-05T07:00:00Z,bed,on", &options()), &["line 5", "year"]);
}

#[test]
fn long_gaps_are_fine_when_filled_later_or_allowed() {
    let text =
        |days: &[&str]| days.iter().fold(minutes(&[]), |text, day| format!("{text}{day} 07:00,bed,on\n"));
    assert_eq!(times(&open(text(&["2026-01-01", "2026-11-01", "2026-06-01"])), 0).len(), 3);
    let mut options = options();
    options.read.input.max_gap_days = 400.try_into().unwrap();
    assert!(open_with(text(&["2026-01-01", "2027-01-01"]), &options).is_ok());
    assert!(open_with("time,user,sensor,value\n2011-01-01,a,bed,on\n2026-01-01,b,bed,on", &options).is_ok());
}

#[test]
fn a_useless_file_is_refused_even_beside_a_good_one() {
    let folder = Folder::new();
    let paths =
        [folder.file("good.csv", minutes(&["bed,on"])), folder.file("meter.csv", minutes(&["meter,5"]))];
    assert_refused(Recording::open(&paths, &options()), &["meter.csv: no usable sensor"]);
}

#[test]
fn a_label_mapped_to_no_state_is_refused() {
    let mut options = options();
    options.labels.insert("Nap".into(), "asleep".into());
    assert_refused(open_with(minutes(&["bed,on"]), &options), &["[labels]", "\"asleep\"", "\"sleeping\""]);
}

#[test]
fn the_input_table_keeps_its_names() {
    let defaults = r#"{"date_order":"auto","temperature_unit":"auto","max_gap_days":180,"max_hold_days":35,"max_unusable_percent":50}"#;
    assert_eq!(serde_json::to_string(&InputConfig::default()).unwrap(), defaults);
    for bad in [r#"{"date_ordre":"auto"}"#, r#"{"max_gap_days":0}"#, r#"{"max_unusable_percent":101}"#] {
        assert!(serde_json::from_str::<InputConfig>(bad).is_err(), "{bad}");
    }
}
