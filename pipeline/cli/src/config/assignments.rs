//! `--set`, before or after any command. Of a global argument, clap would keep only the innermost values.

use clap::{Arg, ArgAction, ArgMatches, Command};

const SET: &str = "set";

/// Gives the flag to `command`, and to all that are under it.
pub fn allow(command: Command) -> Command {
    let flag =
        Arg::new(SET).long(SET).value_name("KEY=VALUE").action(ArgAction::Append).help_heading("Config");
    let flag = flag.help("Sets one config key, as in `--set policy.zeta=0.8`; may be repeated");
    command.arg(flag).mut_subcommands(allow)
}

/// In the order of the command line.
pub fn collect(matches: &ArgMatches) -> Vec<String> {
    let levels = std::iter::successors(Some(matches), |level| Some(level.subcommand()?.1));
    levels.filter_map(|level| level.get_many::<String>(SET)).flatten().cloned().collect()
}
