//! CSV that people open in a spreadsheet.

/// A name that a spreadsheet will not take for a formula.
pub fn as_text(name: impl ToString) -> String {
    let name = name.to_string();
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}") } else { name }
}

/// The name that [`as_text`] was given.
pub fn from_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| as_text(name) == cell).unwrap_or(cell)
}

/// A cell as a config file would have it: with a decimal point and, if it `is_word` of ours and no name, in lower case.
pub fn plain(cell: &str, is_word: bool) -> String {
    match cell.replace(',', ".") {
        number if number.parse::<f64>().is_ok() => number,
        _ if is_word => cell.to_lowercase(),
        _ => cell.to_owned(),
    }
}
