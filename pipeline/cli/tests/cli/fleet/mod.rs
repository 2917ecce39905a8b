//! The commands that run on Kafka, against a real broker.

pub mod broker;
mod topics;
