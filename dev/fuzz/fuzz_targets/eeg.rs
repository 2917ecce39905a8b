//! Any bytes as a lecture's recording: refused as bad input, or EEG that can be read again.
#![no_main]

use adaparl_fuzz::{NEW_YORK, read_as_file};
use adaparl_lectures::{Lectures, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = Options {
        channels: ["F3", "F4"].map(String::from),
        rate_hz: None,
        baseline_seconds: 0,
        stage_seconds: 1,
        time_zone: NEW_YORK.clone(),
        date_order: Default::default(),
        states: &[],
        labels: Default::default(),
    };
    read_as_file(bytes, |path| {
        for student in Lectures::open(&[path.to_owned()], options)?.students {
            for lecture in student.lectures {
                assert!(lecture.rate_hz().is_finite() && lecture.rate_hz() > 0.0);
                lecture.eeg().expect("it was read before");
            }
        }
        Ok(())
    });
});
