//! Any bytes as an action log: refused as bad input, or at least one user, and every cell valid.
#![no_main]

use adaparl_files::{ActionLog, Cell, InputFiles, ReadOptions, SeriesRole};
use adaparl_fuzz::{NEW_YORK, read_as_file};
use adaparl_schemas::TIME_RANGE;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ReadOptions { time_zone: Some(NEW_YORK.clone()), ..ReadOptions::default() };
    read_as_file(bytes, |path| {
        let files = [InputFiles::of(&[path.to_owned()])?, InputFiles::default()];
        let log = ActionLog::open(files, &options, None, &mut |_| true)?;
        assert!(log.users().len() > 0);
        for user in log.users() {
            for series in user?.series {
                assert!(series.cells.is_sorted_by_key(|(time, _)| *time));
                for (time, cell) in series.cells {
                    assert!(TIME_RANGE.contains(&time));
                    match (series.role, cell) {
                        (_, Cell::Number(number)) => assert!(number.is_finite()),
                        (SeriesRole::Action(_), Cell::Name(name)) => {
                            assert!(!log.actions()[name as usize].is_empty())
                        }
                        (SeriesRole::State, Cell::Name(name)) => {
                            assert!(!log.states()[name as usize].is_empty())
                        }
                        _ => {}
                    }
                }
            }
        }
        assert!(log.facts().notes.iter().all(|note| !note.contains(char::is_control)));
        Ok(())
    });
});
