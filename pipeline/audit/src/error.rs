//! Why an audit could not be made.

/// Why an audit could not be made. The message is complete: it has no source to print.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A log could not be read.
    #[error(transparent)]
    Files(#[from] adaparl_files::Error),
    /// A Parquet file or a store could not be read or written.
    #[error(transparent)]
    Windows(#[from] adaparl_windows::Error),
    /// A path does not hold what an audit needs.
    #[error("{place}: {cause}")]
    Input {
        /// The file or folder, and the row if one is at fault.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// A user is larger than the stated limits.
    #[error("a user has more than {limit} {what}: check the columns, or audit a part with --from and --to")]
    TooMany {
        /// What there is too much of.
        what: &'static str,
        /// How many are allowed.
        limit: usize,
    },
    /// There is no row to score.
    #[error("there is nothing to audit: {0}")]
    NoRows(&'static str),
    /// The secret is no user's state.
    #[error("--secret {secret:?} is no user's state; the states are {states:?}")]
    UnknownSecret {
        /// The name that was given.
        secret: String,
        /// The names that occur.
        states: Vec<String>,
    },
    /// Scores that do not belong together were to be merged.
    #[error("these scores cannot be merged: {0}")]
    Merge(String),
    /// The machine failed to start a thread.
    #[error("cannot start a thread: {0}")]
    Thread(String),
    /// The page could not be made.
    #[error(transparent)]
    Page(#[from] adaparl_report::Error),
    /// A file of the report could not be made.
    #[error("cannot write the report: {0}")]
    Report(String),
}

impl Error {
    /// Whether the input or the options are at fault (exit status 2), and not the machine (exit status 1).
    pub fn is_bad_input(&self) -> bool {
        use adaparl_windows::Error::{Content, NotFound};
        match self {
            Self::Files(error) => error.is_bad_input(),
            Self::Windows(error) => matches!(error, Content { .. } | NotFound(_)),
            Self::Thread(_) | Self::Page(_) | Self::Report(_) => false,
            _ => true,
        }
    }

    pub(crate) fn input(place: impl ToString, cause: impl ToString) -> Self {
        Self::Input { place: place.to_string(), cause: cause.to_string() }
    }

    /// Names the file in which a limit was passed.
    pub(crate) fn at(self, place: impl ToString) -> Self {
        if matches!(self, Self::TooMany { .. }) { Self::input(place, self) } else { self }
    }

    pub(crate) fn report(cause: impl ToString) -> Self {
        Self::Report(cause.to_string())
    }
}
