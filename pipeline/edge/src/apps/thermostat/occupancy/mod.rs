//! What the person does now, from what the switches have said so far.
//!
//! A hidden Markov filter weighs three kinds of evidence: signs, the silence between them, and switches that
//! stay on. Each home learns, with no labels, how far to trust each of its sensors.

mod belief;
mod filter;
mod health;
mod model;
mod switch;
pub(super) mod v1;

pub use self::filter::Occupancy;
pub use self::health::{Diagnosis, Health};
pub use self::model::{Model, likeliest};
