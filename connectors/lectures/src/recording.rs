//! The samples of one file, whatever its format.

use adaparl_schemas::Eeg;

use crate::MAX_SAMPLES;
use crate::problem::Problem;

/// One file's EEG, in which a sample that was not recorded is NaN.
pub(crate) struct Recording {
    pub eeg: Eeg,
    /// The time of the first sample, if the file tells it.
    pub start: Option<i64>,
    /// Whether the file holds less than its header promises.
    pub is_cut_short: bool,
}

/// Whether a cell says that it has no value.
pub(crate) fn is_blank(cell: &str) -> bool {
    ["", "-", "nan", "na", "n/a", "#n/a", "null"].iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Fills a gap in a channel, which then has `length` samples.
pub(crate) fn pad(channel: &mut Vec<f32>, length: f64) -> Result<(), Problem> {
    if length > MAX_SAMPLES as f64 {
        return Err(Problem::TooLong);
    }
    channel.resize(channel.len().max(length.round() as usize), f32::NAN);
    Ok(())
}
