//! From a command's `INPUT...` to its users: those of the files, or with none, simulated ones.

mod flags;
pub mod lectures;

use std::path::PathBuf;

use adaparl_edge::{AppName, Shape};
use adaparl_files::{Recording, ReplayOptions, read_epw};
use adaparl_schemas::{Role, SensorMap};
use adaparl_sim::Simulation;
use adaparl_sources::Source;
use anyhow::Result;

pub use self::flags::ReadFlags;
use crate::config::Config;
use crate::exit::bad_input;

/// Users, with what a reader of their results should know about them.
pub struct Inputs {
    pub source: Source,
    /// Guessed roles, skipped readings and the like.
    pub notes: Vec<String>,
    /// Each file's name and hash.
    pub files: Vec<(String, String)>,
}

/// As in "3 simulated users".
impl std::fmt::Display for Inputs {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if matches!(self.source, Source::Simulated(_)) { "simulated" } else { "recorded" };
        let users = self.source.users() as u64;
        write!(out, "{} {kind} user{}", indicatif::HumanCount(users), if users == 1 { "" } else { "s" })
    }
}

impl Inputs {
    /// Reads and checks the files to their ends, and prints the notes.
    pub fn open(paths: &[PathBuf], flags: &ReadFlags, config: &Config, shape: &Shape) -> Result<Self> {
        if flags.is_given() && (paths.is_empty() || config.edge.app == AppName::Classroom) {
            return Err(bad_input("--column and --as-user are for the files of homes"));
        }
        let inputs = match config.edge.app {
            _ if paths.is_empty() => Self::simulated(config, shape)?,
            AppName::Thermostat | AppName::Custom => Self::homes(paths, flags, config, shape)?,
            AppName::Classroom => Self::lectures(paths, config, shape)?,
        };
        inputs.notes.iter().for_each(|note| eprintln!("{note}"));
        Ok(inputs)
    }

    pub fn simulated(config: &Config, shape: &Shape) -> Result<Self> {
        let sim = &config.run.sim;
        let weather =
            sim.home.weather.as_deref().map(|path| read_epw(path, sim.start, sim.days)).transpose()?;
        let simulation =
            config.locate(Simulation::new(sim, &config.edge, shape, config.run.seed, weather))?;
        Ok(Self { source: Source::Simulated(simulation), notes: Vec::new(), files: Vec::new() })
    }

    fn lectures(paths: &[PathBuf], config: &Config, shape: &Shape) -> Result<Self> {
        let lectures = lectures::open(paths, config, shape)?;
        let notes = lectures::notes(&lectures, config, shape)?;
        Ok(Self { notes, files: lectures.files, source: Source::Lectures(lectures.students) })
    }

    fn homes(paths: &[PathBuf], flags: &ReadFlags, config: &Config, shape: &Shape) -> Result<Self> {
        let is_edf = |path: &&PathBuf| {
            path.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("edf") || end.eq_ignore_ascii_case("bdf"))
        };
        if let Some(path) = paths.iter().find(is_edf) {
            return Err(bad_input(format!(
                "{}: EEG is for the classroom; add --set app=classroom",
                path.display()
            )));
        }
        let (is_custom, sensors) = (config.edge.app == AppName::Custom, config.edge.sensors.clone());
        let options = ReplayOptions {
            read: flags.options(config)?,
            is_custom,
            sensors: if is_custom { only_states_and_rewards(sensors) } else { sensors },
            labels: config.run.labels.clone(),
            ..ReplayOptions::new(shape.states)
        };
        let recording = Recording::open(paths, &options)?;
        let files = recording.facts().files.iter().map(|file| (file.path.clone(), file.blake3.clone()));
        let mut notes = recording.notes();
        // Nobody has mapped those two, and the format names them already.
        notes.retain(|note| !(is_custom && note.starts_with("Mapped to")));
        if is_custom {
            let has_rewards = recording.facts().sensors.iter().any(|sensor| sensor.role == Role::Reward);
            notes.extend(
                note_on_rewards(has_rewards, !config.edge.custom.rewards.is_empty()).map(str::to_owned),
            );
        }
        Ok(Self { notes, files: files.collect(), source: Source::Recorded(recording) })
    }
}

/// No role is guessed for a custom application.
fn only_states_and_rewards(sensors: SensorMap) -> SensorMap {
    let mut sensors = sensors.with_custom();
    sensors.0.values_mut().filter(|role| !role.is_for_custom()).for_each(|role| *role = Role::Ignore);
    sensors.0.entry("*".to_owned()).or_insert(Role::Ignore);
    sensors
}

fn note_on_rewards(are_recorded: bool, has_table: bool) -> Option<&'static str> {
    match (are_recorded, has_table) {
        (true, _) => Some(
            "The recorded rewards were earned by the actions of the time, and count here for whatever this replay chooses. \
             So they cannot show how good a policy is: `adaparl compare` does that, from custom.rewards.",
        ),
        (false, false) => Some(
            "There are no rewards, so nothing is learnt, and a policy that would leak may not do so here. Give custom.rewards.",
        ),
        (false, true) => None,
    }
}
