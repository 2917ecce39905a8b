//! The same table, saved in the ways that people save it.

use crate::fixture::*;

const CLEAN: &str = "time,user,sensor,value,label
2026-01-13 06:58:12,Zoë,bed,off,
2026-01-13 06:58:40,Zoë,kitchen,on,working
2026-01-13 07:10:00,Zoë,temp,20.5,
2026-01-13 07:41:00,Zoë,,,away
";

const EVENTS: [&str; 5] = [
    "Zoë 2026-01-13T06:58:12Z bed:bed=off",
    "Zoë 2026-01-13T06:58:40Z kitchen:kitchen=on",
    "Zoë 2026-01-13T06:58:40Z label=working",
    "Zoë 2026-01-13T07:10:00Z temp:temperature=20.5",
    "Zoë 2026-01-13T07:41:00Z label=away",
];

fn each_line(change: impl Fn(&str) -> String) -> String {
    CLEAN.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn ordinary_savings_give_the_same_events() {
    let quoted = each_line(|line| format!("\"{}\"", line.replace(',', "\",\"")));
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let (early, late) = rows.split_at(rows.find("2026-01-13 07").unwrap());
    for (saving, text) in [
        ("clean", CLEAN.to_owned()),
        ("byte-order mark", format!("\u{feff}{CLEAN}")),
        ("CRLF", CLEAN.replace('\n', "\r\n")),
        ("CR", CLEAN.replace('\n', "\r")),
        ("no last line end", CLEAN.trim_end().to_owned()),
        ("semicolons and decimal commas", CLEAN.replace(',', ";").replace('.', ",")),
        ("a quoted decimal comma", CLEAN.replace("20.5", "\"20,5\"")),
        ("tabs", CLEAN.replace(',', "\t")),
        ("bars", CLEAN.replace(',', "|")),
        ("letter case", CLEAN.replace(header, "Time,USER,Sensor,Value,Label").replace(",on,w", ",TRUE,W")),
        ("spaces", CLEAN.replace(',', "\u{a0}, ")),
        ("spaces before quotes", quoted.replace(',', ", ")),
        ("quotes", quoted),
        ("empty rows", CLEAN.replace('\n', "\n\n  \n,,,,\n")),
        ("title", format!("sep=,\nA \"flat, in winter\nUser,Zoë\n\n{CLEAN}")),
        ("short rows", CLEAN.replace(",\n", "\n")),
        ("a separator at each end", format!("{header}\n{}", rows.replace('\n', ",\n"))),
        ("columns reversed", each_line(|line| Vec::from_iter(line.rsplit(',')).join(","))),
        (
            "a column of notes",
            each_line(|line| format!("{line},note")).replace(",,note", ",,\"two\n\nlines\""),
        ),
        ("two files joined", format!("{header}\n{late}\u{feff}{header}\n{early}")),
        ("date and time apart", CLEAN.replace("time", "date,time").replace("13 ", "13,")),
        ("day first", CLEAN.replace("2026-01-13", "13/01/2026")),
        ("accent apart", CLEAN.replacen('ë', "e\u{308}", 2)),
        ("code fence", format!("```csv\n{CLEAN}```\n")),
    ] {
        let recording = open_with(text, &options()).unwrap_or_else(|error| panic!("{saving}: {error}"));
        assert_eq!(transcript(&recording), EVENTS, "{saving}");
    }
}

#[test]
fn utf_16_and_gzip_give_the_same_events() {
    let utf_16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (start, end) = CLEAN.as_bytes().split_at(50);
    for bytes in [gzip(&utf_16), utf_16, [gzip(start), gzip(end)].concat()] {
        assert_eq!(transcript(&open(bytes)), EVENTS);
    }
}

#[test]
fn json_lines_give_the_same_events() {
    let text = r#"// exported by hand
{"time":"2026-01-13T06:58:12Z","user":"Zo\u00eb","sensor":"bed","value":false,"label":null}

{"Label":"working","Value":1,"Sensor":"kitchen","User":"Zoë","Time":1768287520,"more":{"a":[1]}}
{"date":"Tuesday","time":1768288200000,"user":"Zoë","sensor":"temp","value":20.5,"state":"fine"}
{"time":"2026-01-13 07:41","user":"Zoë","label":"away"}"#;
    assert_eq!(transcript(&open(text)), EVENTS);
}

#[test]
fn an_error_names_the_line_that_an_editor_shows() {
    let text = "Title\n\ntime,sensor,value,note\n2026-01-05 07:00,bed,on,\"a\nb\"\n\nsoon,bed,off,\n";
    for ending in ["\n", "\r\n", "\r"] {
        assert_refused(open_with(text.replace('\n', ending), &options()), &["home.csv, line 7:", "\"soon\""]);
    }
}

#[test]
fn line_numbers_hold_wherever_a_read_splits_a_line_end() {
    let row = "1767600000,bed,on\r\n";
    for padding in 0..row.len() {
        let text = format!("{:padding$}time,sensor,value\r\n{}soon,bed,on", "", row.repeat(14_000));
        assert_refused(open_with(text, &options()), &["line 14002:"]);
    }
}
