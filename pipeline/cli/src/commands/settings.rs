//! `adaparl config`, `config apply` and `config show`.

use std::io::Write;
use std::process::ExitCode;

use adaparl_fleet::{Fleet, Import};
use adaparl_kafka::topics;
use adaparl_runtime::ArchiveConfig;
use adaparl_runtime::live::LiveFolder;
use adaparl_settings::{Difference, Document, Group, Keys, needs_a_stop};
use anyhow::{Result, ensure};

use super::target;
use super::user::Reachable;
use crate::config::{self, Config, REFERENCE, Store};
use crate::exit::bad_input;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl config > adaparl.toml
  adaparl run --config adaparl.toml")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Makes this config the whole config of a fleet or a live run. What is running follows, with no restart
    #[command(after_help = "Examples:
  adaparl config apply --config fleet.toml
  adaparl config apply --config fleet.toml --dry-run
  adaparl config apply --config home.toml --out flat")]
    Apply {
        /// A live run's folder
        #[arg(long, value_name = "DIR")]
        out: Option<String>,
        /// Prints what would change, and changes nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Prints the settings in force, as a file that `config apply` takes
    #[command(after_help = "Examples:
  adaparl config show --brokers localhost:9092 > fleet.toml
  adaparl config show --out flat")]
    Show {
        /// A live run's folder
        #[arg(long, value_name = "DIR")]
        out: Option<String>,
    },
}

pub fn run(args: &Args, flags: &config::Args) -> Result<ExitCode> {
    let Some(command @ (Command::Apply { out, .. } | Command::Show { out })) = &args.command else {
        std::io::stdout().write_all(REFERENCE.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    };
    let given = flags.load_unchecked()?;
    let store = target::store(out.as_deref(), &given)?;
    if let Store::Fleet(kafka) = &store
        && topics::partitions(kafka)?.is_none()
    {
        store.read()?;
        return Err(bad_input(format!(
            "{} has no topics: check kafka.prefix, or run `adaparl topics`",
            store.name()
        )));
    }
    match command {
        Command::Show { .. } => show(&store)?,
        Command::Apply { dry_run: true, .. } => {
            let change = Change::plan(&store, &given)?;
            change.print(&store);
            println!("Nothing was applied.");
        }
        Command::Apply { .. } => apply(&store, &given)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn show(store: &Store) -> Result<()> {
    let settings = store.pinned(&store.read()?)?;
    let config = Config::default().under(&settings)?;
    let shown = Keys::of(&config).only(|key| store.holds(key) && (key != "time_zone" || config.is_set(key)));
    println!("# The settings of {}.\n{}", store.name(), toml::to_string(&shown.nested())?);
    Ok(())
}

/// What applying a config would do.
pub struct Change {
    before: Document,
    pub after: Document,
    differences: Vec<Difference>,
}

impl Change {
    pub fn plan(store: &Store, given: &Config) -> Result<Self> {
        let before = store.read()?;
        let after = store.applied(given, &before)?;
        // In a new deployment, what is worth telling is where it differs from its defaults.
        let old = if before.is_new() { after.defaults().clone() } else { store.pinned(&before)?.in_force() };
        Ok(Self { differences: old.differences(&after.in_force()), before, after })
    }

    pub fn print(&self, store: &Store) {
        if self.before.is_new() {
            println!("These are the first settings of {}.", store.name());
        } else if self.differences.is_empty() {
            println!("No setting of {} changes.", store.name());
        }
        self.differences.iter().for_each(|difference| println!("{difference}"));
    }

    /// Stores it, unless another process has changed the settings since it was planned. Says whether it did.
    pub fn store_in(&self, store: &Store) -> Result<bool> {
        store.replace(&self.before, &self.after)
    }

    /// Refuses if somebody's own setting could no longer be used, as 22 °C cannot once the unit is °F.
    fn check_own_settings(
        &self,
        deployment: &impl Reachable,
        (store, config): (&Store, &Config),
    ) -> Result<()> {
        let before = Config::default().under(&store.pinned(&self.before)?)?.keyless_edge()?;
        let after = config.keyless_edge()?;
        let users = Vec::from_iter(deployment.activity()?.into_iter().map(|activity| activity.user));
        let lost = users.iter().zip(deployment.personal(&users)?).filter_map(|(user, personal)| {
            let [before, after] = [&before, &after].map(|edge| edge.resolve(Some(user), &personal).left_out);
            after.into_iter().find(|bad| before.iter().all(|old| old.key != bad.key)).map(|bad| (user, bad))
        });
        match &Vec::from_iter(lost)[..] {
            [] => Ok(()),
            all @ [(user, bad), ..] => Err(bad_input(format!(
                "{user} would lose a setting ({} such in all): {bad}. First clear it, with `adaparl user set \
                 --clear` or in the home's record, and set it again afterwards. Nothing was changed",
                all.len()
            ))),
        }
    }

    /// Refuses what the deployment's running services, or its stored state, could not follow.
    fn check(&self, store: &Store, config: &Config) -> Result<()> {
        let stopped = self.differences.iter().find(|difference| needs_a_stop(&difference.key));
        let refuse = |stopped: &Difference, service: &str| {
            Err(bad_input(format!(
                "{} changes only while nothing runs, and {service} is running: stop it, and try again",
                stopped.key
            )))
        };
        if let Some(moved) = self.differences.iter().find(|it| !self.before.is_new() && moves_an_entry(it)) {
            return Err(bad_input(format!(
                "{} must keep its order, since what was learnt is kept by place in that list. An entry may be renamed",
                moved.key
            )));
        }
        let unfit = |error: &dyn std::fmt::Display| {
            bad_input(format!("the users' state does not fit these settings: {error}"))
        };
        match store {
            Store::Folder(path) => {
                let is_running =
                    || LiveFolder { path: path.clone(), settings: self.after.clone() }.is_running();
                match stopped.map(|stopped| (stopped, is_running())) {
                    Some((stopped, Ok(true))) => refuse(stopped, &store.name()),
                    Some((_, Err(error))) => Err(unfit(&error)),
                    Some(_) => self.check_own_settings(
                        &LiveFolder { path: path.clone(), settings: self.after.clone() },
                        (store, config),
                    ),
                    None => Ok(()),
                }
            }
            Store::Fleet(_) => {
                let kafka = &config.fleet.kafka;
                if let Some(stopped) = stopped {
                    let fleet = Fleet::connect(kafka, &config.keyless_edge()?)?;
                    if !self.before.is_new() {
                        fleet.running_service().map_or(Ok(()), |service| refuse(stopped, service))?;
                        fleet.check_snapshots().map_err(|error| match error {
                            adaparl_kafka::Error::Snapshot(_) => unfit(&error),
                            other => other.into(),
                        })?;
                        self.check_own_settings(&fleet, (store, config))?;
                    }
                }
                if self
                    .differences
                    .iter()
                    .any(|it| ["kafka.actions_topic", "kafka.controls_topic"].contains(&&*it.key))
                {
                    topics::ensure(kafka)?;
                }
                if kafka.import.has_work()
                    && self.differences.iter().any(|it| Group::of(&it.key) == Group::Import)
                {
                    Import::new(kafka, &self.after)?;
                }
                Ok(())
            }
        }
    }
}

/// Makes `given` the deployment's whole config, and waits for the stages that are running.
pub fn apply(store: &Store, given: &Config) -> Result<()> {
    let (change, config) = loop {
        let change = Change::plan(store, given)?;
        let config = given.under(&change.after)?;
        change.check(store, &config)?;
        if change.store_in(store)? {
            break (change, config);
        }
    };
    change.print(store);
    if change.before.is_new() {
        retention_notice(&change.after)?.inspect(|notice| println!("{notice}"));
    }
    match store {
        Store::Folder(path) => {
            config.record_in(path)?;
            LiveFolder { path: path.clone(), settings: change.after }.follow_settings()?;
        }
        Store::Fleet(_) => {
            let fleet = Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?;
            let late = fleet.wait_for_settings(change.after.revision())?;
            ensure!(
                late.is_empty(),
                "the settings are stored, but {} has not taken them yet. It may be restoring, or be of an earlier release: \
                 run this again to wait",
                late.join(" and ")
            );
        }
    }
    if !change.differences.is_empty() {
        println!("Every step from now on is decided under these settings.");
    }
    if matches!(store, Store::Folder(_)) || !given.live.homes.is_empty() {
        println!(
            "Addresses and [homes] were not applied: a running process reads its own file again on SIGHUP."
        );
    }
    Ok(())
}

/// Says that private decisions will be deleted, if they will.
pub fn retention_notice(settings: &Document) -> Result<Option<String>> {
    Ok(ArchiveConfig::retention_in(settings)?.map(|keep| {
        let (days, from) = (keep.span.as_secs() / 86_400, if keep.counts_from_archiving { "when they are archived" } else { "their own time" });
        format!(
            "Private decisions are kept for {days} days from {from}, and then deleted. archive.keep_decisions_days \
             takes another number of days, or \"always\"."
        )
    }))
}

/// Whether a custom application's state or action now stands in the place of another.
fn moves_an_entry(Difference { key, before, after }: &Difference) -> bool {
    let lists = [before, after].map(|list| list.as_ref().and_then(|list| list.as_array()));
    let ("custom.states" | "custom.actions", [Some(before), Some(after)]) = (key.as_str(), lists) else {
        return false;
    };
    before.len() == after.len()
        && before.iter().zip(after).any(|(old, new)| old != new && before.contains(new))
}
