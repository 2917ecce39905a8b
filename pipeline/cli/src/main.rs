//! The `adaparl` command.
fn main() {}
