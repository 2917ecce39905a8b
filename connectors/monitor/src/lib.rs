//! Probes and Prometheus metrics for the commands that run until they are stopped.
//!
//! A component keeps its own status, and a [`Monitor`] reads it when it is asked. A label's value is a
//! `&'static str` or a number of ours, so no user's id can become one.

pub mod http;
mod routes;
mod scrape;

pub use routes::Monitor;
