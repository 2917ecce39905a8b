//! The thermostat's policies and its comfort model, through both stages.

mod guarantees;
mod home;
mod plans;
mod pmv;
mod routine;
mod settings;
mod typed;
