//! The way back: what may reach a thermostat, and when.
//!
//! The guard stands after the cloud, so holds, fallbacks and dropped repeats leave no mark on the
//! action topic's cadence. [`Guard`] is a state machine with no I/O, and time is an argument.

mod device;
mod dial;
mod machine;
mod rules;

pub use self::device::Report;
pub use self::machine::{Alert, Guard, Orders, Standing};
pub use self::rules::Rules;
