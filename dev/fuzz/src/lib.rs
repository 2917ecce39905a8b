//! What the targets for file readers share.

use std::path::Path;
use std::sync::LazyLock;

use adaparl_files::Error;
use jiff::tz::TimeZone;

/// A zone whose clocks change.
pub static NEW_YORK: LazyLock<TimeZone> =
    LazyLock::new(|| TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").expect("a valid rule"));

/// Gives `read` a file of these bytes. If it refuses, it must blame the input, on one line that names the file.
pub fn read_as_file(bytes: &[u8], read: impl FnOnce(&Path) -> Result<(), Error>) {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytes).expect("room for a temporary file");
    if let Err(error) = read(file.path()) {
        let message = error.to_string();
        assert!(error.is_bad_input(), "{message}");
        assert!(message.starts_with(&file.path().display().to_string()), "{message}");
        assert!(!message.contains(char::is_control), "{message:?}");
    }
}
