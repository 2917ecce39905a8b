//! What the person does now, from what the switches have said so far.
//!
//! A hidden Markov filter weighs three kinds of evidence: signs, the silence between them, and switches that
//! stay on. Each home learns, with no labels, how far to trust each of its sensors, and what its silence means.

mod belief;
mod filter;
mod habits;
mod health;
mod model;
mod switch;
pub(super) mod v1;
pub(super) mod v2;

pub use self::filter::Occupancy;
pub use self::health::{BlindSpot, Diagnosis, Health};
pub use self::model::{Model, likeliest};
