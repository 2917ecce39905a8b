//! Passwords and tokens, which the config only points to.

use std::path::Path;

use adaparl_edge::BadSetting;

/// The bytes of the file that `key` names.
pub(super) fn read_file(key: &str, path: &Path) -> Result<Vec<u8>, BadSetting> {
    std::fs::read(path)
        .map_err(|cause| BadSetting::new(key, format!("{} cannot be read: {cause}", path.display())))
}

/// A file's one line, without the line's end.
pub(super) fn read_line(key: &str, path: &Path) -> Result<String, BadSetting> {
    let text =
        String::from_utf8(read_file(key, path)?).map_err(|_| BadSetting::new(key, "is not UTF-8 text"))?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
