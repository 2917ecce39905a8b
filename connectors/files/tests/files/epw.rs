//! Weather files.

use adaparl_files::{Error, read_epw};
use jiff::ToSpan;
use jiff::civil::date;

use crate::fixture::*;

/// A year in which each hour's temperature is its month, and a hundredth for each hour of the day.
fn year(year: i16) -> String {
    let days = date(year, 1, 1).series(1.day()).take_while(|day| day.year() == year);
    let hours = days.flat_map(|day| (1..=24).map(move |hour| (day.month(), day.day(), hour)));
    let records =
        hours.map(|(month, day, hour)| format!("{year},{month},{day},{hour},0,?9,{month}.{hour:02},-5,80\n"));
    format!("LOCATION,Nowhere\nDATA PERIODS,1,1,Data,Sunday, 1/ 1,12/31\n{}", String::from_iter(records))
}

fn read(content: impl AsRef<[u8]>) -> Result<Vec<f64>, Error> {
    read_epw(&Folder::new().file("town.epw", content), date(2026, 1, 5), 365)
}

#[test]
fn the_year_starts_at_midnight_and_has_no_leap_day() {
    let hours = read(year(2023)).unwrap();
    assert_eq!((hours.len(), &hours[..3], hours[59 * 24 + 1]), (8760, &[12.24, 1.01, 1.02][..], 3.01));
    assert_eq!(read(year(2024)).unwrap(), hours);
}

#[test]
fn other_savings_give_the_same_year() {
    let clean = year(2023);
    let latin_1 = [b"LOCATION,M\xfcnster", &clean.as_bytes()[9..]].concat();
    let spreadsheet = clean.replace(',', ";").replace('.', ",").replace('\n', "\r\n") + ";;;\r\n";
    for bytes in [gzip(clean.as_bytes()), latin_1, spreadsheet.into()] {
        assert_eq!(read(bytes).unwrap(), read(&clean).unwrap());
    }
}

#[test]
fn missing_values_are_filled_along_a_line_even_over_new_year() {
    let text = year(2023).replace(",12,31,24,0,?9,12.24,", ",12,31,24,0,?9,99.9,");
    assert!((read(text).unwrap()[0] - (12.23 + 1.01) / 2.0).abs() < 1e-9);
}

#[test]
fn a_file_that_is_no_year_of_weather_says_why() {
    let clean = year(2023);
    assert_refused(read("time,temp\n"), &["not an EPW"]);
    assert_refused(read(&clean[..clean.find("2023,7,1,1,").unwrap()]), &["4416 hours from 1 July"]);
    assert_refused(read(clean.replacen("1.02", "75", 1)), &["line 4", "dry-bulb", "\"75\""]);
    assert_refused(read(clean.replacen("1,1,1,0", "1,1,0,0", 1)), &["line 3", "hour"]);
    assert_refused(read(clean.replacen("1,1,1,0", "2,30,1,0", 1)), &["line 3", "\"2/30\""]);
}

#[test]
fn part_of_a_year_serves_the_days_that_it_covers() {
    let (clean, folder) = (year(2023), Folder::new());
    let january = folder.file("january.epw", &clean[..clean.find("2023,1,15,1,").unwrap()]);
    assert_eq!(
        read_epw(&january, date(2026, 1, 1), 14).unwrap()[1..=14 * 24],
        read(&clean).unwrap()[1..=14 * 24]
    );
    assert_refused(read_epw(&january, date(2026, 1, 5), 11), &["from 15 January"]);
}
