//! The progress bar of long work.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar that counts to `total`. It shows only on a terminal, and leaves no trace.
pub fn bar(doing: &'static str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    ProgressBar::new(total as u64)
        .with_style(style.expect("the template is well formed"))
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}
