//! Readers for recordings, logs and weather files as people save them.
//!
//! [`Recording`] replays sensor files, [`ActionLog`] reads another system's log for an audit and
//! [`read_epw`] a year of weather. [`Table`], [`parse_time`] and [`parse_value`] are the parts that
//! other readers share. Every time is in Unix milliseconds.

mod action_log;
mod config;
mod epw;
mod error;
pub mod limits;
mod names;
mod replay;
pub mod sort;
mod text;
mod time;
mod value;

pub use action_log::{ActionLog, ActionLogOptions, ActionRow, LoggedAction};
pub use config::{DateOrder, InputConfig, TemperatureUnit};
pub use epw::read_epw;
pub use error::{Error, Place, Problem, Quoted, Tally};
pub use replay::{
    Events, Facts, FileFacts, FileFormat, Recording, ReplayOptions, RoleOrigin, SensorFacts, UserSpan,
};
pub use text::{Row, Table};
pub use time::{Clock, TimeError, parse_time};
pub use value::{Unusable, parse_number, parse_value};
