//! Both stages together, driven through encoded records.

mod home;
mod inference;
mod leaps;
mod recovery;
mod steps;
mod taste;
