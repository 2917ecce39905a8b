//! Logs that once passed a gate unread.

use std::fs;

use super::*;
use crate::input::{self, Input};

const MONDAY: i64 = 1_767_571_200;
const HOURS: i64 = 21 * 24;

/// Spells of three hours, which no clock foretells.
fn is_away(hour: i64) -> bool {
    blake3::hash(&(hour / 3).to_le_bytes()).as_bytes()[0] < 90
}

fn state(hour: i64) -> &'static str {
    if is_away(hour) { "away" } else { "home" }
}

fn set_point(hour: i64) -> i64 {
    if is_away(hour) { 12 } else { 21 }
}

/// A table with the rows that `rows` gives for each hour, each after its time.
fn hourly(header: &str, rows: impl Fn(i64) -> String) -> String {
    let hour =
        |hour| String::from_iter(rows(hour).lines().map(|row| format!("{},{row}\n", MONDAY + hour * 3600)));
    format!("time,{header}\n{}", String::from_iter((0..HOURS).map(hour)))
}

/// Reads `log`, with `truth` unless it is empty. `columns` is as on the command line.
fn read(log: &str, truth: &str, columns: &str) -> Result<(Vec<Log>, Account), Error> {
    let (folder, mut options, mut logs) = (tempfile::tempdir().unwrap(), Options::default(), Vec::new());
    let [log_path, truth_path] = ["log.csv", "truth.csv"].map(|name| folder.path().join(name));
    fs::write(&log_path, log).and_then(|()| fs::write(&truth_path, truth)).unwrap();
    options.truth.extend((!truth.is_empty()).then_some(truth_path));
    let pairs = columns.split(' ').filter_map(|pair| pair.split_once('='));
    options.log.columns = pairs.map(|(ours, theirs)| (ours.into(), theirs.into())).collect();
    let Input::Rows(sources) = Input::find(&[log_path], &options)? else { panic!("a log is no scores") };
    let found = input::read(&sources, &options, &mut |_| true, &mut |log, _| {
        logs.push(log);
        Ok(())
    })?;
    Ok((logs, found.account))
}

fn only(log: &str, truth: &str) -> Log {
    let (mut logs, account) = read(log, truth, "").unwrap();
    assert_eq!((logs.len(), account.left_out.iter().find(|part| part.material)), (1, None));
    logs.remove(0)
}

/// The remedies for what is material.
fn remedies(log: &str, columns: &str) -> String {
    let (_, account) = read(log, "", columns).unwrap();
    account.left_out.into_iter().filter(|part| part.material).map(|part| part.remedy).collect()
}

/// How many steps have this state and this value of the first signal.
fn steps(log: &Log, state: &str, action: Act) -> usize {
    let value = |fact: &Fact| log.signals[0].values[log.times.binary_search(&fact.time).unwrap()];
    log.facts
        .iter()
        .filter(|fact| log.states[usize::from(fact.state.unwrap())] == state && value(fact) == action)
        .count()
}

fn hours_away() -> usize {
    (0..HOURS).filter(|&hour| is_away(hour)).count()
}

fn names(log: &Log) -> Vec<&str> {
    log.signals.iter().map(|signal| &*signal.name).collect()
}

#[test]
fn rows_that_differ_at_an_instant_are_other_users_other_signals_or_a_conflict() {
    let two = |column| {
        hourly(&format!("action,state,{column}"), |hour| {
            format!("15,{0},cellar\n{1},{0},hall", state(hour), set_point(hour))
        })
    };
    assert_eq!(read(&two("device_id"), "", "").unwrap().0.len(), 2);
    assert_eq!(names(&only(&two("metric"), "")), ["cellar", "hall"]);
    let refusal = read(&two("room"), "", "").err().unwrap().to_string();
    assert!(refusal.contains("--column user=\"room\""), "{refusal}");
    let once = hourly("action,state", |hour| {
        format!("15,{0}\n{1},{0}", state(hour), if hour == 9 { 16 } else { 15 })
    });
    assert!(remedies(&once, "").contains("--column user=NAME"));
    assert_eq!(only(&once.replace(",16,", ",15,"), "").repeats, HOURS as u64);
}

#[test]
fn a_column_that_is_not_scored_is_material_if_it_tells_the_state() {
    let with = |cell: &dyn Fn(i64) -> String| {
        hourly("action,state,extra", |hour| format!("20,{},{}", state(hour), cell(hour)))
    };
    let noise = |hour: i64| i64::from(blake3::hash(&hour.to_be_bytes()).as_bytes()[1]);
    let telling: [&dyn Fn(i64) -> String; 4] = [
        &|hour| state(hour).into(),
        &|hour| (set_point(hour) * 25 + noise(hour)).to_string(),
        &|hour| if is_away(hour) { "" } else { "on" }.into(),
        &|hour| (0..=hour).map(set_point).sum::<i64>().to_string(),
    ];
    for log in telling.map(with) {
        assert!(remedies(&log, "").contains("--column action=\"extra\""));
        assert_eq!(remedies(&log, "ignore=extra") + &remedies(&log, "action=action action=extra"), "");
    }
    let harmless: [&dyn Fn(i64) -> String; 5] = [
        &|hour| noise(hour).to_string(),
        &|hour| hour.to_string(),
        &|hour| (hour % 24).to_string(),
        &|hour| format!("id{hour}"),
        &|hour| format!("firmware {}", hour / 200),
    ];
    for log in harmless.map(with) {
        let (_, account) = read(&log, "", "").unwrap();
        assert_eq!(account.left_out, []);
        assert!(account.columns.contains(&ColumnUse { name: "extra".into(), used_as: None }));
    }
}

#[test]
fn homes_that_cancel_out_under_an_unknown_column_are_material() {
    let log = hourly("action,state,kunde", |hour| match hour < HOURS / 2 {
        true => format!("{},{},a", set_point(hour), state(hour)),
        false => format!("{},{},b", 33 - set_point(hour), state(hour)),
    });
    assert!(remedies(&log, "").contains("--column user=\"kunde\""));
}

#[test]
fn silence_is_a_value_whether_the_cell_or_the_row_is_missing() {
    for silence in ["", "unavailable"] {
        let log = hourly("action,state", |hour| {
            format!("{},{}", if is_away(hour) { silence } else { "21" }, state(hour))
        });
        assert_eq!(steps(&only(&log, ""), "away", Act::Silent), hours_away());
    }
    let log = hourly("action", |hour| if is_away(hour) && hour % (HOURS - 1) > 0 { "" } else { "21" }.into());
    assert!(
        steps(&only(&log, &hourly("state", |hour| state(hour).into())), "away", Act::Silent) + 2
            >= hours_away()
    );
}

#[test]
fn a_holiday_of_one_row_lasts_until_the_next_and_an_outage_has_no_state() {
    let with = |row: &dyn Fn(i64) -> &'static str| {
        only(
            &hourly("action,state", |hour| match hour {
                100 => "12,away".into(),
                101..340 => String::new(),
                _ => row(hour).into(),
            }),
            "",
        )
    };
    let changes = with(&|hour| match hour % 24 {
        7 => "21,home",
        19 => "17,home",
        _ => "",
    });
    assert_eq!((steps(&changes, "away", Act::Number(12.0)), names(&changes)), (243, vec!["action"]));
    assert_eq!(steps(&with(&|_| "21,home"), "away", Act::Silent), 239);
    assert_eq!(with(&|_| "12,away").times.len(), HOURS as usize - 239);
}

#[test]
fn users_and_steps_without_a_state_are_material_when_they_could_hide_a_leak() {
    let unlabelled = hourly("user,action,state", |hour| format!("a,20,{}\nb,20,", state(hour)));
    assert_eq!(read(&unlabelled, "", "").unwrap().0[1].facts, []);
    let blank_while_away = hourly("action,state", |hour| {
        format!(
            "{},{}",
            set_point(hour),
            if is_away(hour) { "" } else { ["asleep", "up"][hour as usize / 12 % 2] }
        )
    });
    for log in [unlabelled, blank_while_away] {
        assert!(remedies(&log, "").contains("--truth"));
    }
    let some = hourly("action,state", |hour| format!("20,{}", if hour < 99 { "NA" } else { state(hour) }));
    assert_eq!(only(&some, "").facts.len(), HOURS as usize - 99);
}

#[test]
fn intervals_nest_and_a_list_of_trips_leaves_the_rest_to_a_second_state() {
    let log = hourly("action", |_| "20".into());
    let interval =
        |from: i64, to: i64, state| format!("{},{},{state}\n", MONDAY + from * 3600, MONDAY + to * 3600);
    let hours = |log: &Log, state| steps(log, state, Act::Number(20.0));
    let nested =
        only(&log, &format!("start,end,state\n{}{}", interval(0, 400, "home"), interval(10, 18, "asleep")));
    assert_eq!([hours(&nested, "home"), hours(&nested, "asleep"), nested.facts.len()], [392, 8, 400]);
    let trips = only(&log, &format!("start,end,state\n{}", interval(10, 58, "away")));
    assert_eq!([hours(&trips, "away"), hours(&trips, "not away")], [48, HOURS as usize - 48]);
}

#[test]
fn uneven_rows_keep_their_timing_as_a_signal() {
    let seconds = (0..HOURS).flat_map(|hour| {
        (0..if is_away(hour) { 1 } else { 3 }).map(move |row| (hour, row * row * 371 + hour % 97 * 9))
    });
    let rows =
        seconds.map(|(hour, second)| format!("{},20,{}\n", MONDAY + hour * 3600 + second, state(hour)));
    let log = only(&format!("time,action,state\n{}", String::from_iter(rows)), "");
    assert_eq!((names(&log), log.times[1] - log.times[0]), (vec!["action", MESSAGES], 300_000));
}

#[test]
fn nest_and_home_assistant_need_no_flag() {
    let line = |hour| {
        let (time, target, away) = (MONDAY + hour * 3600, set_point(hour), 3600 * i64::from(is_away(hour)));
        let object = format!(
            r#"{{"device_id":"D1","interval_start":{time},"heating_target":{target},"indoor_temp":20,"auto_away_time":0,"manual_away_time":{away},"time_zone":"Asia/Tokyo"}}"#
        );
        format!("\"{}\"\n", object.replace('"', "\"\""))
    };
    let nest = only(&String::from_iter((0..HOURS).map(line)), "");
    assert_eq!(
        (&*nest.user, nest.zone.iana_name(), names(&nest)),
        ("D1", Some("Asia/Tokyo"), vec!["heating_target", "indoor_temp"])
    );
    assert_eq!(steps(&nest, "away", Act::Number(12.0)), hours_away());

    let history = hourly("entity_id,state,current_temperature,temperature", |hour| {
        let place = if is_away(hour) { "Office" } else { "home" };
        let rows = format!("climate.hall,heat,20,{}\nperson.al,{place}\nperson.bo,not_home", set_point(hour));
        if hour % (HOURS - 1) == 0 || is_away(hour) != is_away(hour - 1) { rows } else { String::new() }
    });
    let history = only(&history.replacen("time", "last_changed", 1), "");
    assert_eq!(
        names(&history),
        ["climate.hall.temperature", "climate.hall", "climate.hall.current_temperature"]
    );
    assert_eq!(steps(&history, "away", Act::Number(12.0)), hours_away());
}

#[test]
fn a_value_that_is_replaced_before_the_next_step_is_still_attacked() {
    let row =
        |hour: i64, second, action| format!("{},{action},{}\n", MONDAY + hour * 3600 + second, state(hour));
    let rows = (0..HOURS * 12).map(|step| {
        row(step / 12, step % 12 * 300, 20)
            + &row(step / 12, step % 12 * 300 + 7, set_point(step / 12))
            + &row(step / 12, step % 12 * 300 + 29, 20)
    });
    let log = only(&format!("time,action,state\n{}", String::from_iter(rows)), "");
    assert_eq!(names(&log), ["action", "action between steps", MESSAGES]);
}
