//! Any bytes as a weather file, alone and above a sparse year: refused as bad input, or a whole year.
#![no_main]

use std::sync::LazyLock;

use adaparl_files::read_epw;
use adaparl_fuzz::read_as_file;
use jiff::ToSpan;
use jiff::civil::date;

/// An hour of every third day, the least that is read. No short input could be a year without it.
static SPARSE_YEAR: LazyLock<String> = LazyLock::new(|| {
    let days = date(2001, 1, 1).series(3.days()).take_while(|day| day.year() == 2001);
    days.map(|day| format!("\n2001,{},{},12,0,,9.5", day.month(), day.day())).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for text in [bytes, &[bytes, SPARSE_YEAR.as_bytes()].concat()] {
        read_as_file(text, |path| {
            let year = read_epw(path, jiff::civil::date(2026, 1, 5), 365)?;
            assert_eq!(year.len(), 8760);
            assert!(year.iter().all(|celsius| celsius.abs() <= 70.0 + 1e-9));
            Ok(())
        });
    }
});
