//! Another system's log.

use adaparl_files::{ActionLog, ActionLogOptions, ActionRow, Error, LoggedAction};

use crate::fixture::*;

fn read(text: &str, columns: &[(&str, &str)]) -> Result<(Vec<ActionRow>, Vec<String>), Error> {
    let folder = Folder::new();
    let columns = columns.iter().map(|&(ours, theirs)| (ours.into(), theirs.into())).collect();
    let options = ActionLogOptions { columns, time_zone: new_york(), ..ActionLogOptions::default() };
    let mut log = ActionLog::open(&folder.file("log.csv", text), &options)?;
    Ok((log.by_ref().collect::<Result<_, _>>()?, log.notes()))
}

#[test]
fn mapped_columns_give_numbers_names_and_states() {
    let text =
        "Export\nStart;Heat Target;Mode;state\n2026-01-05 07:00;20,5;Home;x\n2026-01-05 08:00;eco;HOME;x\n";
    let (rows, notes) =
        read(text, &[("time", "Start"), ("action", "heat_target"), ("state", "mode")]).unwrap();
    let row =
        |time, action| ActionRow { user: "log".into(), time: millis(time), action, state: "Home".into() };
    assert_eq!(
        rows,
        [
            row("2026-01-05T12:00:00Z", LoggedAction::Number(20.5)),
            row("2026-01-05T13:00:00Z", LoggedAction::Name("eco".into()))
        ]
    );
    assert_noted(&notes, &["names", "line 4"]);
}

#[test]
fn rows_without_an_action_or_a_state_are_counted() {
    let cells = ["none,unknown,al", ",away,al", "7,,al", "NaN,away,al", "inf,away,al", "unavailable,away,al"];
    let text = String::from_iter(cells.map(|cells| format!("1767600000,{cells}\n")));
    let (rows, notes) = read(&format!("time,action,state,user\n{text}"), &[]).unwrap();
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!((&*row.user, &row.action, &*row.state), ("al", &LoggedAction::Name("none".into()), "unknown"));
    assert_noted(&notes, &["left out", ": 5 (", "line 3"]);
}

#[test]
fn each_user_of_an_hourly_log_passes_through_the_repeated_hour() {
    let rows = ["00", "01", "01", "02"]
        .map(|hour| format!("2023-11-05 {hour}:00,a,7,x\n2023-11-05 {hour}:00,b,7,x\n"));
    let (rows, notes) = read(&format!("time,user,action,state\n{}", rows.concat()), &[]).unwrap();
    let hours = rows.iter().map(|row| (row.time - millis("2023-11-05T04:00:00Z")) / 3_600_000);
    assert_eq!(Vec::from_iter(hours), [0, 0, 1, 1, 2, 2, 3, 3]);
    assert_noted(&notes, &["clocks repeat", ": 4 ("]);
}

#[test]
fn a_log_that_cannot_be_audited_says_why() {
    let good = "time,action,state\n2026-01-05,7,away\n2026-01-06,7,away\n";
    let listing = ["no column \"action\"", "\"time\", \"target\", \"state\"", "--column action="];
    assert_refused(read(&good.replace("action", "target"), &[]), &listing);
    assert_refused(read(good, &[("user", "house")]), &["no column \"house\"", "--column user="]);
    assert_refused(read(good, &[("acton", "action")]), &["--column", "\"acton\""]);
    assert_refused(read("time,action,state\n", &[]), &["no rows"]);
    assert_refused(read(&good.replace("away", ""), &[]), &["both an action and a state"]);
    assert_refused(read(&format!("{good}2062-01-07,7,away"), &[]), &["line 4", "input.max_gap_days"]);
}
