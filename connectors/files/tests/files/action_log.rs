//! Another system's log, as each user's series.

use std::sync::Arc;

use adaparl_files::{ActionLog, Cell, Error, SeriesRole};
use arrow_array::{ArrayRef, Float32Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::data_type::{Int32Type, Int96, Int96Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::fixture::*;

fn read(text: impl AsRef<[u8]>, columns: &[(&str, &str)]) -> Result<ActionLog, Error> {
    open_logs(&[Folder::new().file("log.csv", text)], columns)
}

/// Each series of each user, as `log action: 20.5 eco -`.
fn series(log: &ActionLog) -> Vec<String> {
    let mut lines = Vec::new();
    for user in log.users().map(Result::unwrap) {
        for series in user.series.iter().filter(|series| series.role != SeriesRole::Unread) {
            let names = if series.role == SeriesRole::State { log.states() } else { log.actions() };
            let cells = series.cells.iter().map(|(_, cell)| match *cell {
                Cell::Number(number) => number.to_string(),
                Cell::Name(name) => names[name as usize].to_string(),
                _ => "-".to_owned(),
            });
            lines.push(format!("{} {}: {}", user.id, series.name, Vec::from_iter(cells).join(" ")));
        }
    }
    lines
}

fn first_time(log: &ActionLog) -> i64 {
    log.users().next().unwrap().unwrap().series[0].cells[0].0
}

/// A log with semicolons, whose rows have these actions and states.
fn of_cells(actions: &str, states: &str) -> Result<ActionLog, Error> {
    let rows = (1_767_600_000..).zip(actions.split('|').zip(states.split('|').cycle()));
    let rows = rows.map(|(time, (action, state))| format!("{time};{action};{state}\n"));
    read(format!("time;action;state\n{}", String::from_iter(rows)), &[])
}

#[test]
fn columns_are_named_by_the_header_the_line_above_it_or_their_position() {
    let text =
        ";Point;Room.SET;Presence.VALUE\n;Unit;C;\nStamp;Status;Wert;Wert\n2026-01-05 07:00;2;20,5;Home\n";
    for columns in [["Stamp", "room set", "Presence.VALUE"], ["Stamp", "3", "4"], ["1", "#3", "4"]] {
        let log = read(text, &Vec::from_iter(["time", "action", "state"].into_iter().zip(columns))).unwrap();
        assert!(series(&log)[0].ends_with(": 20.5") && series(&log)[1].ends_with(": Home"), "{columns:?}");
        assert_eq!(first_time(&log), millis("2026-01-05T12:00:00Z"));
    }
    let headless =
        read("1767600000,20,away\n1767600001,21,home\n", &[("time", "1"), ("action", "2"), ("state", "3")]);
    assert_eq!(series(&headless.unwrap())[0], "log 2: 20 21");
}

#[test]
fn formatted_numbers_are_the_numbers_that_they_show() {
    for (written, read) in [
        ("2,047|950|12,000", "2047 950 12000"),
        ("1.250|950|0", "1250 950 0"),
        ("20,125|20,5|950", "20.125 20.5 950"),
        ("20.125|20|21", "20.125 20 21"),
        ("1.250|1.250,5|1 250|1'000'000", "1250 1250.5 1250 1000000"),
        ("1,250|1,250.5", "1250 1250.5"),
        ("21,5 °C|19°|20 ° C|18 degC|-0", "21.5 19 20 18 0"),
        ("eco|ECO|none|unavailable||NaN|inf|True|1.2.3", "eco eco none - - - - 1 1.2.3"),
    ] {
        assert_eq!(series(&of_cells(written, "x").unwrap())[0], format!("log action: {read}"));
    }
    assert_noted(&of_cells("2,047|950", "x").unwrap().facts().notes, &["1,250 is read as 1250"]);
    assert_noted(&of_cells("20|21 Grad", "x").unwrap().facts().notes, &["\"21 Grad\" is read as a name"]);
    assert_refused(of_cells("900 W|1.2 kW", "x"), &["line 3", "one unit"]);
}

#[test]
fn a_state_in_two_spellings_is_one_and_a_missing_one_is_none() {
    for (written, read) in [
        ("Not Home|not_home|NOT-HOME|home", "Not Home Not Home Not Home home"),
        ("1.0|1|true|0|FALSE|-1|A+|A-", "1 1 1 0 0 -1 A+ A-"),
        ("x|NA|NULL|NaN|None|unknown|\\N|<NA>|", "x - - - - - - - -"),
    ] {
        let actions = vec!["7"; written.split('|').count()].join("|");
        assert_eq!(series(&of_cells(&actions, written).unwrap())[1], format!("log state: {read}"));
    }
}

#[test]
fn each_user_and_metric_passes_through_the_repeated_hour() {
    let row = |hour| ["a,x", "a,state", "b,x"].map(|key| format!("2023-11-05 {hour}:00,{key},7\n")).concat();
    let log =
        read(format!("time,user,metric,value\n{}", ["00", "01", "01", "02"].map(row).concat()), &[]).unwrap();
    for series in log.users().flat_map(|user| user.unwrap().series) {
        let hours = series.cells.iter().map(|(time, _)| (time - millis("2023-11-05T04:00:00Z")) / 3_600_000);
        assert_eq!(Vec::from_iter(hours), [0, 1, 2, 3]);
    }
    assert_noted(&log.facts().notes, &["clocks repeat", ": 6 ("]);
}

#[test]
fn a_log_that_cannot_be_audited_says_why() {
    let good = "time,action,state\n2026-01-05,7,away\n2026-01-06,7,away\n";
    let listing = ["no column \"action\"", "\"time\", \"target\", \"state\"", "--column action="];
    assert_refused(read(good.replace("action", "target"), &[]), &listing);
    assert_refused(read(good.replace("state", "mode"), &[]), &["--column state=", "--truth"]);
    assert_refused(read(good, &[("user", "house")]), &["no column \"house\"", "--column user="]);
    assert_refused(read(good, &[("acton", "action")]), &["--column", "\"acton\""]);
    assert_refused(
        read(good, &[("state", "action"), ("state", "state")]),
        &["--column state is given twice"],
    );
    assert_refused(read("time,action,state\n", &[]), &["no rows"]);
    assert_refused(read(good.replace("away", "NA"), &[]), &["no row has a value for \"state\""]);
    assert_refused(read(format!("{good}2062-01-07,7,away"), &[]), &["line 4", "input.max_gap_days"]);
    let joined = format!("when,action,state\n{}{good}", "2026-01-04,7,away\n".repeat(6));
    assert_refused(read(joined, &[]), &["line 8", "rows stand above"]);
    let long = "time,metric,value,state\n2026-01-05,mode,eco,away\n";
    assert_refused(read(long, &[("action", "mode"), ("action", "moed")]), &["\"moed\"", "\"mode\""]);
}

/// One row in Brotli, whose time has the zone that pandas keeps with a column.
fn parquet() -> Vec<u8> {
    let columns: [(&str, ArrayRef); 3] = [
        (
            "time",
            Arc::new(TimestampMicrosecondArray::from(vec![1_767_600_000_000_000]).with_timezone("+01:00")),
        ),
        ("action", Arc::new(Float32Array::from(vec![20.1]))),
        ("state", Arc::new(StringArray::from(vec!["away"]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let brotli = WriterProperties::builder().set_compression(Compression::BROTLI(Default::default())).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(brotli)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_folder_is_read_as_spark_and_athena_leave_it() {
    let folder = Folder::new();
    folder.file("user=al%2F1/day=1/20260105_101500_00012_ab3cd_1f", parquet());
    folder.file("user=bo/day=1/part-00000.json", r#"{"time":1767600000,"action":19,"state":"home"}"#);
    folder.file("user=bo/day=2/part-00000.csv", "");
    for name in ["_SUCCESS", "_temporary/0/part-00001.csv", "user=bo/.part-00000.json.crc", "README.md"] {
        folder.file(name, "no table");
    }
    let log = open_logs(&[folder.path()], &[]).unwrap();
    assert_eq!(series(&log), ["al/1 action: 20.1", "al/1 state: away", "bo action: 19", "bo state: home"]);
    assert_eq!(first_time(&log), 1_767_600_000_000);
    assert_noted(&log.facts().notes, &["not read", "README.md", "_temporary"]);

    folder.file("user=cy/other.csv", "time,target,state\n1767600000,7,away\n");
    folder.file("user=di/other.csv", "when,what\n1767600000,7\n");
    assert_refused(open_logs(&[folder.path()], &[]), &["other.csv", "no column"]);
    folder.file("_delta_log/0.json", "{}");
    assert_refused(open_logs(&[folder.path()], &[]), &["Delta", "Export"]);
}

#[test]
fn sparks_int96_is_an_instant_in_any_zone() {
    let schema =
        parse_message_type("message m { required int96 time; required int32 action; required int32 state; }");
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    // No nanoseconds into the Julian day of 5 January 2026.
    column.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, 2_461_046])], None, None).unwrap();
    column.close().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<Int32Type>().write_batch(&[7], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    assert_eq!(first_time(&read(writer.into_inner().unwrap(), &[]).unwrap()), millis("2026-01-05T00:00:00Z"));
}

#[test]
fn signals_and_states_may_each_have_a_file() {
    let folder = Folder::new();
    let file = |name, column, cell| folder.file(name, format!("time,user,{column}\n1767600000,al,{cell}\n"));
    let paths = [file("a.csv", "state", "away"), file("b.csv", "mode", "eco"), file("c.csv", "target", "12")];
    let log = open_logs(&paths, &[("action", "target"), ("action", "mode")]).unwrap();
    assert_eq!(series(&log), ["al target: 12", "al mode: eco", "al state: away"]);
}

#[test]
fn home_assistants_entities_and_attributes_can_be_chosen() {
    let text = "entity_id,state,last_changed,temperature,fan_mode\n\
        climate.hall,heat,1767600000,21,low\ninput_select.mode,guests,1767600000\nperson.al,home,1767600000\n";
    for action in ["temperature", "climate.hall.temperature"] {
        let log = read(text, &[("action", action), ("state", "input_select.mode")]).unwrap();
        assert_eq!(series(&log), ["log climate.hall.temperature: 21", "log state: guests"]);
        assert!(log.facts().columns.contains(&("climate.hall.fan_mode".into(), None)));
    }
}

#[test]
fn of_a_takeout_only_the_run_times_are_read() {
    let folder = Folder::new();
    let row = r#"{"device_id":"D1","interval_start":1767600000,"heating_target":12,"auto_away_time":900}"#;
    folder.file("Nest/thermostats/D1/HvacRuntime.jsonl", row);
    folder.file(
        "Nest/thermostats/D1/2026/01/2026-01-sensors.csv",
        "Date,Time,avg(temp)\n2026-01-05,00:00,20\n",
    );
    folder.file(
        "Nest/thermostats/D1/2026/01/2026-01-summary.json",
        "{\n \"2026-01-05T00:00:00Z\": {\"cycles\": []}\n}",
    );
    let log = open_logs(&[folder.path()], &[]).unwrap();
    assert_eq!(series(&log), ["D1 heating_target: 12", "D1 state: away"]);
    assert_noted(&log.facts().notes, &["not read", "sensors.csv"]);
}
