//! Spellings, the order of day and month, and changes of the clocks.

use adaparl_files::{DateOrder, TimeError, parse_time};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::*;

#[test]
fn the_usual_spellings_give_one_instant() {
    for text in [
        "2026-01-13T18:05:00Z",
        "2026-01-13t18:05:00.0009z",
        "2026-01-13T23:35:00+05:30",
        "2026-01-13 19:05:00 +0100 CET",
        "2026-01-13 13:05:00-05",
        "2026-01-13T19:05+01:00[Europe/Berlin]",
        "2026-01-13 18:05:00 UTC",
        "20260113T180500Z",
        "Tue, 13 Jan 2026 18:05:00 GMT",
        "Tue Jan 13 2026 19:05:00 GMT+0100 (Central European Standard Time)",
        "2026-01-13 13:05",
        "2026-01-13 01:05:00 PM",
        "2026/1/13 13:05:00,000",
        "13.01.2026, 13.05",
        "13/01/26 13:05",
        "1/13/2026 1:05:00\u{202f}pm",
        "13-Jan-26 13:05",
        "January 13th, 2026 at 1:05 p.m.",
        "2026-01-13 13:05:00 EST",
        "2026-01-13 19:05:00.000 Europe/Berlin",
        "2026-01-13 19:05 GMT+1",
        "202601131305",
        "20260113130500",
        "1768327500",
        "1768327500.0",
        "1768327500000",
        "1768327500000000",
        "1768327500000000000",
    ] {
        assert_eq!(
            parse_time(text, &new_york(), DateOrder::Auto),
            Ok(millis("2026-01-13T18:05:00Z")),
            "{text}"
        );
    }
}

#[test]
fn what_is_no_time_says_why() {
    for (texts, cause) in [
        (
            "|07:00|2026-01|26-01-05 07:00|2026-01-05 07|2026-01-05 07:00 soon|2026-01-05T07:00+01:75",
            TimeError::Spelling,
        ),
        ("2026-01-05T25:00:00Z|2026-01-05 13:00 pm|13/13/2026|2026015 07:00", TimeError::Spelling),
        ("2026-02-30 07:00", TimeError::Impossible),
        ("1926-01-05 07:00|9999-12-31T23:59:59Z", TimeError::Year),
        ("01/02/2026 07:00", TimeError::DateOrder),
        ("46033.37|2026|20261305070000", TimeError::Number),
        ("2026-01-05 07:00 CST", TimeError::Abbreviation),
    ] {
        for text in texts.split('|') {
            assert_eq!(parse_time(text, &TimeZone::UTC, DateOrder::Auto), Err(cause), "{text}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_jiff_writes_is_read_back(time in 1_000_000_000_000..4_000_000_000_000i64, quarters in -48..56) {
        let zone = TimeZone::fixed(Offset::from_seconds(quarters * 900)?);
        let zoned = Timestamp::from_millisecond(time)?.to_zoned_datetime(zone.clone());
        for layout in ["%FT%T%.f%:z", "%F %T%.6f", "%-d/%-m/%Y %-I:%M:%S%.3f %p", "%A, %B %-d, %Y %T%.f %z", "%s%.f"] {
            let text = zoned.strftime(layout).to_string();
            prop_assert_eq!(parse_time(&text, &zone, DateOrder::DayFirst), Ok(time), "{}", text);
        }
    }
}

fn file(times: &[&str]) -> String {
    times.iter().fold(minutes(&[]), |text, time| format!("{text}{time},bed,on\n"))
}

#[test]
fn a_later_row_or_the_setting_settles_day_and_month() {
    let first = |text: String, order| {
        let mut options = options();
        options.read.input.date_order = order;
        open_with(text, &options).map(|recording| recording.users()[0].first)
    };
    let [january, february] = ["2026-01-02T07:00:00Z", "2026-02-01T07:00:00Z"].map(millis);
    assert_eq!(first(file(&["01/02/2026 07:00", "13/02/2026 07:00"]), DateOrder::Auto).unwrap(), february);
    assert_eq!(first(file(&["01/02/2026 07:00", "01/13/2026 07:00"]), DateOrder::Auto).unwrap(), january);
    assert_eq!(first(file(&["01.02.2026 07:00"]), DateOrder::Auto).unwrap(), february);
    assert_eq!(first(file(&["01/02/2026 07:00"]), DateOrder::MonthFirst).unwrap(), january);
    let exported = format!("Exported 03/25/2026\n{}", file(&["01/01/2026 07:00", "01/02/2026 07:00"]));
    assert_refused(first(exported, DateOrder::Auto), &["line 4", "input.date_order"]);
    assert_refused(first(file(&["13/01/2026", "01/14/2026"]), DateOrder::Auto), &["line 3", "other dates"]);
}

/// The times of the rows, in minutes from the first.
fn in_new_york(rows: &[&str]) -> Vec<i64> {
    let mut options = options();
    options.read.time_zone = Some(new_york());
    let times = times(&open_with(file(rows), &options).unwrap(), 0);
    times.iter().map(|time| (time - times[0]) / 60_000).collect()
}

#[test]
fn the_repeated_hour_follows_the_order_of_rows_either_way() {
    let rows =
        ["00:50", "01:20", "01:50", "01:10", "01:55", "02:05"].map(|clock| format!("2023-11-05 {clock}"));
    let mut rows = Vec::from_iter(rows.iter().map(String::as_str));
    assert_eq!(in_new_york(&rows), [0, 30, 60, 80, 125, 135]);
    rows.insert(0, "2023-11-05 00:40");
    rows.push("2023-11-05 02:15");
    rows.reverse();
    assert_eq!(in_new_york(&rows), [0, 10, 40, 70, 90, 135, 145, 155]);
}

#[test]
fn rows_a_little_out_of_order_do_not_turn_the_clocks_back() {
    assert_eq!(
        in_new_york(&["2023-11-05 01:10:05", "2023-11-05 01:10:00", "2023-11-05 01:20:00"]),
        [0, 0, 10]
    );
}

#[test]
fn the_skipped_hour_takes_no_time() {
    assert_eq!(in_new_york(&["2023-03-12 01:55", "2023-03-12 03:00", "2023-03-12 02:30"]), [0, 5, 35]);
}

#[test]
fn a_compact_date_is_not_unix_time() {
    for (first, expected) in [("2026011307", "07:00"), ("202601130730", "07:30"), ("20260113", "00:00")] {
        assert_eq!(open(file(&[first])).users()[0].first, millis(&format!("2026-01-13T{expected}:00Z")));
    }
    assert_refused(open_with(file(&["260113073000"]), &options()), &["line 2", "two digits for its year"]);
}

#[test]
fn the_zones_own_abbreviation_tells_the_repeated_hour_apart() {
    assert_eq!(in_new_york(&["2023-11-05 01:30 EST", "2023-11-05 01:30 EDT"]), [0, 60]);
}

#[test]
fn a_users_own_offsets_give_their_clock_unless_the_config_does() {
    for (times, zone) in [
        (&["2026-06-01T07:00-08:00", "2026-06-02T07:00Z"][..], Some("Etc/GMT+8")),
        (&["2026-03-08T01:59-05:00", "2026-03-08T03:00-04:00"], Some("America/New_York")),
        (&["2026-03-29T00:59+00:00", "2026-03-29T02:00+01:00"], Some("Europe/London")),
        (&["2026-04-05T02:59+10:30", "2026-04-05T02:00+09:30"], Some("Australia/Adelaide")),
        (&["2026-06-01T07:00+05:30"], Some("Asia/Kolkata")),
        (&["2026-06-01T07:00+00:00"], None),
    ] {
        let recording = open(file(times));
        assert_eq!(recording.users()[0].time_zone.as_deref(), zone);
        assert_eq!(
            bodies(&recording, 0)[0],
            zone.map_or("bed:bed=on".to_owned(), |zone| format!("zone={zone}"))
        );
        let mut options = options();
        options.read.time_zone = Some(TimeZone::UTC);
        assert_eq!(open_with(file(times), &options).unwrap().users()[0].time_zone, None);
    }
}

#[test]
fn local_times_follow_the_offsets_before_them_and_are_refused_before_any() {
    assert_eq!(
        open(file(&["2026-06-01T07:00-08:00", "2026-06-01 08:00"])).users()[0].last,
        millis("2026-06-01T16:00:00Z")
    );
    let late = file(&["2026-06-01 08:00", "2026-06-01T09:00-08:00"]);
    assert_refused(open_with(late, &options()), &["line 2", "set time_zone"]);
}
