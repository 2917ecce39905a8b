//! Estimates, tests and intervals that respect how much neighbouring rows have in common.

mod bootstrap;
mod contingency;
mod grid;
mod permutation;
pub(crate) mod ranks;

pub use bootstrap::Advantage;
pub(crate) use bootstrap::Bootstrap;
pub(crate) use contingency::Contingency;
pub(crate) use grid::DayGrid;
pub(crate) use permutation::{LEVEL, Outcome};
