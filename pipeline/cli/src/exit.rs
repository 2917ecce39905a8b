//! Which exit status a failure gets.

use std::process::ExitCode;

/// A failure that the user can mend: wrong usage, config or input.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct BadInput(anyhow::Error);

/// Marks a message or an error as the user's to mend, which gives exit status 2.
pub fn bad_input(cause: impl std::fmt::Display) -> anyhow::Error {
    BadInput(anyhow::anyhow!("{cause:#}")).into()
}

/// Prints a failure, and gives its status.
pub fn report(error: anyhow::Error) -> ExitCode {
    eprintln!("error: {error:#}");
    let in_a_file =
        error.downcast_ref::<adaparl_files::Error>().is_some_and(adaparl_files::Error::is_bad_input);
    ExitCode::from(if in_a_file || error.is::<BadInput>() { 2 } else { 1 })
}
