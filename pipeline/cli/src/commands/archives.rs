//! Where a fleet's archives lie, and one person's rows in them.

use std::fs;
use std::path::Path;

use adaparl_fleet::{FleetRecord, Lineage, Predecessor, archive_locations};
use adaparl_schemas::{Action, Decision};
use adaparl_windows::Archive;
use anyhow::{Result, bail};

use crate::config::Config;
use crate::exit::bad_input;
use crate::out_dir::RUNS;

/// `--out`, or else the last archive that can still be found, or else the fleet's own folder under `runs/`.
pub fn for_serve(out: Option<&str>, recorded: Option<String>, config: &Config) -> Result<String> {
    if let Some(out) = out {
        return absolute(out);
    }
    let mut known = recorded.into_iter().chain(archive_locations(&config.fleet.kafka)?);
    let last = known.find(|location| location.contains("://") || Path::new(location).is_dir());
    last.map_or_else(|| absolute(&format!("{RUNS}/archive-{}", config.fleet.kafka.prefix)), Ok)
}

/// Refuses the archive of a predecessor that has not been retired. With two fleets' rows of one step, it could not be audited.
pub fn check_is_free(location: &str, record: &FleetRecord, config: &Config) -> Result<()> {
    match record.lineage.predecessors.iter().find(|old| old.archives.iter().any(|theirs| theirs == location))
    {
        Some(old) => Err(bad_input(format!(
            "{location} is the archive of {}, which this fleet was restored from: give a new --out, or first run `{}`",
            old.name(),
            retire_command(old, config)
        ))),
        None => Ok(()),
    }
}

/// The command that retires a predecessor of the configured fleet.
pub fn retire_command(predecessor: &Predecessor, config: &Config) -> String {
    let old = predecessor.prefix.as_deref().unwrap_or("OLD_PREFIX");
    format!("adaparl retire {old} --set kafka.prefix={}", config.fleet.kafka.prefix)
}

pub fn absolute(location: &str) -> Result<String> {
    if location.contains("://") {
        return Ok(location.trim_end_matches('/').to_owned());
    }
    let path =
        std::path::absolute(location).map_err(|cause| bad_input(format!("--out {location:?}: {cause}")))?;
    Ok(path.components().as_path().to_string_lossy().into_owned())
}

fn may_hold(archive: &Archive, user: &str) -> bool {
    !archive.rows_of::<Action>(user).is_ok_and(|found| found.rows.is_empty())
}

/// Every archive that may hold a fleet's rows.
pub struct Archives {
    open: Vec<(String, Archive)>,
    /// Those of them that unrelated fleets have written to.
    shared: Vec<String>,
    /// Those that archivers have written and that are not to be had here, each with the cause.
    unreachable: Vec<(String, String)>,
    /// The one that the archivers write now.
    current: Option<String>,
    /// Those of retired predecessors. No archiver will ever carry out an erasure in them.
    inherited: Vec<String>,
    /// A sentence for each predecessor that has not been retired, and is left alone.
    predecessors: Vec<String>,
}

impl Archives {
    /// `out`, and those that the record and the archivers tell of. With no `out`, also the fleet's under `runs/`.
    pub fn find(out: Option<&str>, config: &Config, record: &FleetRecord) -> Result<Self> {
        let mut open =
            Vec::from_iter(out.map(|out| anyhow::Ok((absolute(out)?, Archive::open(out)?))).transpose()?);
        let (Lineage { predecessors, archives: inherited, .. }, prefix) =
            (&record.lineage, &config.fleet.kafka.prefix);
        let mut told = archive_locations(&config.fleet.kafka)?;
        for location in record.archives().chain(inherited) {
            if !told.contains(location) {
                told.push(location.clone());
            }
        }
        let mut unreachable = Vec::new();
        for location in &told {
            match Archive::open(location) {
                Ok(archive) => open.push((location.clone(), archive)),
                Err(error) if error.is_outage() => unreachable.push((location.clone(), error.to_string())),
                Err(_) => unreachable.push((
                    location.clone(),
                    "it was moved or deleted, or lies on another machine".to_owned(),
                )),
            }
        }
        // A group's offsets expire, and 0.1.0 made a new folder here at every start.
        for folder in fs::read_dir(RUNS).into_iter().flatten().flatten().filter(|_| out.is_none()) {
            let location = absolute(&folder.path().to_string_lossy())?;
            let is_ours =
                |archive: &Archive| archive.fleets().ok().is_none_or(|fleets| fleets.contains(prefix));
            open.extend(Archive::open(&location).ok().filter(is_ours).map(|archive| (location, archive)));
        }
        open.sort_by(|a, b| a.0.cmp(&b.0));
        open.dedup_by(|a, b| a.0 == b.0);
        // A copy may have its original's prefix, on another cluster, or share its archive under another prefix.
        open.retain(|(location, _)| {
            told.contains(location) || !predecessors.iter().any(|old| old.archives.contains(location))
        });
        let unretired = Vec::from_iter(predecessors.iter().filter_map(|old| old.prefix.as_ref()));
        let (mut ours, mut shared) = (Vec::new(), Vec::new());
        for (location, archive) in open {
            // `--out` may name any archive. Only retiring a fleet makes its rows ours to erase.
            let mut spared = archive.fleets()?;
            spared.retain(|other| {
                other != prefix && (unretired.contains(&other) || !inherited.contains(&location))
            });
            shared.extend(spared.iter().any(|other| !unretired.contains(&other)).then(|| location.clone()));
            ours.push((location, archive.sparing(Vec::from_iter(spared))));
        }
        let sentence = |old: &Predecessor| {
            format!(
                "This fleet was restored from {}, which has not been retired, and keeps its own state and rows. If this \
                 one has taken its place, run `{}`, which erases there too. If this one is a copy, erase there yourself.",
                old.name(),
                retire_command(old, config)
            )
        };
        let current = told.into_iter().next().filter(|location| !inherited.contains(location));
        Ok(Self {
            open: ours,
            shared,
            unreachable,
            current,
            inherited: inherited.clone(),
            predecessors: predecessors.iter().map(sentence).collect(),
        })
    }

    /// The one archive of a live run.
    pub fn of_run(folder: &Path) -> Result<Self> {
        let open = vec![(folder.display().to_string(), Archive::of_run(folder)?)];
        Ok(Self {
            open,
            shared: Vec::new(),
            unreachable: Vec::new(),
            current: None,
            inherited: Vec::new(),
            predecessors: Vec::new(),
        })
    }

    /// Whether any may hold a row of `user`.
    pub fn may_hold(&self, user: &str) -> bool {
        self.open.iter().any(|(_, archive)| may_hold(archive, user))
    }

    /// A line for each archive that holds rows of `user`, or of which that is not known.
    pub fn remains_of(&self, user: &str) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for (location, archive) in &self.open {
            let (actions, decisions) = (archive.rows_of::<Action>(user)?, archive.rows_of::<Decision>(user)?);
            let rows = actions.rows.len() + decisions.rows.len();
            let holes = actions.unverified.iter().chain(&decisions.unverified);
            lines.extend((rows > 0).then(|| format!("archive {location}: {rows} rows")));
            lines
                .extend(holes.map(|hole| format!("archive {location}: not checked in full: {hole}")).take(1));
        }
        let unreachable = self.unreachable.iter();
        lines
            .extend(unreachable.map(|(location, cause)| format!("archive {location}: not checked: {cause}")));
        Ok(lines)
    }

    /// A person's decisions, in order. What could not be read is said on standard error.
    pub fn decisions_of(&self, user: &str) -> Result<Vec<Decision>> {
        let mut decisions = Vec::new();
        for (_, archive) in &self.open {
            let found = archive.rows_of::<Decision>(user)?;
            found.unverified.iter().for_each(|hole| eprintln!("Decisions may be missing: {hole}"));
            decisions.extend(found.rows);
        }
        for (location, cause) in &self.unreachable {
            eprintln!("The decisions in {location} are left out: {cause}");
        }
        if self.open.is_empty() && self.unreachable.is_empty() {
            eprintln!("No archive was found, so the decisions are left out: name it with --out");
        }
        // A new archive starts with the rows that Kafka still has.
        decisions.sort_by_key(|row| row.time);
        decisions.dedup();
        Ok(decisions)
    }

    /// Removes people's rows, and says what was verified. `is_confirmed` is the running archivers' word.
    pub fn erase(&self, users: &[&str], is_confirmed: bool) -> Result<()> {
        let mut unverified = Vec::new();
        for (location, archive) in &self.open {
            let erased = archive.erase(users)?;
            if erased.rows > 0 || !is_confirmed {
                println!("{} rows were removed from the archive {location}.", erased.rows);
            }
            unverified.extend(erased.unverified);
            if self.shared.contains(location) && users.iter().any(|user| may_hold(archive, user)) {
                unverified.push(format!(
                    "The archive {location} has rows of another fleet, which were left alone. If they are to go too, run \
                     `adaparl archive erase` on it."
                ));
            }
        }
        let elsewhere = self
            .unreachable
            .iter()
            .filter(|(location, _)| !is_confirmed || Some(location) != self.current.as_ref());
        let mut is_verified = is_confirmed;
        for (location, cause) in elsewhere {
            if self.inherited.contains(location) {
                unverified.push(format!(
                    "The archive {location} was not checked: {cause}. Erase again where it can be reached or, if it is \
                     gone, run `adaparl archive forget` with that name."
                ));
                continue;
            }
            println!(
                "The archive {location} was not checked: {cause}. If it exists, erase again with its --out."
            );
            is_verified = false;
        }
        unverified.extend(self.predecessors.iter().cloned());
        if !unverified.is_empty() {
            bail!(
                "rows of {} may remain:\n{}",
                if let [user] = users { user } else { "these users" },
                unverified.join("\n")
            );
        } else if is_verified {
            println!("Their rows are gone from the archive.");
        } else if !is_confirmed {
            println!(
                "No archiver has confirmed the erasure. One carries it out when it reaches it in the log."
            );
        }
        Ok(())
    }
}
