//! From a file's bytes to its lines and rows.

mod cells;
mod lines;
mod source;
mod table;

pub(crate) use lines::Lines;
pub(crate) use source::Source;
pub(crate) use table::TimeColumn;
pub use table::{Row, Table};
