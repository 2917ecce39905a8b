//! Both stages together, driven through encoded records.

mod home;
mod inference;
mod recovery;
mod simulated;
mod steps;
mod taste;
