//! The binary, run as its users run it.

mod archive;
mod audit;
mod classroom;
mod clocks;
mod compare;
mod contract;
mod fleet;
mod formats;
mod live;
mod probes;
mod run;
mod sandbox;
mod sensors;
mod settings;
mod shell;
