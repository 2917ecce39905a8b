//! `adaparl diff`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use adaparl_audit::Diff;
use anyhow::Result;

use super::audit::{policies, share};
use crate::out_dir;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl diff release-4 release-5 --secret away

Exit status: 0 if NEW is shown to leak no more, 3 if it clearly leaks more, 4 if the data cannot tell.")]
pub struct Args {
    /// The folder of an audit or a run
    old: PathBuf,
    /// That of another, of the same users
    new: PathBuf,
    /// A new or empty folder for the results [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The one state to compare on [default: the audits' own, or else every state]
    #[arg(long, value_name = "STATE")]
    secret: Option<String>,
    /// A rise in the advantage that does not count, from 0 to 1
    #[arg(long, value_name = "X", default_value = "0.05", value_parser = share, allow_negative_numbers = true)]
    tolerance: f64,
    /// Prints diff.json in place of the summary
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let diff = Diff::new(&args.old, &args.new, args.secret, args.tolerance)?;
    let folder = out_dir::create(args.out.as_deref())?;
    diff.write(&folder, &policies())?;
    let summary = format!("{diff}\nStatement, to pass on: {}", folder.join(Diff::HTML_FILE).display());
    // A reader that has gone must not turn a greater leak into a success.
    let _ = writeln!(
        std::io::stdout(),
        "{}",
        if args.json { serde_json::to_string_pretty(&diff)? } else { summary }
    );
    Ok(ExitCode::from(match (diff.leaks_more, diff.cannot_tell) {
        (true, _) => 3,
        (false, true) => 4,
        (false, false) => 0,
    }))
}
