//! From a fleet to the one that was restored from it: its later erasures, and its retirement.

mod erasures;
mod retire;

pub(crate) use self::erasures::later_erasures;
pub use self::retire::{OnLoss, Retired};
