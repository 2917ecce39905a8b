//! CSV that people open in a spreadsheet.

/// A name that a spreadsheet will not take for a formula.
pub fn as_text(name: impl ToString) -> String {
    let name = name.to_string();
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}") } else { name }
}
