//! `adaparl completions`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl completions bash > ~/.local/share/bash-completion/completions/adaparl
  adaparl completions zsh > ~/.zfunc/_adaparl             with ~/.zfunc in $fpath
  adaparl completions fish > ~/.config/fish/completions/adaparl.fish")]
pub struct Args {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // The generator panics when it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::command_line(), "adaparl", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
