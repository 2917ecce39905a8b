//! The guard decides which set-points reach a thermostat, and when. It is a runtime safety monitor, written as a
//! state machine without I/O.
//!
//! The guard stands after the cloud, so holds, votes, set-backs, holidays, fallbacks and dropped repeats leave no
//! mark on the action topic. Time is an argument: a [`Guard`] takes [`GuardEvent`]s, is in one [`GuardState`], and
//! answers with a [`GuardOutput`]. `docs/homes.md` has its diagram and its safety rules.

mod config;
mod controls;
mod dial;
mod event;
mod hand;
mod machine;
mod output;
mod plan;
mod presence;
mod rules;
mod state;
mod target;
mod v2;
mod votes;
mod watch;
mod window;

pub use self::config::{CoolingConfig, GuardConfig, Mode, WindowConfig};
pub use self::event::{DeviceStatus, GuardEvent, Preset, Situation};
pub use self::machine::Guard;
pub use self::output::{Alert, GuardOutput, basis_reading, manual_reading, shown_event};
pub use self::plan::{Holiday, Plan, Programmes};
pub use self::rules::{Rules, SetPoints, Units};
pub use self::state::GuardState;
pub use self::v2::GuardV2;
pub use crate::apps::thermostat::DeviceMode;
