//! Any bytes as an action log: refused as bad input, or at least one row, and every row valid.
#![no_main]

use adaparl_files::{ActionLog, ActionLogOptions, LoggedAction};
use adaparl_fuzz::{NEW_YORK, read_as_file};
use adaparl_schemas::TIME_RANGE;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ActionLogOptions { time_zone: NEW_YORK.clone(), ..ActionLogOptions::default() };
    read_as_file(bytes, |path| {
        let mut log = ActionLog::open(path, &options)?;
        let rows = log.by_ref().collect::<Result<Vec<_>, _>>()?;
        assert!(!rows.is_empty());
        for row in rows {
            assert!(TIME_RANGE.contains(&row.time) && !row.user.is_empty() && !row.state.is_empty());
            match row.action {
                LoggedAction::Number(number) => assert!(number.is_finite()),
                LoggedAction::Name(name) => assert!(!name.is_empty()),
            }
        }
        assert!(log.notes().iter().all(|note| !note.contains(char::is_control)));
        Ok(())
    });
});
