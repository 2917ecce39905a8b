//! From a file's bytes to its text and lines.

mod decode;
mod lines;
mod source;

pub(crate) use decode::Text;
pub(crate) use lines::Lines;
pub(crate) use source::Source;
