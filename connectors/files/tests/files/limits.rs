//! Past each stated limit comes a refusal that names it.

use adaparl_files::limits::*;

use crate::fixture::*;

#[test]
fn a_line_may_reach_its_limit_and_no_more() {
    let text =
        |length: usize| format!("time,sensor,value,note\n1767600000,bed,on,{}\n", "x".repeat(length - 18));
    assert_eq!(bodies(&open(text(MAX_LINE_BYTES)), 0), ["bed:bed=on"]);
    assert_refused(open_with(text(MAX_LINE_BYTES + 1), &options()), &["line 2", "262144 bytes"]);
}

#[test]
fn an_open_quote_does_not_swallow_the_file() {
    let text = minutes(&["\"bed,on"]) + &"1767600000,bed,on\n".repeat(20_000) + "\"\n";
    assert_refused(open_with(text, &options()), &["line 2", "quote"]);
}

#[test]
fn columns_are_limited() {
    let text = |columns: usize| format!("time,sensor,value\n1767600000,bed,on{}\n", ",".repeat(columns - 3));
    assert_eq!(bodies(&open(text(MAX_COLUMNS)), 0), ["bed:bed=on"]);
    assert_refused(open_with(text(MAX_COLUMNS + 1), &options()), &["line 2", "16384 columns"]);
}

#[test]
fn names_are_limited_in_length_and_number() {
    assert_refused(
        open_with(minutes(&[&format!("{},on", "s".repeat(257))]), &options()),
        &["line 2", "256 bytes"],
    );
    let labels = String::from_iter((0..=MAX_LABELS).map(|label| format!("1767600000,bed,on,{label}\n")));
    assert_refused(open_with(minutes(&[]) + &labels, &options()), &["line 10002", "10000 distinct labels"]);
}

#[test]
fn a_gzip_bomb_is_refused() {
    let mebibyte = gzip(format!("{:1023}\n", "").repeat(1024).as_bytes());
    let bomb = [gzip(minutes(&["bed,on"]).as_bytes()), mebibyte.repeat(17)].concat();
    assert_refused(open_with(bomb, &options()), &["250 times its size"]);
}

#[test]
fn deep_json_does_not_overflow_the_stack() {
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    let line = |key| format!(r#"{{"time":1767600000,"sensor":"bed","value":1,"{key}":{nested}}}"#);
    assert_eq!(bodies(&open(line("more")), 0), ["bed:bed=on"]);
    assert_refused(open_with(line("label"), &options()), &["line 1", "256 bytes"]);
}

#[test]
fn a_few_rows_may_not_span_centuries() {
    let text = |rows: i64, users: i64, days: i64| {
        let row = |row: i64| {
            format!("{},u{},bed,on,70,x\n", 1_000_000_000 + row / users * days * 86_400, row % users)
        };
        format!("time,user,sensor,value,action,state\n{}", String::from_iter((0..rows).map(row)))
    };
    for sparse in [text(500, 1, 179), text(2_000, 1_000, 179)] {
        assert_refused(open_with(&sparse, &options()), &["rows span", "3650 days and 7 for each row"]);
        assert_refused(open_logs(&[Folder::new().file("log.csv", sparse)], &[]), &["rows span"]);
    }
    assert_eq!(open(text(1_000, 1, 7)).users().len(), 1);
}
