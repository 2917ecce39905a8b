//! From a command's `INPUT...` to its users: those of the files, or with none, simulated ones.

use std::path::PathBuf;

use adaparl_edge::Shape;
use adaparl_embedded::Source;
use adaparl_files::{Recording, ReplayOptions, read_epw};
use adaparl_sim::Simulation;
use anyhow::Result;

use crate::config::Config;

/// Users, with what a reader of their results should know about them.
pub struct Inputs {
    pub source: Source,
    /// Guessed roles, skipped readings and the like.
    pub notes: Vec<String>,
    /// Each file's name and hash.
    pub files: Vec<(String, String)>,
}

impl Inputs {
    /// Reads and checks the files to their ends, and prints the notes.
    pub fn open(paths: &[PathBuf], config: &Config, shape: &Shape) -> Result<Self> {
        let inputs = if paths.is_empty() {
            Self::simulated(config, shape)?
        } else {
            Self::recorded(paths, config, shape)?
        };
        inputs.notes.iter().for_each(|note| eprintln!("{note}"));
        Ok(inputs)
    }

    pub fn simulated(config: &Config, shape: &Shape) -> Result<Self> {
        let sim = &config.run.sim;
        let weather = sim.home.weather.as_deref().map(read_epw).transpose()?;
        let simulation =
            config.locate(Simulation::new(sim, &config.edge, shape, config.run.seed, weather))?;
        Ok(Self { source: Source::Simulated(simulation), notes: Vec::new(), files: Vec::new() })
    }

    fn recorded(paths: &[PathBuf], config: &Config, shape: &Shape) -> Result<Self> {
        let options = ReplayOptions {
            time_zone: config.time_zone()?,
            sensors: config.edge.sensors.clone(),
            labels: config.run.labels.clone(),
            input: config.run.input.clone(),
            ..ReplayOptions::new(shape.states)
        };
        let recording = Recording::open(paths, &options)?;
        let files = recording.facts().files.iter().map(|file| (file.path.clone(), file.blake3.clone()));
        Ok(Self { notes: recording.notes(), files: files.collect(), source: Source::Recorded(recording) })
    }
}
