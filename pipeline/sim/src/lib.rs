//! Simulated worlds, which drive the pipeline from outside: sense, submit, read the action, advance.
//!
//! A world has its own random streams, so that every policy meets the same life. Nothing here does I/O.

mod classroom;
mod config;
mod home;
mod streams;

use std::sync::Arc;

use adaparl_edge::{AppName, BadSetting, EdgeConfig, Shape};
use adaparl_schemas::{SensorEvent, SmolStr};

pub use self::classroom::{ClassConfig, Signal};
pub use self::config::SimConfig;
pub use self::home::{HomeConfig, Regularity};

/// One user's surroundings.
pub trait World: Send {
    /// Lives until the user's next step is due, and appends what the sensors said, in order of time
    /// and ending in that step's tick. `false`, with nothing appended, once the world has ended.
    fn live_step(&mut self, events: &mut Vec<SensorEvent>) -> bool;

    /// Applies the action that the last tick brought.
    fn apply(&mut self, action: f64);
}

/// The users of one application, made one at a time.
trait Population: Send + Sync {
    fn users(&self) -> usize;
    fn user(&self, index: usize) -> SmolStr;
    fn world(&self, index: usize) -> Box<dyn World>;
}

/// A checked simulation. Cheap to clone.
#[derive(Clone)]
pub struct Simulation(Arc<dyn Population>);

impl Simulation {
    /// Checks every setting. `weather` holds a year's hourly temperatures in Celsius, read from the
    /// file that the config names.
    pub fn new(
        config: &SimConfig,
        edge: &EdgeConfig,
        shape: &Shape,
        seed: u64,
        weather: Option<Vec<f64>>,
    ) -> Result<Self, BadSetting> {
        Ok(Self(match edge.app {
            AppName::Thermostat => Arc::new(home::Homes::new(config, edge, shape, seed, weather)?),
            AppName::Classroom => Arc::new(classroom::Class::new(config, edge, shape, seed)?),
            AppName::Custom => {
                return Err(BadSetting::new(
                    "app",
                    "is custom, which has no simulator: give files with the columns time, user and state",
                ));
            }
        }))
    }

    /// How many users there are.
    pub fn users(&self) -> usize {
        self.0.users()
    }

    /// A user's id.
    pub fn user(&self, index: usize) -> SmolStr {
        self.0.user(index)
    }

    /// A user's world at its start. It does not depend on how many others there are.
    pub fn world(&self, index: usize) -> Box<dyn World> {
        self.0.world(index)
    }
}
