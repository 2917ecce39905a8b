//! One file per command.

mod archive;
mod archives;
mod audit;
mod bench;
mod compare;
mod completions;
mod diff;
mod fleet;
mod home;
mod live;
mod run;
mod sensors;
mod settings;
mod simulate;
mod stages;
mod target;
mod try_import;
mod user;

use std::process::ExitCode;

use anyhow::Result;

use crate::config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Runs the whole pipeline in one process, with no broker, and audits it
    Run(run::Args),
    /// Scores what an eavesdropper learns from a run, an archive or any system's log
    Audit(audit::Args),
    /// Compares two audits of the same users, such as two releases, policies or periods
    Diff(diff::Args),
    /// Checks, compacts or erases from an archive or a run's folder
    #[command(subcommand)]
    Archive(archive::Command),
    /// Runs the same users under every policy, with sweeps, and reports privacy against its price
    Compare(compare::Args),
    /// Writes simulated homes or students as files that `run` can replay
    Simulate(simulate::Args),
    /// Shows each sensor of recorded homes: its role, why it has it, and its health
    Sensors(sensors::Args),
    /// Shows what was measured in each stage of recorded lectures, and the state that follows
    Stages(stages::Args),
    /// Shows what `import` would make of sample messages, with no broker
    TryImport(try_import::Args),
    #[command(flatten)]
    Fleet(fleet::Command),
    #[command(flatten)]
    Live(live::Command),
    /// People's stored state, settings and past steps, in a fleet or a live run
    #[command(subcommand)]
    User(user::Command),
    /// Adds, removes or lists the homes of a fleet or a live run, while it runs
    #[command(subcommand)]
    Home(home::Command),
    /// Measures load and latency against a broker
    Bench(bench::Args),
    /// Prints every config key with its default and its meaning, as a file to start from; or applies or shows a deployment's settings
    Config(settings::Args),
    /// Prints a script that completes commands and flags in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, config: &config::Args) -> Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(args, config),
            Self::Audit(args) => audit::run(args, config),
            Self::Diff(args) => diff::run(args),
            Self::Archive(command) => command.run(&config.load()?),
            Self::Compare(args) => compare::run(args, config.load()?),
            Self::Simulate(args) => simulate::run(args, &config.load()?),
            Self::Sensors(args) => sensors::run(args, &config.load()?),
            Self::Stages(args) => stages::run(args, &config.load()?),
            Self::TryImport(args) => try_import::run(&args, &config.load()?).map(|()| ExitCode::SUCCESS),
            Self::Fleet(command) => command.run(config),
            Self::Live(command) => command.run(config),
            Self::User(command) => command.run(config),
            Self::Bench(args) => bench::run(&args, config),
            Self::Home(command) => command.run(config),
            Self::Config(args) => settings::run(&args, config),
            Self::Completions(args) => completions::run(&args),
        }
    }
}
