//! Readers for recordings, logs and weather files as people save them.
//!
//! [`Recording`] replays sensor files, [`ActionLog`] reads another system's log for an audit and
//! [`read_epw`] a year of weather. [`Table`], [`parse_time`] and [`parse_value`] are the parts that
//! other readers share. Every time is in Unix milliseconds.

mod action_log;
mod config;
mod decoder;
mod epw;
mod error;
mod input;
mod json_readings;
pub mod limits;
mod names;
mod replay;
pub mod sort;
mod table;
mod text;
mod time;
mod value;

pub use action_log::{ActionLog, Cell, LogFacts, Series, SeriesRole, UserLog};
pub use config::{DateOrder, InputConfig, TemperatureUnit};
pub use decoder::{BadReading, Decoder, Spoken};
pub use epw::read_epw;
pub use error::{Error, Place, Problem, Quoted, Tally, TimeError};
pub use input::{Fetch, InputFiles, ReadOptions};
pub use json_readings::{FieldNames, JsonReadings, Mapping, Outcome, parse_message};
pub use replay::{
    Events, Facts, FileFacts, FileFormat, Recording, ReplayOptions, RoleOrigin, SensorFacts, UserSpan,
};
pub use table::{Row, Table};
pub use time::{Clock, parse_time};
pub use value::{Unusable, parse_number, parse_reading, parse_value};
